//! A whole run, live or from a transcript.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::clean::Cleaner;
use crate::judge::{Judge, Terms};
use crate::session::{Observer, PARTING, Session};
use crate::{Entry, Link, Report, Selection, cgp, detect, jsonrpc, mcp};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Protocol {
    Cgp,
    Mcp,
    Jsonrpc,
}

impl Protocol {
    pub fn name(self) -> &'static str {
        match self {
            Protocol::Cgp => "cgp",
            Protocol::Mcp => "mcp",
            Protocol::Jsonrpc => "jsonrpc",
        }
    }
}

#[derive(Debug, Clone)]
pub struct Options {
    /// `None` finds it.
    pub protocol: Option<Protocol>,
    /// The wait for one reply.
    pub timeout: Duration,
    /// The wait for the first reply. By default four timeouts, and at least ten seconds.
    pub start_timeout: Option<Duration>,
    pub max_message_bytes: usize,
    pub selection: Selection,
    pub deny_warnings: bool,
    /// CGP: the text to probe with.
    pub query: Option<String>,
    /// How many generated requests are sent, and the seed of the first.
    pub fuzz: u64,
    pub seed: u64,
    /// MCP: the revisions to judge.
    pub revisions: mcp::Revisions,
    /// MCP: the tools that may be called.
    pub calls: mcp::Calls,
    /// Whether a bearer token goes with each request.
    pub is_authorized: bool,
    pub cleaner: Cleaner,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            protocol: None,
            timeout: Duration::from_secs(10),
            start_timeout: None,
            max_message_bytes: 16 << 20,
            selection: Selection::default(),
            deny_warnings: false,
            query: None,
            fuzz: 0,
            seed: 0,
            revisions: mcp::Revisions::default(),
            calls: mcp::Calls::default(),
            is_authorized: false,
            cleaner: Cleaner::default(),
        }
    }
}

impl Options {
    pub fn start_limit(&self) -> Duration {
        self.start_timeout.unwrap_or((self.timeout * 4).max(Duration::from_secs(10)))
    }
}

/// Probes the provider behind `link` and ends it. The judge that comes back makes the report.
pub fn run(link: &mut dyn Link, options: &Options, observer: &mut dyn Observer) -> Judge {
    let mut session = Session::new(link, options, observer);
    match detect::protocol(&mut session) {
        Ok(detect::Found::Cgp(opening)) => cgp::run(&mut session, opening),
        Ok(detect::Found::Mcp(eras)) => mcp::run(&mut session, *eras),
        Ok(detect::Found::Jsonrpc) => jsonrpc::run(&mut session),
        Err(blocked) => session.no_verdict(blocked.0),
    }
    session.disconnect(PARTING);
    session.judge
}

/// The audits of one protocol, with what they remember of earlier exchanges.
pub(crate) trait Auditor {
    fn read(&mut self, entry: &Entry, judge: &mut Judge);
}

/// Judges a transcript again, one entry at a time.
pub struct Replay {
    judge: Judge,
    auditor: Option<Box<dyn Auditor>>,
}

impl Replay {
    pub fn new(cleaner: Cleaner) -> Self {
        Self { judge: Judge::new(cleaner), auditor: None }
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

    pub fn report(&self, terms: &Terms) -> Report {
        self.judge.report(terms)
    }
}
