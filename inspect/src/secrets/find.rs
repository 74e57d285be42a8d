//! Where a target holds credentials.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use inspect_checks::json::schema::descendants;
use percent_encoding::percent_decode_str;
use serde_json::Value;
use url::Url;

use super::looks::{LONG_VALUE, is_secret_argument, is_sensitive, may_be_secret};
use crate::Endpoint;

pub(crate) fn of(endpoint: &Endpoint) -> Vec<String> {
    let mut found = Vec::new();
    match endpoint {
        Endpoint::Http(spec) => {
            in_url(&spec.url, &mut found);
            spec.headers.iter().for_each(|(name, value)| in_header(name, value, &mut found));
        }
        Endpoint::Stdio(spec) => {
            let inherited = std::env::vars_os()
                .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
            let inherited = inherited.filter(|(name, value)| is_sensitive(name) && value.len() >= LONG_VALUE);
            for (name, value) in inherited.chain(spec.env.iter().cloned()) {
                in_url(&value, &mut found);
                if may_be_secret(&name, &value) {
                    found.extend(value.lines().chain([value.as_str()]).map(str::to_owned));
                }
            }
            in_arguments(&spec.command, &mut found);
        }
    }
    found
}

pub(super) fn in_arguments(words: &[String], found: &mut Vec<String>) {
    for (index, word) in words.iter().enumerate() {
        let next = words.get(index + 1).filter(|next| word.starts_with('-') && !next.starts_with('-'));
        let named = word.split_once('=').or(next.map(|next| (word.as_str(), next.as_str())));
        let is_name = |name: &str| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
        if let Some((name, value)) = named.filter(|(name, _)| is_name(name)) {
            in_url(value, found);
            found.extend((is_sensitive(name) && may_be_secret(name, value)).then(|| value.to_owned()));
        }
        match word.split_once(':') {
            Some((name, value)) if is_name(name) && is_sensitive(name) => in_header(name, value.trim(), found),
            _ => in_url(word, found),
        }
    }
}

/// Ids look like credentials too, and a replay needs them, so here only a name or a URL's password tells.
pub fn in_call(arguments: &Value) -> Vec<String> {
    let members = descendants(arguments).filter_map(Value::as_object).flatten();
    let named = members.flat_map(|(name, value)| {
        descendants(value).filter_map(Value::as_str).filter(|text| is_secret_argument(name, text))
    });
    let urls = descendants(arguments).filter_map(|value| Url::parse(value.as_str()?).ok());
    let passwords = urls.filter_map(|url| url.password().map(|it| [it.to_owned(), decoded(it)])).flatten();
    named.map(str::to_owned).chain(passwords).filter(|it| !it.is_empty()).collect()
}

fn in_header(name: &str, value: &str, found: &mut Vec<String>) {
    let name = name.to_ascii_lowercase();
    let is_public =
        ["accept", "content-type", "origin", "host", "user-agent", "mcp-protocol-version"].contains(&name.as_str());
    if is_sensitive(&name) {
        // A server may echo the token without its scheme, or one cookie of several.
        found.extend(
            value.split(';').filter_map(|part| part.trim().split_once([' ', '='])).map(|(_, rest)| rest.to_owned()),
        );
    }
    found.extend((!is_public && may_be_secret(&name, value)).then(|| value.to_owned()));
}

fn decoded(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

/// The value of a `Basic` header for the credentials in a URL.
pub(crate) fn basic_credentials(url: &Url) -> Option<String> {
    let pair = format!("{}:{}", decoded(url.username()), decoded(url.password().unwrap_or_default()));
    (pair != ":").then(|| STANDARD.encode(pair))
}

pub(super) fn in_url(text: &str, found: &mut Vec<String>) {
    let Ok(url) = Url::parse(text) else { return };
    // Alone, a user name is a token.
    let secret = url.password().unwrap_or(url.username());
    found.extend([secret.to_owned(), decoded(secret)]);
    found.extend(url.password().map(|password| format!("{}:{password}", url.username())));
    found.extend(basic_credentials(&url));
    for (name, value) in url.query().unwrap_or_default().split('&').filter_map(|pair| pair.split_once('=')) {
        if may_be_secret(name, value) {
            found.extend([value.to_owned(), decoded(value)]);
        }
    }
}
