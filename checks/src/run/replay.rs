//! A run from its transcript.

use crate::basics::clean::Cleaner;
use crate::engine::check::Auditor;
use crate::engine::judge::Judge;
use crate::engine::transcript::Entry;
use crate::settings::Protocol;
use crate::{cgp, jsonrpc, mcp};

/// Judges a transcript again, one entry at a time.
pub struct Replay {
    pub judge: Judge,
    auditor: Option<Box<dyn Auditor>>,
}

impl Replay {
    pub fn new(cleaner: Cleaner) -> Self {
        let mut judge = Judge::new(cleaner);
        judge.consult(mcp::sdk::Sdks::default());
        Self { judge, auditor: None }
    }

    pub fn read(&mut self, entry: &Entry) {
        self.judge.note(entry);
        if let Entry::Begin { protocol, transport, revision } = entry {
            self.auditor = Some(match protocol {
                Protocol::Cgp => Box::new(cgp::Survey::new(*transport)),
                Protocol::Mcp => Box::new(mcp::Survey::new(*transport, revision.as_deref())),
                Protocol::Jsonrpc => Box::new(jsonrpc::Ledger::new(jsonrpc::Dialect::Plain)),
            });
        }
        if let Some(auditor) = &mut self.auditor {
            auditor.read(entry, &mut self.judge);
        }
    }
}
