use crate::engine::judge::{Audit, Fault};
use crate::engine::rule::CheckInfo;
use crate::engine::session::Step;
use crate::engine::skip::SkipReason;
use crate::engine::transcript::{Exchange, RequestHead, Transport};
use crate::jsonrpc::matching::Matched;
use crate::jsonrpc::server::caller::Caller;
use crate::mcp::server::check::{Check, bodiless, first_status, status_fault};
use crate::mcp::server::prober::Prober;
use crate::mcp::surface::survey::Survey;
use crate::mcp::wire::messages::initialize_params;
use crate::mcp::wire::revisions::Feature;

rules! {
    UNAUTHORIZED: Error "M-auth-401" [Feature::Authorization], "basic/authorization, Token Handling",
        "A server that takes bearer tokens answers a missing or invalid one with 401.",
        "Validate the token, and keep 403 for a valid one that lacks a scope.";
    METADATA: Error "M-auth-metadata" [Feature::ResourceMetadata], "basic/authorization, Authorization Server Location",
        "The protected-resource metadata that a server offers names an authorization server.",
        "Serve JSON with a non-empty `authorization_servers` at that URL.";
    DISCOVERY: Warning "M-auth-discovery" [Feature::ResourceMetadata],
        "basic/authorization, Protocol Requirements and Authorization Server Discovery",
        "A 401 leads to that metadata. It is a warning because a server may use its own kind of authentication.",
        "Add `resource_metadata` to `WWW-Authenticate`, or serve /.well-known/oauth-protected-resource.";
    SCOPE: Warning "M-auth-scope" [Feature::ChallengeScope],
        "basic/authorization, Protected Resource Metadata Discovery Requirements",
        "A 401 that points to the metadata also names a scope.",
        "Add `scope` to `WWW-Authenticate`.";
}

pub static CHECK: Check = Check {
    info: CheckInfo {
        name: "mcp-authorization",
        summary: "A protected server refuses strangers in a way that clients can act on.",
        rules: &[&UNAUTHORIZED, &METADATA, &DISCOVERY, &SCOPE],
    },
    gate: |survey| {
        (survey.transport != Transport::Http)
            .then(SkipReason::other_transport)
            .or(survey.unless_it_has(Feature::Authorization))
    },
    probe,
    observe: &[],
    expect: &[expect],
};

const WELL_KNOWN: &str = "/.well-known/oauth-protected-resource";

fn probe(prober: &mut Prober) -> Step {
    if !prober.settings.is_authorized {
        prober.session.pass_over(None, SkipReason::not_declared("the server asks for no bearer token"));
        return Ok(());
    }
    probe_refusal(prober)
}

fn challenge(exchange: &Exchange) -> Option<&str> {
    exchange.head(exchange.sent.first()?.channel)?.1.get("www-authenticate")
}

fn metadata_url(challenge: &str) -> Option<&str> {
    let value = challenge.split_once("resource_metadata=")?.1;
    value.strip_prefix('"').map_or(value.split([',', ' ']).next(), |quoted| quoted.split('"').next())
}

fn as_stranger(prober: &mut Prober, intent: &str, what: &str, token: Option<&str>) -> Step<Exchange> {
    let request = if prober.survey.is_open {
        prober.sentinel()
    } else {
        prober.request("initialize", initialize_params(prober.survey.revision.date(), &prober.declared))
    };
    prober.ask_with(intent, what, &request, |head| {
        head.anonymous = true;
        head.headers.set("authorization", token);
    })
}

pub fn probe_refusal(prober: &mut Prober) -> Step {
    // Without a token of the user's, a 403 may be about something else.
    let intent = if prober.settings.is_authorized { "bad-no-token" } else { "bad-stranger" };
    let refused = as_stranger(prober, intent, "a request without a token", None)?;
    let status = refused.status(refused.sent[0].channel);
    if !matches!(status, Some(401 | 403)) {
        prober.session.pass_over(None, SkipReason::not_declared("the server serves requests without a token"));
        return Ok(());
    }
    if intent == "bad-no-token"
        || challenge(&refused).is_some_and(|challenge| challenge.to_lowercase().starts_with("bearer"))
    {
        as_stranger(prober, "bad-token", "a request with an invalid token", Some("Bearer inspect-invalid"))?;
    }
    let places = match challenge(&refused).and_then(metadata_url) {
        Some(url) => vec![("metadata", url.to_owned())],
        None => vec![
            ("well-known", format!("{WELL_KNOWN}{}", prober.session.link.path().trim_end_matches('/'))),
            ("last-well-known", WELL_KNOWN.into()),
        ],
    };
    for (intent, url) in places {
        let head =
            RequestHead { method: "GET".into(), url: Some(url.clone()), anonymous: true, ..RequestHead::default() };
        let (channel, fetched) = bodiless(prober, intent, &format!("GET {url}"), head)?;
        if let Some(why) = fetched.never_reached(channel) {
            prober.session.pass_over(Some(&METADATA), SkipReason::nothing_to_judge(why));
        }
        if fetched.status(channel) == Some(200) {
            break;
        }
    }
    Ok(())
}

fn expect(_: &Survey, matched: &Matched, audit: &mut Audit) {
    let Some(status) = first_status(matched, matched.intent()) else { return };
    let document = matched
        .exchange
        .messages()
        .next()
        .map(|(_, body)| body.json())
        .filter(|json| status == 200 && json.is_object());
    match matched.intent() {
        "bad-token" => _ = audit.expect(&UNAUTHORIZED, status == 401, || status_fault(matched, status, "401")),
        "bad-no-token" if status == 403 => audit.broke(&UNAUTHORIZED, status_fault(matched, status, "401")),
        "bad-no-token" | "bad-stranger" if status == 401 => {
            audit.held(&UNAUTHORIZED);
            if let Some(challenge) = challenge(matched.exchange).filter(|challenge| metadata_url(challenge).is_some()) {
                audit.held(&DISCOVERY);
                audit.expect(&SCOPE, challenge.contains("scope="), || Fault::new("the challenge names no scope"));
            }
        }
        "last-well-known" if document.is_none() => audit
            .broke(&DISCOVERY, Fault::new("neither the 401 nor a well-known URL leads to protected-resource metadata")),
        // A redirect is not followed, so it shows nothing.
        "metadata" | "well-known" | "last-well-known"
            if document.is_some() || matched.intent() == "metadata" && !(300..400).contains(&status) =>
        {
            let servers = document.map(|document| document.get("authorization_servers"));
            audit.expect(&METADATA, servers.is_some_and(|servers| servers.strings().next().is_some()), || {
                Fault::new(format!("{} got HTTP {status} and names no authorization server", matched.probe()))
            });
        }
        _ => {}
    }
}
