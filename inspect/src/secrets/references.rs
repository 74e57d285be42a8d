//! Puts `${NAME}` in place of each credential, for a file that is committed.

use std::collections::BTreeMap;

use serde_json::Value;

use super::find::{in_arguments, in_call, in_url};
use super::looks::{LONG_VALUE, is_sensitive, looks_random, may_be_secret};
use crate::PORT;

const USUAL_NAME: &str = "SERVER_TOKEN";
/// A word that nothing marks as a token is taken for one from this length on.
const BARE_TOKEN: usize = 20;

#[derive(Default)]
pub struct References {
    /// What each variable stands for.
    pub values: BTreeMap<String, String>,
}

fn is_bare_token(word: &str) -> bool {
    let is_made_like_one = word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_=".contains(&byte));
    let is_mixed = |part: &str| part.len() >= LONG_VALUE && looks_random(part);
    let is_marked = ["sk-", "sk_", "tok-", "tok_", "ghp_"].iter().any(|start| word.starts_with(start));
    let is_long = word.len() >= BARE_TOKEN && word.split(['-', '_']).any(is_mixed);
    is_made_like_one && (is_long || is_marked && word.len() >= LONG_VALUE) && !std::path::Path::new(word).exists()
}

/// The name of a variable, from that of a header, a flag or an editor's input.
pub fn variable_for(name: &str) -> String {
    let name = name.trim_matches('-').to_ascii_uppercase();
    name.replace(|c: char| !c.is_ascii_alphanumeric(), "_")
}

impl References {
    pub fn variable(&mut self, name: &str, value: &str) -> String {
        match !value.contains("${") && !value.contains(PORT) && may_be_secret(name, value) {
            true => self.refer(name, value),
            false => self.text(value, Vec::new()),
        }
    }

    pub fn header(&mut self, name: &str, value: &str) -> String {
        let is_authorization = name.to_ascii_lowercase().ends_with("authorization");
        match value.split_once(' ').filter(|_| is_authorization) {
            _ if value.contains("${") || !may_be_secret(name, value) => self.text(value, Vec::new()),
            Some((scheme, token)) => format!("{scheme} {}", self.refer(USUAL_NAME, token)),
            None => self.refer(&variable_for(name), value),
        }
    }

    pub fn url(&mut self, url: &str) -> String {
        self.text(url, Vec::new())
    }

    /// `NAME=JSON`, as `--call` takes it.
    pub fn call(&mut self, call: &str) -> String {
        let parsed = call.split_once('=').and_then(|(name, json)| Some((name, json.parse::<Value>().ok()?)));
        let Some((name, arguments)) = parsed else { return call.into() };
        let spelt =
            in_call(&arguments).into_iter().filter(|it| !it.contains("${")).map(|it| Value::from(it).to_string());
        let found = spelt.map(|quoted| quoted[1..quoted.len() - 1].to_owned()).collect();
        format!("{name}={}", self.replace(arguments.to_string(), found))
    }

    pub fn command(&mut self, words: &[String]) -> Vec<String> {
        let mut found = Vec::new();
        in_arguments(words, &mut found);
        // A word may be a whole line for a shell.
        words.iter().filter_map(|word| shlex::split(word)).for_each(|inner| in_arguments(&inner, &mut found));
        words.iter().map(|word| self.text(word, found.clone())).collect()
    }

    /// Replaces what is known to be secret in a text, and what looks it.
    fn text(&mut self, text: &str, mut found: Vec<String>) -> String {
        let text = without_secret_defaults(text, &mut self.values);
        in_url(&text.replace(PORT, "1"), &mut found);
        let outside = text.split("${").enumerate().map(|(index, part)| match index {
            0 => part,
            _ => part.split_once('}').map_or(part, |(_, rest)| rest),
        });
        let is_path = !text.contains("://") && std::path::Path::new(&text).exists();
        let words = outside.flat_map(|part| part.split(['/', '?', '&', '#', ' ', '"'])).filter(|_| !is_path);
        let values = words.map(|word| word.trim_end_matches('=').rsplit_once('=').map_or(word, |(_, value)| value));
        found.extend(values.filter(|word| is_bare_token(word)).map(str::to_owned));
        found.retain(|secret| !secret.is_empty() && !secret.contains("${") && !secret.contains("%7B"));
        self.replace(text, found)
    }

    fn replace(&mut self, mut text: String, mut found: Vec<String>) -> String {
        // The token, and not the scheme or the user's name that comes with it.
        found.sort_by_key(String::len);
        for secret in found {
            let is_edge = |c: Option<char>| c.is_none_or(|c| !c.is_alphanumeric() && !"{}_".contains(c));
            let stands_alone =
                |at: &usize| is_edge(text[..*at].chars().last()) && is_edge(text[at + secret.len()..].chars().next());
            let places: Vec<_> = text.rmatch_indices(&secret).map(|(at, _)| at).filter(stands_alone).collect();
            for at in places {
                text.replace_range(at..at + secret.len(), &self.refer(USUAL_NAME, &secret));
            }
        }
        text
    }

    /// A variable that already holds the value keeps its name.
    fn refer(&mut self, wanted: &str, value: &str) -> String {
        let holds = |name: &str| std::env::var(name).ok().or(self.values.get(name).cloned());
        let set = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok()).filter(|name| is_sensitive(name));
        let mut known = std::iter::once(wanted.to_owned()).chain(self.values.keys().cloned()).chain(set);
        let mut fresh = (1..).map(|count| if count == 1 { wanted.into() } else { format!("{wanted}_{count}") });
        let name = known.find(|name| holds(name).as_deref() == Some(value));
        let name = name.or_else(|| fresh.find(|name| holds(name).is_none())).unwrap_or_default();
        self.values.insert(name.clone(), value.into());
        format!("${{{name}}}")
    }
}

/// `${NAME:-token}` becomes `${NAME}`.
fn without_secret_defaults(text: &str, values: &mut BTreeMap<String, String>) -> String {
    let references = text.split("${").skip(1).filter_map(|rest| rest.split_once('}')?.0.split_once(":-"));
    references.filter(|(name, default)| may_be_secret(name, default)).fold(text.into(), |text, (name, default)| {
        values.insert(name.trim_start_matches("env:").into(), default.into());
        text.replace(&format!("{name}:-{default}}}"), &format!("{name}}}"))
    })
}
