use serde_json::{Value, json};

use crate::CheckInfo;
use crate::cgp::turn::{Pair, Turn};
use crate::cgp::{Check, Prober, Served, Survey, parse_digest};
use crate::json::Node;
use crate::judge::{Audit, Fault};
use crate::sample::spread;
use crate::session::Step;

rules! {
    ANSWERED: Error "V2", "SPEC.md §9, V2",
        "`verify` gets `verified`, and each verdict echoes in full an identity that was asked about.",
        "Answer every request, and copy each identity into its verdict unchanged.";
    TRUE: Error "V3", "SPEC.md §9, V3; §6.3, D4",
        "A served digest is `valid`, another digest of a served frame is `stale`, and what was never served is not `valid`.",
        "Look up each frame by its id and compare the whole digest, entry by entry.";
    NO_DIGEST: Warning "V1", "SPEC.md §9, V1",
        "An identity without a digest is not called `valid`.", "Answer `unknown`: there is nothing to compare.";
    REPLACEMENT: Error "V4", "SPEC.md §9, V4",
        "A replacement is the frame's current digest, never a body.", "Send `sha256:` and 64 lowercase hex digits, or leave `replacement_digest` out.";
    FOREIGN: Error "V5", "SPEC.md §9, V5",
        "An identity of another provider does not get the whole request refused.", "Answer `unknown` for that entry and judge the others.";
}

pub static CHECK: Check = Check {
    info: CheckInfo {
        name: "verify-honesty",
        summary: "`verify` tells current frames from changed and unknown ones.",
        rules: &[&ANSWERED, &TRUE, &NO_DIGEST, &REPLACEMENT, &FOREIGN],
    },
    gate: |survey| survey.unless_declared("verify"),
    probe,
    audit,
};

const SAMPLE: usize = 48;
const UNSERVED: &str = "inspect-never-served";

/// The digest with one hex digit changed.
fn altered(digest: &str, place: usize) -> String {
    let at = "sha256:".len() + place;
    let other = if &digest[at..=at] == "0" { "1" } else { "0" };
    format!("{}{other}{}", &digest[..at], &digest[at + 1..])
}

fn digest_of(frame: &Served) -> Option<&str> {
    frame.digest.as_deref().filter(|digest| parse_digest(digest).is_some())
}

fn probe(prober: &mut Prober) -> Step {
    // Asked for again, so that these are the latest forms, and twice, which shows those that keep changing.
    prober.query(json!({}))?;
    prober.query(json!({}))?;
    let survey = &prober.survey;
    let is_latest = |frame: &&Served| survey.versions_of(&frame.id).all(|other| other.last_seen <= frame.last_seen);
    let served: Vec<_> = survey.served.iter().filter(is_latest).cloned().collect();
    let digests: Vec<_> = served.iter().filter_map(|frame| Some((frame.id.as_str(), digest_of(frame)?))).collect();
    let sample: Vec<_> = spread(&digests, SAMPLE).copied().collect();
    let Some(&(id, digest)) = sample.last() else {
        prober.session.skip(None, "nothing to judge: no frame has a content_digest");
        if served.is_empty() {
            return Ok(());
        }
        let stranger = json!({"provider_id": prober.survey.name(), "frame_id": UNSERVED, "content_digest": crate::cgp::digest(b"")});
        let request = prober.envelope("verify", "request", json!({"frames": [stranger]}));
        return prober.ask("verify", "verify a frame never served", request).map(drop);
    };
    let name = prober.survey.name().to_owned();
    let of = |provider: &str, id: &str, digest: &str| json!({"provider_id": provider, "frame_id": id, "content_digest": digest});
    let own = |id: &str, digest: &str| of(&name, id, digest);
    let (current, changed) = (own(id, digest), own(id, &altered(digest, 63)));
    let (unserved, foreign) = (own(UNSERVED, digest), of("another-provider", id, digest));

    let every = |edit: &dyn Fn(usize, &str) -> String| -> Vec<Value> {
        sample.iter().enumerate().map(|(index, (id, digest))| own(id, &edit(index, digest))).collect()
    };
    let mut requests = vec![
        ("a served digest", vec![current.clone()]),
        ("served digests", every(&|_, digest| digest.into())),
        ("digests altered at the end", every(&|_, digest| altered(digest, 63))),
        ("digests altered at the start", every(&|_, digest| altered(digest, 0))),
        ("digests altered in the middle", every(&|index, digest| altered(digest, 31 + index % 16))),
        (
            "every other digest altered",
            every(&|index, digest| if index % 2 == 0 { digest.into() } else { altered(digest, 9) }),
        ),
        ("the digests of other frames", every(&|index, _| sample[(index + 1) % sample.len()].1.into())),
        ("one frame, current and altered", vec![current.clone(), changed.clone()]),
        ("one frame, altered and current", vec![changed.clone(), current.clone()]),
        (
            "frames never served",
            vec![unserved.clone(), own(&format!("{id}~"), digest), own(&format!("{UNSERVED}-2"), &altered(digest, 5))],
        ),
        ("a frame never served, then a served one", vec![unserved, current.clone(), changed]),
        ("a foreign provider id first", vec![foreign, current.clone()]),
        ("a foreign provider id last", vec![current.clone(), of("another-provider", id, &altered(digest, 63))]),
        ("an identity without a digest", vec![json!({"provider_id": name, "frame_id": id})]),
    ];
    requests.push(("a served digest, again", vec![current]));
    for (what, frames) in requests {
        let request = prober.envelope("verify", "request", json!({"frames": frames}));
        prober.ask("verify", &format!("verify {what}"), request)?;
    }
    Ok(())
}

