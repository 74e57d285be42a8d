//! What a user can ask of a provider's run.

#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Settings {
    /// The text to probe with, in place of the survey's own searches.
    pub query: Option<String>,
}
