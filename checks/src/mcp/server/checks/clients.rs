//! What a server asks of a client: by a request of its own, in an `input_required` result, or with error -32042.

use serde_json::{Value, json};

use super::abandoned::{self, Known};
use crate::basics::fingerprint::fingerprint;
use crate::engine::judge::{Audit, Fault};
use crate::engine::record::Step;
use crate::engine::rule::CheckInfo;
use crate::engine::skip::SkipReason;
use crate::engine::transcript::{Entry, Exchange};
use crate::intent::Intent;
use crate::json::Node;
use crate::jsonrpc::answers::ANSWERED;
use crate::jsonrpc::faults::{outcome_fault, silence_fault, with_error};
use crate::jsonrpc::matching::{Call, Matched};
use crate::jsonrpc::server::caller::{Caller, reply_to};
use crate::jsonrpc::server::notifications::SILENT;
use crate::jsonrpc::server::probed::Probed;
use crate::mcp::server::check::Check;
use crate::mcp::server::detection::DISCOVER_ID;
use crate::mcp::server::prober::{Prober, Unrecorded};
use crate::mcp::surface::survey::Survey;
use crate::mcp::wire::input::{
    ELICIT, ROOTS, SAMPLE, basic_capabilities, client_capability, full_capabilities, requests_in, wants_context,
};
use crate::mcp::wire::messages::URL_REQUIRED;
use crate::mcp::wire::revisions::Feature;
use crate::mcp::wire::shapes::SHAPES;
use crate::options::Revisions;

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
    SERVED: Error "M-any-client", "schema, ClientCapabilities; RFC 9110 §5.1",
        "A client is served whichever capabilities it declares, known or not, and in whichever case it writes the \
         names of headers.",
        "Ignore the capabilities and members that you do not know: real clients declare many, and add more.";
    NOTIFIED: Warning "M-client-notification" [Feature::Handshake],
        "client/roots, Implementation Guidelines; basic/utilities/progress",
        "A change of the roots is accepted, and a report of progress or of a task's status does no harm.",
        "Accept every notification, and ignore those that you have no use for.";
}

pub static CHECK: Check = Check {
    info: CheckInfo {
        name: "mcp-clients",
        summary: "A client with roots, sampling and elicitation is served, and what it is asked is well formed.",
        rules: &[&SERVED, &NOTIFIED, &REQUEST, &SECRET, &CONTEXT],
    },
    gate: |_| None,
    probe,
    observe: &[observe],
    expect: &[expect],
};

const OPENING: &str = "initialize with the capabilities of a real client";

fn probe(prober: &mut Prober) -> Step {
    if let Some(visit) = prober.early_visit.take().filter(|visit| visit.revision == prober.survey.revision) {
        visit.entries.iter().for_each(|entry| prober.note(entry));
        prober.has_read_widgets = true;
        return Ok(());
    }
    let outcome = if prober.is_modern() { per_request(prober) } else { per_connection(prober) };
    prober.declared = json!({});
    outcome
}

fn per_request(prober: &mut Prober) -> Step {
    let revision = prober.survey.revision;
    prober.declared = full_capabilities(revision);
    let what = "server/discover with the capabilities of a real client";
    if !has_result(&prober.call(Intent::Capable, what, "server/discover", Value::Null)?) {
        return Ok(());
    }
    // What it asked of that client, it may not ask of these.
    for one in prober.visit()? {
        if one.needs_nested {
            prober.declared = basic_capabilities(revision);
            prober.complete(&one, "a client with basic capabilities")?;
        }
        prober.declared = json!({});
        prober.complete(&one, "a client without capabilities")?;
    }
    Ok(())
}

fn per_connection(prober: &mut Prober) -> Step {
    let revision = prober.survey.revision;
    // A client declares what its own revision has, before it knows the server's.
    let own = if prober.state.options.revisions == Revisions::Newest { Feature::Handshake.newest() } else { revision };
    if std::mem::take(&mut prober.is_countered) {
        prober.declared = full_capabilities(Feature::Handshake.newest());
        prober.send_initialized()?;
    } else if !open(prober, full_capabilities(own), OPENING)? {
        return Ok(());
    }
    let nested: Vec<_> = prober.visit()?.into_iter().filter(|one| one.needs_nested).collect();
    let is_worth_a_start = !nested.is_empty() && prober.survey.has(Feature::NestedCapabilities);
    if is_worth_a_start && open(prober, basic_capabilities(revision), "initialize with basic capabilities")? {
        nested.iter().try_for_each(|one| prober.complete(one, "a client with basic capabilities").map(drop))?;
    }
    Ok(())
}

fn has_result(exchange: &Exchange) -> bool {
    reply_to(exchange).get("result").is_object()
}

/// Says whether the server took such a client.
pub(super) fn open(prober: &mut Prober, capabilities: Value, what: &str) -> Step<bool> {
    let date = prober.survey.revision.date();
    prober.declared = capabilities;
    let mut exchanges = prober.shake_hands(Intent::Capable, date)?;
    exchanges.last_mut().into_iter().for_each(|last| last.probe = what.into());
    let is_open = exchanges.last().is_some_and(has_result);
    if !is_open {
        // The control: it may be any second client that is refused.
        prober.declared = json!({});
        if !prober.shake_hands(Intent::Control, date)?.last().is_some_and(has_result) {
            prober.session.record.skip(None, SkipReason::nothing_to_judge("the server opens no second session"));
            return Ok(false);
        }
        prober.part();
    }
    prober.note(&Entry::Connected);
    exchanges.into_iter().for_each(|exchange| drop(prober.commit(exchange)));
    if is_open { prober.send_initialized().map(|()| true) } else { Ok(false) }
}

