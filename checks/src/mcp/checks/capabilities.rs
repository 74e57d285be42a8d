use serde_json::json;

use super::{always, is_complete, outcome_fault};
use crate::CheckInfo;
use crate::jsonrpc::checks::expect_code;
use crate::jsonrpc::{Caller, Incoming, METHOD_NOT_FOUND, Turn};
use crate::judge::{Audit, Fault};
use crate::mcp::{Check, LISTS, List, Prober, R2, R3, Survey};
use crate::session::Step;

rules! {
    DECLARED: Error "M-declared", "server/tools, resources, prompts, logging and completion: Capabilities",
        "A server that has tools, resources, prompts, completions or log messages declares them.", "Add the capability, or stop serving the feature.";
    WORKS: Error "M-declared-works", "server/tools, resources, prompts, logging and completion",
        "A declared feature answers its requests.", "Implement the method, or stop declaring the capability.";
    NEGOTIATED: Error "M-negotiated" [R3, R5], "basic/lifecycle, Operation",
        "The server uses only capabilities that were declared, its own and the client's.",
        "Check the client's capabilities before sending a request, and declare `listChanged` before announcing changes.";
    NEGOTIATED_EARLY: Warning "M-negotiated-early" [R1, R2], "basic/lifecycle, Operation",
        "The same, where it is a SHOULD.", "Check the client's capabilities before sending a request.";
    UNDECLARED_METHOD: Warning "M-undeclared-method" [R5, R5], "schema, MethodNotFoundError",
        "A method behind an undeclared capability gets -32601.", "Register a feature's methods only when it is declared.";
}

pub static CHECK: Check = Check {
    info: CheckInfo {
        name: "mcp-capabilities",
        summary: "What is declared works, and what works is declared.",
        rules: &[&DECLARED, &WORKS, &NEGOTIATED, &NEGOTIATED_EARLY, &UNDECLARED_METHOD],
    },
    gate: always,
    probe,
    audit,
};

fn probe(prober: &mut Prober) -> Step {
    for list in &LISTS {
        if !prober.survey.declares(list.capability) {
            prober.call("undeclared", &format!("{}, which is not declared", list.method), list.method, json!({}))?;
        }
    }
    if !prober.survey.declares("completions") {
        for params in super::completion::requests(&prober.survey).into_iter().take(4) {
            prober.call("undeclared", "completion/complete, which is not declared", "completion/complete", params)?;
        }
    }
    Ok(())
}

fn audit(survey: &Survey, turn: &Turn, audit: &mut Audit) {
    turn.initiatives().for_each(|message| audit_initiative(survey, message, audit));
    let Some(call) = turn.calls.first().filter(|call| call.reply.exists()) else { return };
    let list = List::of(call.method()).map(|(_, list)| list);
    match turn.intent() {
        "undeclared" => {
            let served =
                list.map_or(call.result().get("completion").get("values"), |list| call.result().get(list.member));
            // Completions have a capability only from 2025-03-26.
            let has_capability = list.is_some() || survey.revision >= R2;
            let works = has_capability && served.items().len() > 0;
            let name = list.map_or("completions", |list| list.capability);
            if audit.expect(&DECLARED, !works, || {
                Fault::at(served, format!("{} works, but `{name}` is not declared", call.method()))
            }) {
                expect_code(audit, &UNDECLARED_METHOD, call, turn.probe(), &[METHOD_NOT_FOUND]);
            }
        }
        "list" | "set-level" | "subscribe" => {
            // A server with resources need not have templates.
            let is_optional = call.method() == "resources/templates/list"
                && call.code() == Some(METHOD_NOT_FOUND)
                && !call.params().get("cursor").exists();
            let is_refusal = turn.intent() == "subscribe" && call.code() != Some(METHOD_NOT_FOUND);
            audit.expect(&WORKS, call.succeeded() || is_optional || is_refusal, || {
                outcome_fault(call, turn.probe()).expected("a result")
            });
            if is_complete(call) {
                audit.held(&DECLARED);
            }
        }
        "complete" if survey.declares("completions") && call.code() == Some(METHOD_NOT_FOUND) => {
            audit.broke(&WORKS, outcome_fault(call, turn.probe()).expected("a result"));
        }
        "complete-last" if survey.declares("completions") && call.is_error() => {
            audit.broke(&WORKS, outcome_fault(call, turn.probe()).expected("a result"));
        }
        _ => {}
    }
}

fn audit_initiative(survey: &Survey, message: &Incoming, audit: &mut Audit) {
    let (node, method) = (message.node.get("method"), message.method());
    if !survey.is_open {
        return;
    }
    if method == "notifications/message" {
        audit.expect(&DECLARED, survey.declares("logging"), || {
            Fault::at(node, "it logs, but `logging` is not declared")
        });
    }
    let changed = method.strip_prefix("notifications/").and_then(|rest| rest.strip_suffix("/list_changed"));
    let is_negotiated = match (method, changed) {
        (_, Some(feature @ ("tools" | "resources" | "prompts"))) => {
            survey.capability(feature).get("listChanged").is_true()
        }
        ("notifications/resources/updated", _) => survey.capability("resources").get("subscribe").is_true(),
        // The prober declares no client capability.
        ("sampling/createMessage" | "roots/list" | "elicitation/create", _) => false,
        _ => return,
    };
    let rule = if survey.revision >= R3 { &NEGOTIATED } else { &NEGOTIATED_EARLY };
    audit.expect(rule, is_negotiated, || {
        Fault::at(node, format!("it sent {method}, whose capability was not declared")).variety(method)
    });
}
