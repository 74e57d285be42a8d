//! What a server asks of a client: by a request of its own, in an `input_required` result, or with error -32042.

use crate::basics::fingerprint::fingerprint;
use crate::engine::judge::{Audit, Fault};
use crate::json::Node;
use crate::jsonrpc::matching::Matched;
use crate::mcp::surface::survey::Survey;
use crate::mcp::wire::input::{ELICIT, ROOTS, SAMPLE, client_capability, requests_in, wants_context};
use crate::mcp::wire::messages::{URL_REQUIRED, meta};
use crate::mcp::wire::revisions::Feature;
use crate::mcp::wire::shapes::SHAPES;

rules! {
    pub REQUEST: Error "M-input-request", "client/elicitation; client/sampling; schema",
        "A request for input, and error -32042, fit the schema. A form has only flat fields, each tool use in a \
         sampling request has its result, and only an elicitation that was made is called complete.",
        "Correct the member that the finding names: a client refuses the request as it is.";
    pub SECRET: Warning "M-form-secret" [Feature::Elicitation], "client/elicitation, User Interaction Model",
        "A form does not ask for a password, a key or a card. It is a warning because only the field's name shows it.",
        "Send the user to a page of your own with `mode: \"url\"`, or read the secret from the environment.";
    pub CONTEXT: Warning "M-sampling-context" [Feature::NestedCapabilities], "client/sampling, Capabilities",
        "`includeContext` asks for context only if the client declared `sampling.context`.",
        "Leave `includeContext` out.";
}

/// How the names of such fields end, in lower case and without separators.
const SECRETS: [&str; 9] =
    ["password", "passphrase", "apikey", "accesstoken", "secretkey", "clientsecret", "privatekey", "cardnumber", "cvv"];
const MAX_REMEMBERED: usize = 10_000;

pub fn observe(survey: &Survey, matched: &Matched, audit: &mut Audit) {
    for call in matched.requests().filter(|call| call.code() == Some(URL_REQUIRED) && survey.has(Feature::UrlErrors)) {
        let error = call.reply.get("error");
        let fix = "List in `data.elicitations` each page to visit, with `mode`, `url`, `message` and `elicitationId`.";
        audit.expect_none(&REQUEST, faults(survey, "UrlRequired", error).map(|fault| fault.fix(fix)));
        error.get("data").get("elicitations").items().for_each(|elicitation| remember(survey, elicitation));
    }
    for message in &matched.incoming {
        let answered = matched.requests().find(|call| std::ptr::eq(call.reply.anchor(), message.node.anchor()));
        let declared = match answered {
            Some(call) => meta(call.params(), "clientCapabilities"),
            None => Node::root(&survey.client_capabilities),
        };
        requests_in(message.node).for_each(|request| audit_request(survey, declared, request, audit));
        if message.method() == "notifications/elicitation/complete" && survey.has(Feature::UrlErrors) {
            let id = message.node.get("params").get("elicitationId");
            let known = &survey.notes.borrow().elicitations;
            // Over HTTP a request may have gone to a stream that was not open.
            let may_be_unseen = message.channel != 0 && declared.get("elicitation").get("url").is_set();
            let is_known = known.contains(&fingerprint(id.str())) || known.len() >= MAX_REMEMBERED || may_be_unseen;
            audit.expect(&REQUEST, id.str().is_some() && is_known, || {
                Fault::at(id, "it completed an elicitation that it never sent to this client")
                    .fix("Send this only to the client that got the elicitation, with its `elicitationId`.")
            });
        }
    }
}

fn faults<'e>(survey: &Survey, shape: &'static str, part: Node<'e>) -> impl Iterator<Item = Fault<'e>> + use<'e> {
    SHAPES.misfits(shape, survey.revision.number(), part).into_iter().map(|misfit| misfit.fault())
}

fn remember(survey: &Survey, elicitation: Node) {
    let known = &mut survey.notes.borrow_mut().elicitations;
    if known.len() < MAX_REMEMBERED {
        known.insert(fingerprint(elicitation.get("elicitationId").str()));
    }
}

