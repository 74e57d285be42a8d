use crate::cgp::turn::{Pair, Turn};
use crate::cgp::{Check, SHAPES};
use crate::judge::{Audit, Fault};
use crate::transcript::{Body, Ending, Event};
use crate::{CheckInfo, Transport};

rules! {
    ENVELOPE: Error "W1", "SPEC.md §2.1",
        "Each line on stdout, and each HTTP body, is one UTF-8 JSON object with a `type`.",
        "Log to stderr, and write each envelope compactly on one line.";
    SHAPE: Error "W2", "SPEC.md §2.1; envelope schema",
        "An envelope has the members of its type, each of the right type.", "Add or correct the member that the finding names.";
    ONE_REPLY: Error "W3", "SPEC.md §2.1; §3.2",
        "Each request gets one reply, of the type that answers it or an `error`.",
        "Write exactly one envelope for each request, end it with a newline, and flush.";
    UNIQUE_KEYS: Warning "W4", "RFC 8259 §4",
        "No object has the same member twice.", "Write each member once: parsers disagree on which one counts.";
}

pub static CHECK: Check = Check::passive(
    CheckInfo {
        name: "wire-framing",
        summary: "The output is envelopes of the right shape, one for each request.",
        rules: &[&ENVELOPE, &SHAPE, &ONE_REPLY, &UNIQUE_KEYS],
    },
    audit,
);

fn audit(turn: &Turn, audit: &mut Audit) {
    let exchange = turn.exchange;
    for event in &exchange.events {
        match event {
            Event::Unframed { problem, .. } => audit.broke(&ENVELOPE, Fault::new(problem).variety("unframed")),
            Event::Message { channel, body, .. } => {
                // The body that refuses bad input, or accepts `shutdown`, may be anything.
                let is_free = |(index, pair): (usize, &Pair)| {
                    pair.sent.channel == *channel && (pair.asks("shutdown") || turn.has_bad_input() && index == 0)
                };
                let is_free = turn.survey.transport == Transport::Http && turn.pairs.iter().enumerate().any(is_free);
                if !is_free || crate::cgp::is_reply(body) {
                    audit_envelope(body, audit);
                }
            }
            _ => {}
        }
    }
    if exchange.ending == Ending::Flooded {
        audit.broke(&ONE_REPLY, Fault::new("it floods its output with messages that answer nothing").variety("flood"));
    }
    for extra in &turn.surplus {
        audit.broke(&ONE_REPLY, Fault::of(extra, "a reply answers no open request").variety("surplus"));
    }
    // Handshakes and `verify` have rules of their own for a missing reply, and so has bad input.
    for pair in turn.unanswered().filter(|pair| pair.asks("query") && exchange.intent != "unknown-members") {
        audit.broke(&ONE_REPLY, Fault::new(format!("no reply to a query: {}", turn.silence(pair))));
    }
    turn.pairs.iter().filter(|pair| pair.is_certain).for_each(|pair| audit_reply_type(pair, audit));
}

fn audit_reply_type(pair: &Pair, audit: &mut Audit) {
    let due = [("handshake", "handshake_ack"), ("query", "frames"), ("verify", "verified")]
        .into_iter()
        .find(|(request, _)| pair.asks(request));
    let kind = pair.reply().get("type");
    if let Some((request, reply)) = due.filter(|_| kind.exists()) {
        audit.expect(&ONE_REPLY, kind.is(reply) || kind.is("error"), || {
            Fault::at(kind, format!("`{request}` was answered with {kind}")).expected(format!("{reply} or error"))
        });
    }
}

fn audit_envelope(body: &Body, audit: &mut Audit) {
    let kind = body.json().get("type").str();
    let untyped =
        || kind.is_none().then(|| Fault::of(body, "it wrote JSON that is not an object with a `type`").variety("type"));
    audit.expect_none(&ENVELOPE, Fault::unless_json(body).or_else(untyped));
    let Ok(parsed) = body.parsed() else { return };
    audit.expect_none(
        &UNIQUE_KEYS,
        parsed.repeated_key.iter().map(|key| Fault::of(body, format!("an object has the member {key:?} twice"))),
    );
    // Any other type is a notification of a later 1.x, which a host ignores.
    if let Some(shape) = ["handshake_ack", "frames", "verified", "error"].into_iter().find(|known| Some(*known) == kind)
    {
        audit.expect_none(&SHAPE, SHAPES.misfits(shape, 0, body.json()).into_iter().map(|misfit| misfit.fault()));
    }
}
