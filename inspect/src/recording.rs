//! A run's transcript as JSON lines: a header, one line for each entry, and an end mark.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, Write};
use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use inspect_checks::clean::Cleaner;
use inspect_checks::judge::Terms;
use inspect_checks::session::Observer;
use inspect_checks::{Entry, Replay, Report, Selection};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::Error;
use crate::files::{Pending, problem, problem_at};

const FORMAT: u64 = 1;
const MAX_LINE_BYTES: u64 = 512 << 20;

#[derive(Serialize, Deserialize)]
struct Header {
    inspect_recording: u64,
    #[serde(flatten)]
    terms: Terms,
}

/// Spools entries to an unnamed file, so that a long run takes no memory.
pub struct Recorder {
    spool: std::io::Result<File>,
    cleaner: Cleaner,
    entries: usize,
}

impl Recorder {
    pub fn new(terms: Terms, cleaner: Cleaner) -> Self {
        let mut recorder = Self { spool: tempfile::tempfile(), cleaner, entries: 0 };
        recorder.write(&Header { inspect_recording: FORMAT, terms });
        recorder
    }

    fn write(&mut self, line: &impl Serialize) {
        let Ok(spool) = &mut self.spool else { return };
        let mut value = serde_json::to_value(line).expect("entries are plain data");
        redact(&mut value, &self.cleaner);
        if let Err(error) = spool.write_all(format!("{value}\n").as_bytes()) {
            self.spool = Err(error);
        }
    }

    /// Hands all that was recorded so far to `take`, as a complete recording.
    fn read_back<T>(&mut self, take: impl FnOnce(&mut dyn Read) -> Result<T, Error>) -> Result<T, Error> {
        let failed = |error: &std::io::Error| Error(format!("the recording failed: {error}"));
        let spool = self.spool.as_mut().map_err(|error| failed(error))?;
        spool.rewind().map_err(|error| failed(&error))?;
        let taken = take(&mut Read::by_ref(spool).chain(format!("{}\n", json!({"end": self.entries})).as_bytes()));
        spool.seek(std::io::SeekFrom::End(0)).map_err(|error| failed(&error))?;
        taken
    }

    pub fn save(&mut self, file: &Pending) -> Result<(), Error> {
        self.read_back(|recording| file.write(recording))
    }

    pub fn replay(&mut self) -> Result<Report, Error> {
        self.read_back(|recording| judge_again(recording, Path::new("the recording"), Selection::default(), false))
    }
}

impl Observer for Recorder {
    fn entry(&mut self, entry: &Entry) {
        self.entries += 1;
        self.write(entry);
    }
}

fn redact(value: &mut Value, cleaner: &Cleaner) {
    match value {
        Value::String(text) => *text = cleaner.redact(text),
        Value::Array(items) => items.iter_mut().for_each(|item| redact(item, cleaner)),
        Value::Object(members) => {
            // These are the format's own words, which a secret such as "stdio" must not garble.
            let own = ["check", "intent", "protocol", "transport", "ending", "selection"];
            for (key, member) in members.iter_mut().filter(|(key, _)| !own.contains(&key.as_str())) {
                match member.as_str().filter(|_| key == "base64").and_then(|text| STANDARD.decode(text).ok()) {
                    Some(bytes) => *member = STANDARD.encode(cleaner.redact_bytes(&bytes)).into(),
                    None => redact(member, cleaner),
                }
            }
        }
        _ => {}
    }
}

fn read_header(text: &str) -> Result<Terms, String> {
    let value: Value = serde_json::from_str(text).unwrap_or_default();
    match value["inspect_recording"].as_u64() {
        Some(FORMAT) => {
            serde_json::from_value::<Header>(value).map(|header| header.terms).map_err(|error| error.to_string())
        }
        Some(other) => Err(format!("the recording has format {other}, and this inspect reads {FORMAT}")),
        None => Err("not a recording: the first line is no header".into()),
    }
}

/// Judges a recording again. Nothing is started, dialled or read but the file.
pub fn replay(path: &Path, selection: Selection, deny_warnings: bool) -> Result<Report, Error> {
    judge_again(&mut File::open(path).map_err(|error| problem(path, error))?, path, selection, deny_warnings)
}

fn judge_again(source: &mut dyn Read, path: &Path, selection: Selection, deny_warnings: bool) -> Result<Report, Error> {
    let mut reader = BufReader::new(source);
    let (mut judge, mut terms) = (Replay::new(Cleaner::default()), None);
    let (mut entries, mut is_whole) = (0, false);
    for number in 1.. {
        let mut line = Vec::new();
        if reader.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line).map_err(|error| problem(path, error))? == 0
        {
            break;
        }
        let malformed = |cause: String| problem_at(path, number, cause);
        let is_last = !line.ends_with(b"\n");
        let text = match str::from_utf8(&line) {
            Ok(text) => text.trim_start_matches('\u{feff}').trim(),
            Err(_) if is_last && terms.is_some() => break,
            Err(_) => return Err(malformed("the file is not UTF-8".into())),
        };
        let end = text.starts_with("{\"end\"").then(|| serde_json::from_str::<Value>(text).ok()).flatten();
        match (&terms, end) {
            _ if text.is_empty() => {}
            (None, _) => terms = Some(read_header(text).map_err(malformed)?),
            _ if is_whole => return Err(malformed("there is more after the end mark".into())),
            (_, Some(end)) if end["end"] == entries => is_whole = true,
            (_, Some(end)) => {
                return Err(malformed(format!("the end mark counts {} entries, and there are {entries}", end["end"])));
            }
            (_, None) => match serde_json::from_str(text) {
                Ok(entry) => {
                    judge.read(&entry);
                    entries += 1;
                }
                Err(error) if error.is_eof() && is_last => break,
                Err(error) => return Err(malformed(error.to_string())),
            },
        }
    }
    let mut terms = terms.ok_or_else(|| problem_at(path, 1, "not a recording: the file is empty"))?;
    terms.selection = selection.within(terms.selection);
    terms.deny_warnings |= deny_warnings;
    if is_whole {
        return Ok(judge.report(&terms));
    }
    let reason = format!("the recording is cut off after {entries} entries");
    judge.read(&Entry::NoVerdict { reason: reason.clone() });
    let report = judge.report(&terms);
    Ok(Report { reason: report.reason.as_ref().map(|_| reason.clone()), incomplete: Some(reason), ..report })
}
