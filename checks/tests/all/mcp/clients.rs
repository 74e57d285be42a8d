use inspect_example_provider::mcp::asking::*;

use super::*;
use crate::outcome::Outcome;

const CHECK: &str = "mcp-clients";
const REQUEST: &str = "M-input-request";

#[test]
fn pinned() {
    pin(CHECK);
}

fn sent(outcome: &Outcome) -> Vec<Value> {
    outcome.exchanges.iter().flat_map(|exchange| &exchange.sent).map(|sent| sent.body.json().to_value()).collect()
}

fn without_calls(needs: &'static str, edit: Edit) -> Run {
    server(needs, edit).with(|run| run.options.mcp.calls = Calls::default())
}

#[test]
fn each_revision_gets_the_capabilities_that_it_has() {
    let declared = |revision| {
        let all = sent(&stdio(revision, HONEST).judge(CHECK));
        all.iter().rfind(|message| message["method"] == "initialize").unwrap()["params"]["capabilities"].clone()
    };
    let [first, third, fourth] = [R1, R3, R4].map(declared);
    assert!(first["elicitation"].is_null() && first["roots"] == json!({"listChanged": true}));
    assert!(third["elicitation"] == json!({}) && third["sampling"] == json!({}) && third["tasks"].is_null());
    assert_eq!(fourth["elicitation"], json!({"form": {}, "url": {}}));
    assert_eq!(fourth["sampling"], json!({"context": {}, "tools": {}}));
}

#[test]
fn the_visit_costs_no_start_unless_it_calls_tools() {
    let starts = |run: Run| run.judge_among(CHECK, &[]).holds("M-any-client").holds("M-client-notification").starts;
    assert_eq!(starts(without_calls("handshake", HONEST)), 2);
    assert_eq!(starts(server("handshake", HONEST)), 3);
    // This one keeps to the era of its first request, so the impossible version needs a start, which is shared.
    let pinned = Sent(|out| {
        if out.asks("initialize") && out.request["id"].is_string() {
            fail(out, "initialize", -32600);
        }
    });
    assert_eq!(starts(server("", pinned)), 4);
}

#[test]
fn the_python_sdk_is_judged_in_the_process_that_detection_started() {
    let python = Sent(|out| {
        if out.asks("initialize") && out.request["id"].is_string() {
            let words = "connection is serving the 2026-07-28 protocol; the initialize handshake is not accepted";
            out.answer(Err(error(-32022, words)));
        }
    });
    let outcome = without_calls("", python).judge_among("mcp-abandoned", &[]);
    assert!(outcome.holds("M-orphan-spins").report.findings().next().is_none());
    assert_eq!(outcome.starts, 3);
    // Tools are still called in the handshake era first.
    assert_eq!(server("", python).judge_among(CHECK, &[]).starts, 4);
}

#[test]
fn a_process_that_lives_on_is_watched_in_full_only_if_it_writes_or_stays() {
    let late_spinner = |change: fn(&mut Run)| {
        let aftermath = |window| if window > Duration::from_millis(200) { Aftermath::Busy } else { Aftermath::Idle };
        let run = without_calls("handshake", HONEST).with(|run| run.link.aftermath = aftermath);
        run.with(change).judge_among("mcp-abandoned", &[])
    };
    assert_eq!(late_spinner(|_| {}).holds("M-orphan-spins").starts, 2);
    late_spinner(|run| run.link.outlives_input = true).breaks("M-orphan-spins", "spins");
    late_spinner(|run| run.link.last_words = Some(log())).breaks("M-orphan-spins", "spins");
}

#[test]
fn a_process_that_asks_once_its_input_is_closed_is_not_waited_for() {
    let waited = |last_words: Option<Value>| {
        let run = without_calls("handshake", HONEST);
        let run = run.with(|run| (run.link.outlives_input, run.link.last_words) = (true, last_words));
        run.judge(CHECK).is_clean().waited
    };
    assert!(waited(Some(json!({"jsonrpc": "2.0", "id": 9, "method": "roots/list"}))) < waited(None));
}

#[test]
fn what_detection_did_to_a_process_is_not_held_against_it() {
    let confused = Sent(|out| {
        let is_confused = out.asks("server/discover") && nth() == 0;
        thread_local!(static CONFUSED: std::cell::Cell<bool> = const { std::cell::Cell::new(false) });
        if is_confused || out.asks("initialize") && out.request["id"].is_number() {
            CONFUSED.set(is_confused);
        } else if CONFUSED.get() {
            fail(out, "ping", -32603);
        }
    });
    let outcome = without_calls("handshake", confused).judge_among(CHECK, &[]);
    assert!(outcome.holds("M-any-client").report.findings().next().is_none() && outcome.starts == 3);
}

