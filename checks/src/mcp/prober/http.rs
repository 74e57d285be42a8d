//! The headers and the streams of MCP over HTTP.

use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::Prober;
use crate::json::Node;
use crate::jsonrpc::{Caller, Turn};
use crate::mcp::checks::header_parameters;
use crate::mcp::{META, R3, R5, Revision};
use crate::transcript::{Body, Event, Exchange, Headers, RequestHead};

/// How long a stream may stay open after its response.
const STREAM_END: Duration = Duration::from_secs(1);
const MAX_RESUMES: usize = 8;

pub fn stream_head() -> RequestHead {
    let headers = Headers(vec![("accept".into(), "text/event-stream".into())]);
    RequestHead { method: "GET".into(), headers, ..RequestHead::default() }
}

pub fn encoded(text: &str) -> String {
    format!("=?base64?{}?=", STANDARD.encode(text))
}

/// A value as a header can carry it.
fn header_value(text: &str) -> String {
    let is_safe =
        text.bytes().all(|byte| (b' '..=b'~').contains(&byte)) && text.trim() == text && !text.starts_with("=?base64?");
    if is_safe { text.into() } else { encoded(text) }
}

pub fn post_head(revision: Revision, session_id: Option<&str>, body: &Body) -> RequestHead {
    let (method, params) = (body.json().get("method"), body.json().get("params"));
    let mut headers = Headers(vec![("accept".into(), "application/json, text/event-stream".into())]);
    headers.set("mcp-session-id", session_id);
    if revision >= R3 && !method.is("initialize") {
        let key = format!("{META}protocolVersion");
        headers.set("mcp-protocol-version", Some(params.get("_meta").get(&key).str().unwrap_or(revision.date())));
    }
    if revision == R5 {
        let name = match method.str() {
            Some("tools/call" | "prompts/get") => params.get("name").str(),
            Some("resources/read") => params.get("uri").str(),
            _ => None,
        };
        headers.set("mcp-method", method.str().map(header_value).as_deref());
        headers.set("mcp-name", name.map(header_value).as_deref());
    }
    RequestHead { method: "POST".into(), headers, ..RequestHead::default() }
}

/// The id of the last event on a channel, and how long the server asked the client to wait.
fn last_event(exchange: &Exchange, of: u32) -> (Option<String>, Option<u64>) {
    exchange.events.iter().fold((None, None), |(id, retry), event| match event {
        Event::Message { channel, sse: Some(fields), .. } if *channel == of => {
            (fields.id.clone().or(id), fields.retry.or(retry))
        }
        _ => (id, retry),
    })
}

impl Prober<'_, '_> {
    pub(super) fn http_head(&self, body: &Body) -> RequestHead {
        let mut head = post_head(self.survey.revision, self.session_id.as_deref(), body);
        head.url = self.endpoint.clone();
        let params = body.json().get("params");
        let is_call = self.is_modern() && body.json().get("method").is("tools/call");
        if let Some(tool) = params.get("name").str().filter(|_| is_call).and_then(|name| self.survey.tools().find(name))
        {
            for (name, path) in header_parameters(Node::root(&tool).get("inputSchema")) {
                let value = path.iter().fold(params.get("arguments"), |value, step| value.get(step));
                let text =
                    value.str().map(header_value).or_else(|| value.is_set().then(|| header_value(&value.to_string())));
                head.headers.set(&format!("mcp-param-{}", name.to_ascii_lowercase()), text.as_deref());
            }
        }
        head
    }

    /// The head of a GET or DELETE in this session.
    pub(in crate::mcp) fn session_head(&self, method: &str) -> RequestHead {
        let mut head = RequestHead {
            method: method.into(),
            ..post_head(self.survey.revision, self.session_id.as_deref(), &Body::default())
        };
        if method == "GET" {
            head.headers.set("accept", Some("text/event-stream"));
        }
        head
    }

    pub(super) fn take_session_id(&mut self, exchange: &Exchange) {
        let head = exchange.sent.first().and_then(|sent| exchange.head(sent.channel));
        let id = head.and_then(|(_, headers)| headers.get("mcp-session-id"));
        self.session_id = id.map(str::to_owned).or(self.session_id.take());
    }

    /// A server may close a stream before its response, and expect the client to come back for it.
    pub(super) fn resume_cut_streams(&mut self, exchange: &mut Exchange) {
        let open = |turn: &Turn, channel| {
            turn.requests().any(|call| call.sent.channel == channel && call.is_posted() && !call.reply.exists())
        };
        for posted in exchange.sent.iter().map(|sent| sent.channel).collect::<Vec<_>>() {
            let (mut channel, mut cursor) = (posted, None);
            for _ in 0..MAX_RESUMES {
                let (id, retry) = last_event(exchange, channel);
                cursor = id.or(cursor);
                let is_cut =
                    exchange.has_ended(channel) && exchange.status(channel) == Some(200) && !exchange.is_broken();
                if self.is_modern()
                    || cursor.is_none()
                    || !is_cut
                    || !open(&Turn::new(exchange, &self.survey.ledger), posted)
                {
                    break;
                }
                if exchange.sent[0].body.json().get("method").is("initialize") {
                    self.take_session_id(exchange);
                }
                self.session.link.sleep(Duration::from_millis(retry.unwrap_or(0)).min(self.session.options.timeout));
                let mut head = self.session_head("GET");
                head.headers.set("last-event-id", cursor.as_deref());
                channel = self.session.send_with(exchange, Body::default(), Some(head));
                self.wait(exchange, &|turn| !open(turn, posted) || turn.exchange.has_ended(channel));
                self.session.link.hang_up(channel);
            }
        }
    }

    pub(super) fn await_stream_ends(&mut self, exchange: &mut Exchange) {
        let is_post = |sent: &&crate::transcript::Sent| sent.http.as_ref().is_some_and(|head| head.method == "POST");
        let posts: Vec<_> = exchange.sent.iter().filter(is_post).map(|sent| sent.channel).collect();
        let limit = if self.has_open_streams { Duration::ZERO } else { STREAM_END };
        if !self.linger(exchange, limit, &|turn| posts.iter().all(|post| turn.exchange.has_ended(*post))) {
            self.has_open_streams = true;
            posts.into_iter().for_each(|post| self.session.link.hang_up(post));
        }
    }
}
