//! Message shapes in a small schema language, and the check of a value against them.
//!
//! ```text
//! Name = { required: string, optional?: [Other], few: [string; 100], newer?@3..: uri, ...Base, *: number }
//! Other = "literal" | integer | Newer@2.. | Older@..4
//! ```
//!
//! `@from..to` keeps a member or a choice to those editions, both ends included. Members that a
//! shape does not name are legal unless it has a `*` entry.

mod grammar;
mod lint;
mod scalars;
mod shapes;
mod unnamed;

pub use lint::mistakes;
pub use shapes::{Misfit, Shapes};
