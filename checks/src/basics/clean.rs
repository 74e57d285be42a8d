//! Makes provider text safe to show: secrets removed, control characters escaped, length bounded.

use std::fmt::Write;
use std::sync::{Arc, PoisonError, RwLock};

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;

pub const REDACTED: &str = "[redacted]";
/// Shorter strings turn up by chance, and removing them would garble everything.
const MIN_SECRET_BYTES: usize = 4;
/// A provider chooses these, and must not be able to blot out a number or a common word.
const MIN_LEARNT_BYTES: usize = 8;
const MAX_LEARNT: usize = 8000;
const LONGEST_WORD: usize = 15;

#[derive(Clone, Default)]
pub struct Cleaner {
    /// Longest first, so that one secret inside another leaves no remainder.
    secrets: Vec<String>,
    spared: Vec<&'static str>,
    /// The secrets that turned up in a run. Every clone knows them at once.
    learnt: Arc<RwLock<Vec<String>>>,
    /// Takes out the secrets that nobody named, and that show by their form.
    search: Option<fn(&str) -> String>,
    keeps_words: bool,
}

/// A password such as `postgres` or `8080`, which a text may well hold for another reason.
fn is_ordinary_word(secret: &str) -> bool {
    let letters = secret.get(1..).unwrap_or_default().replace('_', "");
    let has_one_case =
        [u8::is_ascii_lowercase, u8::is_ascii_uppercase].iter().any(|is| letters.as_bytes().iter().all(is));
    let is_small_number = secret.len() <= 5 && secret.bytes().all(|byte| byte.is_ascii_digit());
    is_small_number
        || secret.len() <= LONGEST_WORD && has_one_case && secret.starts_with(|c: char| c.is_ascii_alphabetic())
}

fn is_inside_word(before: &str, after: &str) -> bool {
    let is_in_word = |c: char| c.is_alphanumeric() || c == '_';
    // The letter of `\n` and the digits of `%3A` belong to no word.
    let follows_escape = tail(before, 2).starts_with('\\') || tail(before, 3).starts_with('%');
    before.ends_with(is_in_word) && !follows_escape || after.starts_with(is_in_word)
}

/// What base64 makes of a secret, for each of the three places at which it can begin.
fn in_base64(secret: &str) -> [String; 3] {
    [0, 1, 2].map(|lead| {
        let encoded = STANDARD_NO_PAD.encode([&[0; 2][..lead], secret.as_bytes()].concat());
        // The characters at both ends also depend on what stands beside it.
        encoded[(lead * 4).div_ceil(3)..(lead + secret.len()) * 4 / 3].to_owned()
    })
}

impl std::fmt::Debug for Cleaner {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "Cleaner({} secrets)", self.secrets.len())
    }
}

impl Cleaner {
    /// Hides `secret` as it is, on one line, and as JSON, JSON Pointers, URLs and base64 spell it.
    pub fn hide(&mut self, secret: &str) {
        if secret.len() < MIN_SECRET_BYTES {
            return;
        }
        let quoted = serde_json::Value::from(secret).to_string();
        let in_json = &quoted[1..quoted.len() - 1];
        let mut in_ascii_json = String::new();
        for unit in in_json.encode_utf16() {
            match u8::try_from(unit) {
                Ok(byte) if byte.is_ascii() => in_ascii_json.push(byte.into()),
                _ => write!(in_ascii_json, "\\u{unit:04x}").expect("a string takes any write"),
            }
        }
        let in_url: String = url::form_urlencoded::byte_serialize(secret.as_bytes()).collect();
        // A tool may put JSON into the text of a JSON message.
        self.secrets.extend([in_json, &in_ascii_json].map(|once| once.replace('\\', r"\\").replace('"', "\\\"")));
        self.secrets.push(in_url.replace('+', "%20"));
        if secret.len() >= MIN_LEARNT_BYTES {
            self.secrets.extend(in_base64(secret));
        }
        self.secrets.extend([secret.into(), in_json.into(), in_json.replace('/', "\\/"), in_ascii_json, in_url]);
        self.secrets.extend([secret, in_json].map(|text| text.replace('~', "~0").replace('/', "~1")));
        self.secrets.extend(Some(on_one_line([secret])).filter(|line| line.len() >= MIN_SECRET_BYTES));
        self.secrets.sort_by(|a, b| b.len().cmp(&a.len()).then(a.cmp(b)));
        self.secrets.dedup();
    }

    /// Hides a secret that a provider chose from now on, here and in every clone.
    pub(crate) fn learn(&self, secret: &str) {
        if secret.len() >= MIN_LEARNT_BYTES {
            self.hide_everywhere(secret);
        }
    }

