//! Finds the credentials in a target, so that no output shows them.

mod find;
mod looks;
mod references;
pub(crate) mod vocabulary;

use inspect_checks::basics::clean::{Cleaner, REDACTED};
use url::Url;

pub use find::in_call;
pub(crate) use find::{basic_credentials, of};
pub use looks::looks_like_credential;
use looks::looks_random;
pub(crate) use looks::may_be_secret;
pub use references::References;
pub(crate) use references::variable_for;

/// Hides from now on the passwords among the arguments of a request, or in a form that was filled in.
pub fn hide_those_in(message: &[u8], cleaner: &Cleaner) {
    let message: serde_json::Value = serde_json::from_slice(message).unwrap_or_default();
    let given = [&message["params"]["arguments"], &message["params"]["inputResponses"], &message["result"]["content"]];
    given.into_iter().flat_map(in_call).for_each(|secret| cleaner.hide_everywhere(&secret));
}

/// How a message names a variable. The token itself is sometimes given in its place.
pub fn variable_name(name: &str) -> String {
    format!("the variable {}", if looks_random(name) || name != name.to_uppercase() { "of that name" } else { name })
}

/// A URL without its user, its password, its fragment and its sensitive parameters.
pub(crate) fn public_url(text: &str) -> String {
    let Ok(mut url) = Url::parse(text) else { return "(not a URL)".into() };
    let _ = (url.set_username(""), url.set_password(None));
    url.set_fragment(None);
    let public = |pair: &str| match pair.split_once('=') {
        Some((name, value)) if may_be_secret(name, value) => format!("{name}={REDACTED}"),
        None if looks_like_credential(pair) => REDACTED.into(),
        _ => pair.into(),
    };
    let query = url.query().map(|query| query.split('&').map(public).collect::<Vec<_>>().join("&"));
    url.set_query(query.as_deref());
    url.into()
}
