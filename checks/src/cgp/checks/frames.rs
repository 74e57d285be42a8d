use serde_json::{Value, json};

use super::ANSWERED;
use crate::CheckInfo;
use crate::Rule;
use crate::cgp::instant::Instant;
use crate::cgp::range::LineRange;
use crate::cgp::turn::Turn;
use crate::cgp::{Check, Prober, digest, first_reply, parse_digest};
use crate::json::Node;
use crate::judge::{Audit, Fault};
use crate::sample::spread;
use crate::session::Step;

rules! {
    NAMED: Error "F-identity", "SPEC.md §6; §6.3; envelope schema, ContextFrame",
        "A frame has an id and a kind, and a `content_ref` has a provider and a URI.", "Give each of them a non-empty value.";
    SCORE: Error "F1", "SPEC.md §6, F1",
        "A score is a number from 0 to 1.", "Normalise or clamp scores, after any boost.";
    TITLE: Error "F2", "SPEC.md §6, F2",
        "A title is not blank.", "Fall back to the file or symbol name.";
    CITATION: Error "F3", "SPEC.md §6, F3",
        "A citation label is present and not blank.", "Set `citation_label` to what a person would cite, such as `net.rs L10-20`.";
    TIMESTAMP: Error "F4", "SPEC.md §6, F4; §6.1",
        "A timestamp is a real instant spelt `YYYY-MM-DDTHH:MM:SS[.f]Z`.", "Convert to UTC, and write an upper-case T and Z with no offset.";
    FILE_DIGEST: Error "F5", "SPEC.md §6, F5; §6.2",
        "File provenance has a digest: `sha256:` and 64 lowercase hex digits.", "Hash the cited bytes, and write the digest in lower case with its prefix.";
    RANGE: Error "F17", "SPEC.md §6, F17; §6.2.1",
        "A file range is `L<n>` or `L<n>-<m>`, from 1, with no leading zero and m ≥ n.", "Write `L10-20`, not `L10-L20`, and count lines from 1.";
    DIGEST: Error "D1", "SPEC.md §6.3, D1",
        "`content_digest` and `canonical_content_hash` are `sha256:` and 64 lowercase hex digits.", "Write the digest in lower case with its prefix, or leave it out.";
    DIGEST_OF_CONTENT: Warning "D4", "SPEC.md §6.3, D4",
        "`content_digest` is the SHA-256 of the inline content.", "Hash the UTF-8 bytes of `content`; the source's hash belongs in provenance.";
    RELATION_LABEL: Error "G1", "SPEC.md §8, G1",
        "A relation has a display name.", "Set `display_name` on every relation.";
    RELATION_TARGET: Error "G2", "SPEC.md §8, G2",
        "A relation has a target.", "Set `target_uri`, or drop the relation.";
    RELATION_URI: Warning "G2-form", "SPEC.md §8, G2",
        "A relation's target has a scheme and no white space.", "Write a URI such as `symbol:///pool/new`, and put the readable name in `display_name`.";
    FULL: Error "P1", "SPEC.md §6.4, P1",
        "A full frame has `content`, and no `content_ref`, `transform` or `canonical_content_hash`.", "Send the content inline, or declare another `representation`.";
    COMPACT: Error "P2", "SPEC.md §6.4, P2",
        "A compact frame has `content`, `content_digest`, `canonical_content_hash`, `transform` and `content_ref`.", "Add the missing member, or send a full frame.";
    REFERENCE: Error "P3", "SPEC.md §6.4, P3",
        "A reference frame has `content_ref` and `canonical_content_hash`, and no `content`, `content_digest` or `transform`.", "Leave inline members out of a reference, even empty ones.";
}

pub static CHECK: Check = Check {
    info: CheckInfo {
        name: "frame-validity",
        summary: "Every frame in every answer is well formed.",
        rules: &[
            &NAMED,
            &SCORE,
            &TITLE,
            &CITATION,
            &TIMESTAMP,
            &FILE_DIGEST,
            &RANGE,
            &DIGEST,
            &DIGEST_OF_CONTENT,
            &RELATION_LABEL,
            &RELATION_TARGET,
            &RELATION_URI,
            &FULL,
            &COMPACT,
            &REFERENCE,
            &ANSWERED,
        ],
    },
    gate: |_| None,
    probe,
    audit,
};

const DIGEST_FORM: &str = "sha256: and 64 lowercase hex digits";
/// Breaks a regular expression, a full-text query, a format string, an ASCII log and a reader of Unicode lines.
const AWKWARD_TEXT: &str = "net.rs foo( \"it's * [a- %s {0} é😀\u{2028}\n\\";
/// More than one read of a pipe holds.
const LONG_TEXT_BYTES: usize = 70_000;

