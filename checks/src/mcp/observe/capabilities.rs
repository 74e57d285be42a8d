use crate::engine::judge::{Audit, Fault};
use crate::json::Node;
use crate::jsonrpc::matching::{Incoming, Kind, Matched};
use crate::mcp::surface::survey::Survey;
use crate::mcp::wire::input::{client_capability, lacking};
use crate::mcp::wire::revisions::Feature;

rules! {
    pub DECLARED: Error "M-declared", "server/tools, resources, prompts, logging and completion: Capabilities",
        "A server that has tools, resources, prompts, completions or log messages declares them.",
        "Add the capability, or stop serving the feature.";
    pub NEGOTIATED: Error "M-negotiated" [Feature::StrictNegotiation], "basic/lifecycle, Operation",
        "The server uses only capabilities that were declared, its own and the client's.",
        "Check the client's capabilities before sending a request, and declare `listChanged` before announcing \
         changes.";
    pub NEGOTIATED_EARLY: Warning "M-negotiated-early" [!Feature::StrictNegotiation], "basic/lifecycle, Operation",
        "The server uses only capabilities that were declared, its own and the client's. `-early` marks the rule for \
         the earlier revisions, which only recommend this.",
        "Check the client's capabilities before sending a request.";
    pub LOGS_BAD_INPUT: Warning "M-declared-bad-input", "server/utilities/logging, Capabilities",
        "Without `logging`, not even invalid input gets a log message. It is a warning because a client may not send \
         such input.",
        "Write the complaint to stderr, or declare `logging`.";
}

pub fn observe(survey: &Survey, matched: &Matched, audit: &mut Audit) {
    let is_provoked = survey.follows_bad_input || matched.calls.iter().any(|call| call.kind == Kind::Bad);
    if is_provoked {
        audit.held_in_passing(&LOGS_BAD_INPUT);
    }
    for message in matched.initiatives().filter(|_| survey.is_open) {
        if message.method() == "notifications/message" {
            let (rule, when) = if is_provoked { (&LOGS_BAD_INPUT, " after invalid input") } else { (&DECLARED, "") };
            audit.expect(rule, survey.declares("logging"), || {
                Fault::at(message.node.get("method"), format!("it logs{when}, but `logging` is not declared"))
                    .fix("Declare `logging`, or write logs to stderr.")
            });
        }
        audit_negotiated(survey, message, audit);
    }
}

fn audit_negotiated(survey: &Survey, message: &Incoming, audit: &mut Audit) {
    let (node, method) = (message.node.get("method"), message.method());
    let changed = method.strip_prefix("notifications/").and_then(|rest| rest.strip_suffix("/list_changed"));
    let lacked = lacking(survey.revision, Node::root(&survey.client_capabilities), message.node);
    let (is_negotiated, fix) = match (changed, client_capability(method)) {
        (Some(feature @ ("tools" | "resources" | "prompts")), _) => (
            survey.capability(feature).get("listChanged").is_true(),
            "Declare `listChanged: true` for that list, or do not announce its changes.",
        ),
        // Where a server may send no request at all, that is the fault.
        (_, Some(_)) if survey.has(Feature::ServerRequests) => {
            (lacked.is_none(), "Check the client's capabilities before sending it a request.")
        }
        _ if method == "notifications/resources/updated" => (
            survey.capability("resources").get("subscribe").is_true(),
            "Declare `subscribe: true` under `resources`, or do not announce updates.",
        ),
        _ => return,
    };
    let rule = if survey.has(Feature::StrictNegotiation) { &NEGOTIATED } else { &NEGOTIATED_EARLY };
    audit.expect(rule, is_negotiated, || {
        let nested = lacked.filter(|name| name.contains('.')).map_or(String::new(), |name| format!(" `{name}`"));
        Fault::at(node, format!("it sent {method}, whose capability{nested} was not declared")).cause(method).fix(fix)
    });
}
