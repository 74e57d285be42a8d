//! A provider is in a process group of its own, so the terminal's signals reach it only through us.

use inspect::transport::RUNTIME;
use inspect::transport::group::{Signal, forward_and_exit};

#[cfg(unix)]
pub fn forward() {
    use tokio::signal::unix::{SignalKind, signal};
    let _context = RUNTIME.enter();
    let kinds = [
        (SignalKind::interrupt(), Signal::Interrupt),
        (SignalKind::terminate(), Signal::Terminate),
        (SignalKind::hangup(), Signal::Terminate),
    ];
    for (kind, forwarded) in kinds {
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
