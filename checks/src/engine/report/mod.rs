//! The one report value. Every output format only renders it, and all its text is already clean.
//!
//! A [`FullReport`] is the whole JSON report. A [`Report`] is the part of it that programs can also build literally.

mod basic;
mod full;
mod narrow;
mod spoken;
mod usage;

pub use basic::*;
pub use full::*;
pub use spoken::{Side, Spoken};
pub use usage::*;
