//! HTTP responses as events, and those as bytes.

use serde_json::{Value, json};

use crate::engine::body::Body;
use crate::engine::transcript::{Event, Headers, SseFields};

pub const JSON: &str = "application/json";

pub fn head(channel: u32, status: u16, headers: &[(&str, &str)]) -> Event {
    let headers = Headers(headers.iter().map(|(name, value)| ((*name).into(), (*value).into())).collect());
    Event::Head { channel, status, headers }
}

pub fn end(channel: u32) -> Event {
    Event::End { channel, error: None }
}

pub fn empty(channel: u32, status: u16, headers: &[(&str, &str)]) -> Vec<Event> {
    vec![head(channel, status, headers), end(channel)]
}

pub fn whole(channel: u32, status: u16, media: &str, body: impl Into<Body>) -> Vec<Event> {
    let message = Event::Message { channel, body: body.into(), sse: None };
    vec![head(channel, status, &[("content-type", media)]), message, end(channel)]
}

pub fn stream_head(channel: u32) -> Event {
    head(channel, 200, &[("content-type", "text/event-stream"), ("cache-control", "no-cache")])
}

pub fn event(channel: u32, data: impl Into<Body>, id: Option<&str>, retry: Option<u64>) -> Event {
    let sse = Some(SseFields { event: None, id: id.map(str::to_owned), retry });
    Event::Message { channel, body: data.into(), sse }
}

pub fn add_header(response: &mut [Event], name: &str, value: &str) {
    if let Some(Event::Head { headers, .. }) = response.first_mut() {
        headers.set(name, Some(value));
    }
}

pub fn error(id: &Value, code: i128, message: &str) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "error": {"code": code as i64, "message": message}})
}

/// An event in the pieces that are written one after another.
pub fn spell(body: &Body, fields: &SseFields, is_odd: bool) -> Vec<Vec<u8>> {
    let id = fields.id.iter().map(|id| format!("id: {id}\n"));
    let mut text: String = id.chain(fields.retry.iter().map(|retry| format!("retry: {retry}\n"))).collect();
    match body.json().value().filter(|_| is_odd) {
        None if body.is_blank() => text += "data: \n\n",
        None => text += &format!("event: message\ndata: {}\n\n", body.text()),
        Some(value) => {
            let data: String = format!("{value:#}").lines().map(|line| format!("data:{}\n", line.trim())).collect();
            text = format!(": a comment\n\n{text}{data}\n").replace('\n', "\r\n");
        }
    }
    let (first, second) = text.as_bytes().split_at(if is_odd { text.len() / 2 } else { text.len() });
    [first, second].into_iter().filter(|piece| !piece.is_empty()).map(<[u8]>::to_vec).collect()
}
