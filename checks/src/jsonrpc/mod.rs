//! JSON-RPC 2.0. MCP runs these checks too, through its own [`Caller`].

mod caller;
pub(crate) mod checks;
mod turn;

use serde_json::{Value, json};

pub use caller::{Caller, reply_to};
pub use turn::{Call, Dialect, Incoming, Kind, Ledger, Turn, is_message};

use crate::judge::{Audit, Judge};
use crate::run::Auditor;
use crate::session::{Blocked, Session, Step};
use crate::transcript::{Body, Entry, Exchange, Headers, RequestHead};
use crate::{CheckInfo, Protocol};

pub const PARSE_ERROR: i128 = -32700;
pub const INVALID_REQUEST: i128 = -32600;
pub const METHOD_NOT_FOUND: i128 = -32601;
pub const INVALID_PARAMS: i128 = -32602;
pub const INTERNAL_ERROR: i128 = -32603;
pub const UNKNOWN_METHOD: &str = "inspect/no-such-method";

pub(crate) struct Check {
    pub info: CheckInfo,
    pub probe: fn(&mut dyn Caller) -> Step,
    pub audit: fn(&Turn, &mut Audit),
}

pub fn checks() -> Vec<&'static CheckInfo> {
    checks::PLAIN.iter().map(|check| &check.info).collect()
}

pub fn notification(method: &str, params: Value) -> Value {
    let mut message = json!({"jsonrpc": "2.0", "method": method});
    if !params.is_null() {
        message["params"] = params;
    }
    message
}

pub fn request(id: impl Into<Value>, method: &str, params: Value) -> Value {
    let mut message = notification(method, params);
    message["id"] = id.into();
    message
}

impl Auditor for Ledger {
    fn read(&mut self, entry: &Entry, judge: &mut Judge) {
        match entry {
            Entry::Exchange(exchange) => {
                let turn = Turn::new(exchange, self);
                checks::PLAIN
                    .iter()
                    .for_each(|check| (check.audit)(&turn, &mut judge.audit(check.info.name, exchange)));
                self.absorb(&turn);
            }
            Entry::Connected => *self = Ledger::new(self.dialect),
            _ => {}
        }
    }
}

/// Knows none of the server's methods, so it calls only one that no server has.
pub struct PlainCaller<'s, 'a> {
    session: &'s mut Session<'a>,
    ledger: Ledger,
    requests: u64,
}

impl<'s, 'a> PlainCaller<'s, 'a> {
    pub fn new(session: &'s mut Session<'a>) -> Self {
        let transport = session.link.transport();
        session.record(&Entry::Begin { protocol: Protocol::Jsonrpc, transport, revision: None });
        Self { session, ledger: Ledger::new(Dialect::Plain), requests: 0 }
    }

    fn first_contact(&mut self) -> Step {
        self.session.check = checks::ids::CHECK.info.name;
        self.ready().inspect_err(|blocked| self.session.no_verdict(&blocked.0))?;
        let request = self.sentinel();
        let exchange = self.attempt("request", "a first request", vec![(&request).into()]);
        if let Some(reason) = crate::detect::never_reached(&exchange, self.session) {
            self.session.no_verdict(&reason);
            return Err(Blocked(reason));
        }
        let is_heard = Turn::new(&exchange, &self.ledger).calls.iter().any(|call| call.reply.exists());
        self.commit(exchange);
        if is_heard { Ok(()) } else { Err(Blocked("the first request got no reply".into())) }
    }
}

impl<'a> Caller<'a> for PlainCaller<'_, 'a> {
    fn parts(&mut self) -> (&mut Session<'a>, &Ledger) {
        (self.session, &self.ledger)
    }

    fn note(&mut self, entry: &Entry) {
        self.session.record(entry);
        self.ledger.read(entry, &mut self.session.judge);
    }

    fn ready(&mut self) -> Step {
        self.session.may_probe()?;
        if !self.session.is_connected() {
            self.session.connect()?;
            self.note(&Entry::Connected);
        }
        Ok(())
    }

    fn request(&mut self, method: &str, params: Value) -> Value {
        self.requests += 1;
        request(self.requests, method, params)
    }

    fn sentinel(&mut self) -> Value {
        self.request(UNKNOWN_METHOD, Value::Null)
    }

    fn head(&self, _body: &Body) -> Option<RequestHead> {
        let headers = Headers(vec![("accept".into(), "application/json".into())]);
        self.session.is_http().then(|| RequestHead { method: "POST".into(), headers, ..RequestHead::default() })
    }
}

pub fn run(session: &mut Session) {
    let mut caller = PlainCaller::new(session);
    let ready = caller.first_contact();
    for (done, check) in checks::PLAIN.iter().enumerate() {
        if caller.session.enter(&check.info, (done, checks::PLAIN.len()), None) {
            let outcome = ready.clone().and_then(|()| (check.probe)(&mut caller));
            caller.session.leave(outcome);
        }
    }
}

/// Whether anything in the exchange shows that the peer speaks JSON-RPC.
pub fn is_spoken_in(exchange: &Exchange) -> bool {
    exchange.messages().any(|(_, body)| is_message(body))
}
