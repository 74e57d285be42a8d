//! The dotenv file that a server's `envFile` names.

use std::path::Path;

use crate::Error;
use crate::files::{problem_at, read_text};

/// Where ASCII is moved to, in a plane for private use, to pass through the parser as it is.
const MASK: u32 = 0xF0000;

pub fn read(path: &Path) -> Result<Vec<(String, String)>, Error> {
    let text: String =
        read_text(path)?.replace("\r\n", "\n").split(['\r', '\n']).map(|line| masked(line) + "\n").collect();
    let settings = dotenvy::from_read_iter(text.as_bytes()).map(|setting| match setting {
        Ok((name, value)) => Ok((name, value.chars().map(unmask).collect())),
        // The error holds the line, and the line may hold a secret.
        Err(error) => {
            let at = if let dotenvy::Error::LineParse(part, _) = error { text.find(&part) } else { None };
            let line = text[..at.unwrap_or(0)].split('\n').count();
            Err(problem_at(path, line, "expected NAME=VALUE, with every quote closed"))
        }
    });
    settings.collect()
}

/// The parser reads a value as a shell would. An editor expands no `$`, and takes an unquoted value as it stands.
fn masked(line: &str) -> String {
    let line = line.replace(r"\$", "$").replace('$', &mask('$').to_string());
    let Some((name, rest)) = line.split_once('=') else { return line };
    let end = [" #", "\t#"].iter().filter_map(|comment| rest.find(comment)).min().unwrap_or(rest.len());
    let value = rest[..end].trim();
    // A line with an odd quote may be the last of a quoted value.
    if value.starts_with(['"', '\'']) || ["\"", "'"].iter().any(|quote| value.matches(quote).count() % 2 == 1) {
        return line;
    }
    let literal: String = value.chars().map(|c| if " \t\\\"'".contains(c) { mask(c) } else { c }).collect();
    format!("{name}={}", rest.replacen(value, &literal, 1))
}

fn mask(c: char) -> char {
    char::from_u32(MASK + u32::from(c)).unwrap_or(c)
}

fn unmask(c: char) -> char {
    u32::from(c).checked_sub(MASK).and_then(char::from_u32).filter(char::is_ascii).unwrap_or(c)
}
