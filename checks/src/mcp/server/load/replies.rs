//! Judges what comes back under load.

use std::hash::{DefaultHasher, Hash, Hasher};

use super::meter::Outcome;
use super::{Plan, observe};
use crate::engine::judge::{Fault, Judge};
use crate::engine::record::Record;
use crate::engine::report::Load;
use crate::engine::rule::{CheckInfo, Rule};
use crate::engine::skip::SkipReason;
use crate::engine::transcript::{Ending, Entry, Event, Exchange};
use crate::intent::Intent;
use crate::jsonrpc::matching::{Call, Kind, Matched};
use crate::mcp::server::checks::calls::{FAILS, has_worked};
use crate::mcp::server::company::{has_expired, is_served, is_turned_away, outcome_of};
use crate::mcp::server::run::too_many_reports;
use crate::mcp::server::steady::is_limit;
use crate::mcp::surface::failures::Failure;
use crate::mcp::surface::subjects::subjects;
use crate::mcp::surface::survey::Survey;

rules! {
    pub SERVED: Error "M-load-served", "JSON-RPC 2.0 §5; basic, Responses",
        "A request that works alone is also served under load. A limit that the server states with 429, or with 503 \
         and `Retry-After`, is obeyed.",
        "Look for what calls share without a lock, and for a pool that runs dry. If the server is simply full, answer \
         429 with `Retry-After`.";
    pub OWN_REPLY: Error "M-load-own-reply", "JSON-RPC 2.0 §5; basic/transports, Session Management",
        "Under load, each request gets one response, with its own id and in its own session.",
        "Keep the id, the stream and the session with the request that they belong to, never in a shared variable.";
    LATENCY: Error "M-load-latency", "docs/load.md, Gate on latency",
        "99% of the requests are answered within --max-p99.",
        "Make the slowest row of the report faster, or ask for less with --rate or --clients.";
}

pub static CHECK: CheckInfo = CheckInfo {
    name: "mcp-load",
    summary: "Many clients are served as well as one.",
    rules: &[&SERVED, &OWN_REPLY, &LATENCY],
};

/// Each sighting of these is one request.
pub static OF_REQUESTS: [&Rule; 2] = [&SERVED, &OWN_REPLY];

/// Stands for all that the rules can see of an answer, but for its id. Answers with one print have one verdict.
pub fn print_of(exchange: &Exchange, id: u64) -> u64 {
    let (mut hasher, id) = (DefaultHasher::new(), id.to_string());
    (exchange.ending == Ending::Settled).hash(&mut hasher);
    for event in &exchange.events {
        std::mem::discriminant(event).hash(&mut hasher);
        match event {
            Event::Head { status, headers, .. } => (status, headers.get("content-type")).hash(&mut hasher),
            Event::Message { body, sse, .. } => {
                let name = sse.as_ref().map(|fields| &fields.event);
                match str::from_utf8(body.bytes()).ok().and_then(|text| text.split_once(&id)) {
                    Some(around_id) => (name, around_id).hash(&mut hasher),
                    None => (name, body.bytes()).hash(&mut hasher),
                }
            }
            Event::End { error, .. } => error.hash(&mut hasher),
            _ => {}
        }
    }
    hasher.finish()
}

/// Holds the exchange of one message to every rule. `mixed_up` is a fault that only the crowd can see.
pub fn audit(survey: &Survey, exchange: &Exchange, mixed_up: Option<Fault>, judge: &mut Judge) -> Outcome {
    if is_turned_away(exchange) {
        return Outcome::Limited;
    }
    // They are of one session, and the last exchange was of another.
    survey.forget_notes();
    let matched = Matched::observed(exchange, &survey.ledger, &|_| false);
    if let Some(limit) = exchange.passed_limit().or_else(|| too_many_reports(survey, &matched, &exchange.probe)) {
        judge
            .note(&Entry::NoVerdict { reason: format!("the load was ended, since a reply cannot be judged: {limit}") });
        return Outcome::Unjudged;
    }
    let subjects = subjects(survey, &matched);
    let call = matched.calls.first();
    // Clients of both eras make one load, so its own rules are of no revision.
    judge.turn_to(None);
    let mut audit = judge.audit(CHECK.name, exchange);
    if let Some(fault) = mixed_up.or_else(|| foreign_reply(&matched, call?)) {
        audit.broke(&OWN_REPLY, fault);
        return Outcome::Failed;
    }
    let is_served = call.is_none_or(|call| has_been_served(survey, &matched, call));
    // What fails below the protocol is no matter of one tool, and breaks no further rule.
    let has_failed_below = call.is_some_and(|call| {
        matched.status(call) >= Some(400) || exchange.error(call.sent.channel).is_some() && !call.reply.exists()
    });
    match call {
        Some(_) if is_served => [&SERVED, &OWN_REPLY].into_iter().for_each(|rule| audit.held(rule)),
        Some(call) if has_failed_below => audit.broke(&SERVED, failure(survey, &matched, call)),
        Some(call) => audit.among(&subjects).broke(&SERVED, failure(survey, &matched, call).explaining(&[&FAILS])),
        None => {}
    }
    judge.turn_to(Some(survey.revision.date()));
    if !has_failed_below {
        observe(survey, exchange, &matched, &subjects, judge);
    }
    match exchange.ending {
        _ if is_served => Outcome::Served,
        Ending::TimedOut { .. } => Outcome::TimedOut,
        _ => Outcome::Failed,
    }
}

