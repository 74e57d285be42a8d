//! Finds secrets, so that no output shows them.

mod find;
mod looks;
mod names;
mod references;
mod values;
pub(crate) mod vocabulary;

use inspect_checks::basics::clean::REDACTED;
use url::Url;

use find::Origin;
pub(crate) use find::{in_word, replaced, with_word_before};
use looks::{looks_like_credential, looks_random};
pub use references::References;
pub(crate) use references::variable_for;
pub(crate) use values::{basic_credentials, in_setting, of};
pub use values::{hide_those_in, in_call};

/// Whether a word that a complaint would quote may be a secret, or hold one.
pub fn may_hold_secret(word: &str) -> bool {
    looks_like_credential(word) || !in_word("", word).is_empty()
}

/// A message or a log without the secrets that show by their name or their form, whoever they belong to.
pub fn without_evident(text: &str) -> String {
    replaced(text, find::in_text(text, Origin::Traffic), |_| REDACTED.into())
}

/// How a message names a variable. The token itself is sometimes given in its place.
pub fn variable_name(name: &str) -> String {
    format!("the variable {}", if looks_random(name) || name != name.to_uppercase() { "of that name" } else { name })
}

/// A URL without its user, its password, its fragment and the secrets in its path and its parameters.
pub fn public_url(text: &str) -> String {
    let Ok(mut url) = Url::parse(text) else { return "(not a URL)".into() };
    let _ = (url.set_username(""), url.set_password(None));
    url.set_fragment(None);
    replaced(url.as_str(), find::in_url(url.as_str()), |_| REDACTED.into())
}
