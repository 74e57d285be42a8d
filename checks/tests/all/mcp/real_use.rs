//! The checks with several clients or calls, and with a client that goes away.

use inspect_example_provider::mcp::real_use_faults::*;

use super::*;

const CLIENTS: &str = "mcp-many-clients";

pub(super) fn mode(name: &str) -> Edit {
    modes().find(|mode| mode.name == name).unwrap().edit
}

/// The rule of each finding of a whole run.
pub(super) fn rules(run: Run) -> Vec<String> {
    run.judge_among(CLIENTS, &[]).report.findings().map(|(_, finding)| finding.rule.clone()).collect()
}

#[test]
fn pinned() {
    for check in [CLIENTS, "mcp-replicas", "mcp-users", "mcp-overlap", "mcp-stop", "mcp-recovery", "mcp-abandoned"] {
        pin(check);
    }
}

#[test]
fn each_fault_of_real_use_is_one_finding() {
    for (name, rule) in [
        ("one-client-only", "M-second-client"),
        ("latest-client-only", "M-second-client"),
        ("shared-request-ids", "M-crosstalk"),
        ("die-on-dropped-request", "M-client-leaves"),
        ("unshared-sessions", "M-session-kept"),
        ("shared-argument", "M-overlap"),
        ("broken-by-stop", "M-stop"),
    ] {
        for can_restart in [false, true] {
            let run = http(R4, mode(name)).with(|run| run.link.can_restart = can_restart);
            assert_eq!(rules(run), [rule], "{name}");
        }
    }
}

#[test]
fn a_second_client_may_be_turned_away_only_in_so_many_words() {
    let report = http(R4, Sent(|out| refuse_second(out, 429, "later"))).judge(CLIENTS).is_clean().report.clone();
    assert!(report.notes.iter().any(|note| note.message.starts_with("it limits its clients")));
    let asks_to_wait = Sent(|out| {
        refuse_second(out, 503, "later");
        out.headers.extend((out.status == 503).then(|| ("retry-after".into(), "60".into())));
    });
    http(R4, asks_to_wait).judge(CLIENTS).is_clean();
    for edit in [Sent(|out| refuse_second(out, 503, "no")), Sent(|out| refuse_second(out, 409, "no"))] {
        http(R4, edit).judge(CLIENTS).breaks("M-second-client", "it serves one client");
    }
}

#[test]
fn a_shared_transport_is_named_also_when_it_is_already_taken() {
    let taken = Sent(|out| {
        refuse(out, 400, -32600, "Invalid Request: Server already initialized");
        out.reply["id"] = Value::Null;
    });
    let report = server("http", taken).with(|run| run.options.protocol = None).judge_among(CLIENTS, &[]).report;
    let findings: Vec<_> = report.findings().map(|(_, finding)| finding).collect();
    let [only] = findings[..] else { panic!("{findings:#?}") };
    assert!(only.diagnosis.as_ref().unwrap().cause.starts_with("It serves one client"), "{only:#?}");
}

#[test]
fn one_session_for_each_user_is_only_a_warning() {
    let outcome = server("http token 2025-11-25", mode("latest-client-only")).judge(CLIENTS);
    assert!(outcome.breaks("M-second-client", "the latest").report.is_conformant());
}

#[test]
fn a_client_that_ends_its_session_must_not_take_the_others_along() {
    let ends_all = Sent(|out| break_after(out, out.verb == "DELETE"));
    http(R4, ends_all).judge(CLIENTS).breaks("M-client-leaves", "after another client ended its session");
    let closes_database = Sent(|out| {
        thread_local!(static IS_CLOSED: std::cell::Cell<bool> = const { std::cell::Cell::new(false) });
        IS_CLOSED.set(out.verb == "DELETE" || IS_CLOSED.get() && !out.asks("initialize"));
        if IS_CLOSED.get() && out.asks("tools/call") {
            out.answer(Err(error(-32603, "Cannot read properties of null (reading 'query')")));
        }
    });
    http(R4, closes_database)
        .judge(CLIENTS)
        .breaks("M-client-leaves", "works alone, but after another client has left");
}

#[test]
fn a_response_on_the_stream_of_another_client_has_crossed() {
    let to_the_latest = server("http sse", HONEST).tamper(|sent, events| {
        thread_local!(static LATEST: std::cell::Cell<u32> = const { std::cell::Cell::new(0) });
        if sent.http.as_ref().is_some_and(|head| head.method == "GET") {
            LATEST.set(sent.channel);
        }
        for event in events {
            if let Event::Message { channel, sse: Some(_), .. } = event {
                *channel = LATEST.get();
            }
        }
    });
    to_the_latest.judge(CLIENTS).breaks("M-crosstalk", "ping reached another");
    server("http sse", HONEST).judge(CLIENTS).holds("M-crosstalk").holds("M-client-leaves");
}