#[test]
fn a_server_that_refuses_capabilities_is_still_judged_in_full() {
    let strict = modes().find(|mode| mode.name == "strict-capabilities").unwrap().edit;
    let crashes = Sent(|out| {
        if out.asks("initialize") && declared(out)["roots"].is_object() {
            (out.reply, out.exit) = (Value::Null, Some(1));
        }
    });
    for (needs, edit) in [("handshake", strict), ("http handshake", strict), ("", strict), ("handshake", crashes)] {
        let report = without_calls(needs, edit).judge_among(CHECK, &[]).report;
        let rules: Vec<_> = report.findings().map(|(_, found)| found.rule.as_str()).collect();
        assert!(rules.contains(&"M-any-client") && rules.iter().all(|r| ["M-any-client", "J-answered"].contains(r)));
        assert!(report.incomplete.is_none() && report.check("mcp-prompts").unwrap().status.name() == "pass");
    }
}

#[test]
fn a_server_with_one_session_to_give_is_not_accused() {
    let once = Sent(|out| {
        if out.asks("initialize") && nth() > 0 {
            fail(out, "initialize", -32600);
        }
    });
    http(R4, once).judge(CHECK).leaves_open("M-any-client").says("no second session");
}

#[test]
fn a_form_is_declined_and_then_accepted_and_no_root_is_named() {
    let asks = modes().find(|mode| mode.name == "asks-for-input").unwrap().edit;
    for (revision, pointer) in [(R4, "/result"), (R5, "/params/inputResponses/q")] {
        let all = sent(stdio(revision, asks).judge(CHECK).holds(REQUEST));
        let mut answers: Vec<_> = all.iter().filter_map(|message| message.pointer(pointer)).collect();
        answers.dedup();
        let accepted = json!({"action": "accept", "content": {"reader": "child"}});
        assert_eq!(answers[..2], [&json!({"action": "decline"}), &accepted]);
        answers.retain(|answer| answer.get("action").is_none());
        assert_eq!(answers[0], &json!({"roots": []}));
        assert!(answers.len() == 2 && answers[1]["content"]["text"] == "This is a test.", "{answers:?}");
        let reports = all.iter().filter(|message| message["params"]["progressToken"] == "sample");
        assert_eq!(reports.count(), if revision == R4 { 3 } else { 0 });
    }
}

#[test]
fn a_request_that_is_made_as_a_task_can_be_followed() {
    let as_task = Sent(|out| {
        sample(out, "/tasks", question("task", json!({})));
        let task = json!({"taskId": out.request["result"]["task"]["taskId"]});
        for method in ["tasks/get", "tasks/result"].into_iter().filter(|_| task["taskId"].is_string()) {
            out.before.push(json!({"jsonrpc": "2.0", "id": nth(), "method": method, "params": task}));
        }
    });
    let all = sent(stdio(R4, as_task).judge(CHECK).holds(REQUEST));
    assert!(all.iter().any(|message| message["result"]["status"] == "completed"));
    assert!(all.iter().any(|message| message["result"]["model"] == "inspect"));
    let reported = |message: &&Value| message["params"]["taskId"].as_str().is_some_and(|id| id.starts_with("sampling"));
    assert_eq!(all.iter().find(reported).unwrap()["method"], "notifications/tasks/status");
}

#[test]
fn endless_requests_for_input_are_legal_and_not_followed_for_ever() {
    let endless = Sent(|out| {
        out.request["params"]["requestState"] = Value::Null;
        elicit(out, "/elicitation", form(json!({})));
    });
    stdio(R5, endless).judge(CHECK).holds(REQUEST).sent("\"review\" for a capable client", 5);
}

#[test]
fn a_tool_that_is_harmless_for_only_one_of_the_clients_is_not_called_by_the_capable_one() {
    let hidden = Sent(|out| {
        if declared(out)["roots"].is_null() && out.asks("tools/list") {
            edit_list(&mut out.reply, "/result/tools", |tools| tools.retain(|tool| tool["name"] != "quote"));
        }
    });
    let writes = Sent(|out| {
        if declared(out)["roots"].is_object() {
            tool(out, "annotations", json!({}));
        }
    });
    for revision in [R4, R5] {
        let all = sent(&stdio(revision, hidden).judge_among(CHECK, &[]));
        assert!(!all.iter().any(|message| message["params"]["name"] == "quote"));
        stdio(revision, writes).judge(CHECK).sent("calling \"quote\"", 0).sent("calling \"add\"", 1);
    }
}

