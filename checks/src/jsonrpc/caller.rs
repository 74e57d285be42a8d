//! Sends calls and waits for their responses, answering the peer's own requests in the meantime.

use std::time::Duration;

use serde_json::{Value, json};

use super::METHOD_NOT_FOUND;
use super::turn::{Dialect, Kind, Ledger, Turn};
use crate::json::Node;
use crate::session::{Session, Step};
use crate::transcript::{Body, Entry, Exchange, RequestHead};

/// Requests of the peer beyond this number, in one exchange, are left unanswered.
const MAX_ANSWERS: usize = 64;
/// After a response with a wrong id, the right one may still come.
const SECOND_THOUGHTS: Duration = Duration::from_millis(200);
/// A tool call that keeps reporting progress is waited for this many timeouts.
const MAX_ROUNDS_WITH_PROGRESS: u32 = 6;

/// The response to the first call of an exchange, as far as its id shows.
pub fn reply_to(exchange: &Exchange) -> Node<'_> {
    let turn = Turn::new(exchange, &Ledger::new(Dialect::Plain));
    turn.calls.first().map_or(Node::absent(), |call| call.reply)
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

    fn send(&mut self, exchange: &mut Exchange, body: Body) -> u32 {
        let head = self.head(&body);
        self.parts().0.send_with(exchange, body, head)
    }

    /// Gathers events until `done` or for `limit`. Says whether `done` was reached.
    fn linger(&mut self, exchange: &mut Exchange, limit: Duration, done: &dyn Fn(&Turn) -> bool) -> bool {
        let deadline = self.parts().0.link.now() + limit;
        loop {
            let answered = exchange
                .sent
                .iter()
                .skip(usize::from(exchange.intent.starts_with("bad-")))
                .filter(|sent| is_answer(&sent.body))
                .count();
            let next_request = |turn: &Turn| {
                let request = turn.incoming.iter().filter(|incoming| incoming.is_request()).nth(answered)?;
                (answered < MAX_ANSWERS).then(|| answer(request.node))
            };
            let (session, ledger) = self.parts();
            let left = deadline.saturating_duration_since(session.link.now());
            let reached = session.linger(exchange, left, |exchange| {
                let turn = Turn::new(exchange, ledger);
                done(&turn) || next_request(&turn).is_some()
            });
            match next_request(&Turn::new(exchange, ledger)).filter(|_| reached) {
                Some(answer) => self.send(exchange, (&answer).into()),
                None => return reached,
            };
        }
    }

    /// The same with the usual deadline, which progress renews. Missing it is a stall.
    fn wait(&mut self, exchange: &mut Exchange, done: &dyn Fn(&Turn) -> bool) {
        let (patience, mut reported) = (self.parts().0.patience(), 0);
        let known_rounds = tool_call(exchange).map_or(0, |_| self.parts().0.slowest_call);
        for round in 1..=MAX_ROUNDS_WITH_PROGRESS {
            if self.linger(exchange, patience, done) || exchange.is_broken() {
                if round > known_rounds.max(1) {
                    self.parts().0.slowest_call = round;
                }
                return;
            }
            let reported_before = std::mem::replace(&mut reported, progress_reports(exchange));
            if reported == reported_before && round >= known_rounds || round == MAX_ROUNDS_WITH_PROGRESS {
                return self.parts().0.time_out(exchange, patience * round);
            }
        }
    }

    /// Waits until no call of the exchange is open.
    fn await_replies(&mut self, exchange: &mut Exchange) {
        self.wait(exchange, &|turn| turn.calls.iter().all(|call| turn.is_over(call)));
        let is_doubtful = |turn: &Turn| turn.requests().any(|call| call.is_misaddressed && !call.is_posted());
        self.linger(exchange, SECOND_THOUGHTS, &|turn| !is_doubtful(turn));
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
            self.wait(&mut exchange, &|turn| {
                turn.exchange.has_ended(first) || turn.calls.iter().all(|call| call.reply.exists())
            });
        }
        if !exchange.is_broken() {
            let id = sentinel["id"].clone();
            self.send(&mut exchange, (&sentinel).into());
            self.wait(&mut exchange, &|turn| {
                turn.requests().any(|call| call.id().value() == Some(&id) && turn.is_over(call))
            });
        }
        let may_come = |turn: &Turn| {
            turn.calls.iter().any(|call| {
                !call.reply.exists() && !turn.exchange.has_ended(call.sent.channel)
                    || call.kind == Kind::Request && !turn.is_over(call)
            })
        };
        let grace = grace.min(self.parts().0.options.timeout);
        self.linger(&mut exchange, grace, &|turn| !may_come(turn));
        self.conclude(&mut exchange);
        Ok(self.commit(exchange))
    }
}

fn tool_call(exchange: &Exchange) -> Option<Node<'_>> {
    exchange.sent.first().map(|sent| sent.body.json()).filter(|call| call.get("method").is("tools/call"))
}

fn progress_reports(exchange: &Exchange) -> usize {
    let token = tool_call(exchange).and_then(|call| call.get("params").get("_meta").get("progressToken").value());
    let reported = exchange.messages().filter_map(|(_, body)| body.json().get("params").get("progressToken").value());
    reported.filter(|reported| Some(*reported) == token).count()
}

fn is_answer(body: &Body) -> bool {
    body.json().get("result").exists() || body.json().get("error").exists()
}

/// No client capability is declared, so only `ping` is served.
fn answer(request: Node) -> Value {
    let mut answer = json!({"jsonrpc": "2.0", "id": request.get("id").to_value()});
    if request.get("method").is("ping") {
        answer["result"] = json!({});
    } else {
        answer["error"] = json!({"code": METHOD_NOT_FOUND as i64, "message": "Method not found"});
    }
    answer
}