    /// The same for one of the user's, which may be shorter.
    pub fn hide_everywhere(&self, secret: &str) {
        let mut learnt = self.learnt.write().unwrap_or_else(PoisonError::into_inner);
        // A later one takes the place of the shortest, since each is looked for in all text.
        learnt.truncate(MAX_LEARNT);
        let mut all = Self { secrets: std::mem::take(&mut learnt), ..Self::default() };
        all.hide(secret);
        *learnt = all.secrets;
    }

    /// Keeps what it learns from here on apart from the clones that were made before, which serve other runs.
    pub fn detach(&mut self) {
        let known = self.learnt.read().unwrap_or_else(PoisonError::into_inner).clone();
        self.learnt = Arc::new(RwLock::new(known));
    }

    /// Keeps these words whole, even where a secret is one of them or a part of one.
    pub fn spare(&mut self, words: impl IntoIterator<Item = &'static str>) {
        self.spared = words.into_iter().chain([REDACTED]).collect();
    }

    pub fn search_with(&mut self, search: fn(&str) -> String) {
        self.search = Some(search);
    }

    /// A copy that hides only what it was told of, for a command that was searched as one, or for test data.
    pub fn of_known_secrets(&self) -> Self {
        Self { search: None, ..self.clone() }
    }

    /// A copy for what a provider lists. A password that is an ordinary word is there by chance, and hiding it would
    /// make a contract or a baseline depend on who wrote it.
    pub fn for_definitions(&self) -> Self {
        Self { keeps_words: true, ..self.clone() }
    }

    pub fn redact(&self, text: &str) -> String {
        self.redact_unless_word(text, self.keeps_words)
    }

    /// Whether a text holds a secret that shows by its form, or one of the user's that is there by no chance.
    pub fn finds_secret_in(&self, text: &str) -> bool {
        let is_telling = |secret: &&String| secret.len() >= MIN_LEARNT_BYTES && !is_ordinary_word(secret);
        self.secrets.iter().filter(is_telling).any(|secret| self.without(secret, text) != text)
            || self.search.is_some_and(|search| search(text) != text)
    }

    /// One safe line for the name of something that a provider lists. See [`Self::for_definitions`].
    pub fn name(&self, name: &str, limit: usize) -> String {
        escape(&shorten(&self.redact_unless_word(name, true), limit))
    }

    fn redact_unless_word(&self, text: &str, keeps_words: bool) -> String {
        let learnt = self.learnt.read().unwrap_or_else(PoisonError::into_inner);
        let mut present: Vec<_> = learnt.iter().chain(&self.secrets).filter(|secret| text.contains(*secret)).collect();
        present.retain(|secret| !keeps_words || !is_ordinary_word(secret));
        present.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        let text = present.into_iter().fold(text.to_owned(), |text, secret| self.without(secret, &text));
        match self.search {
            Some(search) => search(&text),
            None => text,
        }
    }

    fn without(&self, secret: &str, text: &str) -> String {
        let around: Vec<_> = self.spared.iter().filter_map(|word| word.split_once(secret)).collect();
        let (mut clean, mut done, is_word) = (String::with_capacity(text.len()), 0, is_ordinary_word(secret));
        for (start, _) in text.match_indices(secret) {
            let (before, after) = (&text[..start], &text[start + secret.len()..]);
            let is_spared = around.iter().any(|(head, tail)| before.ends_with(head) && after.starts_with(tail));
            if !(is_spared || is_word && is_inside_word(before, after)) {
                clean.extend([&text[done..start], REDACTED]);
                done = start + secret.len();
            }
        }
        clean + &text[done..]
    }

    /// The same, for bytes that may not be UTF-8.
    pub fn redact_bytes(&self, bytes: &[u8]) -> Vec<u8> {
        let mut clean = Vec::with_capacity(bytes.len());
        for chunk in bytes.utf8_chunks() {
            clean.extend(self.redact(chunk.valid()).bytes());
            clean.extend(chunk.invalid());
        }
        clean
    }

    /// One safe line of at most `limit` characters. Redaction comes first: a cut secret would slip by.
    pub fn line(&self, text: &str, limit: usize) -> String {
        escape(&shorten(&self.redact(text), limit))
    }

    /// Safe text that keeps its line breaks.
    pub fn lines(&self, text: &str) -> String {
        self.redact(text).lines().map(escape).collect::<Vec<_>>().join("\n")
    }

