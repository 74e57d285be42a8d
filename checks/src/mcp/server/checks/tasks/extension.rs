//! The tasks extension, in which the server decides what runs as a task.

use serde_json::{Value, json};

use super::{
    INPUT, LIFECYCLE, NEGOTIATED, NOTIFIED, REMOVED, REQUIRED, TOOLS_OF_EACH_SORT, UNKNOWN, ask_in_vain,
    skip_without_calls,
};
use crate::basics::fingerprint::fingerprint;
use crate::engine::judge::{Audit, Fault};
use crate::engine::record::Step;
use crate::engine::skip::SkipReason;
use crate::engine::transcript::Exchange;
use crate::intent::Intent;
use crate::json::Node;
use crate::jsonrpc::faults::{expect_code, outcome_fault};
use crate::jsonrpc::matching::Call;
use crate::jsonrpc::server::caller::{Caller, reply_to};
use crate::jsonrpc::server::probed::Probed;
use crate::jsonrpc::wire::{INVALID_PARAMS, METHOD_NOT_FOUND};
use crate::mcp::server::allowed::Allowed;
use crate::mcp::server::check::is_overdue;
use crate::mcp::server::checks::calls::words_of;
use crate::mcp::server::checks::stateless::RESERVED_CODE;
use crate::mcp::server::checks::subscriptions::{TASK_IDS, grants_tasks, listen};
use crate::mcp::server::consent::Consent;
use crate::mcp::server::prober::Prober;
use crate::mcp::surface::survey::Survey;
use crate::mcp::wire::extensions::{TASKS, has_extension};
use crate::mcp::wire::input::full_capabilities;
use crate::mcp::wire::tasks::{begun_task, demands_tasks, has_ended};

const NO_SUCH_TASK: &str = "inspect-no-such-task";
const METHODS: [&str; 3] = ["tasks/get", "tasks/update", "tasks/cancel"];

pub fn probe(prober: &mut Prober) -> Step {
    let needs_task = |one: &Allowed| prober.state.tools.need_tasks.contains(one.name());
    let (mut tools, others): (Vec<_>, Vec<_>) = prober.callable().into_iter().partition(needs_task);
    if !prober.survey.has_tasks_extension() && tools.is_empty() {
        prober.session.record.skip(None, SkipReason::not_declared("the tasks extension"));
        return Ok(());
    }
    skip_without_calls(prober, None);
    // No list says which tools run as tasks, and the slow ones are the likeliest.
    let (required, mut others) = (tools.len(), others);
    others.sort_by_key(|one| std::cmp::Reverse(one.worked_in.unwrap_or_default().as_millis() / 100));
    tools.extend(others);
    let capabilities = full_capabilities(prober.survey.revision);
    let id = prober.declaring(capabilities, |prober| probe_with_extension(prober, &tools, required))?;
    for method in METHODS {
        let params = about(method, id.as_deref().unwrap_or(NO_SUCH_TASK));
        prober.call(Intent::TaskOfStranger, &format!("{method} without the extension"), method, params)?;
    }
    let plain = tools.iter().rfind(|one| one.worked_in.is_some() && !one.is_called_once());
    plain.map_or(Ok(()), |one| ask_in_vain(prober, &one.tool["name"], &one.arguments))
}

fn about(method: &str, id: &str) -> Value {
    if method == "tasks/update" { json!({"taskId": id, "inputResponses": {}}) } else { json!({"taskId": id}) }
}

/// Returns the id of a task that has ended. The first `required` tools run in no other way.
fn probe_with_extension(prober: &mut Prober, tools: &[Allowed], required: usize) -> Step<Option<String>> {
    let mut planned = Vec::new();
    for method in METHODS {
        let what = format!("{method} for a task that does not exist");
        planned.push(prober.plan(Intent::UnknownTask, &what, method, about(method, NO_SUCH_TASK)));
    }
    planned.push(prober.plan(Intent::RemovedMethod, "tasks/result", "tasks/result", json!({"taskId": NO_SUCH_TASK})));
    planned.push(prober.plan(Intent::RemovedMethod, "tasks/list", "tasks/list", json!({})));
    prober.make_all(&planned)?;
    let (started, mut ended, mut tried_in_full) = (prober.session.link.now(), None, 0);
    for (index, one) in tools.iter().enumerate() {
        if index >= required && is_overdue(prober, started) {
            prober.session.record.note(format!("only {index} of {} tools were tried as tasks", tools.len()));
            break;
        }
        if one.is_called_once() {
            prober.state.tools.finished.insert(one.name().into());
        }
        let Some(id) = begin(prober, one, "")? else { continue };
        let last = follow(prober, &id)?;
        let task = reply_to(&last).get("result");
        if has_ended(task) {
            ended = Some(id.clone());
        }
        if one.is_called_once() {
            continue;
        }
        let has_worked = task.get("status").is("completed") && !task.get("result").get("isError").is_true();
        let is_first = tried_in_full < TOOLS_OF_EACH_SORT;
        if has_worked && one.worked_in.is_none() {
            call_without_extension(prober, one, Intent::TaskRequired)?;
        } else if task.get("status").is("failed") || is_first && has_ended(task) {
            call_without_extension(prober, one, Intent::Control)?;
        }
        if has_asked(prober, &id) {
            answer_otherwise(prober, one)?;
        }
        if is_first {
            tried_in_full += 1;
            prober.declaring(json!({"extensions": {TASKS: {}}}), |prober| {
                interrupt(prober, one)?;
                overhear(prober, one)
            })?;
        }
    }
    Ok(ended)
}

