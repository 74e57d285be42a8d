//! A check of a host.

use super::director::Director;
use crate::engine;

/// A host declares nothing, and each scene is judged by the probe that plays it, so there is no survey and no reader.
pub type Check = engine::check::Check<(), fn(&mut Director) -> Option<()>, ()>;

/// A check, which has the two shared rules besides its own.
macro_rules! check {
    ($name:literal, $summary:literal, [$($rule:ident),*], $probe:ident) => {
        Check {
            info: crate::engine::rule::CheckInfo {
                name: $name,
                summary: $summary,
                rules: &[$(&$rule,)* &super::director::CONTROL, &super::director::ANSWER],
            },
            gate: |()| None,
            probe: $probe,
            observe: &[],
            expect: &[],
        }
    };
}
