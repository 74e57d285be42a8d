//! What a server holds on to for each request or session.

use super::Plan;
use crate::basics::clean::number;
use crate::engine::judge::Fault;
use crate::engine::record::Record;
use crate::engine::report::{Footprint, Load, Runtime, Sample};
use crate::engine::rule::{CheckInfo, Rule};
use crate::engine::skip::SkipReason;
use crate::engine::transcript::Exchange;
use crate::intent::Intent;

rules! {
    PROCESSES: Error "M-leak-processes", "https://cwe.mitre.org/data/definitions/772.html",
        "The number of processes does not grow steadily while clients come and go.",
        "End, and wait for, what you start for a call or a session. Do it where the session closes, which is also \
         when its client just drops the connection.";
    FILES: Error "M-leak-files", "https://cwe.mitre.org/data/definitions/775.html",
        "The number of open files and sockets does not grow steadily while clients come and go.",
        "Close each file, socket and database connection on every path out of the call or the session, or use a pool.";
    MEMORY: Error "M-leak-memory", "https://cwe.mitre.org/data/definitions/401.html",
        "Memory does not grow steadily while clients come and go.",
        "Look for a table, a list, a listener or a task that gets an entry for each request or session and never \
         loses it. A cache needs a limit. If yours has one, pass a --duration that is long enough to fill it. \
         The Python SDK 1.10.1 leaks with `stateless_http`, and 1.12.3 does not.";
}

pub static CHECK: CheckInfo = CheckInfo {
    name: "mcp-leaks",
    summary: "A server that was started for the load does not grow with each request or session.",
    rules: &[&PROCESSES, &FILES, &MEMORY],
};

const BATCHES: u64 = 6;
const MIN_REQUESTS: u64 = 120;
const MIB: u64 = 1 << 20;

struct Resource {
    rule: &'static Rule,
    name: &'static str,
    amount: fn(Footprint) -> u64,
    /// Less growth than this is not reported.
    least: u64,
    in_words: fn(f64) -> String,
}

/// A process has files and memory, so only the first that grows is reported.
const RESOURCES: [Resource; 3] = [
    Resource { rule: &PROCESSES, name: "processes", amount: |it| it.processes, least: 5, in_words: number },
    Resource { rule: &FILES, name: "open files", amount: |it| it.open_files, least: 10, in_words: number },
    Resource { rule: &MEMORY, name: "memory", amount: |it| it.memory_bytes, least: 8 * MIB, in_words: size },
];

/// So much may only be garbage that this runtime has not yet collected.
fn uncollected(runtime: Runtime) -> u64 {
    match runtime {
        Runtime::Other => 0,
        Runtime::JavaScript => 96 * MIB,
        Runtime::JavaOrDotnet => 1024 * MIB,
    }
}

fn size(bytes: f64) -> String {
    match bytes / 1024.0 {
        kib if kib < 1024.0 => format!("{} KiB", number(kib)),
        kib => format!("{} MiB", number(kib / 1024.0)),
    }
}

/// The samples after the warm-up, cut where equally many requests have been made. None if they are too few.
fn batches<'l>(plan: &Plan, load: &'l Load) -> Option<Vec<&'l [Sample]>> {
    let warm = &load.samples[load.samples.partition_point(|sample| sample.seconds < plan.warm_up().as_secs_f64())..];
    let (first, last) = (warm.first()?.requests, warm.last()?.requests);
    let batch_of = |sample: &Sample| (sample.requests - first) * BATCHES / (last - first + 1);
    let batches: Vec<_> = warm.chunk_by(|one, next| batch_of(one) == batch_of(next)).collect();
    (last - first >= MIN_REQUESTS && batches.len() as u64 == BATCHES).then_some(batches)
}

impl Resource {
    fn of(&self, sample: &Sample) -> u64 {
        sample.footprint.map_or(0, self.amount)
    }

    /// Goes by the least that is held in each batch, since garbage comes and goes above that.
    fn growth(&self, batches: &[&[Sample]]) -> Option<(u64, Fault<'static>)> {
        let floors: Vec<_> = batches.iter().filter_map(|batch| batch.iter().min_by_key(|it| self.of(it))).collect();
        let (first, last) = (*floors.first()?, *floors.last()?);
        let grown = self.of(last).saturating_sub(self.of(first));
        let least_step = (grown / (BATCHES - 1) / 3).max(1);
        let is_steady = floors.windows(2).all(|pair| self.of(pair[1]) >= self.of(pair[0]) + least_step);
        if grown < self.least || !is_steady {
            return None;
        }
        let each = |count: u64| (self.in_words)(grown as f64 / count.max(1) as f64);
        let mut message = format!("it leaks {}: {} for each request", self.name, each(last.requests - first.requests));
        if last.sessions > first.sessions {
            message += &format!(", or {} for each session", each(last.sessions - first.sessions));
        }
        let amounts: Vec<_> = floors.iter().map(|sample| (self.in_words)(self.of(sample) as f64)).collect();
        let expected = format!("a level amount, over {BATCHES} equal batches of requests after the warm-up");
        Some((grown, Fault::new(message).expected(expected).got(amounts.join(", "))))
    }
}

/// With `is_storing`, a tool was called that may rightly keep what it is given.
pub fn audit(record: &mut Record, plan: &Plan, load: &Load, is_storing: bool) {
    record.check = CHECK.name;
    if load.samples.iter().all(|sample| sample.footprint.is_none()) {
        let reason = "only a server that inspect starts can be watched, and only on Linux";
        return record.skip(None, SkipReason::unsupported(reason));
    }
    let Some(batches) = batches(plan, load) else {
        return record.skip(None, SkipReason::needs_flag("--duration", "too few requests came after the warm-up"));
    };
    let exchange = Exchange::new(CHECK.name, Intent::Unprobed, "the load");
    let runtime = load.samples.iter().filter_map(|sample| Some(sample.footprint?.runtime)).max().unwrap_or_default();
    for resource in &RESOURCES {
        let (mut audit, is_memory) = (record.judge.audit(CHECK.name, &exchange), resource.rule.id == MEMORY.id);
        match resource.growth(&batches) {
            None => audit.held(resource.rule),
            Some((grown, _)) if is_memory && grown < uncollected(runtime) => {
                let grown = size(grown as f64);
                let reason = format!("memory grew by {grown}, which may be garbage that is not yet collected");
                record.note(format!("{reason}; a longer --duration tells"));
                record.skip(Some(&MEMORY), SkipReason::needs_flag("--duration", reason));
            }
            Some((_, fault)) => return audit.broke(resource.rule, fault.in_doubt(is_memory && is_storing)),
        }
    }
}
