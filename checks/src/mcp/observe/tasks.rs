use std::time::Duration;

use crate::basics::clean::head;
use crate::basics::fingerprint::fingerprint;
use crate::engine::judge::{Audit, Fault};
use crate::json::Node;
use crate::jsonrpc::faults::outcome_fault;
use crate::jsonrpc::matching::{Call, Matched};
use crate::mcp::surface::notes::Task;
use crate::mcp::surface::survey::Survey;
use crate::mcp::wire::revisions::Feature;

rules! {
    pub RESULT: Error "M-task-result" [Feature::Tasks],
        "basic/utilities/tasks, Result Retrieval, Associating Task-Related Messages and Task Listing",
        "A task can be fetched and is listed while it lives. `tasks/result` waits for its end, and gives its result \
         with its id in `_meta`.",
        "Add `io.modelcontextprotocol/related-task` with the `taskId`, and list finished tasks until they expire.";
    pub LIFECYCLE: Error "M-task-lifecycle" [Feature::Tasks],
        "basic/utilities/tasks, Task Status Lifecycle and Task Cancellation",
        "A task starts as `working`, has a new id and timestamps, stays in a final state, and cannot be cancelled \
         once in it.",
        "Create the task before starting its work, and refuse `tasks/cancel` on a finished one with -32602.";
    pub UNGUESSABLE: Warning "M-task-random" [Feature::Tasks],
        "basic/utilities/tasks, Task Isolation and Access Control",
        "A task's id is too long to guess. It is a warning because the task may be bound to its owner instead.",
        "Take 128 bits from a secure generator.";
}

const MIN_ID_CHARS: usize = 16;
/// The age that a task is taken to have in a recording without times.
const UNKNOWN_AGE: Duration = Duration::from_secs(30);

pub const FINAL_STATES: [&str; 3] = ["completed", "failed", "cancelled"];

pub fn observe(survey: &Survey, matched: &Matched, audit: &mut Audit) {
    matched.requests().filter(|call| call.reply.exists()).for_each(|call| audit_kept(survey, matched, call, audit));
    for call in matched.requests().filter(|call| call.succeeded()) {
        let (id, result) = (call.params().get("taskId"), call.result());
        let is_known = || survey.notes.borrow().task_tools.has(&fingerprint(id.str()));
        match call.method() {
            "tools/call" if result.get("task").is_object() && survey.declares("tasks") => {
                audit_creation(survey, call, audit)
            }
            "tasks/get" | "tasks/cancel" if is_known() => audit_poll(survey, call, audit),
            "tasks/result" if is_known() => {
                let related = result.get("_meta").get("io.modelcontextprotocol/related-task").get("taskId");
                audit.expect(&RESULT, related.value() == id.value(), || {
                    Fault::at(related, "the result of a task does not name it in `_meta`")
                        .fix("Add `io.modelcontextprotocol/related-task` with the `taskId`.")
                });
            }
            _ => {}
        }
    }
}

/// A task that was cancelled, has outlived its `ttl` or has given its result may be gone.
fn audit_kept(survey: &Survey, matched: &Matched, call: &Call, audit: &mut Audit) {
    let tasks = &mut survey.notes.borrow_mut().tasks;
    let Some(task) = tasks.get_mut(&fingerprint(call.params().get("taskId").str())) else { return };
    let now = matched.bodies.last().and_then(|(_, body)| body.moment());
    let age = now.zip(task.born).map_or(UNKNOWN_AGE, |(now, born)| now.at.saturating_sub(born));
    let is_lost = call.is_error() && age < task.ttl && task.status != "cancelled" && task.fetched.is_none();
    let fault = |what, fix| outcome_fault(call, what).expected("a result").fix(fix);
    match call.method() {
        "tasks/get" if is_lost => {
            let fix = "Keep each task for its `ttl`, in a store that outlives the request which created it.";
            audit.broke(&RESULT, fault("tasks/get for a task that it has just created", fix));
        }
        "tasks/result" => {
            if is_lost && task.status == "completed" {
                let fix = "Store the result before marking the task `completed`, and keep it for the `ttl`.";
                audit.broke(&RESULT, fault("tasks/result for a completed task", fix));
            }
            task.fetched = Some(call.succeeded());
        }
        _ => {}
    }
}

