use std::cell::RefCell;
use std::collections::HashMap;

use inspect_checks::engine::report::{Footprint, Report, Runtime};
use inspect_checks::engine::transcript::SseFields;
use inspect_checks::mcp::load::Plan;

use super::own_tools::{annotated, offer, said, serve};
use super::*;
use crate::link::exited;

fn load(run: Run, rate: Option<f64>) -> Report {
    load_with(run, |_, plan| plan.rate = rate)
}

fn load_with(mut run: Run, change: impl FnOnce(&mut Options, &mut Plan)) -> Report {
    run.link.pace = |_| Duration::from_millis(10);
    run.options.timeout = Duration::from_secs(1);
    (run.options.mcp.calls, run.options.mcp.login) = (Calls::default(), run.link.login.clone());
    let mut plan =
        Plan { clients: 4, duration: Duration::from_secs(3), rate: None, max_p99_ms: None, named: Vec::new() };
    change(&mut run.options, &mut plan);
    inspect_checks::run::load(&mut run.link, &run.options, &plan, &mut (), &run.options.report)
}

fn rules(report: &Report) -> Vec<&str> {
    report.findings().map(|(_, finding)| &*finding.rule).collect()
}

fn text(report: &Report) -> String {
    serde_json::to_string(report).unwrap()
}

/// The prober's own ids are small.
fn is_ping_of_crowd(sent: &transcript::Sent) -> bool {
    let request = sent.body.json();
    request.get("method").is("ping") && request.get("id").integer() > Some(1_000_000_000)
}

thread_local! {
    static WITHHELD: RefCell<HashMap<String, Event>> = RefCell::default();
}

/// Ends the stream of each ping after an event id.
fn cut(sent: &transcript::Sent, events: &mut [Event]) {
    let id = sent.channel.to_string();
    for event in events.iter_mut().filter(|event| is_ping_of_crowd(sent) && matches!(event, Event::Message { .. })) {
        let sse = Some(SseFields { id: Some(id.clone()), ..SseFields::default() });
        let reply = std::mem::replace(event, Event::Message { channel: sent.channel, body: Default::default(), sse });
        WITHHELD.with_borrow_mut(|withheld| withheld.insert(id.clone(), reply));
    }
}

#[test]
fn a_stream_that_is_cut_is_served_only_if_its_response_comes_when_it_is_resumed() {
    let resumes = http(R4, HONEST).tamper(|sent, events| {
        cut(sent, events);
        let cursor = sent.http.as_ref().and_then(|head| head.headers.get("last-event-id"));
        if let Some(Event::Message { body, .. }) = cursor.and_then(|id| WITHHELD.with_borrow_mut(|it| it.remove(id))) {
            let headers = transcript::Headers(vec![("content-type".into(), "text/event-stream".into())]);
            *events = vec![
                Event::Head { channel: sent.channel, status: 200, headers },
                Event::Message { channel: sent.channel, body, sse: Some(SseFields::default()) },
            ];
        }
    });
    let report = load(resumes, None);
    let pings = &report.load.as_ref().unwrap().rows.iter().find(|row| row.name == "ping").unwrap().figures;
    assert!(rules(&report).is_empty() && pings.requests > 20 && pings.errors == 0, "{}", text(&report));
    let never = load(http(R4, HONEST).tamper(|sent, events| cut(sent, events)), None);
    assert!(rules(&never).contains(&"M-load-served"), "{}", text(&never));
}

#[test]
fn a_reply_beyond_our_limit_gives_no_verdict() {
    for run in [http(R4, HONEST), stdio(R4, HONEST)] {
        let too_long = run.tamper(|sent, events| {
            for event in events.iter_mut().filter(|it| is_ping_of_crowd(sent) && matches!(it, Event::Message { .. })) {
                *event = Event::Unframed { channel: sent.channel, problem: "too long".into(), is_too_long: true };
            }
        });
        let report = load(too_long, None);
        assert!(rules(&report).is_empty() && text(&report).contains("cannot be judged: too long"), "{}", text(&report));
    }
}

#[test]
fn an_exit_under_load_is_one_finding() {
    let exits = stdio(R4, HONEST).tamper(|sent, events| events.extend(is_ping_of_crowd(sent).then(|| exited(1))));
    let report = load(exits, None);
    assert!(rules(&report) == ["M-load-served"] && text(&report).contains("status 1"), "{}", text(&report));
}

#[test]
fn a_rate_is_kept_in_both_eras() {
    let report = load(server("http", HONEST), Some(50.0));
    let all = &report.load.as_ref().unwrap().all;
    assert!(rules(&report).is_empty() && (135..=150).contains(&all.requests), "{}", text(&report));
    assert!((45.0..=50.0).contains(&all.per_second), "{all:?}");
    assert!(["\"ping\"", "\"server/discover\""].iter().all(|row| text(&report).contains(row)));
}

