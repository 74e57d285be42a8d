//! The stdio loop and the HTTP listener that all protocols share.

use std::io::{BufRead, Write};
use std::time::Duration;

use anyhow::{Context, Result};

use crate::scratch;

/// What a provider does about one message on stdio.
#[derive(Default)]
pub struct Output {
    /// Already framed.
    pub bytes: Vec<u8>,
    /// Later messages are answered in the meantime.
    pub delay: Duration,
    pub exit: Option<i32>,
}

fn write(bytes: &[u8]) {
    let mut stdout = std::io::stdout().lock();
    if let Err(error) = stdout.write_all(bytes).and_then(|()| stdout.flush()) {
        stdout_failed(&error);
    }
}

/// A closed pipe is the reader's choice, and no failure.
pub fn stdout_failed(error: &std::io::Error) -> ! {
    if error.kind() == std::io::ErrorKind::BrokenPipe {
        scratch::exit(0);
    }
    eprintln!("example-provider: stdout cannot be written: {error}");
    scratch::exit(2)
}

impl Output {
    pub fn perform(self) {
        if self.delay.is_zero() {
            write(&self.bytes);
        } else {
            std::thread::spawn(move || {
                std::thread::sleep(self.delay);
                write(&self.bytes);
            });
        }
        if let Some(code) = self.exit {
            scratch::exit(code);
        }
    }
}

/// Answers each line until the input ends.
pub fn lines(mut answer: impl FnMut(&[u8]) -> Output) -> Result<()> {
    for line in std::io::stdin().lock().split(b'\n') {
        answer(&line?).perform();
    }
    Ok(())
}

/// Prints the URL, then serves until the process is ended.
pub fn http(address: &str, path: &str, app: axum::Router) -> Result<()> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let listener =
            tokio::net::TcpListener::bind(address).await.with_context(|| format!("cannot listen on {address}"))?;
        write(format!("http://{}{path}\n", listener.local_addr()?).as_bytes());
        let listener = axum::serve::ListenerExt::tap_io(listener, |stream| drop(stream.set_nodelay(true)));
        Ok(axum::serve(listener, app).await?)
    })
}
