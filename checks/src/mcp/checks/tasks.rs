use std::time::Duration;

use serde_json::{Value, json};

use super::{calls, outcome_fault};
use crate::CheckInfo;
use crate::fingerprint::fingerprint;
use crate::json::Node;
use crate::jsonrpc::checks::expect_code;
use crate::jsonrpc::{Call, Caller, INVALID_PARAMS, INVALID_REQUEST, METHOD_NOT_FOUND, Turn, reply_to};
use crate::judge::{Audit, Fault};
use crate::mcp::{Check, Prober, R4, Survey};
use crate::session::Step;

rules! {
    UNKNOWN: Error "M-task-unknown" [R4, R4], "basic/utilities/tasks, Error Handling",
        "An unknown task id or task cursor gets -32602.", "Answer with error -32602.";
    REQUIRED: Error "M-task-required" [R4, R4], "basic/utilities/tasks, Tool-Level Negotiation",
        "A tool that requires a task refuses a plain call with -32601 or -32600.", "Answer with error -32601, not with a result.";
    FORBIDDEN: Warning "M-task-forbidden" [R4, R4], "basic/utilities/tasks, Tool-Level Negotiation",
        "A tool without task support refuses a task with -32601.", "Answer with error -32601.";
    IGNORED: Error "M-task-ignored" [R4, R4], "basic/utilities/tasks, Task Support and Handling",
        "Without the tasks capability, task metadata on a call is ignored.", "Run the tool as if `task` were not there.";
    RESULT: Error "M-task-result" [R4, R4], "basic/utilities/tasks, Associating Task-Related Messages and Task Listing",
        "The result of a task names that task in `_meta`, and a task that can be fetched is listed.",
        "Add `io.modelcontextprotocol/related-task` with the `taskId`, and list finished tasks until they expire.";
    LIFECYCLE: Error "M-task-lifecycle" [R4, R4], "basic/utilities/tasks, Task Status Lifecycle and Task Cancellation",
        "A task starts as `working`, has timestamps, stays in a final state, and cannot be cancelled once in it.",
        "Create the task before starting its work, and refuse `tasks/cancel` on a finished one with -32602.";
}

pub static CHECK: Check = Check {
    info: CheckInfo {
        name: "mcp-tasks",
        summary: "Calls that run as tasks follow the task lifecycle.",
        rules: &[&UNKNOWN, &REQUIRED, &FORBIDDEN, &IGNORED, &RESULT, &LIFECYCLE],
    },
    gate: |survey| survey.unless_revision(R4, R4),
    probe,
    audit,
};

const FINAL_STATES: [&str; 3] = ["completed", "failed", "cancelled"];
const TOOLS_OF_EACH_SORT: usize = 2;

fn has(survey: &Survey, operation: &str) -> bool {
    survey.capability("tasks").get(operation).is_set()
}

fn probe(prober: &mut Prober) -> Step {
    let runs_tools = prober.survey.capability("tasks").get("requests").get("tools").get("call").is_set();
    for (method, applies, params) in [
        ("tasks/get", runs_tools, json!({"taskId": "inspect-no-such-task"})),
        ("tasks/result", runs_tools, json!({"taskId": "inspect-no-such-task"})),
        ("tasks/cancel", has(&prober.survey, "cancel"), json!({"taskId": "inspect-no-such-task"})),
        ("tasks/list", has(&prober.survey, "list"), json!({"cursor": "inspect-no-such-cursor"})),
    ] {
        if applies {
            prober.call("unknown-task", &format!("{method} with {params}"), method, params)?;
        }
    }
    let allowed = calls::allowed(prober);
    if allowed.is_empty() {
        [&REQUIRED, &FORBIDDEN, &IGNORED, &RESULT, &LIFECYCLE]
            .into_iter()
            .for_each(|rule| prober.session.skip(Some(rule), calls::HINT));
        prober.session.skip(None, prober.survey.unless_declared("tasks").unwrap_or(calls::HINT.into()));
    }
    for sort in ["forbidden", "optional", "required"] {
        let of_sort =
            allowed.iter().filter(|(tool, _)| tool["execution"]["taskSupport"].as_str().unwrap_or("forbidden") == sort);
        for (tool, arguments) in of_sort.take(TOOLS_OF_EACH_SORT) {
            probe_tool(prober, &tool["name"], arguments, Some(sort).filter(|_| runs_tools))?;
        }
    }
    Ok(())
}

/// `support` is none when the server runs no tool as a task.
fn probe_tool(prober: &mut Prober, name: &Value, arguments: &Value, support: Option<&str>) -> Step {
    let plain = json!({"name": name, "arguments": arguments});
    let as_task = json!({"name": name, "arguments": arguments, "task": {"ttl": 60_000}});
    let what = format!("calling {name} as a task");
    match support {
        // The control: a tool that fails anyway shows nothing.
        None if !reply_to(&prober.call("control", &format!("calling {name}"), "tools/call", plain)?)
            .get("result")
            .exists() =>
        {
            Ok(())
        }
        None => prober.call("task-undeclared", &what, "tools/call", as_task).map(drop),
        Some("forbidden") => prober.call("task-forbidden", &what, "tools/call", as_task).map(drop),
        Some(support) => {
            if support == "required" {
                let plain = json!({"name": name, "arguments": arguments});
                prober.call("task-required", &format!("calling {name} plainly"), "tools/call", plain)?;
            }
            let Some(task) = create(prober, &what, &as_task)? else { return Ok(()) };
            follow(prober, task)?;
            if has(&prober.survey, "cancel")
                && let Some(task) = create(prober, &format!("{what} again"), &as_task)?
            {
                prober.call("poll", "cancelling a new task", "tasks/cancel", task.clone())?;
                prober.call("poll", "tasks/get after cancelling", "tasks/get", task)?;
            }
            Ok(())
        }
    }
}

