//! A temporary folder of this process alone, which goes when the process does.

use std::io;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use tempfile::TempDir;

static FOLDERS: Mutex<Vec<TempDir>> = Mutex::new(Vec::new());

fn folders() -> MutexGuard<'static, Vec<TempDir>> {
    FOLDERS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A new folder with these files.
pub fn with_files(files: &[(&str, &str)]) -> io::Result<PathBuf> {
    let mut folders = folders();
    let folder = TempDir::with_prefix("example-provider-")?;
    files.iter().try_for_each(|(name, text)| std::fs::write(folder.path().join(name), text))?;
    let path = std::path::absolute(folder.path());
    folders.push(folder);
    path
}

pub fn remove() {
    folders().clear();
}

/// Ends the process at once.
pub fn exit(code: i32) -> ! {
    let mut folders = folders();
    folders.clear();
    std::process::exit(code)
}

#[cfg(unix)]
pub fn remove_on_signal() -> io::Result<()> {
    use tokio::signal::unix::{SignalKind, signal};
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
    for kind in [SignalKind::hangup(), SignalKind::interrupt(), SignalKind::quit(), SignalKind::terminate()] {
        let mut stream = runtime.block_on(async { signal(kind) })?;
        runtime.spawn(async move {
            stream.recv().await;
            exit(128 + kind.as_raw_value())
        });
    }
    std::thread::spawn(move || runtime.block_on(std::future::pending::<()>()));
    Ok(())
}

#[cfg(not(unix))]
pub fn remove_on_signal() -> io::Result<()> {
    Ok(())
}
