use crate::CheckInfo;
use crate::cgp::turn::Turn;
use crate::cgp::{Check, parse_digest};
use crate::json::Node;
use crate::judge::{Audit, Fault};

rules! {
    BYTES: Error "F17-bytes", "SPEC.md §6, F17; §6.2; §6.2.1",
        "The digest of file provenance is that of the bytes it addresses.",
        "Hash the lines of the range exactly as stored, each with its LF and any CR, or the whole file when there is no range.";
}

pub static CHECK: Check = Check::passive(
    CheckInfo {
        name: "provenance-fixture-consistency",
        summary: "Cited files are read again, and their digests match.",
        rules: &[&BYTES],
    },
    audit,
);

const MAX_CITATION_BYTES: usize = 4096;

/// Each well-formed file digest in a frame, with the URI and range that it is about.
pub fn cited_files(frame: Node<'_>) -> impl Iterator<Item = (Node<'_>, (String, Option<String>))> {
    frame.get("provenance").items().filter(|link| link.get("type").is("file")).filter_map(|link| {
        let (digest, range, uri) = (link.get("digest"), link.get("range"), link.get("uri").str()?);
        parse_digest(digest.str()?)?;
        let range = if range.is_set() { Some(range.str()?) } else { None };
        let is_plausible = uri.len() + range.map_or(0, str::len) <= MAX_CITATION_BYTES;
        is_plausible.then(|| (digest, (uri.to_owned(), range.map(str::to_owned))))
    })
}

fn audit(turn: &Turn, audit: &mut Audit) {
    // Files are read after the last of several answers, and one may have changed since the first.
    if turn.pairs.iter().filter(|pair| pair.got("frames")).count() > 1 {
        return;
    }
    for (declared, place) in turn.frames().flat_map(cited_files) {
        let name = || format!("{} {}", place.0, place.1.as_deref().unwrap_or("(whole file)"));
        match turn.survey.files.get(&place) {
            Some(Ok(computed)) => {
                audit.expect(&BYTES, declared.is(computed), || {
                    Fault::at(declared, format!("the digest is not that of {}", name())).expected(computed)
                });
            }
            Some(Err(why)) => {
                audit.cannot_judge(&BYTES, || format!("nothing to judge: {} is unverifiable: {why}", name()))
            }
            None => {}
        }
    }
}