/// The params that name the new task.
fn create(prober: &mut Prober, what: &str, params: &Value) -> Step<Option<Value>> {
    let created = prober.call("task", what, "tools/call", params.clone())?;
    Ok(reply_to(&created).get("result").get("task").get("taskId").str().map(|id| json!({"taskId": id})))
}

fn follow(prober: &mut Prober, task: Value) -> Step {
    let deadline = prober.session.link.now() + prober.session.options.timeout;
    let can_cancel = has(&prober.survey, "cancel");
    loop {
        let polled = prober.call("poll", "tasks/get", "tasks/get", task.clone())?;
        let state = reply_to(&polled).get("result");
        if FINAL_STATES.iter().any(|last| state.get("status").is(last)) {
            break;
        }
        if !state.get("status").is("working") || prober.session.link.now() > deadline {
            return if can_cancel {
                prober.call("poll", "cancelling a running task", "tasks/cancel", task).map(drop)
            } else {
                Ok(())
            };
        }
        let interval = state.get("pollInterval").integer().unwrap_or(100).clamp(10, 1000);
        prober.session.link.sleep(Duration::from_millis(interval as u64));
    }
    // A server may drop a task once its result is fetched, so the list comes first.
    if has(&prober.survey, "list") {
        prober.call("task-list", "tasks/list", "tasks/list", json!({}))?;
    }
    prober.call("task-result", "tasks/result", "tasks/result", task.clone())?;
    if can_cancel {
        prober.call("cancel-finished", "cancelling a finished task", "tasks/cancel", task.clone())?;
    }
    prober.call("poll", "tasks/get after the end", "tasks/get", task).map(drop)
}

fn audit(survey: &Survey, turn: &Turn, audit: &mut Audit) {
    let (what, Some(call)) = (turn.probe(), turn.calls.first().filter(|call| call.reply.exists())) else { return };
    let created = call.result().get("task");
    match turn.intent() {
        "unknown-task" => _ = expect_code(audit, &UNKNOWN, call, what, &[INVALID_PARAMS]),
        "task-required" => _ = expect_code(audit, &REQUIRED, call, what, &[METHOD_NOT_FOUND, INVALID_REQUEST]),
        "task-forbidden" => _ = expect_code(audit, &FORBIDDEN, call, what, &[METHOD_NOT_FOUND]),
        "cancel-finished" => _ = expect_code(audit, &LIFECYCLE, call, what, &[INVALID_PARAMS]),
        "task-undeclared" => {
            _ = audit.expect(&IGNORED, call.succeeded() && !created.exists(), || {
                outcome_fault(call, what).expected("the plain result")
            })
        }
        "task" if call.succeeded() && !call.result().get("isError").is_true() => {
            let status = created.get("status");
            audit.expect(&LIFECYCLE, status.is("working"), || {
                Fault::at(status, format!("{what} did not create a working task")).expected("working")
            });
            audit_state(survey, created, audit);
            let text = |node: Node| crate::clean::head(node.str().unwrap_or_default(), 1024).to_owned();
            survey.notes.borrow_mut().latest_task = (text(created.get("taskId")), text(call.params().get("name")));
        }
        "task-list" if call.succeeded() && !call.result().get("nextCursor").is_set() => {
            let (tasks, id) = (call.result().get("tasks"), &survey.notes.borrow().latest_task.0);
            audit.expect(&RESULT, tasks.items().any(|task| task.get("taskId").is(id)), || {
                Fault::at(tasks, "a task that `tasks/get` finds is not listed")
            });
        }
        "task-result" if call.succeeded() => {
            let related = call.result().get("_meta").get("io.modelcontextprotocol/related-task").get("taskId");
            audit.expect(&RESULT, related.value() == call.params().get("taskId").value(), || {
                Fault::at(related, "the result of a task does not name it in `_meta`")
            });
        }
        "poll" if call.succeeded() => audit_poll(survey, call, audit),
        _ => {}
    }
}

fn audit_poll(survey: &Survey, call: &Call, audit: &mut Audit) {
    let status = call.result().get("status");
    if call.method() == "tasks/cancel" {
        audit.expect(&LIFECYCLE, status.is("cancelled"), || {
            Fault::at(status, "a task was not cancelled by the time `tasks/cancel` returned").expected("cancelled")
        });
    }
    audit_state(survey, call.result(), audit);
}

fn audit_state(survey: &Survey, task: Node, audit: &mut Audit) {
    let (status, states) = (task.get("status"), &mut survey.notes.borrow_mut().task_states);
    let before = states
        .insert(fingerprint(task.get("taskId").str()), crate::clean::head(status.str().unwrap_or_default(), 32).into());
    if let Some(last) = before.filter(|before| FINAL_STATES.contains(&before.as_str())) {
        audit.expect(&LIFECYCLE, status.is(&last), || {
            Fault::at(status, format!("a {last} task became {status}")).expected(&last)
        });
    }
    for stamp in
        ["createdAt", "lastUpdatedAt"].map(|member| task.get(member)).into_iter().filter(|stamp| stamp.exists())
    {
        let is_stamp = stamp
            .str()
            .is_some_and(|text| jiff::fmt::temporal::Pieces::parse(text).is_ok_and(|pieces| pieces.time().is_some()));
        audit.expect(&LIFECYCLE, is_stamp, || {
            Fault::at(stamp, format!("{} is not a timestamp", stamp.key())).expected("ISO 8601")
        });
    }
}
