//! What the checks need from a transport.

use std::io::Read;
use std::time::{Duration, Instant};

use url::Url;

use super::report::Footprint;
use super::transcript::{Event, NetworkUse, Sent, Transport};

const NO_LOGIN: &str = "this link cannot log in";

/// Moves bytes and reports events. Whatever the provider does is an event, never an error.
pub trait Link {
    fn transport(&self) -> Transport;

    /// Starts the provider, or readies a connection. The error says why that is impossible.
    fn open(&mut self) -> Result<(), String>;

    /// Queues a message and returns at once.
    fn send(&mut self, message: &Sent);

    /// The events that have arrived, waiting up to `wait` for the first.
    fn receive(&mut self, wait: Duration) -> Vec<Event>;

    /// The clock that deadlines go by. A simulated link has one of its own, and never waits.
    fn now(&self) -> Instant {
        Instant::now()
    }

    fn sleep(&mut self, pause: Duration) {
        std::thread::sleep(pause);
    }

    /// How many bytes have arrived of a message that is not yet complete, and those bytes if they are few.
    fn unfinished(&self) -> (usize, Option<Vec<u8>>) {
        (0, None)
    }

    /// Closes the provider's input.
    fn close_input(&mut self) {}

    /// Stops reading one HTTP response.
    fn hang_up(&mut self, _channel: u32) {}

    /// Ends the provider, after giving it `grace` to end by itself.
    fn close(&mut self, grace: Duration);

    /// The end of what the provider wrote to stderr.
    fn stderr(&self) -> String {
        String::new()
    }

    /// Whether we see what it writes there.
    fn has_log(&self) -> bool {
        true
    }

    /// The whole lines that it has written there since this was last asked.
    fn take_log(&mut self) -> String {
        String::new()
    }

    /// Ends an HTTP server that was started for this link, so that `open` starts it anew. False for any other.
    fn restart(&mut self) -> bool {
        false
    }

    /// Closes all three pipes, watches what is left until that has been idle for `window`, and ends it.
    /// None where this system does not show it.
    fn abandon(&mut self, _window: Duration) -> Option<Aftermath> {
        None
    }

    /// Uses each connection again from now on, as a busy client does.
    fn keep_connections(&mut self) {}

    /// What the provider holds now, if it was started for this link and the system shows that.
    fn footprint(&self) -> Option<Footprint> {
        None
    }

    /// Whether the user asked for the provider's network to be watched.
    fn is_watched(&self) -> bool {
        false
    }

    /// Where the provider has tried to go, or why that is not known. Asked once it has ended.
    fn traffic(&mut self) -> Result<NetworkUse, String> {
        Err("only a stdio server can be confined".into())
    }

    /// The path of the provider's URL.
    fn path(&self) -> &str {
        ""
    }

    /// What the transport did on its own to reach the provider, such as following a redirect, each as a sentence.
    fn detours(&self) -> Vec<String> {
        Vec::new()
    }

    /// Whether a redirect was delivered because following it led only to more of them.
    fn has_endless_redirects(&self) -> bool {
        false
    }

    /// The provider's URL as a client knows it, without credentials or a query.
    fn address(&self) -> Option<Url> {
        None
    }

    /// Makes one HTTP request apart from all others, and returns its events within `wait`. Of a stream, only the head.
    ///
    /// An anonymous one may name another origin. The provider supplied that, so the link has to refuse what
    /// [`crate::basics::address::objection`] objects to, keep the user's headers to the provider's own origin,
    /// and follow no redirect.
    fn visit(&mut self, request: &Sent, _wait: Duration) -> Vec<Event> {
        vec![Event::End { channel: request.channel, error: Some(NO_LOGIN.into()) }]
    }

    /// Sends this bearer token to the provider from now on, like a header of the user's.
    fn use_token(&mut self, _token: &str) -> Result<(), String> {
        Err(NO_LOGIN.into())
    }

    /// Readies the loopback URL that a browser comes back to: the one that is `wanted`, or any.
    fn redirect_uri(&mut self, _wanted: Option<&str>) -> Result<String, String> {
        Err(NO_LOGIN.into())
    }

    /// Has a person approve this page, and returns the URL that their browser came back to.
    fn approve(&mut self, _page: &Url, _patience: Duration) -> Result<Url, String> {
        Err(NO_LOGIN.into())
    }

    /// Opens a file that the provider cites, or says why it may not be read.
    fn open_cited(&self, uri: &str) -> Result<Box<dyn Read>, String>;
}

/// What became of a provider whose pipes were closed.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Aftermath {
    Ended,
    Idle,
    Busy,
}
