//! Sends calls and waits for their responses, answering the peer's own requests in the meantime.

use std::time::Duration;

use serde_json::{Value, json};

use crate::engine::body::Body;
use crate::engine::session::{Session, Step};
use crate::engine::transcript::{Entry, Exchange, RequestHead, Sent};
use crate::json::Node;
use crate::jsonrpc::matching::{Call, Kind, Ledger, Matched};
use crate::jsonrpc::wire::{Dialect, METHOD_NOT_FOUND, is_answer};

/// Requests of the peer beyond this number, in one exchange, are left unanswered.
const MAX_ANSWERS: usize = 64;
/// After a response with a wrong id, the right one may still come.
const SECOND_THOUGHTS: Duration = Duration::from_millis(200);

/// The response to the first call of an exchange, as far as its id shows.
pub fn reply_to(exchange: &Exchange) -> Node<'_> {
    let matched = Matched::new(exchange, &Ledger::new(Dialect::Plain));
    matched.calls.first().map_or(Node::absent(), |call| call.reply)
}

/// What only the side that sent a probe knows of it.
impl<'e> Matched<'e> {
    /// The first message counts as bad input if the exchange's intent starts with `bad-`.
    pub fn new(exchange: &'e Exchange, ledger: &Ledger) -> Self {
        let is_first = |sent: &Sent| std::ptr::eq(sent, &exchange.sent[0]);
        Self::observed(exchange, ledger, &|sent| exchange.intent.starts_with("bad-") && is_first(sent))
    }

    pub fn intent(&self) -> &'e str {
        &self.exchange.intent
    }

    pub fn probe(&self) -> &'e str {
        &self.exchange.probe
    }

    /// The first call, if the exchange has this intent and that call got a reply.
    pub fn answered(&self, intent: &str) -> Option<&Call<'e>> {
        self.calls.first().filter(|call| self.intent() == intent && call.reply.exists())
    }
}

