//! Scripted sessions: send a frame, expect frames. dtp-wot's session files are one dialect of them.

use std::collections::VecDeque;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};

use super::compare::{Comparison, Mismatch, assign, fill_placeholders};
use super::source::Document;
use super::{AGREEMENT, Malformed, STEP, SURPLUS, failed, mismatched, passed, skipped};
use crate::CheckReport;
use crate::session::{PARTING, Session};
use crate::transcript::Exchange;

/// How long a surplus frame is waited for.
const AFTERMATH: Duration = Duration::from_millis(150);
const MAX_QUEUED: usize = 10_000;

#[derive(Deserialize)]
pub struct Script {
    pub id: String,
    #[serde(default)]
    pub config: Value,
    #[serde(default)]
    requires: Vec<String>,
    steps: Vec<Step>,
    /// Frames that match one of these are dropped, unless the step expects such a frame.
    #[serde(default)]
    ignore: Vec<Value>,
    /// Members that two servers may differ in.
    #[serde(default)]
    drop: Vec<String>,
    features: Option<Features>,
    #[serde(default)]
    api: Option<String>,
}

/// How to ask what the server has: a frame, and the JSON Pointers of two lists in its answer.
#[derive(Deserialize)]
struct Features {
    send: Value,
    capabilities: String,
    #[serde(default)]
    gaps: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Step {
    #[serde(default)]
    note: String,
    send: Value,
    expect: Vec<Value>,
    #[serde(default)]
    unordered: bool,
    #[serde(default)]
    requires: Vec<String>,
    otherwise: Option<Vec<Value>>,
}

/// One server's run: its checks, and the frames of each step with what the script leaves open masked.
pub struct Played {
    pub checks: Vec<CheckReport>,
    transcript: Vec<Value>,
}

fn matching() -> Comparison {
    Comparison { partial: true, matchers: true, tolerance: 1e-9, ..Comparison::default() }
}

/// An array pattern also matches a longer array that starts like it.
fn resembles(pattern: &Value, frame: &Value) -> bool {
    let start = pattern
        .as_array()
        .zip(frame.as_array())
        .map(|(pattern, frame)| Value::from(&frame[..frame.len().min(pattern.len())]));
    matching().difference(pattern, start.as_ref().unwrap_or(frame)).is_none()
}

fn masked(expected: &Value, actual: &Value) -> Value {
    match (expected, actual) {
        (Value::Object(matcher), _) if matcher.keys().any(|key| key.starts_with('$')) => expected.clone(),
        (_, Value::Object(members)) => {
            members.iter().map(|(key, member)| (key.clone(), masked(&expected[key], member))).collect()
        }
        (_, Value::Array(items)) => {
            items.iter().enumerate().map(|(index, item)| masked(&expected[index], item)).collect()
        }
        _ => actual.clone(),
    }
}

impl Script {
    pub fn from_document(document: &Document) -> Result<Self, Malformed> {
        if document.value.get("api").is_none() {
            if document.value["inspect_script"] != 1 {
                return Err(document.malformed("$.inspect_script", "this inspect reads scripts of format 1"));
            }
            return document.typed("$", &document.value);
        }
        let mut script: Self = document.typed("$", &fill_placeholders(document.value.clone()))?;
        script.ignore = vec![json!(["AUTH"]), json!(["DTP-PUSH"])];
        script.drop = ["instanceId", "graphVersion", "computedAt"].map(str::to_owned).into();
        let send = json!(["DTP", "$features", "info", {}]);
        script.features = Some(Features { send, capabilities: "/2/capabilities".into(), gaps: Some("/2/gaps".into()) });
        Ok(script)
    }

    fn requirements(&self) -> impl Iterator<Item = &String> {
        self.requires.iter().chain(self.steps.iter().flat_map(|step| &step.requires))
    }