fn has_asked(prober: &Prober, id: &str) -> bool {
    prober.survey.notes.borrow().tasks.get(&fingerprint(Some(id))).is_some_and(|task| !task.questions.is_empty())
}

/// The client has all else that a careless test may take for the extension.
fn call_without_extension(prober: &mut Prober, one: &Allowed, intent: Intent) -> Step {
    let (mut capabilities, mut params) = (full_capabilities(prober.survey.revision), params_of(one));
    capabilities["extensions"].as_object_mut().map(|all| all.remove(TASKS));
    (capabilities["tasks"], params["task"]) = (json!({}), json!({"ttl": 60_000}));
    let what = format!("calling {} without the extension", one.tool["name"]);
    prober.declaring(capabilities, |prober| prober.call(intent, &what, "tools/call", params).map(drop))
}

/// Its questions were declined. Now they are answered where that is harmless, and then cannot be asked.
fn answer_otherwise(prober: &mut Prober, one: &Allowed) -> Step {
    let run = |prober: &mut Prober, when| match begin(prober, one, when)? {
        Some(id) => follow(prober, &id).map(drop),
        None => Ok(()),
    };
    prober.consent = Consent::Accept { tool: one.tool.clone(), is_on: false };
    let accepted = run(prober, ", for a client that accepts");
    prober.consent = Consent::Decline;
    accepted?;
    prober.declaring(json!({"extensions": {TASKS: {}}}), |prober| run(prober, " and nothing else"))
}

fn params_of(one: &Allowed) -> Value {
    json!({"name": one.name(), "arguments": one.arguments, "_meta": {"progressToken": format!("task-{}", one.name())}})
}

fn begin(prober: &mut Prober, one: &Allowed, when: &str) -> Step<Option<String>> {
    let what = format!("calling {} with the tasks extension{when}", one.tool["name"]);
    let begun = prober.begin_task(Intent::Task, &what, &params_of(one))?;
    Ok(begun_task(reply_to(&begun)).map(str::to_owned))
}

/// Returns the last poll before the task was cancelled.
fn follow(prober: &mut Prober, id: &str) -> Step<Exchange> {
    let last = prober.follow_task(Intent::Poll, id, prober.session.timeout())?;
    let (task, params) = (reply_to(&last).get("result"), json!({"taskId": id}));
    if task.get("status").is("input_required") {
        prober.call(Intent::LastPoll, "tasks/get long after the answers", "tasks/get", params.clone())?;
    } else if has_ended(task) {
        prober.call(Intent::Poll, "tasks/get after the end", "tasks/get", params.clone())?;
    }
    if task.exists() {
        let what = if has_ended(task) { "cancelling a finished task" } else { "cancelling a running task" };
        prober.call(Intent::CancelTask, what, "tasks/cancel", params.clone())?;
        prober.call(Intent::Poll, "tasks/get after cancelling", "tasks/get", params)?;
    }
    Ok(last)
}

/// Answers what a new task has not asked, and cancels it.
fn interrupt(prober: &mut Prober, one: &Allowed) -> Step {
    let Some(id) = begin(prober, one, ", to cancel it")? else { return Ok(()) };
    let task = json!({"taskId": id});
    let first = prober.call(Intent::Poll, "tasks/get at once", "tasks/get", task.clone())?;
    if !reply_to(&first).get("result").exists() {
        return Ok(());
    }
    if !has_ended(reply_to(&first).get("result")) {
        let stray = json!({"taskId": id, "inputResponses": {"inspect-never-asked": {"action": "decline"}}});
        prober.call(Intent::StrayAnswer, "tasks/update with an answer to nothing", "tasks/update", stray)?;
    }
    prober.call(Intent::CancelTask, "cancelling a new task", "tasks/cancel", task.clone())?;
    prober.call(Intent::Poll, "tasks/get after cancelling", "tasks/get", task).map(drop)
}

