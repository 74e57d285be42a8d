//! A run's transcript as JSON lines: a header, one line for each message or other entry, and an end mark.

pub(crate) mod earlier;
pub(crate) mod lines;
mod outcome;

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, Write};
use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use inspect_checks::basics::clean::Cleaner;
use inspect_checks::engine::observer::Observer;
use inspect_checks::json::compare::{Comparison, Mismatch};
use inspect_checks::{Entry, Options, Replay, Report, ReportOptions, stored};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::Error;
use crate::files::{Pending, problem, problem_at};
use outcome::AsJudged;

/// Format 1 has a whole exchange on one line, without times. It and format 2 have their intents in words.
const FORMAT: u64 = 3;
/// The most that one line, or one exchange, may have.
const MAX_ENTRY_BYTES: usize = 512 << 20;

#[derive(Serialize, Deserialize)]
struct Header {
    inspect_recording: u64,
    #[serde(flatten)]
    reporting: ReportOptions,
}

/// Spools entries to an unnamed file, so that a long run takes no memory.
pub struct Recorder {
    spool: std::io::Result<File>,
    cleaner: Cleaner,
    entries: usize,
    has_hidden_secrets: bool,
}

fn failed(error: &std::io::Error) -> Error {
    Error(format!("the recording failed: {error}"))
}

impl Recorder {
    pub fn start(reporting: ReportOptions, cleaner: Cleaner) -> Self {
        Self::onto(tempfile::tempfile(), reporting, cleaner)
    }

    /// Each line is in the file as soon as it is recorded.
    pub(crate) fn onto(spool: std::io::Result<File>, reporting: ReportOptions, cleaner: Cleaner) -> Self {
        let mut recorder = Self { spool, cleaner: cleaner.of_known_secrets(), entries: 0, has_hidden_secrets: false };
        recorder.write(&Header { inspect_recording: FORMAT, reporting });
        Self { cleaner, entries: 0, ..recorder }
    }

    fn write(&mut self, line: &impl Serialize) {
        let mut value = serde_json::to_value(line).expect("entries are plain data");
        self.has_hidden_secrets |= redact(&mut value, &self.cleaner);
        self.write_clean(&value);
    }

    fn write_clean(&mut self, value: &Value) {
        let Ok(spool) = &mut self.spool else { return };
        self.entries += 1;
        if let Err(error) = spool.write_all(format!("{value}\n").as_bytes()) {
            self.spool = Err(error);
        }
    }

    /// Fails unless the recording alone gives the whole report of its run.
    pub fn confirm(&mut self, live: &Report) -> Result<(), Error> {
        let (live, replayed) = (json!(live), json!(self.replay()?));
        match Comparison::default().difference(&live, &replayed) {
            Some(Mismatch { path, .. }) => Err(Error(format!("its replay differs from the live run at {path}"))),
            None => Ok(()),
        }
    }

    /// Takes the report of the run that was recorded, and sees to it that a replay gives the same.
    pub fn agree_with(&mut self, live: &Report) {
        if self.has_hidden_secrets
            && let Ok(replayed) = self.replay()
            && let Some(as_judged) = AsJudged::between(live, &replayed)
        {
            self.write_clean(&json!({"as_judged": as_judged}));
        }
    }

    /// Completes what [`Self::onto`] began.
    pub(crate) fn end(mut self) -> Result<(), Error> {
        self.write(&json!({"end": self.entries}));
        self.spool.map(drop).map_err(|error| failed(&error))
    }

    /// Hands all that was recorded so far to `take`, as a complete recording.
    fn read_back<T>(&mut self, take: impl FnOnce(&mut dyn Read) -> Result<T, Error>) -> Result<T, Error> {
        let spool = self.spool.as_mut().map_err(|error| failed(error))?;
        spool.rewind().map_err(|error| failed(&error))?;
        let taken = take(&mut Read::by_ref(spool).chain(format!("{}\n", json!({"end": self.entries})).as_bytes()));
        spool.seek(std::io::SeekFrom::End(0)).map_err(|error| failed(&error))?;
        taken
    }

    pub fn save(&mut self, file: &Pending) -> Result<(), Error> {
        self.read_back(|recording| file.private().write(recording))
    }

    pub fn replay(&mut self) -> Result<Report, Error> {
        self.read_back(|recording| judge_again(recording, Path::new("the recording"), &Options::default()))
    }
}

impl Observer for Recorder {
    fn entry(&mut self, entry: &Entry) {
        match entry {
            Entry::Exchange(exchange) => lines::of(exchange).for_each(|line| self.write(&line)),
            other => self.write(other),
        }
    }
}

