//! What the transcript has shown of the server so far, in one revision.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::inventory::{List, Listing, PagePrint};
use super::{META, R2, R4, R5, Revision, checks};
use crate::Transport;
use crate::json::Node;
use crate::jsonrpc::{Call, Dialect, Ledger, Turn};
use crate::judge::Judge;
use crate::run::Auditor;
use crate::transcript::{Entry, Exchange};

#[derive(Clone)]
pub struct Survey {
    pub revision: Revision,
    pub(super) transport: Transport,
    pub(super) ledger: Ledger,
    /// Whether `initialize` or `server/discover` succeeded.
    pub is_open: bool,
    capabilities: Value,
    /// In the order of [`super::LISTS`].
    pub lists: [Listing; 4],
    pub(super) uses_old_sse: bool,
    /// Whether `notifications/initialized` was sent on this connection.
    pub(super) is_initialized: bool,
    pub(super) session_id: Option<String>,
    pub(super) notes: RefCell<Notes>,
}

/// What single audits remember for themselves, on one connection.
#[derive(Clone, Default)]
pub(super) struct Notes {
    pub request_ids: HashSet<u64>,
    /// By token: the last progress, and the channel on which its request was answered.
    pub progress: HashMap<String, (Option<f64>, Option<u32>)>,
    /// By request id: the filter, and whether it was acknowledged.
    pub listens: HashMap<String, (Value, bool)>,
    pub listen_channels: HashSet<u32>,
    pub get_channels: HashSet<u32>,
    /// By event id: its channel and its data.
    pub events: HashMap<u64, (u32, u64)>,
    pub task_states: HashMap<u64, String>,
    /// The id of the latest task, and the name of its tool.
    pub latest_task: (String, String),
    /// How many listed resources were read.
    pub reads: usize,
    pub wants_logs: bool,
    pub page_for_other_client: Option<PagePrint>,
    pub is_slow_to_compile: bool,
}

impl Survey {
    pub fn new(transport: Transport, revision: Option<&str>) -> Self {
        let revision = revision.and_then(Revision::from_date).unwrap_or(R4);
        Self {
            revision,
            transport,
            ledger: Ledger::new(Dialect::Mcp { batches: revision == R2 }),
            is_open: false,
            capabilities: Value::Null,
            lists: Default::default(),
            uses_old_sse: false,
            is_initialized: false,
            session_id: None,
            notes: RefCell::default(),
        }
    }

    pub fn capability<'s>(&'s self, name: &'s str) -> Node<'s> {
        Node::root(&self.capabilities).get(name)
    }

    pub fn declares(&self, name: &str) -> bool {
        self.capability(name).is_set()
    }

    pub(super) fn unless_declared(&self, name: &str) -> Option<String> {
        (!self.declares(name)).then(|| format!("not declared: `{name}`"))
    }

    pub(super) fn unless_revision(&self, first: Revision, last: Revision) -> Option<String> {
        (!(first..=last).contains(&self.revision)).then(|| "other revision".into())
    }

    pub(super) fn unless_streamable_http(&self) -> Option<String> {
        (self.transport != Transport::Http || self.uses_old_sse).then(|| "other transport".into())
    }

    pub fn tools(&self) -> &Listing {
        &self.lists[0]
    }

    pub fn resources(&self) -> &Listing {
        &self.lists[1]
    }

    pub fn templates(&self) -> &Listing {
        &self.lists[2]
    }

    pub fn prompts(&self) -> &Listing {
        &self.lists[3]
    }

    fn audit(&mut self, exchange: &Exchange, judge: &mut Judge) {
        let turn = Turn::new(exchange, &self.ledger);
        self.uses_old_sse |= exchange.intent == "sse-connect";
        // What it declares holds from the very exchange that declares it.
        turn.requests().for_each(|call| self.learn_declaration(&turn, call, judge));
        // A list that is walked again starts afresh.
        let restarted = turn.requests().filter(|call| turn.intent() == "list" && !call.params().get("cursor").exists());
        restarted
            .filter_map(|call| List::of(call.method()))
            .for_each(|(index, _)| self.lists[index] = Listing::default());
        for check in checks::ALL {
            if (check.gate)(self).is_none() {
                let mut audit = judge.audit(check.info.name, exchange);
                (check.audit)(self, &turn, &mut audit);
                checks::note_denial(check, &turn, &mut audit);
            }
        }
        self.ledger.absorb(&turn);
        self.is_initialized |= turn.calls.iter().any(|call| call.method() == "notifications/initialized");
        for call in turn.requests().filter(|call| turn.intent() == "list" && call.succeeded()) {
            if let Some((index, list)) = List::of(call.method()) {
                self.lists[index].add_page(list, call);
            }
        }
        for message in turn.initiatives() {
            for (listing, list) in self.lists.iter_mut().zip(&super::LISTS) {
                listing.was_announced |= message.method() == format!("notifications/{}/list_changed", list.capability);
            }
        }
    }

    fn learn_declaration(&mut self, turn: &Turn, call: &Call, judge: &mut Judge) {
        if !["initialize", "discover"].contains(&turn.intent()) || !call.succeeded() {
            return;
        }
        self.session_id = turn
            .exchange
            .head(call.sent.channel)
            .and_then(|(_, headers)| headers.get("mcp-session-id"))
            .map(str::to_owned);
        if !std::mem::replace(&mut self.is_open, true) {
            let (result, key) = (call.result(), format!("{META}serverInfo"));
            let server = if self.revision == R5 { result.get("_meta").get(&key) } else { result.get("serverInfo") };
            let [name, version] = ["name", "version"].map(|member| server.get(member).str().unwrap_or("?"));
            self.capabilities = result.get("capabilities").to_value();
            judge.declare(name, version, self.revision.date(), &self.capabilities);
        }
    }
}

impl Auditor for Survey {
    fn read(&mut self, entry: &Entry, judge: &mut Judge) {
        match entry {
            Entry::Exchange(exchange) => self.audit(exchange, judge),
            Entry::Connected => {
                self.ledger = Ledger::new(self.ledger.dialect);
                (self.is_initialized, self.notes) = Default::default();
            }
            _ => {}
        }
    }
}
