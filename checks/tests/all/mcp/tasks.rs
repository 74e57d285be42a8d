use super::*;

const CHECK: &str = "mcp-tasks";

#[test]
fn pinned() {
    pin(CHECK);
}

fn polls_as(out: &mut Outgoing, status: &str) {
    if out.asks("tasks/get") {
        set(&mut out.reply, "/result/status", status);
    }
}

#[test]
fn only_declared_operations_are_tried() {
    let without_cancel = Sent(|out| remove(&mut out.reply, "/result/capabilities/tasks/cancel"));
    stdio(R4, without_cancel).judge(CHECK).holds("M-task-lifecycle").sent("cancel", 0);
}

#[test]
fn a_task_that_does_not_end_is_polled_for_one_timeout_and_then_cancelled() {
    let endless = Sent(|out| {
        polls_as(out, "working");
        set(&mut out.reply, "/result/pollInterval", 1000);
        if out.asks("tasks/cancel") && out.reply["error"]["message"] == "the task is over" {
            out.answer(Ok(json!({"taskId": out.request["params"]["taskId"], "status": "working"})));
        }
    });
    let outcome = stdio(R4, endless).judge(CHECK);
    outcome.says("was not cancelled by the time").sent("cancelling a running task", 1);
    assert_eq!(outcome.waited.as_secs(), 11);
    let needs_input = stdio(R4, Sent(|out| polls_as(out, "input_required"))).judge(CHECK);
    assert_eq!(needs_input.sent("cancelling a running task", 1).waited.as_secs(), 0);
}

#[test]
fn a_final_state_stays() {
    let revives = Sent(|out| {
        if out.asks("tasks/get") && out.reply["result"].is_object() && nth() == 1 {
            polls_as(out, "working");
        }
    });
    stdio(R4, revives).judge(CHECK).breaks("M-task-lifecycle", "a completed task became \"working\"");
}

#[test]
fn a_timestamp_has_a_time() {
    let date_only = Sent(|out| set(&mut out.reply, "/result/task/createdAt", "2026-01-01"));
    stdio(R4, date_only).judge(CHECK).breaks("M-task-lifecycle", "createdAt is not a timestamp");
}

#[test]
fn a_call_that_fails_creates_no_task_and_a_poll_that_fails_shows_no_state() {
    let as_tool_error = Sent(|out| {
        if out.reply["result"]["task"].is_object() {
            out.answer(Ok(json!({"content": [], "isError": true})));
        }
    });
    let as_protocol_error = Sent(|out| {
        if out.reply["result"]["task"].is_object() {
            fail(out, "tools/call", -32603);
        }
    });
    for edit in [as_tool_error, as_protocol_error] {
        stdio(R4, edit).judge(CHECK).leaves_open("M-task-lifecycle");
    }
    stdio(R4, Sent(|out| fail(out, "tasks/cancel", -32602))).judge(CHECK).holds("M-task-lifecycle");
    stdio(R4, Sent(|out| fail(out, "tasks/result", -32603))).judge(CHECK).leaves_open("M-task-result");
}

#[test]
fn a_task_that_can_be_fetched_is_listed() {
    thread_local!(static LATEST: std::cell::RefCell<Value> = Default::default());
    fn listing(out: &mut Outgoing, page: fn(Value) -> Result<Value, Value>) {
        put(out, "/result/capabilities/tasks", "list", json!({}));
        if out.asks("tasks/get") {
            LATEST.set(out.reply["result"].clone());
        } else if out.asks("tasks/list") && out.request["params"] == json!({}) {
            out.answer(page(LATEST.take()));
        }
    }
    let judge = |edit| stdio(R4, edit).judge(CHECK);
    judge(Sent(|out| listing(out, |task| Ok(json!({"tasks": [task]}))))).holds("M-task-result");
    judge(Sent(|out| listing(out, |_| Ok(json!({"tasks": [], "nextCursor": "more"}))))).holds("M-task-result");
    judge(Sent(|out| listing(out, |_| Err(error(-32603, "failed"))))).holds("M-task-result");
    judge(Sent(|out| listing(out, |_| Ok(json!({"tasks": []}))))).breaks("M-task-result", "is not listed");
}

#[test]
fn without_the_capability_a_task_is_run_plainly() {
    fn undeclared(out: &mut Outgoing, result: Value) {
        remove(&mut out.reply, "/result/capabilities/tasks");
        if out.asks("tools/call") {
            out.answer(Ok(result));
        }
    }
    stdio(R4, Sent(|out| undeclared(out, json!({"content": []})))).judge(CHECK).holds("M-task-ignored");
    stdio(R4, Sent(|out| undeclared(out, json!({"task": {}})))).judge(CHECK).breaks("M-task-ignored", "got a result");
}
