//! The habits of the SDKs that MCP servers are built on.

use crate::engine::judge::{Habit, Heritage, Sighting};
use crate::engine::transcript::Entry;

#[derive(Default)]
pub(crate) struct Sdks {}

impl Heritage for Sdks {
    fn read(&mut self, _entry: &Entry) {}

    fn habits(&self, _sighting: &Sighting) -> Vec<&'static Habit> {
        Vec::new()
    }

    fn is_built_on(&self, _sdk: &str) -> bool {
        false
    }
}