/// The survey has drawn out the full frames; this asks for the other representations, and in other words.
fn probe(prober: &mut Prober) -> Step {
    for representation in ["full", "compact", "reference"] {
        if prober.survey.capability("representations").strings().any(|declared| declared == representation) {
            prober.query(json!({"representation_preferences": [representation]}))?;
        }
    }
    // Its own words match best, which is where scores overflow, and they lead to frames that ours do not.
    let plain = prober.query(json!({}))?;
    let frames: Vec<_> = first_reply(&plain).get("result").get("frames").items().collect();
    for frame in spread(&frames, 3) {
        let words = ["title", "content"].map(|member| crate::clean::head(frame.get(member).str().unwrap_or("a"), 200));
        prober.query(saying(&words.join(" ")))?;
    }
    let mut unusual = vec![
        saying(AWKWARD_TEXT),
        json!({"goal": " ", "query_text": ""}),
        json!({"anchors": [], "representation_preferences": []}),
        json!({"query_text": null, "as_of": null, "embedding": null}),
        json!({"max_frames": u32::MAX, "max_tokens": 64}),
    ];
    // An HTTP server may refuse a long body.
    unusual.extend(
        (!prober.session.is_http()).then(|| json!({"goal": format!("a long goal{}.", " ".repeat(LONG_TEXT_BYTES))})),
    );
    unusual.into_iter().try_for_each(|changes| prober.query(changes).map(drop))
}

fn saying(text: &str) -> Value {
    json!({"goal": text, "query_text": text})
}

fn audit(turn: &Turn, audit: &mut Audit) {
    turn.frames().for_each(|frame| audit_frame(frame, audit));
}

pub fn audit_frame(frame: Node, audit: &mut Audit) {
    let id = frame.get("id");
    for (rule, member) in [(&NAMED, "id"), (&NAMED, "kind"), (&TITLE, "title"), (&CITATION, "citation_label")] {
        expect_text(audit, rule, id, frame.get(member));
    }
    let score = frame.get("score");
    audit.expect(&SCORE, score.number().is_some_and(|score| (0.0..=1.0).contains(&score)), || {
        Fault::at(score, format!("frame {id} has the score {score}")).expected("0 to 1")
    });
    for stamp in ["valid_from", "valid_to", "recorded_at"].map(|member| frame.get(member)) {
        expect_form(audit, &TIMESTAMP, id, stamp, "YYYY-MM-DDTHH:MM:SS[.f]Z", |text| Instant::parse(text).is_some());
    }
    for hash in ["content_digest", "canonical_content_hash"].map(|member| frame.get(member)) {
        expect_form(audit, &DIGEST, id, hash, DIGEST_FORM, |text| parse_digest(text).is_some());
    }
    audit_content_digest(frame, audit);
    for link in frame.get("provenance").items().filter(|link| link.get("type").is("file")) {
        let hash = link.get("digest");
        audit.expect(&FILE_DIGEST, hash.str().and_then(parse_digest).is_some(), || {
            Fault::at(hash, format!("frame {id} cites a file without a well-formed digest")).expected(DIGEST_FORM)
        });
        expect_form(audit, &RANGE, id, link.get("range"), "L<n> or L<n>-<m>", |text| LineRange::parse(text).is_some());
    }
    for relation in frame.get("relations").items() {
        expect_text(audit, &RELATION_LABEL, id, relation.get("display_name"));
        let target = relation.get("target_uri");
        expect_text(audit, &RELATION_TARGET, id, target);
        if target.has_text() {
            let is_uri =
                |text: &str| text.find(':').is_some_and(|colon| colon > 0) && !text.contains(char::is_whitespace);
            expect_form(audit, &RELATION_URI, id, target, "a URI", is_uri);
        }
    }
    for member in frame.get("content_ref").members().filter(|member| ["provider_id", "uri"].contains(&member.key())) {
        expect_text(audit, &NAMED, id, member);
    }
    audit_representation(frame, audit);
}

fn expect_text(audit: &mut Audit, rule: &'static Rule, id: Node, member: Node) {
    audit.expect(rule, member.has_text(), || {
        Fault::at(member, format!("frame {id} has no {}", member.key())).expected("some text")
    });
}

fn expect_form(audit: &mut Audit, rule: &'static Rule, id: Node, member: Node, form: &str, fits: fn(&str) -> bool) {
    if member.is_set() {
        audit.expect(rule, member.str().is_some_and(fits), || {
            Fault::at(member, format!("frame {id} has a malformed {}", member.key())).expected(form)
        });
    }
}

fn audit_content_digest(frame: Node, audit: &mut Audit) {
    let declared = frame.get("content_digest");
    if let (Some(content), Some(_)) = (frame.get("content").str(), declared.str().and_then(parse_digest)) {
        let computed = digest(content.as_bytes());
        audit.expect(&DIGEST_OF_CONTENT, declared.is(&computed), || {
            Fault::at(declared, format!("the content_digest of frame {} is not that of its content", frame.get("id")))
                .expected(computed)
        });
    }
}

fn audit_representation(frame: Node, audit: &mut Audit) {
    let name = frame.get("representation").str().unwrap_or("full");
    let (rule, needed, forbidden): (_, &[_], &[_]) = match name {
        "full" => (&FULL, &["content"], &["content_ref", "transform", "canonical_content_hash"]),
        "compact" => {
            (&COMPACT, &["content", "content_digest", "canonical_content_hash", "transform", "content_ref"], &[])
        }
        "reference" => {
            (&REFERENCE, &["content_ref", "canonical_content_hash"], &["content", "content_digest", "transform"])
        }
        _ => return,
    };
    let fault =
        |member, verb| Fault::at(frame.get(member), format!("the {name} frame {} {verb} `{member}`", frame.get("id")));
    let missing = needed.iter().filter(|member| !frame.get(member).is_set()).map(|member| fault(member, "lacks"));
    let extra = forbidden.iter().filter(|member| frame.get(member).is_set()).map(|member| fault(member, "carries"));
    audit.expect_none(rule, missing.chain(extra));
}