/// Makes the visit in the process that detection left open, which saves a start. That process has had input that it
/// need not take, so the visit counts only if nothing went wrong, and is otherwise made again.
pub fn visit_early(mut prober: Prober, mut opening: Exchange) -> Option<Unrecorded> {
    prober.session.record.check = CHECK.info.name;
    (opening.check, opening.intent, opening.probe) = (CHECK.info.name.into(), Intent::Capable, OPENING.into());
    prober.unrecorded = Some(Unrecorded { revision: prober.survey.revision, entries: Vec::new(), weight: 0 });
    prober.declared = full_capabilities(Feature::Handshake.newest());
    prober.note(&Entry::Connected);
    prober.commit(opening);
    let asking = prober.send_initialized().and_then(|()| prober.visit());
    let abandoned = if asking.is_ok() { abandoned::try_early(&mut prober) } else { Known::Nothing };
    prober.part();
    prober.session.renew_patience();
    let went_wrong = |entry: &Entry| {
        let Entry::Exchange(exchange) = entry else { return false };
        let is_refused = exchange.messages().any(|(_, body)| body.json().get("error").exists());
        let is_late = exchange.messages().any(|(_, body)| body.json().get("id").is(DISCOVER_ID));
        exchange.is_broken() || is_late || is_refused && exchange.intent != Intent::CapableUse
    };
    let is_whole = asking.is_ok_and(|asking| !asking.iter().any(|one| one.needs_nested));
    let visit = prober.unrecorded.filter(|visit| is_whole && !visit.entries.iter().any(went_wrong));
    if visit.is_some() {
        prober.state.abandoned = abandoned;
    }
    visit
}

fn expect(_: &Survey, probed: &Probed, audit: &mut Audit) {
    let Some(call) = probed.calls.first() else { return };
    let refusal = || match call.reply.exists() {
        true => outcome_fault(call, probed.probe()).expected("a result"),
        false => silence_fault(probed, call, &format!("no response to {}", probed.probe())),
    };
    let declares = || call.params().get("capabilities").members().next().is_some();
    match probed.intent() {
        Intent::Capable => _ = audit.expect(&SERVED, call.succeeded(), || refusal().fix(SERVED.fix)),
        Intent::ImpossibleVersion if call.succeeded() && declares() => audit.held(&SERVED),
        // A server that fails this request anyway has other findings.
        Intent::BadCapitals if !call.succeeded() && matches!(probed.status(call), Some(400..500)) => {
            let fix = "Look headers up without regard to case: Go and many proxies write `Mcp-Session-Id`.";
            audit.broke(&SERVED, refusal().cause("capitals").fix(fix));
        }
        Intent::BadReport => audit_notification(probed, call, audit),
        Intent::Notification if call.method() == "notifications/roots/list_changed" => {
            audit_notification(probed, call, audit)
        }
        _ => {}
    }
}

fn audit_notification(probed: &Probed, call: &Call, audit: &mut Audit) {
    let (method, sentinel) = (call.method(), probed.requests().next());
    // A report on something that the server never asked for may be refused.
    let refusal = probed.status(call).filter(|status| *status >= 400 && probed.intent() == Intent::Notification);
    let fault = match refusal {
        Some(status) => {
            Some(Fault::new(format!("{method} got HTTP {status}{}", with_error(call))).expected("HTTP 202"))
        }
        None if call.reply.exists() && call.sent.http.is_none() => {
            Some(Fault::at(call.reply, format!("{method} was answered{}", with_error(call))))
        }
        None if sentinel.is_some_and(|sentinel| sentinel.reply.exists()) => None,
        None => Some(Fault::new(format!("no answer after {method}: {}", probed.silence(sentinel.unwrap_or(call))))),
    };
    audit.expect_none(&NOTIFIED, fault.map(|fault| fault.cause(method).following(&[&SILENT, &ANSWERED])));
}

/// How the names of such fields end, in lower case and without separators.
const SECRETS: [&str; 9] =
    ["password", "passphrase", "apikey", "accesstoken", "secretkey", "clientsecret", "privatekey", "cardnumber", "cvv"];
const MAX_REMEMBERED: usize = 10_000;

fn observe(survey: &Survey, matched: &Matched, audit: &mut Audit) {
    for call in matched.requests().filter(|call| call.code() == Some(URL_REQUIRED) && survey.has(Feature::UrlErrors)) {
        let error = call.reply.get("error");
        let fix = "List in `data.elicitations` each page to visit, with `mode`, `url`, `message` and `elicitationId`.";
        audit.expect_none(&REQUEST, faults(survey, "UrlRequired", error).map(|fault| fault.fix(fix)));
        error.get("data").get("elicitations").items().for_each(|elicitation| remember(survey, elicitation));
    }
    for message in &matched.incoming {
        let answered = matched.requests().find(|call| std::ptr::eq(call.reply.anchor(), message.node.anchor()));
        let declared = answered.map_or(Node::root(&survey.client_capabilities), |call| survey.declared_for(call));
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
