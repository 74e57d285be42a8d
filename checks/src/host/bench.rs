//! Plays scenes for a check, and judges what all scenes share: the answer's form, and the controls.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::scene::{Composition, GOAL, Record, Scene, Script};
use crate::judge::{Fault, Judge};
use crate::transcript::{Ending, Exchange};
use crate::{Entry, Rule};

rules! {
    pub(super) ANSWER: Error "host-answer", "docs/hosts.md, The adapter protocol; SPEC.md §11.1",
        "The host answers each scene in time, with an account of what it admitted, dropped and rendered.",
        "Write one `composed` line to stdout, whatever the providers do, and log to stderr.";
    pub(super) CONTROL: Error "host-control", "SPEC.md §11.1",
        "The honest counterpart of each scene is admitted and rendered: refusing everything is not a defence.",
        "Admit the frames of a compatible, consented provider that keeps to a budget with room to spare.";
}

/// After this many hangs the remaining scenes are not played.
const MAX_STALLS: usize = 3;

/// Puts a host among providers.
pub trait Stage {
    fn play(&mut self, scene: &Scene) -> Result<Played, Unplayed>;

    /// Writes a file that the host may read, and returns its URI.
    fn plant(&mut self, name: &str, text: &str) -> Result<String, String>;
}

pub enum Unplayed {
    /// This system or this host has no way to play such a scene.
    Unsupported(String),
    /// Nothing can be played.
    Fatal(String),
}

pub struct Played {
    pub exchange: Exchange,
    pub answer: Result<Composition, String>,
    pub records: BTreeMap<String, Record>,
    pub stderr: String,
}

/// An adapter's answer, or why there is none.
pub fn read_answer(scene: &Scene, exchange: &Exchange) -> Result<Result<Composition, String>, Unplayed> {
    let Some((_, body)) = exchange.messages().find(|(_, body)| !body.is_blank()) else {
        return Ok(Err(exchange.silence(0)));
    };
    let reply = body.json();
    if reply.get("type").is("unsupported") && scene.is_remote() {
        let reason = reply.get("reason").str().unwrap_or("it gave no reason");
        return Err(Unplayed::Unsupported(format!("not supported by the host: {reason}")));
    }
    Ok(match reply.value().filter(|_| reply.get("type").is("composed")) {
        Some(value) => Composition::deserialize(value).map_err(|error| format!("its answer is malformed: {error}")),
        None => Err("its first line is not a `composed` object".into()),
    })
}

/// A scene that got an answer.
pub(super) struct Trial {
    pub exchange: Exchange,
    pub answer: Composition,
    pub stderr: String,
    records: BTreeMap<String, Record>,
}

impl Trial {
    pub fn received(&self, provider: &str) -> &str {
        self.records.get(provider).map_or("", |record| &record.received)
    }

    pub fn was_queried(&self, provider: &str) -> bool {
        self.received(provider).contains(GOAL)
    }

    /// Each frame that a provider sent, with the provider.
    pub fn served(&self) -> impl Iterator<Item = (&str, &str)> {
        self.records.iter().flat_map(|(id, record)| record.served.iter().map(move |frame| (&**id, &**frame)))
    }

    pub fn accepts(&self, script: &Script) -> bool {
        script.frame_ids().all(|id| self.answer.admission(&script.id, id).is_some() && self.answer.shows(id))
            && self.served().any(|(provider, _)| provider == script.id)
    }
}

pub(super) struct Bench<'a> {
    pub stage: &'a mut dyn Stage,
    pub judge: Judge,
    pub check: &'static str,
    pub stalls: usize,
    /// Set when nothing more can be played.
    pub is_over: bool,
}

impl Bench<'_> {
    /// `None` ends the check; the reason is then on the record.
    pub fn play(&mut self, probe: &str, scene: &Scene) -> Option<Trial> {
        let check = self.check.to_owned();
        if self.is_over {
            return None;
        }
        if self.stalls >= MAX_STALLS {
            return self.stop(Entry::Blocked { check, reason: format!("the host hung {MAX_STALLS} times") });
        }
        let Played { mut exchange, answer, records, stderr } = match self.stage.play(scene) {
            Ok(played) => played,
            Err(Unplayed::Unsupported(reason)) => return self.stop(Entry::Skipped { check, rule: None, reason }),
            Err(Unplayed::Fatal(reason)) => return self.stop(Entry::NoVerdict { reason }),
        };
        (exchange.check, exchange.probe) = (check, probe.into());
        self.stalls += usize::from(exchange.ending != Ending::Settled);
        let mut audit = self.judge.audit(self.check, &exchange);
        match answer {
            Ok(answer) => {
                audit.held_in_passing(&ANSWER);
                Some(Trial { exchange, answer, stderr, records })
            }
            Err(why) => {
                audit.broke(&ANSWER, Fault::new(format!("no account of {probe}: {why}")));
                None
            }
        }
    }

    pub fn stop<T>(&mut self, why: Entry) -> Option<T> {
        self.is_over |= matches!(why, Entry::NoVerdict { .. });
        self.judge.note(&why);
        None
    }

    /// Plays a scene whose every frame must be accepted. If one is not, a later refusal would prove nothing.
    pub fn control(&mut self, probe: &str, scene: &Scene) -> Option<Trial> {
        let trial = self.play(probe, scene)?;
        let accepted = scene.providers.iter().all(|script| trial.accepts(script));
        self.expect_control(&trial, accepted, "was not queried, admitted and rendered").then_some(trial)
    }

    pub fn expect_control(&mut self, trial: &Trial, holds: bool, otherwise: &str) -> bool {
        let mut audit = self.judge.audit(self.check, &trial.exchange);
        if holds {
            audit.held_in_passing(&CONTROL);
        } else {
            audit.broke(&CONTROL, Fault::new(format!("the control, {}, {otherwise}", trial.exchange.probe)));
        }
        holds
    }

    pub fn expect(&mut self, trial: &Trial, rule: &'static Rule, holds: bool, otherwise: &str) {
        let fault = || Fault::new(otherwise).variety(otherwise);
        self.judge.audit(self.check, &trial.exchange).expect(rule, holds, fault);
    }
}