    pub fn lint(&self) -> Option<String> {
        let is_word = |word: &str| !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_lowercase());
        let is_gap = |text: &str| text.strip_prefix("fixed:G").is_some_and(|number| number.parse::<u32>().is_ok());
        let is_named = |text: &String| is_gap(text) || text.split('.').count() <= 2 && text.split('.').all(is_word);
        let problems = [
            (self.steps.is_empty(), "at $.steps: there is no step"),
            (self.api.as_ref().is_some_and(|api| api != "v1"), "at $.api: it is not v1"),
            (
                self.steps.iter().any(|step| step.otherwise.is_some() && step.requires.is_empty()),
                "at $.steps: `otherwise` needs `requires`",
            ),
            (self.api.is_some() && !self.requirements().all(is_named), "at $.steps: a requirement is malformed"),
            (self.features.is_none() && self.requirements().next().is_some(), "at $.features: `requires` needs it"),
        ];
        problems.into_iter().find(|(is_there, _)| *is_there).map(|(_, problem)| problem.into())
    }

    /// Plays the script on a fresh connection. Fails only if the server is not there.
    pub fn play(&self, session: &mut Session) -> Result<Played, String> {
        session.renew_patience();
        session.connect().map_err(|blocked| blocked.0)?;
        let cleaner = &session.options.cleaner;
        let mut player = Player { script: self, session, queue: VecDeque::new(), was_reached: false };
        let mut played = Played { checks: Vec::new(), transcript: Vec::new() };
        let mut info = Value::Null;
        if let Some(features) = self.features.as_ref().filter(|_| self.requirements().next().is_some()) {
            info = player.exchange(&features.send, &[Value::Null])?.0.pop().unwrap_or_default();
            if !info.pointer(&features.capabilities).is_some_and(Value::is_array) {
                played.checks.push(failed(
                    &format!("{}#features", self.id),
                    &STEP,
                    &format!("the answer lists no capabilities: {info}"),
                    cleaner,
                ));
                return Ok(played);
            }
        }
        for (index, step) in self.steps.iter().enumerate() {
            let name = format!("{}#{index}", self.id);
            let unmet = self.requires.iter().chain(&step.requires).find(|requirement| !self.holds(requirement, &info));
            let Some(expected) = unmet.map_or(Some(&step.expect), |_| step.otherwise.as_ref()) else {
                played.checks.push(skipped(&name, &format!("not declared: {}", unmet.map_or("", String::as_str))));
                played.transcript.push(Value::Null);
                continue;
            };
            let (mut frames, silence) = player.exchange(&step.send, expected)?;
            let fits = |e: usize, a: usize| matching().difference(&expected[e], &frames[a]).is_none();
            if let Some(order) =
                (step.unordered && frames.len() == expected.len()).then(|| assign(frames.len(), &fits)).flatten()
            {
                frames = order.into_iter().map(|index| frames[index].clone()).collect();
            }
            let (is_short, expected, frames) = (frames.len() < expected.len(), json!(expected), json!(frames));
            played.checks.push(match matching().difference(&expected, &frames) {
                None => passed(&name, if step.note.is_empty() { "as expected" } else { &step.note }),
                Some(mismatch) if is_short => mismatched(
                    &name,
                    &STEP,
                    &Mismatch { actual: format!("{frames}, then {silence}"), ..mismatch },
                    &step.send,
                    cleaner,
                ),
                Some(mismatch) => mismatched(&name, &STEP, &mismatch, &step.send, cleaner),
            });
            played.transcript.push(masked(&expected, &frames));
        }
        let (name, surplus) = (format!("{}#end", self.id), player.surplus());
        let has_sent = played.transcript.iter().any(|frames| !frames.is_null());
        played.checks.extend(has_sent.then(|| match surplus.first() {
            Some(first) => {
                failed(&name, &SURPLUS, &format!("{} frames are left over, the first {first}", surplus.len()), cleaner)
            }
            None => passed(&name, "no frame is left over"),
        }));
        Ok(played)
    }