fn identity(node: Node<'_>) -> [Option<&str>; 3] {
    ["provider_id", "frame_id", "content_digest"].map(|member| node.get(member).str())
}

fn audit(turn: &Turn, audit: &mut Audit) {
    let survey = turn.survey;
    for pair in turn.pairs.iter().filter(|pair| pair.asks("verify") && pair.is_certain) {
        let asked = pair.request().get("request").get("frames");
        let has_foreign = asked.items().any(|frame| !frame.get("provider_id").is(survey.name()));
        if pair.got("verified") {
            audit_verdicts(survey, pair, audit);
            if has_foreign {
                audit.held(&FOREIGN);
            }
        } else if turn.exchange.intent == "verify"
            && (pair.reply.is_none() || asked.items().all(|frame| frame.get("content_digest").is_set()))
        {
            let fault = match pair.reply {
                None => Fault::new(format!("no reply to `verify`: {}", turn.silence(pair))),
                Some(_) if pair.is_refused() => {
                    Fault::at(pair.code(), format!("`verify` was refused with code {}", pair.code()))
                }
                Some(_) if pair.got("error") => continue,
                Some(body) => Fault::of(body, "the reply to `verify` is not `verified`"),
            };
            audit.broke(if has_foreign { &FOREIGN } else { &ANSWERED }, fault);
        }
    }
}

fn audit_verdicts(survey: &Survey, pair: &Pair, audit: &mut Audit) {
    let asked = pair.request().get("request").get("frames");
    let verdicts = pair.reply().get("response").get("verdicts");
    let mut has_stray = false;
    for verdict in verdicts.items() {
        let frame = verdict.get("frame");
        let was_asked = asked.items().any(|wanted| identity(wanted) == identity(frame));
        has_stray |= !audit
            .expect(&ANSWERED, was_asked, || Fault::at(frame, "a verdict names an identity that was not asked about"));
        if was_asked {
            audit_status(survey, verdict, audit);
        }
        audit_replacement(survey, verdict, audit);
    }
    // An identity without a verdict counts as `unknown`.
    for wanted in asked
        .items()
        .filter(|wanted| !has_stray && verdicts.items().all(|v| identity(v.get("frame")) != identity(*wanted)))
    {
        if let Some(due) = due_status(survey, wanted) {
            let message = format!("there is no verdict on frame {}", wanted.get("frame_id"));
            audit.broke(&TRUE, Fault::at(verdicts, message).expected(due).got("no verdict"));
        }
    }
}

/// The one right status, where there is only one.
fn due_status(survey: &Survey, frame: Node) -> Option<&'static str> {
    let [provider, id, digest] = identity(frame);
    let (versions, digest) = (|| survey.versions_of(id.unwrap_or_default()), digest?);
    if provider != Some(survey.name()) || versions().all(|served| digest_of(served).is_none()) {
        return None;
    }
    // Of a frame that was served in several forms, only the latest is sure to be current.
    let is_served = versions().any(|served| digest_of(served) == Some(digest));
    match (is_served, versions().max_by_key(|served| served.last_seen).and_then(digest_of) == Some(digest)) {
        (false, _) => Some("stale"),
        (true, true) if !survey.changing.contains(id?) => Some("valid"),
        (true, _) => None,
    }
}

fn audit_status(survey: &Survey, verdict: Node, audit: &mut Audit) {
    let (frame, status) = (verdict.get("frame"), verdict.get("status"));
    let (id, digest) = (frame.get("frame_id"), frame.get("content_digest"));
    let fault = |what: &str| Fault::at(status, format!("{what} of frame {id} is called {status}")).variety(what);
    let is_served =
        survey.versions_of(id.str().unwrap_or_default()).any(|served| served.digest.as_deref() == digest.str());
    if !["valid", "stale", "gone", "unknown"].iter().any(|known| status.is(known)) {
        audit.broke(&TRUE, fault("an identity").expected("valid, stale, gone or unknown"));
    } else if !digest.is_set() {
        audit.expect(&NO_DIGEST, !status.is("valid"), || fault("an identity without a digest").expected("unknown"));
    } else if let Some(due) = due_status(survey, frame) {
        let what = if is_served { "the served digest" } else { "another digest" };
        audit.expect(&TRUE, status.is(due), || fault(what).expected(due));
    } else if !is_served && (audit.is_own() || !survey.forgetful) {
        audit.expect(&TRUE, !status.is("valid"), || fault("an identity never served").expected("anything but valid"));
    }
}

fn audit_replacement(survey: &Survey, verdict: Node, audit: &mut Audit) {
    let (replacement, id) = (verdict.get("replacement_digest"), verdict.get("frame").get("frame_id"));
    if !replacement.is_set() {
        return;
    }
    let served: Vec<_> = survey.versions_of(id.str().unwrap_or_default()).filter_map(digest_of).collect();
    let is_digest = replacement.str().and_then(parse_digest).is_some();
    let is_changing = id.str().is_some_and(|id| survey.changing.contains(id));
    let is_current = served.is_empty() || is_changing || served.iter().any(|digest| replacement.is(digest));
    audit.expect(&REPLACEMENT, is_digest && is_current, || {
        let problem = if is_digest { "not the digest that it serves" } else { "not a digest" };
        Fault::at(replacement, format!("the replacement for frame {id} is {problem}"))
            .expected(served.first().unwrap_or(&"sha256:…"))
    });
}