#[test]
fn only_steady_growth_beyond_the_runtimes_garbage_is_a_leak() {
    fn memory(mib: u128, runtime: Runtime) -> Option<Footprint> {
        Some(Footprint { memory_bytes: (mib as u64) << 20, runtime, ..Footprint::default() })
    }
    let found = |holds| rules(&load(stdio(R4, HONEST).with(|run| run.link.holds = holds), None)).join(" ");
    assert_eq!(found(|time| memory(time.as_millis() / 100, Runtime::Other)), "M-leak-memory");
    assert_eq!(found(|time| memory(time.as_millis() / 400, Runtime::Other)), "");
    assert_eq!(found(|time| memory(time.as_millis() / 100, Runtime::JavaScript)), "");
    assert_eq!(found(|time| memory(time.as_millis() / 10, Runtime::JavaScript)), "M-leak-memory");
    assert_eq!(found(|time| memory(time.as_millis().min(2000) / 10, Runtime::Other)), "");
    assert_eq!(found(|time| memory(time.as_millis() % 200, Runtime::Other)), "");
}

#[test]
fn a_token_that_runs_out_under_load_is_renewed() {
    let brief = server("http login", Sent(|out| set(&mut out.reply, "/expires_in", 1)));
    for run in [server("http login expiring", HONEST), brief] {
        let report = load(run, None);
        assert!(report.is_conformant() && rules(&report).is_empty(), "{}", text(&report));
        assert!(report.load.as_ref().unwrap().all.requests > 200 && report.notes.is_empty(), "{}", text(&report));
    }
}

#[test]
fn credentials_that_are_refused_under_load_give_no_verdict() {
    for needs in ["http", "http login"] {
        let refuses = server(needs, HONEST).tamper(|sent, events| {
            if sent.channel >= 1 << 31 {
                let head = Event::Head { channel: sent.channel, status: 401, headers: Default::default() };
                *events = vec![head, Event::End { channel: sent.channel, error: None }];
            }
        });
        let report = load(refuses, None);
        assert!(report.exit_code() == 3 && text(&report).contains("refuse the credentials"), "{}", text(&report));
    }
}

#[test]
fn a_server_may_repeat_the_session_id_in_each_response() {
    let repeats = Sent(|out| {
        let id = header(out, "mcp-session-id").map(|id| ("mcp-session-id".into(), id.into()));
        out.headers.extend(id);
    });
    let report = load(http(R4, repeats), None);
    assert!(report.is_conformant() && rules(&report).is_empty(), "{}", text(&report));
}

#[test]
fn a_request_that_is_open_at_the_end_gets_its_whole_timeout() {
    let hangs = stdio(R4, HONEST).tamper(|sent, events| events.retain(|_| !is_ping_of_crowd(sent)));
    let report = load_with(hangs, |options, _| options.timeout = Duration::from_secs(10));
    assert_eq!(rules(&report), ["M-load-served"], "{}", text(&report));
}

fn calling(name: &str) -> impl FnOnce(&mut Options, &mut Plan) {
    |options, plan| (options.mcp.calls.named, plan.named) = (vec![(name.into(), None)], vec![name.into()])
}

#[test]
fn growing_memory_is_only_a_warning_while_a_tool_stores_things() {
    for (name, exit_code) in [("create_note", 0), ("convert_text", 1), ("add", 1)] {
        offer(vec![annotated(name, json!({}))], |_, _| said("done", false));
        let grows =
            |time: Duration| Some(Footprint { memory_bytes: (time.as_millis() as u64) << 20, ..Footprint::default() });
        let report = load_with(stdio(R4, Sent(serve)).with(|run| run.link.holds = grows), calling(name));
        assert_eq!((rules(&report), report.exit_code()), (vec!["M-leak-memory"], exit_code), "{name}");
    }
}

#[test]
fn a_tool_that_fails_under_load_is_named_with_its_own_rate() {
    let fails_late = Sent(|out| {
        if out.request["id"].as_u64().is_some_and(|id| id > 1_000_000_000 && id % 20 == 0) {
            fail(out, "tools/call", -32603);
        }
    });
    let report = load_with(http(R4, fails_late), calling("add"));
    let (_, finding) = report.findings().next().unwrap();
    let calls = &report.load.as_ref().unwrap().rows.iter().find(|row| row.name == "tool add").unwrap().figures;
    assert_eq!(finding.subject.as_deref(), Some("tool add"));
    assert!(finding.message.contains(&format!("{} of {} calls", calls.errors, calls.requests)), "{finding:?}");
}
