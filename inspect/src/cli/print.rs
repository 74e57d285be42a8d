//! All that goes to stdout and stderr.

use std::io::{self, Write};
use std::sync::OnceLock;

use anstream::stream::{AsLockedWrite, RawStream};
use anstream::{AutoStream, ColorChoice};
use inspect::checks::clean::escape;

static FAILURE: OnceLock<io::Error> = OnceLock::new();

/// Prints whole lines. A failure is kept for the end, so that the files that were asked for are still written.
pub fn out(text: &str) {
    match write(io::stdout(), text) {
        // A closed pipe is the reader's choice.
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => _ = FAILURE.set(error),
        _ => {}
    }
}

/// Why stdout has not taken all that was printed.
pub fn failure() -> Option<&'static io::Error> {
    FAILURE.get()
}

pub fn err(text: &str) {
    let _ = write(io::stderr(), text);
}

/// Further lines, such as those of a stack trace, are indented.
pub fn complain(message: &str) {
    err(&format!("inspect: {}\n", message.lines().map(escape).collect::<Vec<_>>().join("\n    ")));
}

fn write(stream: impl RawStream + AsLockedWrite, text: &str) -> io::Result<()> {
    // Colour goes first: without it, a command may come to stand at the start of its line.
    let text = if AutoStream::choice(&stream) == ColorChoice::Never { plain(text) } else { inert(text) };
    let mut stream = AutoStream::auto(stream);
    stream.write_all(text.as_bytes())?;
    stream.flush()
}

/// The text without its colours, and [`inert`].
pub fn plain(text: &str) -> String {
    // JSON may hold a bare DEL, which would be taken for a part of the colouring.
    inert(&anstream::adapter::strip_str(&text.replace('\x7f', r"\u007f")).to_string())
}

/// Respells what a CI runner would obey: `::` at the start of a line, and `##[` or `##vso[` anywhere.
///
/// The new spelling is JSON's own, and JSON has these marks only in strings, so it keeps its value.
pub fn inert(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    let mut is_line_start = true;
    for (at, c) in text.char_indices() {
        let rest = &text[at..];
        let opens_command = |name: &str| name.trim_start_matches(|c: char| c.is_ascii_alphabetic()).starts_with('[');
        match c {
            ':' if is_line_start && rest.starts_with("::") => safe.push_str(r"\u003a"),
            '#' if rest.strip_prefix("##").is_some_and(opens_command) => safe.push_str(r"\u0023"),
            _ => safe.push(c),
        }
        is_line_start = matches!(c, '\n' | '\r') || (is_line_start && c.is_whitespace());
    }
    safe
}
