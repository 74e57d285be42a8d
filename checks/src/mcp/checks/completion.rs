use serde_json::{Value, json};

use crate::CheckInfo;
use crate::json::Node;
use crate::jsonrpc::checks::expect_code;
use crate::jsonrpc::{Caller, INTERNAL_ERROR, INVALID_PARAMS, METHOD_NOT_FOUND, Turn, reply_to};
use crate::judge::{Audit, Fault};
use crate::mcp::{Check, Prober, R1, Survey};
use crate::session::Step;

rules! {
    LIMIT: Warning "M-completion-limit" [R1, R4], "server/utilities/completion, Completion Results",
        "A completion has at most 100 values. From 2026-07-28 the schema says so.", "Cut the list, and set `hasMore`.";
    ERRORS: Warning "M-completion-errors" [R2, R5], "server/utilities/completion, Error Handling",
        "A completion for an unknown prompt gets -32602.", "Look the prompt up first.";
}

pub static CHECK: Check = Check {
    info: CheckInfo {
        name: "mcp-completion",
        summary: "Arguments of prompts and templates are completed.",
        rules: &[&LIMIT, &ERRORS],
    },
    // The first revision has the method and no capability for it.
    gate: |survey| survey.unless_declared("completions").filter(|_| survey.revision > R1),
    probe,
    audit,
};

const MAX_VALUES: usize = 100;

fn params(reference: Value, argument: &str) -> Value {
    json!({"ref": reference, "argument": {"name": argument, "value": ""}})
}

/// A request for each argument of a sample of the prompts and templates.
pub fn requests(survey: &Survey) -> Vec<Value> {
    let mut requests = Vec::new();
    for prompt in survey.prompts().sample(12) {
        let names = Node::root(&prompt).get("arguments").items().filter_map(|argument| argument.get("name").str());
        requests.extend(names.take(3).map(|name| params(json!({"type": "ref/prompt", "name": prompt["name"]}), name)));
    }
    for template in survey.templates().sample(6).iter().filter_map(|template| template["uriTemplate"].as_str()) {
        let variable = template.split_once('{').and_then(|(_, rest)| {
            rest.trim_start_matches(['+', '#', '.', '/', ';', '?', '&']).split(['}', ',', '*', ':']).next()
        });
        requests.extend(variable.map(|name| params(json!({"type": "ref/resource", "uri": template}), name)));
    }
    requests
}

fn probe(prober: &mut Prober) -> Step {
    let (requests, mut always_fails) = (requests(&prober.survey), true);
    for params in &requests {
        let what = format!("completing {}", params["argument"]["name"]);
        let exchange = prober.call("complete", &what, "completion/complete", params.clone())?;
        always_fails &= reply_to(&exchange).get("error").get("code").integer() == Some(INTERNAL_ERROR);
    }
    if let Some(params) = requests.first().filter(|_| always_fails) {
        prober.call("complete-last", "every completion", "completion/complete", params.clone())?;
    }
    let unknown = params(json!({"type": "ref/prompt", "name": super::prompts::UNLISTED}), "topic");
    prober.call("unknown-completion", "completing an unknown prompt", "completion/complete", unknown).map(drop)
}

fn audit(survey: &Survey, turn: &Turn, audit: &mut Audit) {
    for call in turn.requests().filter(|call| call.method() == "completion/complete" && call.succeeded()) {
        let values = call.result().get("completion").get("values");
        let count = values.items().len();
        audit.expect(&LIMIT, count <= MAX_VALUES, || {
            Fault::at(values, format!("a completion has {count} values")).expected("at most 100").got(count)
        });
    }
    if let Some(call) = turn
        .answered("unknown-completion")
        .filter(|call| survey.declares("prompts") && call.code() != Some(METHOD_NOT_FOUND))
    {
        expect_code(audit, &ERRORS, call, turn.probe(), &[INVALID_PARAMS]);
    }
}
