//! Probes in flight together show the same as one at a time.

use std::collections::BTreeSet;
use std::time::Duration;

use inspect_checks::engine::transcript::Sent;
use inspect_checks::{Protocol, Report};
use inspect_example_provider as example;
use serde_json::{Value, json};

use crate::distant::{Arrival, Distant, Treatment};
use crate::outcome::Run;
use crate::{cgp, mcp};

type Refusal = fn(&Sent) -> Treatment;

const SAMPLE_STEP: usize = 24;
const FOR_GOOD: Duration = Duration::from_secs(1_000_000);

fn cgp() -> Run {
    cgp::http(cgp::HONEST)
}

fn mcp() -> Run {
    mcp::server("http apps", mcp::HONEST)
}

fn jsonrpc() -> Run {
    mcp().with(|run| run.options.protocol = Some(Protocol::Jsonrpc))
}

fn judge(run: Run, in_flight: Option<usize>, prepare: impl Fn(&mut Distant)) -> (Report, Distant) {
    let (mut link, mut options) = (Distant::new(run.link), run.options);
    prepare(&mut link);
    options.in_flight = in_flight;
    (inspect_checks::run::probe(&mut link, &options, &mut ()).report(&Default::default()), link)
}

/// All that the checks say, but for the quoted messages, which hold session ids.
fn gist(report: &Report) -> Vec<String> {
    let report = report.clone();
    let checks = report.checks.iter().map(|check| format!("{} {} {:?}", check.name, check.evidence, check.skips));
    let findings = report.findings().map(|(_, it)| format!("{} {} {} {:?}", it.rule, it.count, it.message, it.probes));
    checks.chain(findings).chain(report.reason.clone()).collect()
}

/// Returns the run that had probes in flight together, and the link of the other.
#[track_caller]
fn same_either_way(run: impl Fn() -> Run, prepare: impl Fn(&mut Distant)) -> (Report, Distant, Distant) {
    let ((together, link), (alone, other)) = (judge(run(), None, &prepare), judge(run(), Some(1), &prepare));
    let (own, its) = (gist(&together), gist(&alone));
    let differences: Vec<_> = own.iter().zip(&its).filter(|(own, its)| own != its).collect();
    assert!(differences.is_empty() && own.len() == its.len(), "{differences:#?}");
    (together, link, other)
}

fn treating(work: u64, treat: impl Fn(&Arrival) -> Treatment + Copy + 'static) -> impl Fn(&mut Distant) {
    move |link| (link.work, link.treat) = (Duration::from_millis(work), Box::new(treat))
}

fn says(sent: &Sent, words: &str) -> bool {
    sent.body.text().contains(words)
}

/// Leaves out the probes that send several requests together whatever the flag says.
fn without_own_flights(run: fn() -> Run) -> impl Fn() -> Run {
    let skip = ["correlation", "jsonrpc-ids", "mcp-many-clients", "mcp-overlap", "mcp-stop"].map(String::from);
    move || run().with(|run| run.options.report.selection = inspect_checks::Selection::new(&[], &skip).unwrap())
}

fn busy_error(sent: &Sent) -> Value {
    let id = sent.body.json().get("id").to_value();
    match sent.body.json().get("type").exists() {
        true => json!({"type": "error", "id": id, "code": "internal", "message": "busy"}),
        false => json!({"jsonrpc": "2.0", "id": id, "error": {"code": -32000, "message": "busy"}}),
    }
}

#[test]
fn a_distant_server_gets_the_same_requests_a_few_at_a_time() {
    for run in [cgp, mcp, jsonrpc] {
        let (_, together, alone) = same_either_way(run, |_| {});
        let ids = |link: &Distant| link.log.iter().map(|(sent, _)| sent.body.json().get("id").to_string()).collect();
        let (own, its): (BTreeSet<_>, BTreeSet<_>) = (ids(&together), ids(&alone));
        // An error that a busy server might give is asked for again.
        assert!(own.is_superset(&its) && own.len() < its.len() + 4, "{:?}", Vec::from_iter(&own ^ &its));
        // One at a time, the probe of four requests in flight remains.
        assert_eq!((together.most_in_flight(), alone.most_in_flight()), (8, 4));
    }
}

#[test]
fn a_request_that_we_drop_does_not_make_the_server_seem_near() {
    let link = judge(mcp(), None, |_| {}).1;
    let (_, others_in_flight) = link.log.iter().find(|(sent, _)| says(sent, "too late")).unwrap();
    assert!(*others_in_flight > 0);
}

#[test]
fn a_near_server_gets_one_at_a_time_unless_the_user_says_otherwise() {
    let near = |link: &mut Distant| link.round_trip = Duration::from_millis(8);
    let most = |in_flight| judge(without_own_flights(cgp)(), in_flight, near).1.most_in_flight();
    assert_eq!((most(None), most(Some(3))), (1, 3));
}

/// `inspect red --in-flight 8` runs them all.
#[test]
fn faults_are_reported_alike() {
    for mode in example::cgp::modes().filter(|mode| !mode.needs.contains("stdio")).step_by(SAMPLE_STEP) {
        println!("{}", mode.name);
        same_either_way(|| cgp::http(mode.edit), |_| {});
    }
    let is_plain = |needs: &str| !["stdio", "login", "token", "slow"].iter().any(|word| needs.contains(word));
    for mode in example::mcp::modes().filter(|mode| is_plain(mode.needs)).step_by(SAMPLE_STEP) {
        println!("{}", mode.name);
        same_either_way(|| mcp::server(format!("http {}", mode.needs).leak(), mode.edit), |_| {});
    }
}

