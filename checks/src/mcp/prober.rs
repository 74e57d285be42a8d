//! Talks MCP in one revision, over whichever transport the server has.

mod http;
mod opening;
mod setbacks;

use serde_json::{Value, json};

pub(super) use http::{encoded, post_head, stream_head};
pub(super) use opening::endpoint_in;

use super::eras::{Eras, end_session};
use super::{LISTS, META, R5, Revision, Survey};
use crate::fingerprint::fingerprint;
use crate::jsonrpc::{self, Caller, Ledger, reply_to};
use crate::run::Auditor;
use crate::session::{PARTING, Session, Step};
use crate::transcript::{Body, Entry, Exchange, RequestHead};

pub const MAX_PAGES: usize = 2_500;
const MAX_ITEMS: usize = 100_000;
/// One list is walked for at most this many timeouts.
const MAX_WALK_TIMEOUTS: u32 = 3;

pub struct Prober<'s, 'a> {
    pub session: &'s mut Session<'a>,
    pub survey: Survey,
    pub(super) eras: &'s mut Eras,
    /// Probes that need a process of their own run once for each era.
    pub(super) is_first_of_era: bool,
    pub(super) session_id: Option<String>,
    /// Where messages go in the HTTP+SSE transport.
    endpoint: Option<String>,
    /// A POST stream stayed open after its response, so no other is waited for.
    has_open_streams: bool,
    /// A session is being opened, so its end is no reason to open another.
    is_opening: bool,
    renewals: usize,
    requests: u64,
}

fn client_info() -> Value {
    json!({"name": "inspect", "version": env!("CARGO_PKG_VERSION")})
}

pub(super) fn initialize_params(version: &str) -> Value {
    json!({"protocolVersion": version, "capabilities": {}, "clientInfo": client_info()})
}

pub(super) fn modern_meta() -> Value {
    let members =
        [("protocolVersion", R5.date().into()), ("clientCapabilities", json!({})), ("clientInfo", client_info())];
    members.into_iter().map(|(name, value)| (format!("{META}{name}"), value)).collect()
}

impl<'s, 'a> Prober<'s, 'a> {
    pub fn new(session: &'s mut Session<'a>, eras: &'s mut Eras, asked: Revision) -> Self {
        let survey = Survey::new(session.link.transport(), Some(asked.date()));
        Self {
            session,
            survey,
            eras,
            is_first_of_era: true,
            session_id: None,
            endpoint: None,
            has_open_streams: false,
            is_opening: false,
            renewals: 0,
            requests: 0,
        }
    }

    pub fn is_modern(&self) -> bool {
        self.survey.revision == R5
    }

    /// Ends the session or the process.
    pub fn part(&mut self) {
        if let Some(id) = self.session_id.take().filter(|_| self.session.is_connected()) {
            end_session(self.session, &id, self.survey.revision);
        }
        self.session.disconnect(PARTING);
    }

    /// Walks every page of every declared list.
    pub fn take_inventory(&mut self) -> Step {
        self.session.check = "mcp-pagination";
        for (index, list) in LISTS.iter().enumerate() {
            if self.survey.declares(list.capability) {
                self.walk(index)?;
            }
        }
        Ok(())
    }

    pub(super) fn walk(&mut self, index: usize) -> Step {
        let list = &LISTS[index];
        let deadline = self.session.link.now() + self.session.options.timeout * MAX_WALK_TIMEOUTS;
        // `params` is optional, and the later probes of a list all have it.
        let mut params = Value::Null;
        for page in 1.. {
            let listing = &self.survey.lists[index];
            let is_last = page == MAX_PAGES || listing.keys.len() >= MAX_ITEMS || self.session.link.now() > deadline;
            let intent = if is_last { "list-limit" } else { "list" };
            let exchange = self.call(intent, &format!("{}, page {page}", list.method), list.method, params)?;
            let cursors = &self.survey.lists[index].cursors;
            let next = reply_to(&exchange).get("result").get("nextCursor").str();
            match next.filter(|next| !is_last && !cursors.contains(&fingerprint(next))) {
                Some(cursor) => params = json!({"cursor": cursor}),
                None => break,
            }
        }
        Ok(())
    }

    /// Sends a request under an HTTP head that `edit` has changed.
    pub(super) fn ask_with(
        &mut self,
        intent: &str,
        probe: &str,
        request: &Value,
        edit: impl FnOnce(&mut RequestHead),
    ) -> Step<Exchange> {
        self.ready()?;
        let (mut exchange, body) = (self.session.exchange(intent, probe), request.into());
        let mut head = self.head(&body);
        head.as_mut().map(edit);
        self.session.send_with(&mut exchange, body, head);
        self.await_replies(&mut exchange);
        Ok(self.commit(exchange))
    }
}

impl<'a> Caller<'a> for Prober<'_, 'a> {
    fn parts(&mut self) -> (&mut Session<'a>, &Ledger) {
        (self.session, &self.survey.ledger)
    }

    fn note(&mut self, entry: &Entry) {
        self.session.record(entry);
        self.survey.read(entry, &mut self.session.judge);
    }

    fn ready(&mut self) -> Step {
        self.session.may_probe()?;
        if self.session.is_connected() { Ok(()) } else { self.reopen() }
    }

    fn request(&mut self, method: &str, mut params: Value) -> Value {
        self.requests += 1;
        if self.is_modern() && (params.is_object() || params.is_null()) {
            for (key, value) in modern_meta().as_object().into_iter().flatten() {
                if params["_meta"].is_null() || params["_meta"].is_object() && params["_meta"].get(key).is_none() {
                    params["_meta"][key] = value.clone();
                }
            }
        }
        jsonrpc::request(self.requests, method, params)
    }

    fn sentinel(&mut self) -> Value {
        self.request(if self.is_modern() { "server/discover" } else { "ping" }, Value::Null)
    }

    fn head(&self, body: &Body) -> Option<RequestHead> {
        self.session.is_http().then(|| self.http_head(body))
    }

    fn conclude(&mut self, exchange: &mut Exchange) {
        self.repeat_if_expired(exchange);
        self.excuse_if_denied(exchange);
        self.resume_cut_streams(exchange);
        self.await_stream_ends(exchange);
    }
}
