//! The quirks of the SDKs that MCP servers are built on.
//!
//! A finding is an SDK's only if the run shows that SDK, and the fault looks just like one of its rows. An author's own
//! mistake must never get the label, so what either could have written gets none.
//! No row rests on another quirk alone, so that an author who mends one keeps the labels of the rest.

mod causes;
mod common;
mod compiled;
mod python;
mod sign;
mod table;
#[cfg(test)]
mod tests;
mod typescript;

use std::sync::LazyLock;

use crate::engine::judge::{KnownCause, SdkDetector, SdkQuirk, Sighting};
use crate::engine::transcript::Entry;
use crate::json::Node;
use crate::options::Protocol;
use causes::CAUSES;
use sign::{Sign, Texts, fits};
use table::{Row, Sdk};

/// The first row that fits gives the label, so a framework comes before its SDK, and a new generation before the old.
static SDKS: [Sdk; 8] = [
    typescript::FASTMCP,
    typescript::TWO,
    typescript::ONE,
    python::FASTMCP,
    python::TWO,
    python::ONE,
    compiled::RUST,
    compiled::GO,
];

static ROWS: LazyLock<Vec<(&Sdk, &Row, SdkQuirk)>> = LazyLock::new(|| {
    let rows = SDKS.iter().flat_map(|sdk| sdk.rows.iter().map(move |row| (sdk, row)));
    rows.enumerate()
        .map(|(id, (sdk, row))| (sdk, row, SdkQuirk { id, sdk: sdk.name, advice: row.advice, remedy: row.remedy }))
        .collect()
});

pub(crate) struct Sdks {
    is_mcp: bool,
    /// The signs that some row depends on, and that the run has not shown so far.
    unseen: Vec<&'static Sign>,
}

impl Default for Sdks {
    fn default() -> Self {
        let mut unseen = Vec::new();
        for sign in ROWS.iter().flat_map(|(sdk, row, _)| [sdk.signs, row.given, row.unless]).flatten() {
            if !unseen.contains(&sign) {
                unseen.push(sign);
            }
        }
        Self { is_mcp: false, unseen }
    }
}

impl SdkDetector for Sdks {
    fn read(&mut self, entry: &Entry) {
        match entry {
            Entry::Begin { protocol, .. } => self.is_mcp = *protocol == Protocol::Mcp,
            Entry::Exchange(exchange) if self.is_mcp => {
                let texts = Texts::new(exchange, None);
                self.unseen.retain(|sign| !texts.shows(sign));
            }
            _ => {}
        }
    }

    fn quirks(&self, sighting: &Sighting) -> Vec<&'static SdkQuirk> {
        let texts = Texts::new(sighting.exchange, sighting.place);
        let fits = |row: &Row| self.is_mcp && row.rule == sighting.rule.id && texts.shows(&row.sign);
        ROWS.iter().filter(|(_, row, _)| fits(row)).map(|(.., quirk)| quirk).collect()
    }

    fn confirms(&self, quirk: &SdkQuirk) -> bool {
        let (sdk, row, _) = ROWS[quirk.id];
        let was_seen = |sign| !self.unseen.contains(&sign);
        sdk.signs.iter().chain(row.given).all(was_seen) && !row.unless.iter().any(was_seen)
    }

    fn cause_of(&self, sighting: &Sighting) -> Option<&'static KnownCause> {
        let texts = Texts::new(sighting.exchange, sighting.place);
        let mut rows = CAUSES.iter().filter(|row| self.is_mcp && row.rules.contains(&sighting.rule.id));
        rows.find(|row| texts.says_or_logs(row.words)).map(|row| &row.known)
    }

    fn cause_in(&self, words: &str) -> Option<&'static KnownCause> {
        cause_of_failure(words)
    }
}

/// What is known of the words with which a server failed to start, or to shake hands.
pub(crate) fn cause_of_failure(words: &str) -> Option<&'static KnownCause> {
    let mut rows = CAUSES.iter().filter(|row| row.rules.contains(&"M-initialize"));
    rows.find(|row| row.words.iter().any(|pattern| fits(pattern, words))).map(|row| &row.known)
}

/// Whether an SDK of both eras refuses `initialize` only because its process has met the stateless era first.
/// Such a process is known to be as good as new, and to check the version of a first request like that of any other.
pub(crate) fn keeps_to_its_era(reply: Node) -> bool {
    reply.get("error").get("message").is(python::OTHER_ERA)
}
