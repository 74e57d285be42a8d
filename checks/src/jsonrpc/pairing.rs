//! Cuts one direction of a conversation into exchanges: each call, with all that came back for it.

use std::collections::VecDeque;
use std::time::Duration;

use super::matching::{Ledger, Matched};
use super::wire::{id_key, is_malformed, is_response};
use crate::engine::body::Body;
use crate::engine::transcript::{Ending, Event, Exchange, Sent};
use crate::json::Node;

/// Beyond these, the oldest call is judged without its response, and the response by itself.
const MAX_OPEN: usize = 2048;
const MAX_OPEN_BYTES: usize = 32 << 20;
/// Beyond this, what a call has brought so far is judged, and the call waits on.
const MAX_EVENTS: usize = 256;
/// How long a stream may stay open after its response.
const STREAM_END: Duration = Duration::from_secs(1);

struct Open {
    exchange: Exchange,
    /// The ids that have no response yet.
    awaited: Vec<String>,
    /// When it was sent, and then when it was answered.
    since: Duration,
    bytes: usize,
    /// No response is waited for, so the end of its stream says nothing.
    is_let_go: bool,
}

#[derive(Default)]
pub(crate) struct Pairing {
    open: VecDeque<Open>,
    bytes: usize,
    /// In the order in which they were answered. The first may wait for the end of its stream.
    answered: VecDeque<Open>,
    pub now: Duration,
}

/// A message, or the members of a batch.
pub(crate) fn parts(body: &Body) -> impl Iterator<Item = Node<'_>> {
    Some(body.json()).filter(|json| json.is_object()).into_iter().chain(body.json().items())
}

impl Open {
    fn has_channel(&self, channel: u32) -> bool {
        channel != 0 && self.exchange.sent.iter().any(|sent| sent.channel == channel)
    }

    fn last_event_id(&self) -> Option<&str> {
        self.exchange.events.iter().rev().find_map(|event| match event {
            Event::Message { sse: Some(fields), .. } => fields.id.as_deref().filter(|id| !id.is_empty()),
            _ => None,
        })
    }

    fn is_over(&self) -> bool {
        let (exchange, Some(last)) = (&self.exchange, self.exchange.sent.last()) else { return true };
        let Some(head) = &last.http else { return self.awaited.is_empty() };
        let (status, has_ended) = (exchange.status(last.channel), exchange.has_ended(last.channel));
        // The response may yet come on a resumed stream, or on the one stream of a transport that posts elsewhere.
        let comes_later = matches!(status, Some(200..300)) && (head.url.is_some() || self.last_event_id().is_some());
        if self.awaited.is_empty() { status.is_some() || has_ended } else { has_ended && !comes_later }
    }

    /// The channel of a POST whose response has not ended.
    fn unended(&self) -> Option<u32> {
        let first = self.exchange.sent.first().filter(|sent| sent.http.as_ref().is_some_and(|h| h.method == "POST"))?;
        Some(first.channel).filter(|channel| !self.is_let_go && !self.exchange.has_ended(*channel))
    }
}

impl Pairing {
    /// A call that `stands` is answered late or never, so what it brings is not kept for it.
    pub fn send(&mut self, sent: Sent, stands: bool) {
        let cursor = sent.http.as_ref().and_then(|head| head.headers.get("last-event-id"));
        if let Some(open) = cursor.and_then(|id| self.open.iter_mut().find(|open| open.last_event_id() == Some(id))) {
            return open.exchange.sent.push(sent);
        }
        // Over HTTP its refusal comes on its own channel.
        let (is_let_go, stands) = (stands, stands || is_malformed(&sent.body));
        let requests = parts(&sent.body).filter(|part| part.get("method").exists() && !stands);
        let (awaited, bytes) = (requests.filter_map(|part| id_key(part.get("id"))).collect(), sent.body.weight());
        let exchange = Exchange::unprobed(vec![sent], Vec::new());
        self.open.push_back(Open { exchange, awaited, since: self.now, bytes, is_let_go });
        self.bytes += bytes;
        self.review(self.open.len() - 1);
    }