fn is_call(sent: &transcript::Sent) -> bool {
    sent.body.json().get("method").is("tools/call")
}

#[test]
fn a_slow_tool_holds_a_ping_up_only_if_that_ends_with_it() {
    let slow =
        http(R4, HONEST).with(|run| run.link.pace = |sent| Duration::from_millis(if is_call(sent) { 100 } else { 0 }));
    slow.judge("mcp-overlap").holds("M-blocking");
    let blocking = http(R4, HONEST).with(|run| {
        run.link.pace = |sent| {
            thread_local!(static LAST_CALL: std::cell::Cell<u32> = const { std::cell::Cell::new(0) });
            if is_call(sent) {
                LAST_CALL.set(sent.channel);
            }
            let is_held_up = sent.channel == LAST_CALL.get() + 1 && sent.body.json().get("method").is("ping");
            Duration::from_millis(if is_call(sent) {
                100
            } else if is_held_up {
                200
            } else {
                0
            })
        }
    });
    blocking.judge("mcp-overlap").breaks("M-blocking", "holds up every client");
}

/// The second call in a row of `add` gets this text with `isError`, as if the first were still running.
fn second_add_fails(out: &mut Outgoing, text: &str) {
    thread_local!(static IN_A_ROW: std::cell::Cell<u32> = const { std::cell::Cell::new(0) });
    let is_add = out.request["params"]["name"] == "add";
    IN_A_ROW.set(if is_add { IN_A_ROW.get() + 1 } else { 0 });
    if IN_A_ROW.get() == 2 {
        out.answer(Ok(json!({"isError": true, "content": [{"type": "text", "text": text}]})));
    }
}

#[test]
fn a_failure_in_company_weighs_as_much_as_its_words() {
    let judge = |edit| stdio(R4, edit).judge("mcp-overlap");
    let crash = judge(Sent(|out| second_add_fails(out, "Cannot read properties of null (reading 'row')")));
    assert!(!crash.breaks("M-overlap", "\"add\" works alone, but in calls that overlap").report.is_conformant());
    let locked = judge(Sent(|out| second_add_fails(out, "database is locked")));
    assert!(locked.breaks("M-overlap", "database is locked").report.is_conformant());
    judge(Sent(|out| second_add_fails(out, "Busy: one sum at a time"))).is_clean();
}

#[test]
fn calls_that_may_write_overlap_only_on_disposable_data() {
    let writes = Sent(|out| {
        edit_list(&mut out.reply, "/result/tools", |tools| {
            tools.iter_mut().for_each(|tool| tool["annotations"] = json!({}))
        })
    });
    let judge = |is_disposable| {
        let calls = Calls { named: vec![("echo".into(), None)], is_disposable, ..Calls::default() };
        stdio(R4, writes).with(|run| run.options.mcp.calls = calls).judge("mcp-overlap")
    };
    judge(false).sent("in calls that overlap", 0).says("--disposable");
    judge(true).sent("in calls that overlap", 1).holds("M-overlap");
}

#[test]
fn a_stopped_call_may_be_answered_or_not() {
    let late =
        stdio(R4, HONEST).with(|run| run.link.pace = |sent| Duration::from_millis(if is_call(sent) { 100 } else { 0 }));
    assert_eq!(rules(late), [""; 0]);
    let unanswered = stdio(R4, HONEST).tamper(|sent, events| {
        thread_local!(static PREVIOUS: std::cell::Cell<u32> = const { std::cell::Cell::new(0) });
        // With only this check, the fourth call is the one that is stopped.
        PREVIOUS.set(PREVIOUS.get() + u32::from(is_call(sent)));
        events.retain(|_| !is_call(sent) || PREVIOUS.get() != 4);
    });
    unanswered.judge("mcp-stop").holds("M-stop");
}

#[test]
fn a_second_user_needs_a_first_and_a_token_that_works() {
    server("http users", HONEST).judge("mcp-users").has_no_verdict("--user needs a first user");
    let refuses_bob = Asked(|_, headers| headers.retain(|_, value| !value.ends_with(OTHER_TOKEN)));
    server("http token users", refuses_bob).judge("mcp-users").has_no_verdict("check the token of --user");
    let deletes_for_anyone = Asked(|request, headers| {
        if request.is_null() {
            headers.values_mut().for_each(|value| *value = value.replace(OTHER_TOKEN, TOKEN));
        }
    });
    server("http token users", deletes_for_anyone).judge("mcp-users").breaks("M-user-session", "a DELETE of bob ended");
}

#[test]
fn a_404_for_one_kind_of_request_is_no_sign_of_replicas() {
    let refuses_prompts = Sent(|out| {
        if out.asks("prompts/get") {
            refuse(out, 404, -32602, "no such prompt");
        }
    });
    assert!(!rules(http(R4, refuses_prompts)).contains(&"M-session-kept".into()));
}
