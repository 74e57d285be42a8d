//! Reads and validates a request. Members that it does not know are ignored.

use jiff::Timestamp;
use serde_json::Value;

use super::search::DIMENSIONS;

pub enum Request<'a> {
    Handshake { same_family: bool },
    Query(Query<'a>),
    Verify(&'a [Value]),
    Shutdown,
    Notification,
}

pub struct Query<'a> {
    pub text: String,
    pub embedding: Option<Vec<f64>>,
    pub kinds: Vec<&'a str>,
    pub anchors: Vec<&'a str>,
    pub as_of: Option<Timestamp>,
    pub representations: Vec<&'a str>,
    pub max_frames: usize,
    pub max_tokens: u64,
}

pub fn read(request: &Value) -> Result<Request<'_>, String> {
    match request["type"].as_str().ok_or("expected a JSON object with a type")? {
        "handshake" => {
            let version = required(request, "protocol_version", Value::as_str)?;
            Ok(Request::Handshake { same_family: version.starts_with("contextgraph/1.") })
        }
        "query" => query(&request["query"]).map(Request::Query),
        "verify" => {
            let identities = required(&request["request"], "frames", Value::as_array)?;
            identities.iter().try_for_each(|identity| required(identity, "frame_id", Value::as_str).map(drop))?;
            Ok(Request::Verify(identities))
        }
        "shutdown" => Ok(Request::Shutdown),
        _ if request["id"].is_null() => Ok(Request::Notification),
        other => Err(format!("requests of type {other:?} are not served")),
    }
}

fn optional<'a, T>(
    object: &'a Value,
    member: &str,
    read: impl Fn(&'a Value) -> Option<T>,
) -> Result<Option<T>, String> {
    let value = Some(&object[member]).filter(|value| !value.is_null());
    value.map(|value| read(value).ok_or(format!("{member} is malformed"))).transpose()
}

fn required<'a, T>(object: &'a Value, member: &str, read: impl Fn(&'a Value) -> Option<T>) -> Result<T, String> {
    optional(object, member, read)?.ok_or(format!("{member} is missing"))
}

fn query(query: &Value) -> Result<Query<'_>, String> {
    let count = |member| required(query, member, |value| u32::try_from(value.as_u64()?).ok());
    let strings = |member| optional(query, member, |list| list.as_array()?.iter().map(Value::as_str).collect());
    let embedding: Option<Vec<f64>> =
        optional(query, "embedding", |list| list.as_array()?.iter().map(Value::as_f64).collect())?;
    if embedding.as_ref().is_some_and(|vector| vector.len() != DIMENSIONS) {
        return Err(format!("an embedding must have {DIMENSIONS} dimensions"));
    }
    let goal = required(query, "goal", Value::as_str)?;
    Ok(Query {
        text: format!("{goal} {}", optional(query, "query_text", Value::as_str)?.unwrap_or_default()),
        embedding,
        kinds: strings("kinds")?.unwrap_or_default(),
        anchors: strings("anchors")?.unwrap_or_default(),
        as_of: optional(query, "as_of", |pin| pin.as_str()?.parse().ok())?,
        representations: strings("representation_preferences")?.unwrap_or_default(),
        max_frames: count("max_frames")? as usize,
        max_tokens: count("max_tokens")?.into(),
    })
}
