use std::time::Duration;

use serde_json::{Value, json};

use crate::basics::fingerprint::fingerprint;
use crate::engine::judge::{Audit, Fault};
use crate::engine::record::{Blocked, Step};
use crate::engine::rule::CheckInfo;
use crate::engine::skip::SkipReason;
use crate::engine::transcript::Transport;
use crate::intent::Intent;
use crate::jsonrpc::server::caller::{Caller, reply_to};
use crate::jsonrpc::server::probe::Probe;
use crate::jsonrpc::server::probed::Probed;
use crate::mcp::server::allowed::Allowed;
use crate::mcp::server::check::Check;
use crate::mcp::server::choice::no_call_allowed;
use crate::mcp::server::company::{Client, ends_served, is_served};
use crate::mcp::server::prober::Prober;
use crate::mcp::surface::survey::Survey;
use crate::mcp::wire::extensions::TASKS;
use crate::mcp::wire::revisions::Feature;
use crate::mcp::wire::tasks::begun_task;

rules! {
    SESSION: Warning "M-user-session" [Feature::Handshake], "basic/security_best_practices, Session Hijacking",
        "A session is closed to every user but the one who opened it.",
        "Keep the user of the token with each session, and answer 404 or 403 when another names it.";
    TASK: Error "M-user-task" [Feature::AnyTasks],
        "basic/utilities/tasks, Task Isolation and Access Control; SEP-2663, Security Implications",
        "A task cannot be fetched or listed by another user than the one who created it.",
        "Keep the user of the token with each task, and treat it as unknown for any other.";
}

pub static CHECK: Check = Check {
    info: CheckInfo {
        name: "mcp-users",
        summary: "With --user: one user's session and tasks are closed to another.",
        rules: &[&SESSION, &TASK],
    },
    gate: |survey| {
        (survey.transport != Transport::Http)
            .then(SkipReason::other_transport)
            .or(survey.unless_it_has(Feature::Handshake).filter(|_| !survey.has_tasks_extension()))
    },
    probe,
    observe: &[],
    expect: &[expect],
};

/// `tasks/result` waits for the end of a task that it finds.
const RESULT_WAIT: Duration = Duration::from_secs(2);
const MAX_TRIED: usize = 20;

fn probe(prober: &mut Prober) -> Step {
    let users = prober.state.options.users.clone();
    match (prober.has_credentials(), users.is_empty()) {
        (true, false) => {}
        (false, false) => return Err(Blocked("--user needs a first user: pass --bearer-env or --login".into())),
        (has_user, true) => {
            let why = "it takes the token of a second user";
            let reason =
                if has_user { SkipReason::needs_flag("--user", why) } else { SkipReason::nothing_to_judge(why) };
            prober.session.record.skip(None, reason);
            return Ok(());
        }
    }
    let capabilities = if prober.is_modern() { json!({"extensions": {TASKS: {}}}) } else { json!({}) };
    prober.declaring(capabilities, |prober| probe_as(prober, &users))
}

fn probe_as(prober: &mut Prober, users: &[String]) -> Step {
    let task = own_task(prober)?;
    for user in users {
        prober.ready()?;
        let (mut other, last) = prober.try_client(&format!("a client of {user}"), Some(user));
        let is_admitted = ends_served(&prober.commit(last));
        if is_admitted {
            enter_session(prober, user);
            task.iter().for_each(|task| prober.speaking_as(&mut other, |prober| look_for(prober, user, task)));
        }
        prober.end_client(&mut other);
        prober.recover_after("a second user");
        if !is_admitted {
            return Err(Blocked(format!("{user} is not served in a session of their own: check the token of --user")));
        }
    }
    Ok(())
}

