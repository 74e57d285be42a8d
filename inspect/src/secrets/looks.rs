//! Tells a credential from a setting, by its name and by its looks.

/// A shorter value is no credential unless its name says so.
pub const LONG_VALUE: usize = 8;
const LONGEST_WORD: usize = 15;
/// An address with its port has about this many, and a card number more.
const MAX_DIGITS: usize = 15;
const SENSITIVE: &str = "token secret key pass pwd auth credential cookie bearer sig";
/// The first or the last word of a name such as `MAX_TOKENS` or `AUTH_MODE`, which is only about credentials.
const SETTING_STARTS: &str = "max min use enable disable require skip no";
const SETTING_ENDS: &str = "mode type method scheme provider enabled disabled required ttl timeout limit port host url";

/// How the name of a tool's argument ends if it is a credential. There a `key` or an `author` is data.
const SECRET_ENDS: &str = "password passwd passphrase pwd secret token apikey accesskey privatekey secretkey \
    authorization credential credentials cookie";
const DATA_ENDS: &str = "pagetoken nexttoken continuationtoken paginationtoken synctoken";

pub fn is_secret_argument(name: &str, value: &str) -> bool {
    let name = name.to_ascii_lowercase().replace(['_', '-'], "");
    let ends_in = |ends: &str| ends.split(' ').any(|end| name.ends_with(end));
    // A short token is a word, or a currency.
    ends_in(SECRET_ENDS) && !ends_in(DATA_ENDS) && (value.len() >= LONG_VALUE || !ends_in("token"))
}

pub fn is_sensitive(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    SENSITIVE.split(' ').any(|word| name.contains(word))
}

fn is_setting(name: &str) -> bool {
    let words = || name.split(['_', '-', '.']).filter(|word| !word.is_empty());
    let is_in = |list: &str, word: &str| list.split(' ').any(|known| known.eq_ignore_ascii_case(word));
    words().next().is_some_and(|first| is_in(SETTING_STARTS, first))
        || words().next_back().is_some_and(|last| is_in(SETTING_ENDS, last))
}

/// Paths are spared: frames cite them, and a redacted citation cannot be judged again.
pub fn may_be_secret(name: &str, value: &str) -> bool {
    let is_named = is_sensitive(name) && !is_setting(name) && !value.is_empty();
    (is_named || looks_like_credential(value)) && !std::path::Path::new(value).exists()
}

pub fn looks_like_credential(value: &str) -> bool {
    let lower = value.to_ascii_lowercase();
    let says_so = ["secret", "passw"].iter().any(|word| lower.contains(word))
        || ["sk-", "sk_", "tok-", "tok_", "bearer ", "basic "].iter().any(|start| lower.starts_with(start));
    looks_random(value) || (says_so && value.len() >= LONG_VALUE)
}

/// Long, and not made of words and small numbers as `production`, `2025-11-25` or `searchIssues` is.
pub fn looks_random(value: &str) -> bool {
    let is_plain = value.bytes().filter(u8::is_ascii_digit).count() <= MAX_DIGITS
        && value.split(['-', '_', '.', '/', ':', ',', ' ']).all(|part| is_plain(part.as_bytes()));
    value.len() >= LONG_VALUE && !is_plain
}

fn is_plain(part: &[u8]) -> bool {
    let letters = part.iter().take_while(|byte| byte.is_ascii_alphabetic()).count();
    let ends_in_digits = part[letters..].iter().all(u8::is_ascii_digit);
    let mut words = part.chunk_by(|last, next| !(last.is_ascii_lowercase() && next.is_ascii_uppercase()));
    match part.len() {
        ..=2 => true,
        // A port, an abbreviation, or a name such as `sha256`.
        3..=6 => ends_in_digits,
        length => letters == length && words.all(is_word),
    }
}

fn is_word(word: &[u8]) -> bool {
    let is_vowel = |letter: &u8| b"aeiouy".contains(&letter.to_ascii_lowercase());
    let has_one_case = word[1..].iter().all(u8::is_ascii_lowercase) || word.iter().all(u8::is_ascii_uppercase);
    (2..=LONGEST_WORD).contains(&word.len()) && has_one_case && word.split(is_vowel).all(|run| run.len() <= 4)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn settings_are_told_from_credentials() {
        let settings = "resources initialize 2025-11-25 application/json production search_issues getUserById \
            us-east-1 127.0.0.1:8080 https://api.example.com/v1 gpt-4o-mini base64_encode DEVELOPMENT tools,prompts";
        for value in settings.split(' ') {
            assert!(!may_be_secret("MODE", value), "{value}");
            assert!(may_be_secret("API_KEY", value), "{value}");
        }
        let credentials = "hunter2hunter2 ghp_abcdEFGH1234ijkl 123e4567-e89b-12d3-a456-426614174000 sk-live-abc \
            dXNlcjpwYXNz AKIAIOSFODNN7EXAMPLE xkqzvbnmwrt 4111-1111-1111-1111 my-secret-value p@ss!word 12345678 \
            postgres://me:pw@db/app abcdefghijklmnopqrstuvwx";
        for value in credentials.split(' ') {
            assert!(may_be_secret("MODE", value) && may_be_secret("AUTH_URL", value), "{value}");
        }
        assert!(!may_be_secret("MAX_TOKENS", "1000") && !may_be_secret("AUTH_ENABLED", "true"));
    }
}