fn audit_creation(survey: &Survey, call: &Call, audit: &mut Audit) {
    let (task, tool) = (call.result().get("task"), call.params().get("name"));
    audit.expect(&LIFECYCLE, task.get("status").is("working"), || {
        Fault::at(task.get("status"), format!("calling {tool} as a task did not create a working task"))
            .expected("working")
            .cause("start")
            .fix("Create the task, and answer with it, before starting its work.")
    });
    let id = task.get("taskId");
    let new = Task { born: call.sent.body.moment().map(|moment| moment.at), ..Task::default() };
    let is_new = survey.notes.borrow_mut().tasks.insert(fingerprint(id.str()), new).is_none();
    if let Some(text) = id.str() {
        audit.expect(&LIFECYCLE, is_new, || Fault::at(id, "two tasks have the same id").fix(UNGUESSABLE.fix));
        audit.expect(&UNGUESSABLE, text.len() >= MIN_ID_CHARS, || {
            Fault::at(id, format!("a task's id has only {} characters", text.len()))
        });
    }
    audit_state(survey, task, audit);
    let text = |node: Node| head(node.str().unwrap_or_default(), 1024).to_owned();
    let notes = &mut *survey.notes.borrow_mut();
    notes.task_tools.insert(fingerprint(task.get("taskId").str()), text(tool));
    notes.latest_task = text(task.get("taskId"));
}

fn audit_poll(survey: &Survey, call: &Call, audit: &mut Audit) {
    let status = call.result().get("status");
    if call.method() == "tasks/cancel" {
        audit.expect(&LIFECYCLE, status.is("cancelled"), || {
            Fault::at(status, "a task was not cancelled by the time `tasks/cancel` returned")
                .expected("cancelled")
                .cause("cancel")
                .fix("Move the task to `cancelled` before answering, or refuse with -32602 if it is over.")
        });
    }
    audit_state(survey, call.result(), audit);
}

fn audit_state(survey: &Survey, task: Node, audit: &mut Audit) {
    let (status, tasks) = (task.get("status"), &mut survey.notes.borrow_mut().tasks);
    let Some(known) = tasks.get_mut(&fingerprint(task.get("taskId").str())) else { return };
    let last = std::mem::replace(&mut known.status, head(status.str().unwrap_or_default(), 32).into());
    known.ttl = task.get("ttl").integer().map_or(Duration::MAX, |ttl| Duration::from_millis(ttl.max(0) as u64));
    if !FINAL_STATES.contains(&last.as_str()) {
        // Only a task that failed or was cancelled ends in an error.
        let ended_so =
            |got_result| FINAL_STATES.contains(&known.status.as_str()) && (got_result || !status.is("completed"));
        if let Some(has_waited) = known.fetched.map(ended_so) {
            audit.expect(&RESULT, has_waited, || {
                Fault::at(status, "`tasks/result` was answered before the task had ended")
                    .fix("Hold the response to `tasks/result` back until the task has ended.")
            });
        }
    } else {
        audit.expect(&LIFECYCLE, status.is(&last), || {
            Fault::at(status, format!("a {last} task became {status}"))
                .expected(&last)
                .fix("Never change the status of a task that has ended.")
        });
    }
    for stamp in
        ["createdAt", "lastUpdatedAt"].map(|member| task.get(member)).into_iter().filter(|stamp| stamp.exists())
    {
        let is_stamp = stamp
            .str()
            .is_some_and(|text| jiff::fmt::temporal::Pieces::parse(text).is_ok_and(|pieces| pieces.time().is_some()));
        audit.expect(&LIFECYCLE, is_stamp, || {
            Fault::at(stamp, format!("{} is not a timestamp", stamp.key()))
                .expected("ISO 8601")
                .fix("Write a date with a time, such as 2025-11-25T10:30:00Z.")
        });
    }
}