#[test]
fn a_crash_is_pinned_on_its_probe() {
    let causes: [(fn() -> Run, _, _); 3] = [
        (cgp, r#""kinds":7"#, "a query whose kinds is 7"),
        (cgp, "example:future-kind", "example:future-kind"),
        (mcp, r#""jsonrpc":"1.0""#, "a request of version 1.0"),
    ];
    let named =
        |report: Report| -> BTreeSet<_> { report.findings().flat_map(|(_, finding)| finding.probes.clone()).collect() };
    for (run, words, probe) in causes {
        // Where it is slow, the crash takes innocent requests with it, and only a second try tells them apart.
        for (work, outage) in [(1, FOR_GOOD), (30, Duration::from_millis(500))] {
            let treat =
                move |it: &Arrival| if says(it.sent, words) { Treatment::Crash(outage) } else { Treatment::Serve };
            let (report, link) = judge(run(), None, treating(work, treat));
            let (own, its) = (named(report), named(judge(run(), Some(1), treating(work, treat)).0));
            assert!(own.iter().any(|named| named.contains(probe)) && own.is_subset(&its), "{own:?} {its:?}");
            assert!(link.log.iter().any(|(sent, others)| says(sent, words) && *others > 0));
        }
    }
}

#[test]
fn a_crash_whose_cause_cannot_be_told_says_so() {
    let treat =
        |it: &Arrival| if says(it.sent, r#""kinds":7"#) { Treatment::Crash(FOR_GOOD) } else { Treatment::Serve };
    let advises = |in_flight| format!("{:?}", judge(cgp(), in_flight, treating(30, treat)).0).contains("--in-flight 1");
    assert!(advises(None) && !advises(Some(1)));
}

#[test]
fn a_hang_is_pinned_on_its_probe() {
    let treat = |it: &Arrival| if says(it.sent, "example:future-kind") { Treatment::Ignore } else { Treatment::Serve };
    assert!(!same_either_way(cgp, treating(1, treat)).0.is_conformant());
}

#[test]
fn a_server_that_takes_one_request_at_a_time_is_not_accused() {
    let refusals: [Refusal; 6] = [
        |_| Treatment::Drop,
        |_| Treatment::Ignore,
        |_| Treatment::Refuse(503, Value::Null),
        |_| Treatment::Refuse(409, Value::Null),
        |_| Treatment::Refuse(500, Value::Null),
        |sent| Treatment::Refuse(200, busy_error(sent)),
    ];
    for run in [cgp, mcp] {
        for refuse in refusals {
            let treat = move |it: &Arrival| if it.is_busy { refuse(it.sent) } else { Treatment::Serve };
            let (report, link, _) = same_either_way(without_own_flights(run), treating(20, treat));
            assert!(report.findings().count() == 0 && link.most_in_flight() > 1);
        }
        // The last in its queue waits for longer than the timeout.
        let (report, ..) = same_either_way(without_own_flights(run), treating(1900, |_| Treatment::Queue));
        assert!(report.is_conformant());
    }
}

#[test]
fn a_rate_limit_that_only_the_speed_meets_is_not_held_against_it() {
    let limit = |sent: &Sent| {
        let error = json!({"code": -32000, "message": "Rate limit exceeded"});
        Treatment::Refuse(200, json!({"jsonrpc": "2.0", "id": sent.body.json().get("id").to_value(), "error": error}))
    };
    let unavailable = |sent: &Sent| {
        let id = sent.body.json().get("id").to_value();
        Treatment::Refuse(200, json!({"type": "error", "id": id, "code": "unavailable", "message": "slow down"}))
    };
    let too_many = |_: &Sent| Treatment::Refuse(429, Value::Null);
    let limits: [(fn() -> Run, Refusal); 4] = [(cgp, too_many), (mcp, too_many), (cgp, unavailable), (mcp, limit)];
    for (run, refuse) in limits {
        let treat = move |it: &Arrival| if it.recent >= 25 { refuse(it.sent) } else { Treatment::Serve };
        let report = judge(run(), None, treating(1, treat)).0;
        assert!(report.is_conformant() && report.findings().count() == 0, "{:#?}", gist(&report));
    }
}

#[test]
fn a_real_tool_is_called_alone_and_no_more_often() {
    let is_real = |sent: &Sent| says(sent, "tools/call") && says(sent, r#""name":"#) && !says(sent, "inspect_no_such");
    let calls = |link: &Distant| {
        let named = |sent: &Sent| sent.body.json().get("params").get("name").exists();
        let places = link.log.iter().enumerate().filter(|(_, (sent, _))| is_real(sent) && named(sent));
        // Nothing is in flight when it leaves, and it is answered before the next does.
        let at_next = |place: usize| link.log.get(place + 1).map_or(0, |(_, others)| *others);
        places.map(|(place, (sent, others))| (sent.body.text().into_owned(), others + at_next(place))).collect()
    };
    let (_, together, alone) = same_either_way(without_own_flights(mcp), |_| {});
    let (own, its): (Vec<_>, Vec<_>) = (calls(&together), calls(&alone));
    assert!(own.len() > 10 && own.iter().all(|(_, company)| *company == 0), "{own:#?}");
    assert_eq!(own, its);
}