    fn holds(&self, requirement: &str, info: &Value) -> bool {
        let lists = |pointer: Option<&String>, name: &str| {
            pointer.and_then(|at| info.pointer(at)?.as_array()).is_some_and(|list| list.contains(&name.into()))
        };
        self.features.as_ref().is_some_and(|features| match requirement.strip_prefix("fixed:") {
            Some(gap) => !lists(features.gaps.as_ref(), gap),
            None => lists(Some(&features.capabilities), requirement),
        })
    }

    pub fn compare(&self, left: &Played, right: &Played, cleaner: &crate::clean::Cleaner) -> CheckReport {
        let comparison = Comparison { drop: self.drop.clone(), ..matching().between_equals() };
        let name = format!("{}#transcripts", self.id);
        match comparison.difference(&json!(left.transcript), &json!(right.transcript)) {
            Some(mismatch) => mismatched(&name, &AGREEMENT, &mismatch, &json!(self.id), cleaner),
            None if left.transcript.iter().all(Value::is_null) => skipped(&name, "nothing to judge"),
            None => passed(&name, "the two servers agree"),
        }
    }
}

struct Player<'p, 'a> {
    script: &'p Script,
    session: &'p mut Session<'a>,
    /// Frames that came and were not yet taken.
    queue: VecDeque<Value>,
    was_reached: bool,
}

fn frames_in(exchange: &Exchange) -> impl Iterator<Item = Value> {
    exchange
        .messages()
        .map(|(_, body)| body.json().value().cloned().unwrap_or_else(|| format!("(not JSON) {}", body.text()).into()))
}

impl Player<'_, '_> {
    fn is_ignored(script: &Script, frame: &Value, expected: &[Value]) -> bool {
        script
            .ignore
            .iter()
            .any(|pattern| resembles(pattern, frame) && !expected.iter().any(|wanted| resembles(pattern, wanted)))
    }

    /// As many frames as are expected, or fewer and the reason.
    fn exchange(&mut self, frame: &Value, expected: &[Value]) -> Result<(Vec<Value>, String), String> {
        let script = self.script;
        if !self.session.is_connected() || self.session.check_stalls().is_err() {
            return Ok((Vec::new(), "the connection was already lost or stalled".into()));
        }
        self.queue.retain(|queued| !Self::is_ignored(script, queued, expected));
        let (mut exchange, queued, is_http) =
            (self.session.exchange("step", ""), self.queue.len(), self.session.is_http());
        let channel = self.session.send(&mut exchange, frame);
        let wanted = |exchange: &Exchange| {
            frames_in(exchange).filter(|frame| !Self::is_ignored(script, frame, expected)).collect::<Vec<_>>()
        };
        self.session.wait(&mut exchange, |exchange| {
            if is_http { exchange.all_ended() } else { queued + wanted(exchange).len() >= expected.len() }
        });
        if let Some(reason) = crate::detect::never_reached(&exchange, self.session).filter(|_| !self.was_reached) {
            return Err(reason);
        }
        self.was_reached = true;
        // A step that times out fails alone: the later ones still run on this connection.
        if exchange.exit().is_some() || exchange.is_unframed() {
            self.session.settle(&exchange);
        }
        self.queue.extend(wanted(&exchange).into_iter().take(MAX_QUEUED.saturating_sub(queued)));
        Ok((self.queue.drain(..expected.len().min(self.queue.len())).collect(), exchange.silence(channel)))
    }

    fn surplus(&mut self) -> Vec<Value> {
        let mut exchange = self.session.exchange("end", "");
        if self.session.is_connected() && !self.session.is_http() {
            self.session.linger(&mut exchange, AFTERMATH, |_| false);
        }
        self.session.disconnect(PARTING);
        self.queue
            .drain(..)
            .chain(frames_in(&exchange))
            .filter(|frame| !Self::is_ignored(self.script, frame, &[]))
            .collect()
    }
}