#[test]
fn capabilities_are_not_remembered_from_an_earlier_request() {
    let remembers = Sent(|out| {
        thread_local!(static WAS_DECLARED: std::cell::Cell<bool> = const { std::cell::Cell::new(false) });
        WAS_DECLARED.set(WAS_DECLARED.get() || declared(out)["elicitation"].is_object());
        if out.asks("prompts/get") && WAS_DECLARED.get() {
            out.request["params"]["_meta"]["io.modelcontextprotocol/clientCapabilities"] = json!({"elicitation": {}});
            elicit(out, "/elicitation", form(json!({})));
        }
    });
    let outcome = stdio(R5, remembers).judge_among("mcp-stateless", &[CHECK, "mcp-stateless"]);
    outcome.breaks("M-input-required", "did not declare `elicitation`");
}

#[test]
fn forms_have_the_fields_of_their_revision() {
    let choices = Sent(|out| {
        let fields = json!({
            "password_length": {"type": "integer", "minimum": 8},
            "tags": {"type": "array", "items": {"anyOf": [{"const": "a", "title": "A"}]}},
        });
        elicit(out, "/elicitation", form(fields));
    });
    stdio(R4, choices).judge(CHECK).holds(REQUEST).holds("M-form-secret");
    stdio(R3, choices).judge(CHECK).breaks(REQUEST, "the field \"tags\"");
}

#[test]
fn a_url_has_an_id_only_where_it_can_be_completed() {
    let without_id = Sent(|out| {
        let mut page = page();
        remove(&mut page, "/elicitationId");
        elicit(out, "/elicitation/url", page);
    });
    stdio(R4, without_id).judge(CHECK).breaks(REQUEST, "`elicitationId` is missing");
    stdio(R5, without_id).judge(CHECK).holds(REQUEST);
    let completes = Sent(|out| {
        require_url(out, json!([page()]));
        let done = notification("notifications/elicitation/complete", json!({"elicitationId": "e1"}));
        out.after.extend((out.code() == Some(-32042)).then_some(done));
    });
    stdio(R4, completes).judge(CHECK).holds(REQUEST);
}

#[test]
fn each_tool_use_has_its_result_and_nothing_else() {
    fn answered_with(out: &mut Outgoing, id: &str, more: Option<Value>) {
        let content: Vec<_> =
            [json!({"type": "tool_result", "toolUseId": id, "content": []})].into_iter().chain(more).collect();
        sample(out, "/sampling/tools", question("messages", json!([tool_use(), {"role": "user", "content": content}])));
    }
    stdio(R4, Sent(|out| answered_with(out, "u1", None))).judge(CHECK).holds(REQUEST);
    stdio(R4, Sent(|out| answered_with(out, "u2", None))).judge(CHECK).breaks(REQUEST, "do not match");
    let mixed = Sent(|out| answered_with(out, "u1", Some(json!({"type": "text", "text": "and"}))));
    stdio(R4, mixed).judge(CHECK).breaks(REQUEST, "not alone");
}

#[test]
fn the_names_of_headers_may_have_capitals() {
    for revision in [R4, R5] {
        let outcome = http(revision, HONEST).tamper(|sent, events| {
            if sent.http.as_ref().is_some_and(|head| head.headers.get("Mcp-Protocol-Version").is_some()) {
                let (channel, headers) = (sent.channel, Default::default());
                *events = vec![Event::Head { channel, status: 400, headers }, Event::End { channel, error: None }];
            }
        });
        outcome.judge(CHECK).breaks("M-any-client", "capitals in its header names");
    }
}

#[test]
fn over_http_a_completed_elicitation_may_have_gone_to_a_stream_that_was_not_open() {
    let completes = Sent(|out| {
        if declared(out).pointer("/elicitation/url").is_some() {
            let done = notification("notifications/elicitation/complete", json!({"elicitationId": "e1"}));
            precede(out, "prompts/get", done);
        }
    });
    http(R4, completes).judge(CHECK).holds(REQUEST);
    stdio(R4, completes).judge(CHECK).breaks(REQUEST, "never sent");
}
