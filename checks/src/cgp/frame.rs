//! The rules of one frame, whether a provider served it or a fixture holds it.

use super::instant::Instant;
use super::range::LineRange;
use super::wire::{digest, parse_digest};
use crate::engine::judge::{Audit, Fault, SubjectKind};
use crate::engine::rule::Rule;
use crate::json::Node;

rules! {
    pub NAMED: Error "F-identity", "SPEC.md §6; §6.3; envelope schema, ContextFrame",
        "A frame has an id and a kind, and a `content_ref` has a provider and a URI.",
        "Give each of them a non-empty value.";
    pub SCORE: Error "F1", "SPEC.md §6, F1",
        "A score is a number from 0 to 1.", "Normalise or clamp scores, after any boost.";
    pub TITLE: Error "F2", "SPEC.md §6, F2",
        "A title is not blank.", "Fall back to the file or symbol name.";
    pub CITATION: Error "F3", "SPEC.md §6, F3",
        "A citation label is present and not blank.",
        "Set `citation_label` to what a person would cite, such as `net.rs L10-20`.";
    pub TIMESTAMP: Error "F4", "SPEC.md §6, F4; §6.1",
        "A timestamp is a real instant spelt `YYYY-MM-DDTHH:MM:SS[.f]Z`.",
        "Convert to UTC, and write an upper-case T and Z with no offset.";
    pub FILE_DIGEST: Error "F5", "SPEC.md §6, F5; §6.2",
        "File provenance has a digest: `sha256:` and 64 lowercase hex digits.",
        "Hash the cited bytes, and write the digest in lower case with its prefix.";
    pub RANGE: Error "F17", "SPEC.md §6, F17; §6.2.1",
        "A file range is `L<n>` or `L<n>-<m>`, from 1, with no leading zero and m ≥ n.",
        "Write `L10-20`, not `L10-L20`, and count lines from 1.";
    pub DIGEST: Error "D1", "SPEC.md §6.3, D1",
        "`content_digest` and `canonical_content_hash` are `sha256:` and 64 lowercase hex digits.",
        "Write the digest in lower case with its prefix, or leave it out.";
    pub DIGEST_OF_CONTENT: Warning "D4", "SPEC.md §6.3, D4",
        "`content_digest` is the SHA-256 of the inline content.",
        "Hash the UTF-8 bytes of `content`; the source's hash belongs in provenance.";
    pub RELATION_LABEL: Error "G1", "SPEC.md §8, G1",
        "A relation has a display name.", "Set `display_name` on every relation.";
    pub RELATION_TARGET: Error "G2", "SPEC.md §8, G2",
        "A relation has a target.", "Set `target_uri`, or drop the relation.";
    pub RELATION_URI: Warning "G2-form", "SPEC.md §8, G2",
        "A relation's target has a scheme and no white space.",
        "Write a URI such as `symbol:///pool/new`, and put the readable name in `display_name`.";
    pub FULL: Error "P1", "SPEC.md §6.4, P1",
        "A full frame has `content`, and no `content_ref`, `transform` or `canonical_content_hash`.",
        "Send the content inline, or declare another `representation`.";
    pub COMPACT: Error "P2", "SPEC.md §6.4, P2",
        "A compact frame has `content`, `content_digest`, `canonical_content_hash`, `transform` and `content_ref`.",
        "Add the missing member, or send a full frame.";
    pub REFERENCE: Error "P3", "SPEC.md §6.4, P3",
        "A reference frame has `content_ref` and `canonical_content_hash`, and no `content`, `content_digest` or \
         `transform`.",
        "Leave inline members out of a reference, even empty ones.";
}

pub static FRAME: SubjectKind = SubjectKind { noun: "frame", verb: None, flag: None };

const DIGEST_FORM: &str = "sha256: and 64 lowercase hex digits";
const MAX_CITATION_BYTES: usize = 4096;

/// The URI and the range of a file.
pub type Citation = (String, Option<String>);

/// Each well-formed file digest in a frame, with what it is about or why that cannot be told.
pub fn cited_files(frame: Node<'_>) -> impl Iterator<Item = (Node<'_>, Result<Citation, &'static str>)> {
    let files = frame.get("provenance").items().filter(|link| link.get("type").is("file"));
    let hashed = files.filter(|link| link.get("digest").str().and_then(parse_digest).is_some());
    hashed.map(|link| (link.get("digest"), citation(link)))
}

fn citation(link: Node) -> Result<Citation, &'static str> {
    let (uri, range) = (link.get("uri").str().ok_or("it has no `uri`")?, link.get("range"));
    let range = if range.is_set() { Some(range.str().ok_or("its range is not a line range")?) } else { None };
    if uri.len() + range.map_or(0, str::len) > MAX_CITATION_BYTES {
        return Err("its URI and range are too long to follow");
    }
    Ok((uri.to_owned(), range.map(str::to_owned)))
}

/// Makes a fault outside a frame one of the frame `id`.
pub fn about_frame<'e>(fault: Fault<'e>, id: Node) -> Fault<'e> {
    match id.str() {
        Some(id) => fault.about(FRAME.named(id.to_owned())),
        None => fault,
    }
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
        audit_timestamp(id, stamp, audit);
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

fn audit_timestamp(id: Node, stamp: Node, audit: &mut Audit) {
    let is_instant = |text: &str| Instant::parse(text).is_some();
    // With a 1 for each digit, any stamp of the right form is a real instant.
    let has_form = |text: &str| is_instant(&text.replace(|c: char| c.is_ascii_digit(), "1"));
    if stamp.str().is_some_and(|text| has_form(text) && !is_instant(text)) {
        let fault = Fault::at(stamp, format!("the {} of frame {id} is no real date and time", stamp.key()));
        let fix = "Format a real instant with a date library, and leave the member out if it is unknown.";
        audit.broke(&TIMESTAMP, fault.expected("a real instant").fix(fix));
    } else {
        expect_form(audit, &TIMESTAMP, id, stamp, "YYYY-MM-DDTHH:MM:SS[.f]Z", is_instant);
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
    let fix = |edit: &str, member| format!("{edit} `{member}`, or declare the `representation` that the frame has.");
    let missing = needed.iter().filter(|member| !frame.get(member).is_set());
    let missing = missing.map(|member| fault(member, "lacks").fix(fix("Add", member)));
    let extra = forbidden.iter().filter(|member| frame.get(member).is_set());
    let extra = extra.map(|member| fault(member, "carries").fix(fix("Leave out", member)));
    audit.expect_none(rule, missing.chain(extra));
}
