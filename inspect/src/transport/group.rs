//! Ends a provider together with everything that it started.

use std::collections::BTreeSet;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

/// The time between asking a process to end and killing it.
pub const TERM_GRACE: Duration = Duration::from_millis(300);

static LIVE: Mutex<BTreeSet<u32>> = Mutex::new(BTreeSet::new());

/// The process groups that were started and have not been swept.
pub(crate) fn live() -> MutexGuard<'static, BTreeSet<u32>> {
    LIVE.lock().unwrap_or_else(PoisonError::into_inner)
}

#[derive(Clone, Copy)]
pub enum Signal {
    Interrupt,
    Terminate,
    Kill,
}

/// Ends what is left of a group whose leader has been waited for.
pub(crate) async fn sweep(group: u32) {
    for signal in [Signal::Terminate, Signal::Kill] {
        let deadline = tokio::time::Instant::now() + TERM_GRACE;
        send(group, signal);
        while system::has_members(group) && tokio::time::Instant::now() < deadline {
            tokio::time::sleep(Duration::from_millis(2)).await;
        }
    }
    live().remove(&group);
    #[cfg(unix)]
    super::warden::forget(group);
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
    crate::cleanup::run_all();
    kill_orphans();
    std::process::exit(code)
}

pub use system::{adopt_orphans, kill_orphans};
pub(crate) use system::{enclose, leader, send, start_apart};

#[cfg(unix)]
mod system {
    use std::os::unix::process::CommandExt;
    use std::process::Stdio as Pipe;

    use rustix::process::{self, Pid, WaitOptions};
    use tokio::process::{Child, Command};

    use super::Signal;
    use crate::Stdio;
    use crate::transport::footprint::children_of;
    use crate::transport::warden;

    pub fn leader(program: &str, _spec: &Stdio) -> std::io::Result<Command> {
        let mut command = Command::new(program);
        command.process_group(0);
        Ok(command)
    }

    /// It has led its group from the start.
    pub fn enclose(leader: &Child) {
        leader.id().into_iter().for_each(warden::watch);
    }

    /// Starts a program of the user's, which is to outlive the run. It ends up as no descendant of this process.
    pub fn start_apart(words: &[String]) {
        let mut launcher = std::process::Command::new("/bin/sh");
        launcher.args(["-c", r#""$@" &"#, "sh"]).args(words).process_group(0);
        launcher.stdin(Pipe::null()).stdout(Pipe::null()).stderr(Pipe::null());
        // The program is orphaned when the launcher ends, and nothing is adopted until then.
        let _alone = super::live();
        #[cfg(target_os = "linux")]
        let adopter = process::child_subreaper().ok().flatten();
        #[cfg(target_os = "linux")]
        let _ = process::set_child_subreaper(None);
        let _ = launcher.status();
        #[cfg(target_os = "linux")]
        let _ = process::set_child_subreaper(adopter);
    }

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
        warden::appoint();
        #[cfg(target_os = "linux")]
        let _ = process::set_child_subreaper(Some(process::getpid()));
    }

    /// Kills every child that this process still has. Linux alone lists them.
    pub fn kill_orphans() {
        const GENERATIONS: usize = 16;
        for _ in 0..GENERATIONS {
            let children = children_of("self");
            if children.is_empty() {
                return;
            }
            for child in children.iter().filter_map(|id| pid(id.parse().ok()?)) {
                if process::kill_process(child, process::Signal::KILL).is_ok() {
                    let _ = process::waitpid(Some(child), WaitOptions::empty());
                }
            }
        }
    }
}

/// A job object stands for the group. Closing it kills its members, also when this process is killed.
#[cfg(windows)]
mod system {
    use std::collections::BTreeMap;
    use std::io;
    use std::os::windows::process::CommandExt;
    use std::process::Stdio as Pipe;
    use std::sync::{Mutex, MutexGuard, PoisonError};

    use tokio::process::{Child, Command};
    use win32job::{ExtendedLimitInfo, Job, JobError};

    use super::Signal;
    use crate::Stdio;

    fn jobs() -> MutexGuard<'static, BTreeMap<u32, Job>> {
        static JOBS: Mutex<BTreeMap<u32, Job>> = Mutex::new(BTreeMap::new());
        JOBS.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn new_job() -> Result<Job, JobError> {
        Job::create_with_limit_info(ExtendedLimitInfo::new().limit_kill_on_job_close().limit_breakaway_ok())
    }

    /// Windows itself looks only for `.exe`, and `npx` is `npx.cmd`.
    pub fn leader(program: &str, spec: &Stdio) -> io::Result<Command> {
        let given = spec.env.iter().rfind(|(name, _)| name.eq_ignore_ascii_case("PATH"));
        let path = given.map(|(_, value)| value.into()).or_else(|| std::env::var_os("PATH"));
        let folder = std::path::absolute(spec.cwd.as_deref().unwrap_or(".".as_ref()))?;
        which::which_in(program, path, folder).map(Command::new).map_err(io::Error::other)
    }

    /// One that has already ended cannot join a job, and then its exit status says more than that error.
    pub fn enclose(leader: &Child) {
        if let (Some(group), Some(handle), Ok(job)) = (leader.id(), leader.raw_handle(), new_job())
            && job.assign_process(handle as isize).is_ok()
        {
            jobs().insert(group, job);
        }
    }

    /// Starts a program of the user's, which is to outlive the run. A job around ours may forbid it to leave.
    pub fn start_apart(words: &[String]) {
        const CREATE_BREAKAWAY_FROM_JOB: u32 = 0x0100_0000;
        let Some((program, arguments)) = words.split_first() else { return };
        let mut command = std::process::Command::new(program);
        command.args(arguments).stdin(Pipe::null()).stdout(Pipe::null()).stderr(Pipe::null());
        if command.creation_flags(CREATE_BREAKAWAY_FROM_JOB).spawn().is_err() {
            let _ = command.creation_flags(0).spawn();
        }
    }

    pub fn send(group: u32, signal: Signal) {
        // The console has given Ctrl-C to every process, and there is no other way to ask one to end.
        if !matches!(signal, Signal::Interrupt) {
            jobs().remove(&group);
        }
    }

    pub fn has_members(group: u32) -> bool {
        jobs().get(&group).is_some_and(|job| job.query_process_id_list().is_ok_and(|ids| !ids.is_empty()))
    }

    /// Whatever a provider starts before it has joined its job ends with this process. For a binary, not a library.
    pub fn adopt_orphans() {
        let _ = new_job().and_then(|job| job.assign_current_process().map(|()| job.into_handle()));
    }

    /// The job of [`adopt_orphans`] does this when the process ends.
    pub fn kill_orphans() {}
}
