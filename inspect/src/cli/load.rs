//! `load`: many clients for a while.

use std::time::Duration;

use anyhow::{Result, bail};
use inspect_checks::engine::report::Sample;
use inspect_checks::mcp::load::{Follower, Plan};

use super::args::seconds;
use super::print::complain;
use super::progress::Progress;
use super::project::NamedServer;
use super::project::keys::Flags;
use super::signals::Interrupt;
use crate::transport::http::is_loopback;
use crate::{Endpoint, Report};

const OF_A_RUN: [&str; 9] =
    ["contract", "write-contract", "record", "interactive", "fuzz", "seed", "query", "user", "works-in"];
const SHOWN_EVERY: f64 = 0.5;

#[derive(clap::Args)]
pub struct LoadArgs {
    /// The server's URL [default: the server of inspect.toml]
    url: Option<String>,
    /// How many clients there are at a time
    #[arg(long, value_name = "N", default_value_t = 8, value_parser = clap::value_parser!(u16).range(1..=10_000))]
    clients: u16,
    /// How long they send
    #[arg(long, value_name = "SECONDS", default_value = "10", value_parser = seconds)]
    duration: Duration,
    /// Requests a second, of all clients together; needed for another machine [default: as fast as it answers]
    #[arg(long, value_name = "N", value_parser = positive)]
    rate: Option<f64>,
    /// Fail unless 99% of the requests are answered within this many milliseconds
    #[arg(long, value_name = "MS", value_parser = positive)]
    max_p99: Option<f64>,
    #[command(flatten)]
    server: NamedServer,
    #[command(flatten)]
    flags: Flags<true>,
}

fn positive(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|number| (0.001..=1e9).contains(number)).ok_or("expected a number of 0.001 or more")
}

/// Shows the live line, and lets Ctrl-C end the load.
struct Live {
    duration: Duration,
    running: Option<(Progress, Interrupt)>,
    shown: Sample,
}

impl Follower for Live {
    fn announce(&mut self, plan: &str) {
        let interrupt = Interrupt::catch();
        complain(plan);
        self.running = Some((Progress::new(), interrupt));
    }

    fn sample(&mut self, sample: &Sample) {
        let seconds = sample.seconds - self.shown.seconds;
        let Some((progress, _)) = self.running.as_ref().filter(|_| seconds >= SHOWN_EVERY) else { return };
        let rate = (sample.requests - self.shown.requests) as f64 / seconds;
        let memory = sample.footprint.map_or(String::new(), |it| format!(", {} MiB", it.memory_bytes >> 20));
        let line = format!("s: {rate:.0} a second, p99 {:.1} ms, {} failed{memory}", sample.p99_ms, sample.errors);
        progress.show(line, sample.seconds as u64, self.duration.as_secs());
        self.shown = sample.clone();
    }

    fn has_had_enough(&self) -> bool {
        self.running.as_ref().is_some_and(|(_, interrupt)| interrupt.has_come())
    }
}

/// Leaves out of --help the flags that only a whole run has a use for.
pub fn hide_unused(arg: clap::Arg) -> clap::Arg {
    if arg.get_long().is_some_and(|name| OF_A_RUN.contains(&name)) { arg.hide(true) } else { arg }
}

impl LoadArgs {
    fn plan(&self) -> Plan {
        let calls = self.flags.0.iter().filter(|flag| flag.name == "call").flat_map(|flag| &flag.values);
        Plan {
            clients: self.clients.into(),
            duration: self.duration,
            rate: self.rate,
            max_p99_ms: self.max_p99,
            named: calls.map(|call| call.split('=').next().unwrap_or_default().into()).collect(),
        }
    }
}

pub fn run(args: &LoadArgs, flags: Vec<String>) -> Result<u8> {
    if let Some(flag) = args.flags.0.iter().find(|flag| OF_A_RUN.contains(&&*flag.name)) {
        bail!("--{} is for a whole run, and means nothing to a load", flag.name);
    }
    let mut job = args.server.job("load", args.url.as_ref(), &args.flags.0, flags)?;
    if let Endpoint::Http(http) = &job.target.endpoint
        && args.rate.is_none()
        && http.url.parse().is_ok_and(|url| !is_loopback(&url))
    {
        bail!("the server is on another machine, so say how much it may get: --rate REQUESTS-A-SECOND");
    }
    job.options = job.target.with_secrets(&job.options);
    // The files that a project names for its reports and its baseline are those of its usual run.
    let output = args.flags.output()?.prepare(&job.uses.clone().reaching([&job.target]))?;
    let mut live = Live { duration: args.duration, running: None, shown: Sample::default() };
    let report = match job.prepare()? {
        Ok(_prepared) => job.load(&args.plan(), &mut live)?,
        Err(reason) => Report::without_verdict(&job.options.cleaner.lines(&reason)),
    };
    drop(live);
    output.denying_warnings(job.options.report.deny_warnings).publish(report)
}
