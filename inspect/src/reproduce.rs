//! Spells a command for a shell, so that it works as printed and shows no secret.

use inspect_checks::basics::clean::{Cleaner, REDACTED, escape, shorten};

use crate::secrets::may_be_secret;

const MAX_WORD_CHARS: usize = 2000;

/// The words as one line. A secret that a variable of ours holds is spelt as that variable.
pub fn command(words: &[String], cleaner: &Cleaner) -> String {
    let mut variables: Vec<_> = std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
        .filter(|(name, value)| is_identifier(name) && cleaner.redact(value) == REDACTED)
        .collect();
    variables.sort_by(|a, b| b.1.len().cmp(&a.1.len()).then(a.cmp(b)));
    let flags = std::iter::once("").chain(words.iter().map(String::as_str));
    let spelt = flags.zip(words).map(|(flag, word)| spell(flag, word, &variables, cleaner));
    spelt.collect::<Vec<_>>().join(" ")
}

fn is_identifier(name: &str) -> bool {
    !name.starts_with(|c: char| c.is_ascii_digit()) && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

fn spell(flag: &str, word: &str, variables: &[(String, String)], cleaner: &Cleaner) -> String {
    let setting = match flag {
        "--env" => word.split_once('='),
        "--header" => word.split_once(": "),
        _ => None,
    };
    // Here even a secret is hidden that is too short or too common to be looked for elsewhere.
    let secret = setting.filter(|(name, value)| may_be_secret(name, value)).map(|(_, value)| value);
    let held = variables.iter().find_map(|(name, value)| {
        let (before, after) = word.rsplit_once(value)?;
        // What stands beside the variable is shown, and of a secret that can only be its scheme.
        let is_whole = |secret: &str| secret == value || secret.split_once(' ').is_some_and(|(_, rest)| rest == value);
        secret.is_none_or(is_whole).then_some((before, name, after))
    });
    // Redaction comes before quoting, which would change a secret's spelling.
    let piece = |text: &str| if text.is_empty() { String::new() } else { quoted(&cleaner.redact(text)) };
    match (held, secret) {
        (Some((before, name, after)), _)
            if secret.is_some() || cleaner.redact(word) == [before, REDACTED, after].concat() =>
        {
            format!("{}\"${name}\"{}", piece(before), piece(after))
        }
        (_, Some(secret)) => piece(&format!("{}{REDACTED}", &word[..word.len() - secret.len()])),
        _ => quoted(&cleaner.redact(word)),
    }
}

fn quoted(text: &str) -> String {
    let text = shorten(text, MAX_WORD_CHARS);
    if text.contains(['\n', '\t']) {
        // Only within these quotes does a shell read `\n` as a line break.
        return format!("$'{}'", escape(&text.replace('\\', r"\\").replace('\'', r"\'")));
    }
    shlex::try_quote(&escape(&text)).expect("NUL was escaped with the other controls").into()
}
