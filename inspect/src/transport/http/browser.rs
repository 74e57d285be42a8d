//! Shows a person the page on which they approve a login.

use std::io::Write;
use std::process::{Command, Stdio};
use std::time::Duration;

use url::Url;

const OPENER: &str = if cfg!(windows) {
    "rundll32 url.dll,FileProtocolHandler"
} else if cfg!(target_os = "macos") {
    "open"
} else {
    "xdg-open"
};

/// Prints the URL, and hands it as one argument to `$BROWSER` or to the system. No shell reads it.
pub fn open(url: &Url, patience: Duration) {
    let seconds = patience.as_secs_f64();
    let _ = writeln!(std::io::stderr(), "inspect: to log in, approve this page within {seconds} s:\n    {url}");
    let chosen = std::env::var("BROWSER").ok().filter(|command| !command.trim().is_empty());
    let words = shlex::split(chosen.as_deref().unwrap_or(OPENER)).unwrap_or_default();
    let Some((program, arguments)) = words.split_first() else { return };
    let mut command = Command::new(program);
    command.args(arguments).arg(url.as_str()).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    // Without a browser, the person follows the printed URL.
    if let Ok(mut browser) = command.spawn() {
        std::thread::spawn(move || browser.wait());
    }
}
