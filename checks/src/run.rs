//! A whole run, live or from a transcript.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::clean::Cleaner;
use crate::judge::{Judge, Terms};
use crate::session::{Observer, PARTING, Session};
use crate::{Entry, Link, Report, Selection, cgp, detect};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Protocol {
    Cgp,
}

impl Protocol {
    pub fn name(self) -> &'static str {
        match self {
            Protocol::Cgp => "cgp",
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
        if let Entry::Begin { protocol, transport, .. } = entry {
            self.auditor = Some(match protocol {
                Protocol::Cgp => Box::new(cgp::Survey::new(*transport)),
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