/// Says whether it changed anything.
fn redact(value: &mut Value, cleaner: &Cleaner) -> bool {
    // These are the format's own words, which a secret such as "stdio" must not garble. A contract is clean.
    const OWN: [&str; 11] = [
        "check",
        "intent",
        "protocol",
        "transport",
        "ending",
        "selection",
        "revision",
        "rule",
        "kind",
        "flag",
        "contract",
    ];
    let mut has_changed = false;
    match value {
        Value::String(text) => {
            let clean = cleaner.redact(text);
            has_changed = clean != *text;
            *text = clean;
        }
        Value::Array(items) => items.iter_mut().for_each(|item| has_changed |= redact(item, cleaner)),
        Value::Object(members) => {
            for (key, member) in members.iter_mut().filter(|(key, _)| !OWN.contains(&key.as_str())) {
                match member.as_str().filter(|_| key == "base64").and_then(|text| STANDARD.decode(text).ok()) {
                    Some(bytes) => {
                        let clean = cleaner.redact_bytes(&bytes);
                        has_changed |= clean != bytes;
                        *member = STANDARD.encode(clean).into();
                    }
                    None => has_changed |= redact(member, cleaner),
                }
            }
        }
        _ => {}
    }
    has_changed
}

fn read_header(text: &str) -> Result<Header, String> {
    let value: Value = serde_json::from_str(text).unwrap_or_default();
    match value["inspect_recording"].as_u64() {
        Some(1..=FORMAT) => Header::deserialize(value).map_err(|error| error.to_string()),
        Some(other) => Err(format!("the recording has format {other}, and this inspect reads 1 to {FORMAT}")),
        None => Err("not a recording: the first line is no header".into()),
    }
}

/// Judges a recording again, with `options` on top of its own. Nothing is started, dialled or read but the file.
pub fn replay(path: &Path, options: &Options) -> Result<Report, Error> {
    judge_again(&mut File::open(path).map_err(|error| problem(path, error))?, path, options)
}

fn judge_again(source: &mut dyn Read, path: &Path, options: &Options) -> Result<Report, Error> {
    let (mut source, mut reader) = (BufReader::new(source), lines::Reader::default());
    let (mut replay, mut reporting) = (Replay::new(Cleaner::default()), None);
    let mut format = FORMAT;
    let (mut entries, mut is_whole, mut open_bytes, mut as_judged) = (0, false, 0, None);
    for number in 1.. {
        let (mut line, malformed) = (Vec::new(), |cause: String| problem_at(path, number, cause));
        let room = (MAX_ENTRY_BYTES - open_bytes) as u64;
        match source.by_ref().take(room).read_until(b'\n', &mut line).map_err(|error| problem(path, error))? {
            0 => break,
            read if read as u64 == room => return Err(malformed(format!("it is over {} MiB", MAX_ENTRY_BYTES >> 20))),
            _ => {}
        }
        let is_last = !line.ends_with(b"\n");
        let text = match str::from_utf8(&line) {
            Ok(text) => text.trim_start_matches('\u{feff}').trim(),
            Err(_) if is_last && reporting.is_some() => break,
            Err(_) => return Err(malformed("the file is not UTF-8".into())),
        };
        match serde_json::from_str::<Value>(text) {
            _ if text.is_empty() => {}
            _ if reporting.is_none() => {
                let header = read_header(text).map_err(malformed)?;
                format = header.inspect_recording;
                let asked = reporting.insert(header.reporting);
                asked.narrow(&options.report);
                replay.prepare(asked).map_err(malformed)?;
            }
            _ if is_whole => return Err(malformed("there is more after the end mark".into())),
            Ok(mark) if mark["end"] == entries && !reader.is_in_exchange() => is_whole = true,
            Ok(mark) if !mark["end"].is_null() => {
                return Err(malformed(format!("the end mark counts {} entries, and there are {entries}", mark["end"])));
            }
            Ok(value) if value.get("as_judged").is_some() => {
                let read = AsJudged::deserialize(&value["as_judged"]);
                (as_judged, entries) = (Some(read.map_err(|error| malformed(error.to_string()))?), entries + 1);
            }
            Ok(mut value) => {
                if format < 3 {
                    stored::upgrade_line(&mut value);
                }
                reader.read(value, &mut replay).map_err(malformed)?;
                entries += 1;
                open_bytes = if reader.is_in_exchange() { open_bytes + line.len() } else { 0 };
            }
            Err(error) if error.is_eof() && is_last => break,
            Err(error) => return Err(malformed(error.to_string())),
        }
    }
    let reporting = reporting.ok_or_else(|| problem_at(path, 1, "not a recording: the file is empty"))?;
    if is_whole {
        let report = replay.conclude(&reporting);
        return Ok(match as_judged {
            Some(as_judged) => as_judged.amend(report, &reporting),
            None => report,
        });
    }
    if replay.is_watching() {
        let note = "the recording has no end mark, as when the proxy is killed; it is judged as far as it goes";
        replay.judge.note(&Entry::Note(note.into()));
        return Ok(replay.conclude(&reporting));
    }
    let reason = format!("the recording is cut off after {entries} entries");
    replay.read(&Entry::NoVerdict { reason: reason.clone() });
    let mut report = replay.conclude(&reporting);
    (report.reason, report.incomplete) = (report.reason.map(|_| reason.clone()), Some(reason));
    Ok(report)
}
