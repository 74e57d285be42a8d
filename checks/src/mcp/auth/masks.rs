//! Takes the secrets out of an exchange before anything reads it, so that a run and its replay judge the same bytes.
//!
//! Each secret gets a numbered mask, which leaves two of them as equal or as different as they were.

use serde_json::Value;

use crate::basics::clean::Cleaner;
use crate::engine::body::Body;
use crate::engine::transcript::{Event, Exchange, Headers};

/// The one credential that is no secret.
pub const MADE_UP: &str = "inspect-invalid";
const WITHHELD: &str = "(not JSON, and left out: it may hold a secret)";
/// Further secrets get a mask without a number, and the cleaner does not learn them.
const MAX_SECRETS: usize = 1000;

#[derive(Default)]
pub struct Masks(Vec<String>);

fn is_secret(name: &str) -> bool {
    ["token", "secret", "verifier", "ticket"].iter().any(|ending| name.to_ascii_lowercase().ends_with(ending))
}

impl Masks {
    pub fn mask(&mut self, secret: &str, cleaner: &Cleaner) -> String {
        if secret.is_empty() || secret == MADE_UP {
            return secret.into();
        }
        if self.0.len() < MAX_SECRETS && !self.0.iter().any(|known| known == secret) {
            self.0.push(secret.into());
            cleaner.learn(secret);
        }
        let number = self.0.iter().position(|known| known == secret);
        number.map_or("[redacted]".into(), |number| format!("[redacted-{}]", number + 1))
    }

    /// A form, or a URL with its query and fragment.
    fn form(&mut self, text: &str, cleaner: &Cleaner) -> String {
        let marks = ['?', '&', '#'];
        let piece = |piece: &str| {
            let pair = piece.trim_end_matches(marks);
            match url::form_urlencoded::parse(pair.as_bytes()).next() {
                Some((name, value)) if !value.is_empty() && (name == "code" || is_secret(&name)) => {
                    format!("{name}={}{}", self.mask(&value, cleaner), &piece[pair.len()..])
                }
                _ => piece.into(),
            }
        };
        text.split_inclusive(marks).map(piece).collect()
    }

    fn json(&mut self, value: &mut Value, is_hidden: bool, cleaner: &Cleaner) {
        match value {
            Value::String(text) if is_hidden => *text = self.mask(text, cleaner),
            Value::Array(items) => items.iter_mut().for_each(|item| self.json(item, is_hidden, cleaner)),
            Value::Object(members) => {
                members.iter_mut().for_each(|(name, member)| self.json(member, is_secret(name), cleaner))
            }
            _ => {}
        }
    }

    fn headers(&mut self, headers: &mut Headers, cleaner: &Cleaner) {
        for (name, value) in &mut headers.0 {
            match (name.as_str(), value.split_once(' ')) {
                ("authorization", Some((scheme, secret))) => {
                    *value = format!("{scheme} {}", self.mask(secret, cleaner))
                }
                ("location" | "refresh", _) => *value = self.form(value, cleaner),
                _ => {}
            }
        }
    }

    /// With `may_grant`, a response may hold a secret that is not yet known.
    pub fn apply(&mut self, exchange: &Exchange, may_grant: bool, cleaner: &Cleaner) -> Exchange {
        let mut masked = exchange.clone();
        for sent in &mut masked.sent {
            let Some(head) = &mut sent.http else { continue };
            head.url = head.url.as_ref().map(|url| self.form(url, cleaner));
            self.headers(&mut head.headers, cleaner);
            if head.headers.media_type() == "application/x-www-form-urlencoded" {
                sent.body = self.form(&sent.body.text(), cleaner).as_str().into();
            }
        }
        for event in &mut masked.events {
            match event {
                Event::Head { headers, .. } => self.headers(headers, cleaner),
                Event::Message { channel, body, .. } if may_grant => match body.json().value().cloned() {
                    Some(mut value) => {
                        let is_bare = value.is_string();
                        self.json(&mut value, is_bare, cleaner);
                        *body = Body::from(&value);
                    }
                    None if exchange.status(*channel) < Some(400) => *body = WITHHELD.into(),
                    None => {}
                },
                _ => {}
            }
        }
        masked
    }
}
