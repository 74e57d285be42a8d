//! The programs that are bundled in this binary.

use anyhow::Result;

/// The command that starts one of them.
pub fn bundled(program: &str) -> Result<Vec<String>> {
    Ok(vec![std::env::current_exe()?.to_string_lossy().into_owned(), program.into()])
}
