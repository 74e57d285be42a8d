//! Filters, ranks and packs frames for a query, and vouches for them later.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::NAME;
use super::corpus::{fill, sha256};
use super::request::Query;

pub const DIMENSIONS: usize = 16;

fn words(text: &str) -> impl Iterator<Item = String> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| word.len() > 2).map(str::to_lowercase)
}

fn text_of<'f>(frame: &'f Value, member: &str) -> &'f str {
    frame[member].as_str().unwrap_or_default()
}

/// The cosine between a vector and the hashed words of a text, mapped to 0..=1.
fn similarity(vector: &[f64], text: &str) -> f64 {
    let mut counts = [0.0; DIMENSIONS];
    words(text).for_each(|word| counts[word.bytes().map(usize::from).sum::<usize>() % DIMENSIONS] += 1.0);
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(x, y)| x * y).sum::<f64>();
    let cosine = dot(vector, &counts) / (dot(vector, vector) * dot(&counts, &counts)).sqrt();
    if cosine.is_finite() { (cosine.clamp(-1.0, 1.0) + 1.0) / 2.0 } else { 0.0 }
}

fn score(frame: &Value, query: &Query, terms: &[String]) -> f64 {
    let text = text_of(frame, "content").to_lowercase();
    let overlap = terms.iter().filter(|term| text.contains(*term)).count() as f64 / terms.len().max(1) as f64;
    let blended = query.embedding.as_ref().map_or(overlap, |vector| (overlap + similarity(vector, &text)) / 2.0);
    (blended * 1000.0).round() / 1000.0
}

fn is_eligible(frame: &Value, query: &Query) -> bool {
    let bound = |member| text_of(frame, member).parse::<Timestamp>().ok();
    let holds_at =
        |pin| bound("valid_from").is_none_or(|from| from <= pin) && bound("valid_to").is_none_or(|to| pin < to);
    (query.kinds.is_empty() || query.kinds.contains(&text_of(frame, "kind"))) && query.as_of.is_none_or(holds_at)
}

fn is_anchored(frame: &Value, anchors: &[&str]) -> bool {
    let targets = frame["relations"].as_array().into_iter().flatten().map(|relation| text_of(relation, "target_uri"));
    targets.chain([text_of(frame, "uri")]).any(|uri| anchors.contains(&uri))
}

fn first_line(frame: &Value) -> &str {
    text_of(frame, "content").lines().next().unwrap_or_default()
}

fn render(frame: &Value, representation: &str) -> Value {
    let mut rendered = frame.clone();
    if representation == "full" {
        return rendered;
    }
    rendered["representation"] = representation.into();
    rendered["canonical_content_hash"] = sha256(text_of(frame, "content")).into();
    rendered["content_ref"] = json!({"provider_id": NAME, "uri": format!("context://{NAME}/{}", text_of(frame, "id"))});
    if representation == "compact" {
        fill(&mut rendered, first_line(frame));
        rendered["transform"] = json!({"method": "first-line", "implementation": NAME, "version": "1"});
    } else {
        ["/content", "/content_digest"].iter().for_each(|member| crate::mode::remove(&mut rendered, member));
        rendered["token_cost"] = 0.into();
    }
    rendered
}

pub fn answer(frames: &[Value], query: &Query) -> Value {
    let terms: Vec<_> = words(&query.text).collect();
    let eligible = frames.iter().filter(|frame| is_eligible(frame, query));
    let mut ranked: Vec<_> =
        eligible.map(|frame| (is_anchored(frame, &query.anchors), score(frame, query, &terms), frame)).collect();
    ranked.sort_by(|a, b| b.0.cmp(&a.0).then(b.1.total_cmp(&a.1)));
    let mut preferred =
        query.representations.iter().copied().filter(|name| ["full", "compact", "reference"].contains(name));
    let representation = preferred.next().unwrap_or("full");

    let (mut chosen, mut left) = (Vec::new(), query.max_tokens);
    for (_, score, frame) in &ranked {
        if chosen.len() == query.max_frames {
            break;
        }
        let mut frame = render(frame, representation);
        if let Some(rest) = left.checked_sub(frame["token_cost"].as_u64().unwrap_or(0)) {
            left = rest;
            frame["score"] = (*score).into();
            chosen.push(frame);
        }
    }
    let dropped = ranked.len() - chosen.len();
    json!({"frames": chosen, "truncated": dropped > 0, "dropped_estimate": dropped})
}

/// Frames are looked up by id alone: some hosts send their own name for the provider.
pub fn verdicts(frames: &[Value], identities: &[Value]) -> Vec<Value> {
    let verdict = |identity: &Value| {
        let frame = frames.iter().find(|frame| frame["id"] == identity["frame_id"]);
        let status = match (frame, identity["content_digest"].as_str()) {
            (None, _) => "gone",
            (_, None) => "unknown",
            (Some(frame), Some(digest)) if frame["content_digest"] == digest || sha256(first_line(frame)) == digest => {
                "valid"
            }
            _ => "stale",
        };
        let mut verdict = json!({"frame": identity, "status": status});
        if let Some(current) = frame.and_then(|frame| frame.get("content_digest")).filter(|_| status == "stale") {
            verdict["replacement_digest"] = current.clone();
        }
        verdict
    };
    identities.iter().map(verdict).collect()
}