fn audit_request(survey: &Survey, declared: Node, request: Node, audit: &mut Audit) {
    let (method, params) = (request.get("method").str().unwrap_or_default(), request.get("params"));
    remember(survey, params);
    // That it should not have been sent at all is the fault of such a request.
    if !client_capability(method).is_some_and(|name| declared.get(name).is_set()) {
        return;
    }
    match method {
        ELICIT if params.get("mode").is("url") && survey.has(Feature::NestedCapabilities) => {
            audit.expect_none(&REQUEST, faults(survey, "UrlElicitation", params));
        }
        ELICIT if survey.has(Feature::Elicitation) => audit_form(survey, params, audit),
        SAMPLE => {
            audit.expect_none(&REQUEST, faults(survey, "Sampling", params).chain(unbalanced(params.get("messages"))));
            audit.expect(&CONTEXT, !wants_context(request) || declared.get("sampling").get("context").is_set(), || {
                Fault::at(params.get("includeContext"), "it asked for context, and `sampling.context` is not declared")
            });
        }
        ROOTS if params.exists() => _ = audit.expect_none(&REQUEST, faults(survey, "Params", params)),
        ROOTS => audit.held(&REQUEST),
        _ => {}
    }
}

fn audit_form(survey: &Survey, params: Node, audit: &mut Audit) {
    let fields = || params.get("requestedSchema").get("properties").members();
    let unfit = fields().filter(|field| faults(survey, "Field", *field).next().is_some()).map(|field| {
        Fault::at(field, format!("a form cannot show the field {:?}", field.key())).cause("field").fix(
            "Give each field a `type` of string, number, integer or boolean, or make it a choice among strings. \
             Use no object, `$ref` or null, and no `format` but email, uri, date and date-time.",
        )
    });
    audit.expect_none(&REQUEST, faults(survey, "FormElicitation", params).chain(unfit));
    let is_secret = |field: &Node| {
        let name = field.key().to_ascii_lowercase().replace(['_', '-', ' '], "");
        let is_free_text =
            field.get("type").is("string") && !field.get("enum").exists() && !field.get("oneOf").exists();
        is_free_text && SECRETS.iter().any(|secret| name.ends_with(secret))
    };
    let fault = |field: Node<'_>| format!("a form asks for {:?}", field.key());
    audit.expect_none(&SECRET, fields().filter(is_secret).map(|field| Fault::at(field, fault(field))));
}

/// The first message that does not hold exactly the results of the tool uses before it.
fn unbalanced(messages: Node<'_>) -> Option<Fault<'_>> {
    fn blocks(message: Node<'_>) -> impl Iterator<Item = Node<'_>> {
        let content = message.get("content");
        content.items().chain(Some(content).filter(|content| content.is_object()))
    }
    fn ids<'e>(message: Node<'e>, kind: &str, member: &'e str) -> Vec<Option<&'e str>> {
        let of_kind = blocks(message).filter(|block| block.get("type").is(kind));
        let mut ids: Vec<_> = of_kind.map(|block| block.get(member).str()).collect();
        ids.sort_unstable();
        ids
    }
    let fault = |node, problem: &str| {
        Fault::at(node, format!("in a sampling request, {problem}")).cause("tools").fix(
            "Follow each message that uses tools with one user message that has a `tool_result` for each use, \
             and nothing else.",
        )
    };
    let mut open = Vec::new();
    for message in messages.items() {
        let results = ids(message, "tool_result", "toolUseId");
        if results != open {
            return Some(fault(message, "the tool results do not match the tool uses before them"));
        }
        if !results.is_empty() && (results.len() < blocks(message).count() || !message.get("role").is("user")) {
            return Some(fault(message, "tool results are not alone in a user message"));
        }
        open = ids(message, "tool_use", "id");
    }
    (!open.is_empty()).then(|| fault(messages, "the last tool use has no result"))
}
