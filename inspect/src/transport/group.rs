//! Ends a provider together with everything that it started.

use std::collections::BTreeSet;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

/// The time between asking a process to end and killing it.
pub const TERM_GRACE: Duration = Duration::from_millis(300);

static LIVE: Mutex<BTreeSet<u32>> = Mutex::new(BTreeSet::new());

/// The process groups that were started and have not been swept.
pub(super) fn live() -> MutexGuard<'static, BTreeSet<u32>> {
    LIVE.lock().unwrap_or_else(PoisonError::into_inner)
}

#[derive(Clone, Copy)]
pub enum Signal {
    Interrupt,
    Terminate,
    Kill,
}

/// Ends what is left of a group whose leader has been waited for.
pub(super) async fn sweep(group: u32) {
    for signal in [Signal::Terminate, Signal::Kill] {
        let deadline = tokio::time::Instant::now() + TERM_GRACE;
        send(group, signal);
        while system::has_members(group) && tokio::time::Instant::now() < deadline {
            tokio::time::sleep(Duration::from_millis(2)).await;
        }
    }
    live().remove(&group);
}

/// Passes a signal on to every provider, kills what survives it, and ends this process.
pub fn forward_and_exit(signal: Signal, code: i32) -> ! {
    // Held to the end, so that no file is begun and no provider is started in the meantime.
    let (_writing, groups) = (crate::files::writing(), live());
    groups.iter().for_each(|group| send(*group, signal));
    let deadline = std::time::Instant::now() + TERM_GRACE;
    while groups.iter().any(|group| system::has_members(*group)) && std::time::Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(5));
    }
    groups.iter().for_each(|group| send(*group, Signal::Kill));
    kill_orphans();
    std::process::exit(code)
}

pub(super) use system::send;
pub use system::{adopt_orphans, kill_orphans};

#[cfg(unix)]
mod system {
    use rustix::process::{self, Pid, WaitOptions};

    use super::Signal;

    fn pid(id: u32) -> Option<Pid> {
        Pid::from_raw(id.try_into().ok()?)
    }

    pub fn send(group: u32, signal: Signal) {
        let signal = match signal {
            Signal::Interrupt => process::Signal::INT,
            Signal::Terminate => process::Signal::TERM,
            Signal::Kill => process::Signal::KILL,
        };
        let _ = pid(group).map(|group| process::kill_process_group(group, signal));
    }

    pub fn has_members(group: u32) -> bool {
        let Some(group) = pid(group) else { return false };
        // An adopted process counts as a member until it is reaped.
        while let Ok(Some(_)) = process::waitpgid(group, WaitOptions::NOHANG) {}
        process::test_kill_process_group(group).is_ok()
    }

    /// Makes this process the parent of whatever leaves a provider's group. For a binary, not a library.
    pub fn adopt_orphans() {
        #[cfg(target_os = "linux")]
        let _ = process::set_child_subreaper(Some(process::getpid()));
    }

    /// Kills every child that this process still has. Linux alone lists them.
    pub fn kill_orphans() {
        const GENERATIONS: usize = 16;
        for _ in 0..GENERATIONS {
            let threads = std::fs::read_dir("/proc/self/task").into_iter().flatten().flatten();
            let lists: String =
                threads.filter_map(|thread| std::fs::read_to_string(thread.path().join("children")).ok()).collect();
            if lists.is_empty() {
                return;
            }
            for child in lists.split_whitespace().filter_map(|id| pid(id.parse().ok()?)) {
                if process::kill_process(child, process::Signal::KILL).is_ok() {
                    let _ = process::waitpid(Some(child), WaitOptions::empty());
                }
            }
        }
    }
}

/// Without process groups, only the provider itself is ended.
#[cfg(not(unix))]
mod system {
    pub fn send(_group: u32, _signal: super::Signal) {}

    pub fn has_members(_group: u32) -> bool {
        false
    }

    pub fn adopt_orphans() {}

    pub fn kill_orphans() {}
}
