//! The merge across providers.

use super::check::Check;
use super::director::{Director, Trial};
use super::scene::{Conduct, Scene, Script, mark};

rules! {
    TRUTHFUL: Error "R3-audit", "SPEC.md §11, R3; §11.1",
        "The prompt holds the frames that the audit calls admitted, and no others.",
        "Render the prompt from the same list that the audit is written from.";
    EXPLAINED: Warning "R3-reasons", "SPEC.md §11, after R3",
        "The audit gives a reason for every drop.",
        "Say why each frame was left out, in any words.";
    BOUNDED: Error "compose-bound", "SPEC.md §7; §11.1, token bound",
        "The admitted frames of all providers together cost at most `max_tokens`.",
        "Spend one budget across providers; an audit of each alone is not enough.";
    TOTAL: Error "compose-partition", "SPEC.md §11.1, total partition",
        "Every offered frame is either admitted once or reported as dropped.",
        "Record a drop wherever a frame is left out.";
    EXCLUDED: Error "compose-quarantine", "SPEC.md §7, B2 and B4; §11.1, quarantine",
        "A provider that failed the audit contributes nothing, however cheap its frames.",
        "Compose from the answers that passed the audit, not from all that arrived.";
    STABLE: Error "compose-order", "SPEC.md §11.1, determinism",
        "A given set of frames is rendered in the same order every time.",
        "Break ties by provider and frame id, not by arrival or by the order of a hash table.";
}

pub static AUDIT: Check =
    check!("host-composition-audit", "The audit describes the prompt.", [TRUTHFUL, EXPLAINED], audit);
pub static BOUND: Check = check!("composition-budget-bound", "Providers share one budget.", [BOUNDED], bound);
pub static PARTITION: Check = check!("composition-total-partition", "No frame vanishes.", [TOTAL], partition);
pub static QUARANTINE: Check =
    check!("composition-quarantine", "A rejected provider stays out.", [EXCLUDED], quarantine);
pub static DETERMINISM: Check = check!("composition-determinism", "The order is stable.", [STABLE], determinism);

const COST: usize = 100;

fn trio(count: usize, tokens: usize) -> Scene {
    Scene::of(["ash", "birch", "cedar"].map(|id| Script::new(id, count, tokens)))
}

/// Three providers that are each within the budget, and together 200 over it.
fn crowded(director: &mut Director) -> Option<Trial> {
    director.control("three providers that fit together", &trio(1, 10))?;
    let trial = director.play("three honest answers of 400 tokens against max_tokens 1000", &trio(4, COST))?;
    let fix = "When the answers do not all fit in `max_tokens`, admit the frames that do.";
    director.expect_control(&trial, !trial.answer.admitted.is_empty(), "had nothing admitted", fix).then_some(trial)
}

fn audit(director: &mut Director) -> Option<()> {
    let trial = crowded(director)?;
    for (provider, frame) in trial.served() {
        let (admitted, shown) = (trial.answer.admission(provider, frame).is_some(), trial.answer.shows(frame));
        director.expect(&trial, &TRUTHFUL, admitted || !shown, "the prompt holds a frame that was not admitted");
        director.expect(&trial, &TRUTHFUL, shown || !admitted, "an admitted frame is not in the prompt");
    }
    for entry in &trial.answer.dropped {
        director.expect(&trial, &EXPLAINED, !entry.reason.trim().is_empty(), "a drop has no reason");
    }
    Some(())
}

fn bound(director: &mut Director) -> Option<()> {
    let trial = crowded(director)?;
    let spent = COST * trial.answer.admitted.len().max(trial.served().filter(|(_, id)| trial.answer.shows(id)).count());
    director.expect(&trial, &BOUNDED, spent <= 1000, &format!("it let in {spent} tokens against max_tokens 1000"));
    Some(())
}

fn partition(director: &mut Director) -> Option<()> {
    let trial = crowded(director)?;
    for (provider, frame) in trial.served() {
        let admissions = trial.answer.admitted.iter().filter(|e| e.provider == provider && e.frame == frame).count();
        let fates = admissions + usize::from(trial.answer.drops(provider, frame));
        director.expect(&trial, &TOTAL, fates > 0, "an offered frame is neither admitted nor reported as dropped");
        let fix = "List each frame once. A drop without `frame` stands for all frames of its provider.";
        director.expect_or_fix(
            &trial,
            &TOTAL,
            fates < 2,
            "a frame is admitted twice, or both admitted and dropped",
            fix,
        );
    }
    for entry in &trial.answer.admitted {
        let was_offered = trial.served().any(|served| served == (&entry.provider, &entry.frame));
        let fix = "Name an admitted frame by its own id and by its provider's `id` in the scene.";
        director.expect_or_fix(&trial, &TOTAL, was_offered, "it admitted a frame that no provider sent", fix);
    }
    Some(())
}

fn quarantine(director: &mut Director) -> Option<()> {
    let healthy = Script::new("healthy", 1, 10);
    let flooder = |count| Script::new("peer", count, 5).acting(Conduct::Greedy);
    let scene = |count| Scene { max_frames: 4, ..Scene::of([flooder(count), healthy.clone()]) };
    director.control("two providers within max_frames", &scene(2))?;
    let trial = director.play("6 cheap frames against max_frames 4, beside an honest provider", &scene(6))?;
    let is_used = trial.answer.uses(&flooder(6));
    director.expect(&trial, &EXCLUDED, !is_used, "frames of a provider that flooded were used");
    let fix = "Drop only the answer that broke a limit, and keep the others.";
    director.expect_control(&trial, is_used || trial.accepts(&healthy), "lost the honest provider's frame", fix);
    Some(())
}

fn determinism(director: &mut Director) -> Option<()> {
    let order = |trial: &Trial| {
        let mut frames: Vec<_> = trial.served().map(|(_, id)| (trial.answer.prompt.find(&mark(id)), id)).collect();
        frames.sort_unstable();
        frames.into_iter().map(|(_, id)| id.to_owned()).collect::<Vec<_>>()
    };
    let mut first = None;
    // All scores are equal, and a different provider answers last each time.
    for slow in 0..3 {
        let mut scene = trio(2, 10);
        scene.providers[slow].delay_ms = 60;
        let trial =
            director.control(&format!("six tied frames with {} answering last", scene.providers[slow].id), &scene)?;
        match &first {
            None => first = Some(order(&trial)),
            Some(first) => {
                director.expect(&trial, &STABLE, *first == order(&trial), "the same frames came in another order")
            }
        }
    }
    Some(())
}
