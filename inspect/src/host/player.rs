//! A provider that follows a script, and writes down what reaches it before it answers.

use std::fs::{self, File};
use std::io::{self, BufRead, Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use inspect_checks::cgp::host::{Conduct, Record, Script};
use serde_json::{Value, json};

/// The most that is read of a host's requests, and of a record.
pub(super) const MAX_BYTES: u64 = 4 << 20;

pub(super) struct Player {
    pub script: Script,
    path: PathBuf,
}

impl Player {
    pub fn load(path: &Path) -> io::Result<Self> {
        Ok(Self { script: serde_json::from_slice(&fs::read(path)?)?, path: path.into() })
    }

    pub fn file(&self, kind: &str) -> io::Result<File> {
        File::options().create(true).append(true).open(self.path.with_extension(kind))
    }

    pub fn note(&self, kind: &str, line: &[u8]) -> io::Result<()> {
        self.file(kind)?.write_all(&[line, b"\n"].concat())
    }

    /// `None` for `shutdown`.
    pub fn answer(&self, request: &[u8]) -> io::Result<Option<Value>> {
        let (script, request) = (&self.script, serde_json::from_slice::<Value>(request).unwrap_or_default());
        Ok(Some(match request["type"].as_str() {
            Some("handshake") => json!({
                "type": "handshake_ack",
                "protocol_version": script.version,
                "provider": {"name": script.id, "version": "1", "data_flow": {
                    "reads": true, "writes": false, "egress": script.egress, "egress_scopes": script.scopes,
                }},
                "capabilities": {"query": {"kinds": ["doc"]}},
            }),
            Some("query") if script.conduct == Conduct::Crash => return Err(io::Error::other("scripted crash")),
            Some("query") => self.frames(&request["query"])?,
            Some("shutdown") => return Ok(None),
            _ => json!({"type": "error", "code": "bad_request", "message": "not a request of this provider"}),
        }))
    }

    fn frames(&self, query: &Value) -> io::Result<Value> {
        std::thread::sleep(Duration::from_millis(self.script.delay_ms));
        let number = |value: &Value| value.as_u64().unwrap_or_default();
        let (mut frames, mut spent) = (Vec::new(), 0);
        for (frame, id) in self.script.frames.iter().zip(self.script.frame_ids()) {
            spent += number(&frame["token_cost"]);
            let fits = spent <= number(&query["max_tokens"]) && (frames.len() as u64) < number(&query["max_frames"]);
            if fits || self.script.conduct == Conduct::Greedy {
                self.note("served", id.as_bytes())?;
                frames.push(frame);
            }
        }
        let truncated = frames.len() < self.script.frames.len();
        Ok(json!({"type": "frames", "result": {"truncated": truncated, "frames": frames}}))
    }

    pub fn serve_stdio(&self) -> io::Result<u8> {
        for line in io::stdin().lock().take(MAX_BYTES).split(b'\n') {
            let line = line?;
            self.note("received", &line)?;
            let Some(reply) = self.answer(&line)? else { break };
            writeln!(io::stdout(), "{reply}")?;
        }
        Ok(0)
    }
}

/// What the provider with the script at `path` wrote down. One that never ran wrote nothing.
pub(super) fn notes(path: &Path, kind: &str) -> String {
    let mut bytes = Vec::new();
    let _ = File::open(path.with_extension(kind)).and_then(|file| file.take(MAX_BYTES).read_to_end(&mut bytes));
    String::from_utf8_lossy(&bytes).into_owned()
}

pub(super) fn record(path: &Path) -> Record {
    Record { received: notes(path, "received"), served: notes(path, "served").lines().map(str::to_owned).collect() }
}
