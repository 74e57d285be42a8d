//! What an MCP run keeps from one revision, and one connection, to the next.

use super::checks::abandoned::Known;
use super::choice::ToolPolicy;
use crate::mcp::auth::login::LoginState;
use crate::options::{Login, McpOptions};

pub struct RunState {
    pub(super) options: McpOptions,
    pub tools: ToolPolicy,
    /// One login serves every revision.
    pub(super) login: LoginState,
    /// Cases may change things, so they run in one revision only.
    pub(super) has_run_cases: bool,
    pub(super) abandoned: Known,
}

impl RunState {
    pub fn new(options: &McpOptions) -> Self {
        Self {
            options: options.clone(),
            tools: ToolPolicy::new(options),
            login: LoginState::default(),
            has_run_cases: false,
            abandoned: Known::Nothing,
        }
    }

    /// A token of the user's own comes before a login.
    pub(super) fn wanted_login(&self) -> Option<Login> {
        self.options.login.clone().filter(|_| !self.options.is_authorized)
    }
}
