//! The observing rules judge a transcript that says nothing of its probes.

use std::collections::BTreeSet;

use inspect_checks::engine::observer::Observer;
use inspect_checks::{Entry, Replay, Report, Selection};

use super::*;

/// A probe's own expectation can break these too.
const ALSO_EXPECTED: [&str; 6] =
    ["M-declared", "M-cursor-stable", "M-error-status", "M-listen-ack", "M-task-result", "M-task-lifecycle"];

/// Replays each entry without its intent, probe and check.
struct Blanked(Replay);

impl Observer for Blanked {
    fn entry(&mut self, entry: &Entry) {
        let mut entry = entry.clone();
        if let Entry::Exchange(exchange) = &mut entry {
            // A proxy has one client, and sees nothing of that.
            if exchange.intent.is_of_real_use() {
                return;
            }
            (exchange.intent, exchange.probe, exchange.check) = Default::default();
        }
        self.0.read(&entry);
    }
}

fn live_and_blanked(mut run: Run) -> [Report; 2] {
    // What a stopped call still sends would reach the blanked run without that call.
    run.options.report.selection = Selection::new(&[], &["mcp-stop".into(), "mcp-overlap".into()]).unwrap();
    let mut blanked = Blanked(Replay::new(Default::default()));
    let live = inspect_checks::run::probe(&mut run.link, &run.options, &mut blanked);
    // The test servers page their tools, which an app minds.
    let terms = inspect_checks::ReportOptions {
        selection: Selection::new(&[], &["mcp-apps", "mcp-stop", "mcp-overlap"].map(String::from)).unwrap(),
        ..inspect_checks::ReportOptions::default()
    };
    [live.report(&terms), blanked.0.conclude(&terms)]
}

/// The rules that a proxy can judge too.
const OBSERVING: &str = "J-big-id J-envelope J-error-object J-framing J-id J-notification J-once J-unique-keys \
    M-accepted M-cache-fields M-cache-scope M-completion-limit M-content-type M-cursor-loop \
    M-cursor-stable M-declared M-declared-bad-input M-early-request M-embedded-resources \
    M-error-status M-event-ids M-extension-id M-form-secret M-get M-header-annotation \
    M-input-request M-input-required M-legacy-code M-listen-ack M-listen-filter M-listen-id \
    M-log-unrequested M-meta-key M-negotiated M-negotiated-early M-no-buffering M-no-requests \
    M-output-schema M-output-text M-ping M-progress M-prompt-media M-related-only M-request-id \
    M-reserved-code M-result-type M-sampling-context M-schema M-schema-early M-server-cancel \
    M-server-info M-session-id M-session-random M-shape M-sse-events M-stream-ends \
    M-stream-primed M-task-lifecycle M-task-random M-task-result M-tool-fails M-tool-name";

fn observing_rules() -> BTreeSet<String> {
    OBSERVING.split_whitespace().map(str::to_owned).collect()
}

#[test]
fn an_honest_server_is_accused_of_nothing() {
    let variants = modes()
        .filter(|mode| mode.trips.is_empty() && !mode.needs.contains("login"))
        .map(|mode| (mode.needs, mode.edit));
    for (needs, edit) in variants.chain(["all", "http all", "http stateless"].map(|needs| (needs, HONEST))) {
        let [_, blanked] = live_and_blanked(server(needs, edit));
        assert!(blanked.is_conformant() && blanked.findings().next().is_none(), "{needs}: {blanked:#?}");
    }
}

#[test]
fn each_observing_rule_finds_the_same_faults() {
    let (observing, mut seen) = (observing_rules(), BTreeSet::new());
    let is_only_observed = |rule: &str| observing.contains(rule) && !ALSO_EXPECTED.contains(&rule);
    for mode in modes().filter(|mode| mode.trips.split(' ').nth(1).is_some_and(|aim| observing.contains(aim))) {
        let [live, blanked] = live_and_blanked(server(mode.needs, mode.edit));
        let faults = |report: &Report| -> Vec<_> {
            let findings = report.findings().map(|(_, found)| found).filter(|found| is_only_observed(&found.rule));
            findings.map(|found| (found.rule.clone(), found.message.clone(), found.count)).collect()
        };
        assert_eq!(faults(&blanked), faults(&live), "{}", mode.name);
        seen.extend(blanked.findings().map(|(_, found)| found.rule.clone()));
    }
    assert_eq!(seen, observing);
}

#[test]
fn the_pages_of_a_list_are_joined_by_their_cursors() {
    let twice = Sent(|out| tool(out, "name", "add".into()));
    let [_, blanked] = live_and_blanked(stdio(R4, twice));
    assert!(blanked.findings().any(|(_, found)| found.message.contains("two tools are named \"add\"")));
}

#[test]
fn a_broken_login_is_found_again_in_a_replay() {
    struct Replaying(Replay);
    impl Observer for Replaying {
        fn entry(&mut self, entry: &Entry) {
            self.0.read(entry);
        }
    }
    let mut run = server("http login stranger", Sent(|out| remove(&mut out.reply, "/issuer")));
    let mut replaying = Replaying(Replay::new(Default::default()));
    inspect_checks::run::probe(&mut run.link, &run.options, &mut replaying);
    assert!(replaying.0.conclude(&Default::default()).findings().any(|(_, found)| found.rule == "M-auth-issuer"));
}
