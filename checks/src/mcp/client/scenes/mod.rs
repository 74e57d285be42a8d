//! The scenes, and the rules that only a scripted server can bring out.

pub mod http;
mod login;
pub mod oauth;
mod outcomes;
pub mod table;
pub mod take;
