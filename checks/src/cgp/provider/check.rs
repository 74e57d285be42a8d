//! A check of a provider.

use super::matching::Matched;
use super::prober::Prober;
use super::survey::Survey;
use crate::engine;
use crate::engine::judge::Audit;
use crate::engine::session::Step;

pub type Check = engine::check::Check<Survey, fn(&mut Prober) -> Step, fn(&Matched, &mut Audit)>;

/// The probe of a check that only reads the traffic of others.
pub fn sends_nothing(_: &mut Prober) -> Step {
    Ok(())
}
