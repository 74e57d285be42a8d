//! Rules and checks as data. `explain`, the reference page and the red matrix are made from these.

use serde::{Deserialize, Serialize};

/// How much a broken rule weighs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Error,
    Warning,
}

impl Level {
    pub fn name(self) -> &'static str {
        match self {
            Level::Error => "error",
            Level::Warning => "warning",
        }
    }
}

/// One requirement, with the clause that states it.
#[derive(Debug)]
pub struct Rule {
    pub id: &'static str,
    pub level: Level,
    pub citation: &'static str,
    pub summary: &'static str,
    pub fix: &'static str,
}

/// A named group of rules: the unit that passes, fails or is skipped.
#[derive(Debug)]
pub struct CheckInfo {
    pub name: &'static str,
    pub summary: &'static str,
    pub rules: &'static [&'static Rule],
}

/// Declares rules as `NAME: Level "id", "citation", "summary", "fix";`.
macro_rules! rules {
    ($($vis:vis $name:ident: $level:ident $id:literal, $citation:literal, $summary:literal, $fix:literal;)*) => {
        $($vis static $name: $crate::Rule = $crate::Rule {
            id: $id,
            level: $crate::Level::$level,
            citation: $citation,
            summary: $summary,
            fix: $fix,
        };)*
    };
}
