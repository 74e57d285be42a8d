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
fn a_call_that_fails_creates_no_task_and_a_completed_one_has_a_result() {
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
    stdio(R4, Sent(|out| fail(out, "tasks/result", -32603))).judge(CHECK).breaks("M-task-result", "completed task");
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
    fn paged(out: &mut Outgoing, is_listed: bool) {
        if out.request["params"]["cursor"] == "more" {
            out.answer(Ok(json!({"tasks": Vec::from_iter(is_listed.then(|| LATEST.take()))})));
        } else if out.asks("tasks/list") && out.request["params"] == json!({}) {
            out.answer(Ok(json!({"tasks": [], "nextCursor": "more"})));
        } else {
            listing(out, Ok);
        }
    }
    judge(Sent(|out| paged(out, true))).holds("M-task-result");
    judge(Sent(|out| paged(out, false))).breaks("M-task-result", "is not listed");
    judge(Sent(|out| listing(out, |_| Err(error(-32603, "failed"))))).breaks("M-task-result", "tasks/list got error");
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

#[test]
fn a_task_may_be_gone_after_its_ttl_and_may_end_in_an_error() {
    let expires = Sent(|out| {
        set(&mut out.reply, "/result/task/ttl", 0);
        fail(out, "tasks/get", -32602);
    });
    stdio(R4, expires).judge(CHECK).leaves_open("M-task-result");
    let fails = Sent(|out| {
        if out.reply["result"]["status"] == "completed" {
            polls_as(out, "failed");
        }
        fail(out, "tasks/result", -32603);
    });
    stdio(R4, fails).judge(CHECK).holds("M-task-result");
}

#[test]
fn a_result_does_not_come_while_the_task_is_working() {
    let early = Sent(|out| {
        if out.asks("tasks/get") && out.reply["result"].is_object() && nth() == 2 {
            polls_as(out, "working");
        }
    });
    stdio(R4, early).judge(CHECK).breaks("M-task-result", "before the task had ended");
}

#[test]
fn each_task_has_its_own_id() {
    let same = Sent(|out| {
        set(&mut out.reply, "/result/task/taskId", "the-only-task-there-is");
        set(&mut out.reply, "/result/task/ttl", 0);
        if out.asks("tasks/get") && out.request["params"]["taskId"] == "the-only-task-there-is" {
            out.answer(Ok(json!({"taskId": "the-only-task-there-is", "status": "failed", "ttl": 0})));
        }
    });
    stdio(R4, same).judge(CHECK).breaks("M-task-lifecycle", "the same id");
}

#[test]
fn progress_lasts_as_long_as_its_task() {
    fn report() -> Value {
        notification("notifications/progress", json!({"progressToken": "task-report", "progress": 3 + nth()}))
    }
    let judge = |edit| stdio(R4, edit).judge_among("mcp-progress", &[CHECK, "mcp-progress"]);
    let before = Sent(|out| {
        if out.reply["result"]["status"] == "completed" && nth() == 0 {
            out.before.push(report());
        }
    });
    judge(before).holds("M-progress");
    let after = Sent(|out| out.after.extend((out.reply["result"]["status"] == "completed").then(report)));
    judge(after).breaks("M-progress", "the end of its task");
}
