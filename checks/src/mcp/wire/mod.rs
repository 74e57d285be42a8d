//! What the specification says of the bytes, whoever sends them.

pub mod headers;
pub mod messages;
pub mod revisions;
pub mod shapes;
pub mod streams;
pub mod tools;