pub trait Caller<'a> {
    fn parts(&mut self) -> (&mut Session<'a>, &Ledger);

    /// Puts an entry on the record and audits it.
    fn note(&mut self, entry: &Entry);

    /// Makes sure of a connection that takes requests.
    fn ready(&mut self) -> Step;

    /// A request with a fresh id.
    fn request(&mut self, method: &str, params: Value) -> Value;

    /// A harmless request that has to be answered.
    fn sentinel(&mut self) -> Value;

    /// How a message goes over HTTP.
    fn head(&self, body: &Body) -> Option<RequestHead>;

    /// Does what the transport needs once the waiting is over.
    fn conclude(&mut self, _exchange: &mut Exchange) {}

    /// The result for a request of the peer, if the caller has its method.
    fn serve(&self, _request: Node) -> Option<Value> {
        None
    }

    /// A notification to send ahead of that result.
    fn report_on(&self, _request: Node) -> Option<Value> {
        None
    }

    fn send(&mut self, exchange: &mut Exchange, body: Body) -> u32 {
        let head = self.head(&body);
        self.parts().0.send_with(exchange, body, head)
    }

    /// Gathers events until `done` or for `limit`. Says whether `done` was reached.
    fn linger(&mut self, exchange: &mut Exchange, limit: Duration, done: &dyn Fn(&Matched) -> bool) -> bool {
        let deadline = self.parts().0.link.now() + limit;
        loop {
            let answered = exchange
                .sent
                .iter()
                .skip(usize::from(exchange.intent.starts_with("bad-")))
                .filter(|sent| is_answer(&sent.body))
                .count();
            let next_request = |matched: &Matched| {
                let request = matched.incoming.iter().filter(|incoming| incoming.is_request()).nth(answered)?;
                (answered < MAX_ANSWERS).then(|| request.node.to_value())
            };
            let (session, ledger) = self.parts();
            let left = deadline.saturating_duration_since(session.link.now());
            let reached = session.linger(exchange, left, |exchange| {
                let matched = Matched::new(exchange, ledger);
                done(&matched) || next_request(&matched).is_some()
            });
            match next_request(&Matched::new(exchange, ledger)).filter(|_| reached) {
                Some(request) => {
                    let request = Node::root(&request);
                    if let Some(report) = self.report_on(request) {
                        self.send(exchange, (&report).into());
                    }
                    self.send(exchange, (&answer(request, self.serve(request))).into())
                }
                None => return reached,
            };
        }
    }

    /// The same with the usual deadline. Missing it is a stall.
    fn wait(&mut self, exchange: &mut Exchange, done: &dyn Fn(&Matched) -> bool) {
        let patience = self.parts().0.patience();
        if !self.linger(exchange, patience, done) && !exchange.is_broken() {
            self.parts().0.time_out(exchange, patience);
        }
    }

    /// Waits until no call of the exchange is open.
    fn await_replies(&mut self, exchange: &mut Exchange) {
        self.wait(exchange, &|matched| matched.calls.iter().all(|call| matched.is_over(call)));
        let is_doubtful = |matched: &Matched| matched.requests().any(|call| call.is_misaddressed && !call.is_posted());
        self.linger(exchange, SECOND_THOUGHTS, &|matched| !is_doubtful(matched));
        self.conclude(exchange);
    }

    /// Sends messages together and waits, without putting them on the record.
    fn attempt(&mut self, intent: &str, probe: &str, bodies: Vec<Body>) -> Exchange {
        let mut exchange = self.parts().0.exchange(intent, probe);
        for body in bodies {
            self.send(&mut exchange, body);
        }
        self.await_replies(&mut exchange);
        exchange
    }

    fn commit(&mut self, exchange: Exchange) -> Exchange {
        if self.parts().0.is_turned_away() {
            return exchange;
        }
        self.parts().0.settle(&exchange);
        let entry = Entry::Exchange(exchange);
        self.note(&entry);
        let Entry::Exchange(exchange) = entry else { unreachable!("built just above") };
        exchange
    }

    fn ask(&mut self, intent: &str, probe: &str, request: &Value) -> Step<Exchange> {
        self.ready()?;
        let exchange = self.attempt(intent, probe, vec![request.into()]);
        Ok(self.commit(exchange))
    }

    fn call(&mut self, intent: &str, probe: &str, method: &str, params: Value) -> Step<Exchange> {
        let request = self.request(method, params);
        self.ask(intent, probe, &request)
    }

    /// Sends what may get no answer, then a request that must. An answer to the first has `grace` more to come.
    fn with_sentinel(&mut self, intent: &str, probe: &str, body: Body, grace: Duration) -> Step<Exchange> {
        self.ready()?;
        let (mut exchange, sentinel) = (self.parts().0.exchange(intent, probe), self.sentinel());
        let first = self.send(&mut exchange, body);
        if first != 0 {
            // Over HTTP only the end of one request orders it before the next.
            self.wait(&mut exchange, &|matched| {
                matched.exchange.has_ended(first) || matched.calls.iter().all(|call| call.reply.exists())
            });
        }
        if !exchange.is_broken() {
            let id = sentinel["id"].clone();
            self.send(&mut exchange, (&sentinel).into());
            self.wait(&mut exchange, &|matched| {
                matched.requests().any(|call| call.id().value() == Some(&id) && matched.is_over(call))
            });
        }
        let may_come = |matched: &Matched| {
            matched.calls.iter().any(|call| {
                !call.reply.exists() && !matched.exchange.has_ended(call.sent.channel)
                    || call.kind == Kind::Request && !matched.is_over(call)
            })
        };
        let grace = grace.min(self.parts().0.timeout());
        self.linger(&mut exchange, grace, &|matched| !may_come(matched));
        self.conclude(&mut exchange);
        Ok(self.commit(exchange))
    }
}

fn answer(request: Node, result: Option<Value>) -> Value {
    let mut answer = json!({"jsonrpc": "2.0", "id": request.get("id").to_value()});
    if let Some(result) = result {
        answer["result"] = result;
    } else {
        answer["error"] = json!({"code": METHOD_NOT_FOUND as i64, "message": "Method not found"});
    }
    answer
}
