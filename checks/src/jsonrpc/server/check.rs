//! What a JSON-RPC check is made of.

use super::caller::Caller;
use crate::engine::judge::Audit;
use crate::engine::session::Step;
use crate::jsonrpc::matching::Matched;

/// It needs no survey: every check applies to every server.
pub type Check = crate::engine::check::Check<(), fn(&mut dyn Caller) -> Step, fn(&Matched, &mut Audit)>;
