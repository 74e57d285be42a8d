//! What makes the proxy stand for its server, as far as a system allows.

pub use of_this::*;

#[cfg(unix)]
mod of_this {
    use std::fs::File;
    use std::io;
    use std::os::unix::process::ExitStatusExt;
    use std::process::{Command, ExitStatus};

    use rustix::process::{Pid, Signal};

    use crate::Stdio;

    /// The server stays in this process group, so that what an app sends to the group reaches it.
    pub fn command(program: &str, _spec: &Stdio) -> io::Result<Command> {
        #[cfg_attr(not(target_os = "linux"), allow(unused_mut))]
        let mut command = Command::new(program);
        #[cfg(target_os = "linux")]
        #[allow(unsafe_code)]
        // SAFETY: it is one system call, and allocates nothing. An app that kills the proxy means the server.
        unsafe {
            use std::os::unix::process::CommandExt;
            command.pre_exec(|| Ok(rustix::process::set_parent_process_death_signal(Some(Signal::KILL))?));
        }
        Ok(command)
    }

    pub fn pass_signal(server: u32, number: i32) {
        let pid = i32::try_from(server).ok().and_then(Pid::from_raw);
        let _ =
            pid.map(|pid| rustix::process::kill_process(pid, Signal::from_named_raw(number).unwrap_or(Signal::TERM)));
    }

    /// As a shell gives it.
    pub fn code_of(status: ExitStatus) -> u8 {
        status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8
    }

    pub fn close_stdin() {
        let _ = File::open("/dev/null").map(rustix::stdio::dup2_stdin);
    }

    pub fn close_stdout() {
        let _ = File::options().write(true).open("/dev/null").map(rustix::stdio::dup2_stdout);
    }
}

/// The console gives Ctrl-C to the server too, and the streams close when the proxy ends.
#[cfg(windows)]
mod of_this {
    use std::io;
    use std::process::{Command, ExitStatus};

    use crate::Stdio;
    use crate::transport::group;

    pub fn command(program: &str, spec: &Stdio) -> io::Result<Command> {
        group::adopt_orphans();
        Ok(group::leader(program, spec)?.into_std())
    }

    pub fn pass_signal(_server: u32, _number: i32) {}

    pub fn code_of(status: ExitStatus) -> u8 {
        status.code().and_then(|code| code.try_into().ok()).unwrap_or(1)
    }

    pub fn close_stdin() {}

    pub fn close_stdout() {}
}
