use crate::basics::clean::head;
use crate::basics::fingerprint::fingerprint;
use crate::engine::judge::{Audit, Fault};
use crate::json::Node;
use crate::jsonrpc::matching::{Call, Matched};
use crate::mcp::surface::survey::Survey;
use crate::mcp::wire::revisions::Feature;

rules! {
    pub RESULT: Error "M-task-result" [Feature::Tasks],
        "basic/utilities/tasks, Associating Task-Related Messages and Task Listing",
        "The result of a task names that task in `_meta`, and a task that can be fetched is listed.",
        "Add `io.modelcontextprotocol/related-task` with the `taskId`, and list finished tasks until they expire.";
    pub LIFECYCLE: Error "M-task-lifecycle" [Feature::Tasks],
        "basic/utilities/tasks, Task Status Lifecycle and Task Cancellation",
        "A task starts as `working`, has timestamps, stays in a final state, and cannot be cancelled once in it.",
        "Create the task before starting its work, and refuse `tasks/cancel` on a finished one with -32602.";
}

pub const FINAL_STATES: [&str; 3] = ["completed", "failed", "cancelled"];

pub fn observe(survey: &Survey, matched: &Matched, audit: &mut Audit) {
    for call in matched.requests().filter(|call| call.succeeded()) {
        let (id, result) = (call.params().get("taskId"), call.result());
        let is_known = || survey.notes.borrow().task_tools.contains_key(&fingerprint(id.str()));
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

fn audit_creation(survey: &Survey, call: &Call, audit: &mut Audit) {
    let (task, tool) = (call.result().get("task"), call.params().get("name"));
    audit.expect(&LIFECYCLE, task.get("status").is("working"), || {
        Fault::at(task.get("status"), format!("calling {tool} as a task did not create a working task"))
            .expected("working")
            .cause("start")
            .fix("Create the task, and answer with it, before starting its work.")
    });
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
    let (status, states) = (task.get("status"), &mut survey.notes.borrow_mut().task_states);
    let before =
        states.insert(fingerprint(task.get("taskId").str()), head(status.str().unwrap_or_default(), 32).into());
    if let Some(last) = before.filter(|before| FINAL_STATES.contains(&before.as_str())) {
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
