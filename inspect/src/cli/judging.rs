//! `stdio`, `http`, `demo` and `replay`.

use std::path::PathBuf;

use anyhow::Result;
use inspect::files::Pending;
use inspect::recording::{self, Recorder};
use inspect::{FullReport, Options, Protocol, Target};

use super::args::{DemoArgs, RunArgs, SelectArgs};
use super::bundled::bundled;
use super::print::complain;
use super::progress::Progress;
use super::prompt;
use super::publish::OutputArgs;
use super::uses::Uses;

#[derive(clap::Args)]
pub struct ReplayArgs {
    /// A file that --record wrote
    recording: PathBuf,
    #[command(flatten)]
    select: SelectArgs,
    #[command(flatten)]
    output: OutputArgs,
}

pub fn run(mut target: Target, args: &RunArgs) -> Result<u8> {
    args.probes.apply_to(&mut target);
    let mut settings = args.probes.settings()?;
    settings.options = target.with_secrets(&settings.options);
    let options = &settings.options;
    let uses = Uses::default().reaching([&target]).writing("--record", &args.record);
    let output = args.output.prepare(&uses)?.denying_warnings(options.deny_warnings);
    let recordings = args.record.iter().map(|path| Pending::new(path)).collect::<Result<Vec<_>, _>>()?;
    let publish = |report: FullReport| {
        for flag in args.probes.foreign_to(&report.protocol) {
            complain(&format!("{flag} had no effect: the provider was judged as {}", report.protocol));
        }
        output.publish(report)
    };
    if recordings.is_empty() && !args.interactive {
        let report = target.assess(&settings, &mut Progress::new())?;
        return publish(report);
    }
    let mut recorder = Recorder::start(target.reporting(&settings), options.cleaner.clone());
    let code = if args.interactive {
        prompt::run(&target, &settings, &uses, &mut recorder)?
    } else {
        let report = target.assess(&settings, &mut (Progress::new(), &mut recorder))?;
        publish(report)?
    };
    recordings.iter().try_for_each(|file| recorder.save(file))?;
    Ok(code)
}

pub fn demo(args: DemoArgs) -> Result<u8> {
    let protocol = args.run.probes.protocol.chosen().map_or("cgp", Protocol::name);
    let mode: Vec<_> = args.misbehave.iter().flat_map(|mode| ["--misbehave".to_owned(), mode.clone()]).collect();
    let arguments = [vec!["--protocol".into(), protocol.into()], mode.clone()].concat();
    inspect_example_provider::check_arguments(&arguments).map_err(|error| {
        anyhow::anyhow!("{error}; `inspect example-provider --protocol {protocol} --help` lists the modes")
    })?;
    let mut target = Target::stdio([bundled("example-provider")?, arguments].concat());
    target.invocation = Some([vec!["inspect".into(), "demo".into()], mode].concat());
    run(target, &args.run)
}

pub fn replay(args: &ReplayArgs) -> Result<u8> {
    let uses = Uses::default().reading("the recording", [&args.recording]);
    let settings = args.select.settings(Options::default())?;
    let output = args.output.prepare(&uses)?.denying_warnings(settings.options.deny_warnings);
    output.publish(recording::assess(&args.recording, &settings)?)
}