    /// On a channel that all share, `belongs` says whether a message that is no response is about a call.
    pub fn receive(&mut self, event: Event, ledger: &Ledger, belongs: fn(Node, Node) -> bool) {
        let (channel, body) = match &event {
            Event::Message { channel, body, .. } => (*channel, Some(body)),
            Event::Unframed { channel, .. } | Event::Head { channel, .. } | Event::End { channel, .. } => {
                (*channel, None)
            }
            Event::Log { text } => return self.add_log(text),
            Event::Abandoned { .. } | Event::Exited { .. } => (0, None),
        };
        let responses: Vec<_> = body.into_iter().flat_map(parts).filter(|part| is_response(*part)).collect();
        let mut ids: Vec<_> = responses.iter().filter_map(|response| id_key(response.get("id"))).collect();
        let addressed = ids.first().and_then(|id| self.open.iter().position(|open| open.awaited.contains(id)));
        let is_about = |open: &Open| {
            body.is_some_and(|body| responses.is_empty() && belongs(open.exchange.sent[0].body.json(), body.json()))
        };
        let carrier = || self.open.iter().position(|open| open.has_channel(channel));
        let mut index = addressed.or_else(carrier).or_else(|| self.open.iter().position(is_about));
        if let (None, [response]) = (addressed, &responses[..]) {
            let guess = index.or_else(|| self.likeliest(*response));
            if let Some(guess) = guess.filter(|guess| answers(&self.open[*guess].exchange, &event, ledger)) {
                (index, ids) = (Some(guess), self.open[guess].awaited.clone());
            }
        }
        let bytes = body.map_or(0, Body::weight);
        let Some(index) = index else { return self.add_to_answered(channel, event) };
        let open = &mut self.open[index];
        open.awaited.retain(|id| !ids.contains(id));
        open.exchange.events.push(event);
        (open.bytes, self.bytes) = (open.bytes + bytes, self.bytes + bytes);
        self.review(index);
    }

    /// Of several open calls, nothing says which one a log is about.
    fn add_log(&mut self, text: &str) {
        if let (1, Some(only)) = (self.open.len(), self.open.front_mut()) {
            only.exchange.add_to_log(text);
        }
    }

    /// The call that a response with a wrong id is probably for.
    fn likeliest(&self, response: Node) -> Option<usize> {
        let id = response.get("id").to_string();
        let is_alike = |open: &Open| open.awaited.iter().any(|own| own.trim_matches('"') == id.trim_matches('"'));
        self.open.iter().position(is_alike).or((self.open.len() == 1).then_some(0))
    }

    fn add_to_answered(&mut self, channel: u32, event: Event) {
        let has_room =
            |open: &&mut Open| !open.is_let_go && open.has_channel(channel) && open.exchange.events.len() < MAX_EVENTS;
        match self.answered.iter_mut().find(has_room) {
            Some(open) => open.exchange.events.push(event),
            None => self.queue(Exchange::unprobed(Vec::new(), vec![event]), true),
        }
    }

    fn queue(&mut self, exchange: Exchange, is_let_go: bool) {
        self.answered.push_back(Open { exchange, awaited: Vec::new(), since: self.now, bytes: 0, is_let_go });
    }

    fn review(&mut self, index: usize) {
        let open = &mut self.open[index];
        if open.is_over() {
            self.close(index, |_, _| {});
        } else if open.exchange.events.len() >= MAX_EVENTS {
            // The head and the first event say how the stream began, and the last one where it stands.
            let events = open.exchange.events.drain(2..MAX_EVENTS - 1).collect();
            let so_far = Exchange::unprobed(open.exchange.sent[..1].to_vec(), events);
            let freed: usize = so_far.messages().map(|(_, body)| body.weight()).sum();
            (open.bytes, self.bytes) = (open.bytes - freed, self.bytes - freed);
            let sent = &mut open.exchange.sent;
            sent.drain(1..sent.len().max(2) - 1);
            self.queue(so_far, true);
        }
        while self.open.len() > MAX_OPEN || self.bytes > MAX_OPEN_BYTES {
            self.close(0, |_, _| {});
        }
    }

