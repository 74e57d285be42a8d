//! A provider is in a process group of its own, so the terminal's signals reach it only through us.

use inspect::transport::RUNTIME;
use inspect::transport::group::{Signal, forward_and_exit};

/// The signals that end a process and can be caught, but for those that tell of a fault in it.
#[cfg(unix)]
fn fatal() -> Vec<i32> {
    use libc::*;
    let everywhere =
        [SIGHUP, SIGINT, SIGQUIT, SIGABRT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGVTALRM, SIGPROF, SIGXCPU];
    #[cfg(target_os = "linux")]
    let others = [SIGIO, SIGPWR, SIGSTKFLT, SIGSYS, SIGTRAP].into_iter().chain(SIGRTMIN()..=SIGRTMAX());
    #[cfg(not(target_os = "linux"))]
    let others = [];
    everywhere.into_iter().chain(others).collect()
}

#[cfg(unix)]
pub fn forward() {
    use tokio::signal::unix::{SignalKind, signal};
    let _context = RUNTIME.enter();
    // With a handler in place, a file that grows past its limit is an error of the write.
    let _ = signal(SignalKind::from_raw(libc::SIGXFSZ));
    for kind in fatal().into_iter().map(SignalKind::from_raw) {
        let forwarded = if kind == SignalKind::interrupt() { Signal::Interrupt } else { Signal::Terminate };
        let Ok(mut stream) = signal(kind) else { continue };
        RUNTIME.spawn(async move {
            stream.recv().await;
            forward_and_exit(forwarded, 128 + kind.as_raw_value())
        });
    }
}

#[cfg(not(unix))]
pub fn forward() {
    RUNTIME.spawn(async {
        if tokio::signal::ctrl_c().await.is_ok() {
            forward_and_exit(Signal::Interrupt, 130)
        }
    });
}
