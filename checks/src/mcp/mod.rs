//! The Model Context Protocol, server side. Citations are pages of its specification.

mod checks;
mod eras;
mod fuzz;
mod inventory;
mod prober;
mod revision;
pub(crate) mod sdk;
mod survey;

use std::sync::LazyLock;

pub use crate::settings::Calls;
pub use checks::required_arguments;
pub use eras::{Eras, await_hello, find_eras, hello};
pub use inventory::{LISTS, List};
pub use prober::Prober;
pub use revision::{R1, R2, R3, R4, R5, Revision, Revisions};
pub use survey::Survey;

use crate::CheckInfo;
use crate::json::Node;
use crate::jsonrpc::Turn;
use crate::judge::Audit;
use crate::session::{Blocked, Session, Step};
use crate::shape::{Misfit, Shapes};

const META: &str = "io.modelcontextprotocol/";

static SHAPES: LazyLock<Shapes> = LazyLock::new(|| Shapes::parse(include_str!("messages.shapes")));

struct Check {
    info: CheckInfo,
    /// Why the check does not apply to this server in this revision.
    gate: fn(&Survey) -> Option<String>,
    probe: fn(&mut Prober) -> Step,
    audit: fn(&Survey, &Turn, &mut Audit),
}

pub fn checks() -> Vec<&'static CheckInfo> {
    checks::ALL.iter().map(|check| &check.info).collect()
}

/// What does not fit in the result of `method`, or in the params of the server's message `method`.
pub fn misfits<'a>(revision: Revision, method: &str, part: Node<'a>) -> Vec<Misfit<'a>> {
    let is_params = method.starts_with("notifications/");
    let shape = SHAPES.find(method).unwrap_or(if is_params { "Params" } else { "Result" });
    SHAPES.misfits(shape, revision.number(), part)
}

pub fn run(session: &mut Session, mut eras: Eras) {
    if eras.needs_credentials {
        return checks::judge_refusal(session, &mut eras);
    }
    let wanted = session.options.revisions;
    let handshake_era: &[Revision] = match &wanted {
        Revisions::One(R5) => &[],
        _ if eras.modern && !eras.may_be_legacy => &[],
        Revisions::Newest => &[R4],
        Revisions::All => &[R4, R3, R2, R1],
        Revisions::One(revision) => std::slice::from_ref(revision),
    };
    let mut judged = Vec::new();
    for asked in handshake_era {
        if !judged.contains(asked) {
            judged.extend(judge(session, &mut eras, *asked, &judged));
        }
    }
    if eras.modern && matches!(wanted, Revisions::Newest | Revisions::All | Revisions::One(R5)) {
        judged.extend(judge(session, &mut eras, R5, &judged));
    }
    if judged.is_empty() {
        let what =
            if let Revisions::One(revision) = wanted { revision.date() } else { "any revision that is known here" };
        let offer = eras.offer.map_or(String::new(), |offer| format!("; it offers {offer}"));
        session.no_verdict(format!("the server does not agree to {what}{offer}"));
    }
}

/// Returns the revision that was judged, if the server agreed to one.
fn judge(session: &mut Session, eras: &mut Eras, asked: Revision, judged: &[Revision]) -> Option<Revision> {
    let mut prober = Prober::new(session, eras, asked);
    prober.is_first_of_era = judged.is_empty() || asked == R5;
    let opened = prober.open(judged)?;
    let ready = opened.and_then(|()| prober.take_inventory());
    for (done, check) in checks::ALL.iter().enumerate() {
        if ready.is_ok() && checks::follows_fuzzing(check) {
            crate::fuzz::run(&mut prober);
        }
        let gate = prober.survey.is_open.then(|| (check.gate)(&prober.survey)).flatten();
        if prober.session.enter(&check.info, (done, checks::ALL.len()), gate) {
            let outcome = match &ready {
                Err(Blocked(reason)) if !prober.survey.is_open => Err(Blocked(reason.clone())),
                _ => (check.probe)(&mut prober),
            };
            prober.session.leave(outcome);
        }
    }
    prober.part();
    Some(prober.survey.revision)
}