/// A server need not announce its tasks. If it does, then only to a client with the extension.
fn overhear(prober: &mut Prober, one: &Allowed) -> Step {
    let Some(id) = begin(prober, one, ", to listen to it")? else { return Ok(()) };
    let filter = json!({TASK_IDS: [id]});
    if grants_tasks(&listen(prober, "a task", filter.clone(), None)?) {
        prober.declaring(json!({}), |prober| listen(prober, "a task without the extension", filter, None))?;
    } else {
        prober.session.record.skip(Some(&NOTIFIED), SkipReason::nothing_to_judge("it does not announce its tasks"));
    }
    prober.call(Intent::Poll, "cancelling that task", "tasks/cancel", json!({"taskId": id})).map(drop)
}

const DEMAND: &str = "Answer with error -32021, and `data.requiredCapabilities.extensions` with \
    `io.modelcontextprotocol/tasks` in it.";

fn lacks_demand<'e>(call: &Call<'e>, what: &str) -> Fault<'e> {
    outcome_fault(call, what)
        .expected("error -32021, which names the extension")
        .fix(DEMAND)
        .following(&[&RESERVED_CODE])
}

pub fn expect(survey: &Survey, probed: &Probed, call: &Call, audit: &mut Audit) {
    let (what, is_get) = (probed.probe(), call.method() == "tasks/get");
    let is_stranger = !has_extension(survey.declared_for(call), TASKS);
    if probed.intent() == Intent::Listen && is_stranger && call.params().get("notifications").get(TASK_IDS).exists() {
        audit.expect(&NEGOTIATED, demands_tasks(call.reply), || {
            Fault::new(format!("{what} was not refused with -32021")).cause("listen").fix(DEMAND)
        });
    }
    let speaks_of_tasks = words_of(call).str().is_some_and(|words| words.to_lowercase().contains("task"));
    let refusal = |fix| outcome_fault(call, what).expected("an empty result").fix(fix);
    match probed.intent() {
        _ if !call.reply.exists() => {}
        Intent::UnknownTask if is_get => _ = expect_code(audit, &UNKNOWN, call, what, &[INVALID_PARAMS]),
        Intent::UnknownTask => {
            // A method that is missing is more than a wrong code.
            let fault =
                || outcome_fault(call, what).expected("error -32602").in_doubt(call.code() != Some(METHOD_NOT_FOUND));
            audit.expect(&UNKNOWN, call.code() == Some(INVALID_PARAMS), fault);
        }
        Intent::RemovedMethod => {
            // The extension names only `tasks/result` in its MUST.
            let fault = || outcome_fault(call, what).expected("error -32601").in_doubt(call.method() == "tasks/list");
            audit.expect(&REMOVED, call.code() == Some(METHOD_NOT_FOUND), fault);
        }
        Intent::TaskOfStranger => {
            // A task that is unknown or gone is owed that code too.
            let is_unknown = call.code() == Some(INVALID_PARAMS);
            if is_unknown {
                audit.left_out(&NEGOTIATED, || format!("{what} got -32602, which may be due to the task's id"));
            } else {
                audit.expect(&NEGOTIATED, demands_tasks(call.reply), || lacks_demand(call, what).cause("stranger"));
            }
        }
        Intent::TaskRequired if call.is_error() => {
            audit.expect(&REQUIRED, demands_tasks(call.reply), || lacks_demand(call, what));
        }
        Intent::TaskRequired if call.result().get("isError").is_true() && speaks_of_tasks => {
            audit.broke(&REQUIRED, lacks_demand(call, what).in_doubt(true));
        }
        Intent::CancelTask => {
            let fix = "Acknowledge it, also for a task that has ended. Whether the work stops is up to you.";
            audit.expect(&LIFECYCLE, call.succeeded(), || refusal(fix));
        }
        Intent::TaskAnswer => {
            _ = audit.expect(&INPUT, call.succeeded(), || refusal("Take the answers that you asked for."))
        }
        Intent::StrayAnswer => {
            let fix = "Ignore an answer under a key that is not open, and acknowledge the update.";
            audit.expect(&INPUT, call.succeeded(), || refusal(fix).cause("stray").in_doubt(true));
        }
        Intent::LastPoll => audit_stuck(survey, call, audit),
        _ => {}
    }
}

fn audit_stuck(survey: &Survey, call: &Call, audit: &mut Audit) {
    let tasks = &mut survey.notes.borrow_mut().tasks;
    let Some(task) = tasks.get_mut(&fingerprint(call.params().get("taskId").str())) else { return };
    let is_answered = |open: &Node| task.questions.get(&fingerprint(open.key())).is_some_and(|it| it.is_answered);
    if let Some(open) = call.result().get("inputRequests").members().find(is_answered) {
        let fault = Fault::at(open, format!("a task still asks for {:?}, which was answered", open.key()));
        audit.broke(&INPUT, fault.cause("stuck").fix("Go on once it is answered. To ask again, use a new key."));
    }
}