    /// A JSON value with every string made safe and every array cut to `items`.
    pub fn value(&self, value: &serde_json::Value, items: usize) -> serde_json::Value {
        use serde_json::Value;
        match value {
            Value::String(text) => self.line(text, 2000).into(),
            Value::Array(all) => all.iter().take(items).map(|item| self.value(item, items)).collect(),
            Value::Object(all) => {
                let kept = all.iter().take(items);
                kept.map(|(key, value)| (self.line(key, 200), self.value(value, items))).collect()
            }
            other => other.clone(),
        }
    }
}

/// The texts with one space between their words. Validators indent their errors over many lines.
pub(crate) fn on_one_line<'t>(texts: impl IntoIterator<Item = &'t str>) -> String {
    let mut line: String = texts.into_iter().flat_map(str::split_whitespace).flat_map(|word| [word, " "]).collect();
    line.pop();
    line
}

/// Escapes whatever a terminal would act on, or would use to reorder text.
pub fn escape(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        let reorders = matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}');
        let invisible = reorders || matches!(c, '\u{2066}'..='\u{2069}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}');
        if c.is_control() || invisible {
            safe.extend(c.escape_default());
        } else {
            safe.push(c);
        }
    }
    safe
}

/// Cuts the middle out of a text of more than `limit` characters.
pub fn shorten(text: &str, limit: usize) -> String {
    if text.chars().nth(limit).is_none() {
        return text.to_owned();
    }
    format!("{}…{}", head(text, limit * 2 / 3), tail(text, limit / 3))
}

/// A number with its noun, such as "1 case" or "2 cases".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// With decimals only where they matter.
pub fn number(value: f64) -> String {
    if value < 10.0 && value.fract() != 0.0 { format!("{value:.2}") } else { format!("{value:.0}") }
}

pub fn head(text: &str, chars: usize) -> &str {
    text.char_indices().nth(chars).map_or(text, |(end, _)| &text[..end])
}

pub fn tail(text: &str, chars: usize) -> &str {
    text.char_indices().rev().take(chars).last().map_or("", |(start, _)| &text[start..])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_hidden_in_each_spelling_and_never_cut() {
        let mut cleaner = Cleaner::default();
        cleaner.hide("pä\"ss/word");
        for spelling in ["pä\"ss/word", r#"pä\"ss\/word"#, r#"p\u00e4\"ss/word"#, "p%C3%A4%22ss%2Fword", "pä\"ss~1word"]
        {
            assert_eq!(cleaner.redact(spelling), REDACTED);
        }
        assert!(!cleaner.line("pä\"ss/word and a long tail", 9).contains("ss"));
    }

    #[test]
    fn a_secret_of_several_lines_is_hidden_on_one() {
        let mut cleaner = Cleaner::default();
        cleaner.hide("first half\n  second half\n");
        let quoted = on_one_line(["bad key:\n", "first half\n  second half\n"]);
        assert_eq!(cleaner.redact(&quoted), "bad key: [redacted]");
    }

    #[test]
    fn a_spared_word_stays_whole() {
        let mut cleaner = Cleaner::default();
        cleaner.spare(["resources", "initialize"]);
        ["source", "initialize", "resources-7"].into_iter().for_each(|secret| cleaner.hide(secret));
        assert_eq!(
            cleaner.redact("initialize resources source resources-7"),
            "initialize resources [redacted] [redacted]"
        );
        cleaner.spare(["2025-11-25"]);
        ["2025-11", "11-25"].into_iter().for_each(|secret| cleaner.hide(secret));
        assert_eq!(cleaner.redact("2025-11-25 2025-11 11-25"), "2025-11-25 [redacted] [redacted]");
    }

    #[test]
    fn a_secret_is_hidden_in_base64_wherever_it_begins() {
        let mut cleaner = Cleaner::default();
        cleaner.hide("hunter2-hunter2");
        for user in ["", "a", "ab"] {
            let clean = cleaner.redact(&STANDARD_NO_PAD.encode(format!("{user}:hunter2-hunter2:")));
            assert!(clean.len() < REDACTED.len() + 8, "{clean}");
        }
    }

    #[test]
    fn a_password_that_is_an_ordinary_word_leaves_other_words_and_definitions_alone() {
        let mut cleaner = Cleaner::default();
        ["postgres", "x9-Kq2-hush"].into_iter().for_each(|secret| cleaner.hide(secret));
        assert_eq!(cleaner.redact(r"postgres_query: postgres\npostgres"), r"postgres_query: [redacted]\n[redacted]");
        assert_eq!(cleaner.for_definitions().redact("postgres ax9-Kq2-hush"), "postgres a[redacted]");
    }

    #[test]
    fn terminal_controls_are_escaped() {
        assert_eq!(escape("a\x1b[2J\u{9b}\u{202e}\né"), r"a\u{1b}[2J\u{9b}\u{202e}\né");
    }
}