fn has_been_served(survey: &Survey, matched: &Matched, call: &Call) -> bool {
    if call.kind == Kind::Notification {
        return matches!(matched.status(call), Some(200..300));
    }
    if !call.reply.exists() {
        return false;
    }
    match survey.tool_of(call) {
        Some(tool) => has_worked(&tool, call) || call.result().get("resultType").is("input_required"),
        None => is_served(call),
    }
}

fn foreign_reply<'e>(matched: &Matched<'e>, call: &Call<'e>) -> Option<Fault<'e>> {
    let id = call.reply.get("id");
    // An error without an id is how a server refuses what it has not read.
    if call.is_misaddressed && id.is_set() && call.kind == Kind::Request {
        return Some(Fault::at(id, "under load, a request got the response to another").expected(call.id()));
    }
    let (further, _) = matched.strays.first().copied().or(matched.repeats.first().map(|again| (*again, false)))?;
    Some(Fault::at(further, "under load, a request got a further response").cause("further"))
        .filter(|_| call.kind == Kind::Request)
}

fn failure(survey: &Survey, matched: &Matched, call: &Call) -> Fault<'static> {
    if has_expired(matched.exchange) {
        let fault = Fault::new("under load, it forgot sessions that were in use, and their clients had to start again");
        return fault.cause("expired").as_note();
    }
    let of_tool = survey.tool_of(call).filter(|_| matched.status(call).is_none_or(|status| status < 400));
    let Some((failure, tool)) = of_tool.and_then(|tool| Some((Failure::of(&tool, call)?, tool))) else {
        let cause = format!("{:?} {:?} {}", matched.status(call), call.code(), matched.exchange.is_broken());
        return Fault::new(format!("under load, {}", outcome_of(matched, call))).cause(cause);
    };
    let fault = Fault::new(format!("{} works alone, but under load it failed with {}", tool["name"], failure.words));
    match call.is_error() || failure.cause.is_bug() {
        _ if is_limit(&failure) && !failure.cause.is_bug() => fault.cause("limit").as_note(),
        true => fault,
        // A tool may honestly say that what is behind it has failed.
        false => fault.in_doubt(true),
    }
}

/// Judges the load as a whole.
pub fn conclude(record: &mut Record, plan: &Plan, load: &Load) {
    let all = &load.all;
    record.judge.turn_to(None);
    if all.requests == all.limited + all.errors {
        record.no_verdict("no request was served under load");
    }
    if all.limited > 0 {
        record.note(format!(
            "a rate limit turned away {} of the requests, and all clients paused each time",
            all.limited
        ));
    } else if let Some(rate) = plan.rate.filter(|rate| all.per_second < 0.9 * rate - 1.0) {
        record.note(format!(
            "only {:.0} of {rate} requests a second were made: the server is too slow, or it takes more --clients",
            all.per_second
        ));
    }
    let Some(most) = plan.max_p99_ms else {
        return record.skip(Some(&LATENCY), SkipReason::needs_flag("--max-p99", "no limit was given"));
    };
    let exchange = Exchange::new(CHECK.name, Intent::Unprobed, "the load");
    record.judge.audit(CHECK.name, &exchange).expect(&LATENCY, all.p99_ms <= most, || {
        let slowest = load.rows.iter().max_by(|one, other| one.figures.p99_ms.total_cmp(&other.figures.p99_ms));
        let slowest = slowest.map_or("", |row| &row.name);
        Fault::new(format!("the 99th percentile of latency is {:.1} ms; {slowest} is slowest", all.p99_ms))
            .expected(format!("at most {most} ms (--max-p99)"))
    });
}
