//! The dated revisions. The first four open with a handshake; the fifth is stateless.

use std::fmt;
use std::str::FromStr;

pub use crate::settings::{Revision, Revisions};

pub const R1: Revision = Revision(1);
pub const R2: Revision = Revision(2);
pub const R3: Revision = Revision(3);
pub const R4: Revision = Revision(4);
pub const R5: Revision = Revision(5);

const DATES: [&str; 5] = ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", "2026-07-28"];

impl Revision {
    pub const fn date(self) -> &'static str {
        DATES[self.0 as usize - 1]
    }

    pub fn number(self) -> u8 {
        self.0
    }

    pub fn from_date(date: &str) -> Option<Self> {
        DATES.iter().position(|known| *known == date).map(|index| Self(index as u8 + 1))
    }
}

impl fmt::Display for Revision {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.date())
    }
}

impl FromStr for Revisions {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let all = (text == "all").then_some(Self::All);
        all.or(Revision::from_date(text).map(Self::One)).ok_or(format!("expected all, or one of {}", DATES.join(", ")))
    }
}
