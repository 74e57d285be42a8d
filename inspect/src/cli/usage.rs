//! Help, and complaints about the command line. A word that strayed may be a secret, and is then not quoted.

use clap::error::{ContextKind, ContextValue, Error, ErrorKind};
use inspect::checks::clean::{REDACTED, escape};
use inspect::secrets;

use super::print;

const TIP: &str = "a value with a space needs quotes, as in -H 'Authorization: Bearer TOKEN'";

/// Returns the exit status.
pub fn explain(mut error: Error) -> u8 {
    let quoted = match error.kind() {
        ErrorKind::UnknownArgument => ContextKind::InvalidArg,
        ErrorKind::InvalidSubcommand => ContextKind::InvalidSubcommand,
        _ => ContextKind::InvalidValue,
    };
    if let Some(ContextValue::String(word)) = error.get(quoted).cloned() {
        let is_stray = error.kind() == ErrorKind::UnknownArgument && follows_a_credential(&word);
        let is_hidden = is_stray || secrets::looks_like_credential(&word);
        error.insert(quoted, ContextValue::String(if is_hidden { REDACTED.into() } else { escape(&word) }));
        if is_hidden {
            // The usual tip quotes the word again.
            let tips = Vec::from_iter(is_stray.then(|| TIP.into()));
            error.insert(ContextKind::Suggested, ContextValue::StyledStrs(tips));
        }
    }
    let show = if error.use_stderr() { print::err } else { print::out };
    show(&error.render().ansi().to_string());
    error.exit_code() as u8
}

/// Whether a word may be the rest of a header, a variable or a token that the shell has split.
fn follows_a_credential(word: &str) -> bool {
    let line: Vec<_> = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned()).collect();
    let takes_one = |flag: &String| ["-H", "--header", "--env", "--bearer"].iter().any(|name| flag.starts_with(name));
    let is_long_flag = word.starts_with("--") && word.bytes().all(|byte| byte == b'-' || byte.is_ascii_lowercase());
    !is_long_flag && line.iter().any(takes_one)
}
