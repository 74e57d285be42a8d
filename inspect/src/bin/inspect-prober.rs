//! Runs the `inspect` beside it, since `uvx inspect-prober` looks for a command with the name of the package.

use std::io;
use std::process::{Command, ExitCode};

const NO_VERDICT: u8 = 3;

fn main() -> ExitCode {
    run().unwrap_or_else(|error| {
        eprintln!("inspect-prober: could not run the `inspect` that is installed beside it: {error}");
        NO_VERDICT.into()
    })
}

fn run() -> io::Result<ExitCode> {
    let name = format!("inspect{}", std::env::consts::EXE_SUFFIX);
    let mut command = Command::new(std::env::current_exe()?.canonicalize()?.with_file_name(name));
    command.args(std::env::args_os().skip(1));
    #[cfg(unix)]
    return Err(std::os::unix::process::CommandExt::exec(&mut command));
    #[cfg(windows)]
    return Ok(command.status()?.code().and_then(|code| code.try_into().ok()).unwrap_or(NO_VERDICT).into());
}