    fn close(&mut self, index: usize, amend: impl FnOnce(&mut Exchange, Duration)) {
        let Some(mut open) = self.open.remove(index) else { return };
        self.bytes -= open.bytes;
        amend(&mut open.exchange, self.now.saturating_sub(open.since));
        self.queue(open.exchange, open.is_let_go || !open.awaited.is_empty());
    }

    /// The caller no longer waits for this id. It has timed out if it waited for `patience`.
    pub fn cancel(&mut self, id: Node, patience: Duration) {
        let id = id_key(id).unwrap_or_default();
        if let Some(index) = self.open.iter().position(|open| open.awaited == [&*id]) {
            self.close(index, |exchange, waited| {
                if waited >= patience {
                    time_out(exchange, waited)
                }
            });
        }
    }

    /// Nothing more comes. The calls that are open were cut short by `exit`, or else have waited in vain.
    pub fn finish(&mut self, exit: Option<&Event>) {
        while !self.open.is_empty() {
            self.close(0, |exchange, waited| match exit {
                Some(exit) => exchange.events.push(exit.clone()),
                None => time_out(exchange, waited),
            });
        }
        for open in self.answered.iter_mut().filter(|open| self.now < open.since + STREAM_END) {
            let end = open.unended().map(|channel| Event::End { channel, error: None });
            open.exchange.events.extend(end);
        }
        self.now += STREAM_END;
    }

    /// The next exchange that is ready to be judged.
    pub fn take(&mut self) -> Option<Exchange> {
        let is_crowded = self.answered.len() > MAX_EVENTS;
        let open = self.answered.front_mut()?;
        if let Some(channel) = open.unended().filter(|_| self.now < open.since + STREAM_END) {
            is_crowded.then(|| open.exchange.events.push(Event::End { channel, error: None }))?;
        }
        self.answered.pop_front().map(|open| open.exchange)
    }
}

fn time_out(exchange: &mut Exchange, waited: Duration) {
    exchange.ending = Ending::TimedOut { seconds: waited.as_millis() as f64 / 1000.0 };
}

/// Whether a response that names no open call can be taken for the one of this exchange.
fn answers(exchange: &Exchange, event: &Event, ledger: &Ledger) -> bool {
    let mut both = exchange.clone();
    both.events.push(event.clone());
    Matched::observed(&both, ledger, &|_| false).calls.iter().all(|call| call.reply.exists())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::transcript::{Headers, RequestHead, SseFields};
    use crate::jsonrpc::wire::Dialect;

    fn sent(channel: u32, method: &str, cursor: Option<&str>, body: &str) -> Sent {
        let mut head = RequestHead { method: method.into(), ..RequestHead::default() };
        head.headers.set("last-event-id", cursor);
        Sent { channel, body: body.into(), http: Some(head) }
    }

    fn stream(pairing: &mut Pairing, channel: u32, id: Option<&str>, body: &str) {
        let sse = Some(SseFields { id: id.map(Into::into), ..SseFields::default() });
        for event in [
            Event::Head { channel, status: 200, headers: Headers::default() },
            Event::Message { channel, body: body.into(), sse },
            Event::End { channel, error: None },
        ] {
            pairing.receive(event, &Ledger::new(Dialect::Plain), |_, _| false);
        }
    }

    #[test]
    fn a_stream_that_ends_without_its_response_is_awaited_only_if_it_can_be_resumed() {
        for id in [None, Some("e1")] {
            let mut pairing = Pairing::default();
            pairing.send(sent(1, "POST", None, r#"{"jsonrpc":"2.0","id":1,"method":"a"}"#), false);
            stream(&mut pairing, 1, id, "");
            assert_eq!(pairing.take().is_none(), id.is_some());
            if id.is_some() {
                pairing.send(sent(2, "GET", id, ""), false);
                stream(&mut pairing, 2, None, r#"{"jsonrpc":"2.0","id":1,"result":{}}"#);
                assert_eq!(pairing.take().unwrap().sent.len(), 2);
            }
        }
    }
}