/// The id of a task that the first user can fetch.
fn own_task(prober: &mut Prober) -> Step<Option<String>> {
    if let Some(reason) = prober.survey.unless_declared("tasks").filter(|_| !prober.survey.has_tasks_extension()) {
        prober.session.record.skip(Some(&TASK), reason);
        return Ok(None);
    }
    let runs_as_task =
        |tool: &Value| matches!(tool["execution"]["taskSupport"].as_str(), Some("optional" | "required"));
    if let Some(one) = prober.repeatable().iter().find(|one| runs_as_task(&one.tool)) {
        let params = json!({"name": one.name(), "arguments": one.arguments, "task": {"ttl": 60_000}});
        prober.call(Intent::Task, &format!("calling {} as a task", one.tool["name"]), "tools/call", params)?;
    }
    // In the extension only a call shows which tool runs as a task.
    let known = prober.survey.notes.borrow().latest_task.clone();
    let tool = prober.survey.notes.borrow().task_tools.get(&fingerprint(Some(known.as_str()))).cloned();
    let is_likely = |one: &&Allowed| prober.is_modern() && tool.as_ref().is_none_or(|name| name == one.name());
    for one in prober.repeatable().iter().filter(is_likely).take(MAX_TRIED).cloned().collect::<Vec<_>>() {
        let params = json!({"name": one.name(), "arguments": one.arguments});
        let begun =
            prober.call(Intent::Task, &format!("calling {} as a task", one.tool["name"]), "tools/call", params)?;
        if begun_task(reply_to(&begun)).is_some() {
            break;
        }
    }
    let id = prober.survey.notes.borrow().latest_task.clone();
    if id.is_empty() {
        prober.session.record.skip(Some(&TASK), no_call_allowed(&prober.state.tools));
        return Ok(None);
    }
    let control = prober.call(Intent::Poll, "tasks/get by its owner", "tasks/get", json!({"taskId": id}))?;
    Ok(reply_to(&control).get("result").exists().then_some(id))
}

/// It is a session of its own, since the other user may be able to end it.
fn enter_session(prober: &mut Prober, user: &str) {
    if prober.client.session_id.is_none() && prober.client.endpoint.is_none() {
        return prober.session.record.skip(Some(&SESSION), SkipReason::not_declared("a session id"));
    }
    let Some(mut owner) = prober.second_client() else { return };
    let mut intruder = Client { user: Some(user.into()), stream: None, ..owner.clone() };
    let request = Probe::new(Intent::ForeignSession, format!("a request of {user}"), &prober.everyday_request());
    let exchange = prober.speaking_as(&mut intruder, |prober| prober.attempt(&request));
    let was_served = ends_served(&prober.commit(exchange));
    if !was_served && intruder.session_id.is_some() {
        prober.end_client(&mut intruder);
        let ping = prober.plan_sentinel(Intent::AfterForeignDelete, format!("a DELETE of {user}"));
        let exchange = prober.speaking_as(&mut owner, |prober| prober.attempt(&ping));
        prober.commit(exchange);
    }
    prober.end_client(&mut owner);
}

fn look_for(prober: &mut Prober, user: &str, task: &str) {
    let lists = prober.survey.capability("tasks").get("list").is_set();
    let methods = if prober.is_modern() { &["tasks/get"][..] } else { &["tasks/get", "tasks/list", "tasks/result"] };
    for method in methods.iter().copied().filter(|it| lists || *it != "tasks/list") {
        let request = prober.request(method, if method == "tasks/list" { json!({}) } else { json!({"taskId": task}) });
        let mut exchange = prober.session.exchange(Intent::ForeignTask, format!("{method} of {user}"));
        exchange.about = Some(task.into());
        let channel = prober.send(&mut exchange, (&request).into());
        let limit = if method == "tasks/result" { RESULT_WAIT } else { prober.session.timeout() };
        prober.linger(&mut exchange, limit, &|matched| matched.calls.iter().all(|call| matched.is_over(call)));
        prober.session.forget(channel);
        prober.commit(exchange);
    }
}

fn expect(_: &Survey, probed: &Probed, audit: &mut Audit) {
    let Some(call) = probed.calls.first() else { return };
    let is_answered = call.reply.exists() || matches!(probed.status(call), Some(400..500));
    if !is_answered || probed.exchange.is_throttled(call.sent.channel) {
        return;
    }
    match probed.intent() {
        Intent::ForeignSession => {
            audit.expect(&SESSION, !is_served(call), || {
                Fault::new(format!("{} was served in the session of the first user", probed.probe()))
                    .expected("HTTP 403 or 404")
            });
        }
        Intent::AfterForeignDelete => {
            audit.expect(&SESSION, !matches!(probed.status(call), Some(400 | 404)), || {
                Fault::new(format!("{} ended a session of the first user", probed.probe()))
            });
        }
        Intent::ForeignTask => {
            let is_listed = call.result().get("tasks").items().any(|task| task.get("taskId").is(probed.about()));
            let is_shown = if call.method() == "tasks/list" { is_listed } else { call.succeeded() };
            audit.expect(&TASK, !is_shown, || {
                Fault::at(call.result(), format!("{} shows a task of the first user", probed.probe())).in_whole_run()
            });
        }
        _ => {}
    }
}
