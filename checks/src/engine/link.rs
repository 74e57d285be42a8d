//! What the checks need from a transport.

use std::io::Read;
use std::time::{Duration, Instant};

use super::transcript::{Event, Sent, Traffic, Transport};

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

    /// Whether the user asked for the provider's network to be watched.
    fn is_watched(&self) -> bool {
        false
    }

    /// Where the provider has tried to go, or why that is not known. Asked once it has ended.
    fn traffic(&mut self) -> Result<Traffic, String> {
        Err("only a stdio provider can be confined".into())
    }

    /// The path of the provider's URL.
    fn path(&self) -> &str {
        ""
    }

    /// What the transport did on its own to reach the provider, such as following a redirect, each as a sentence.
    fn detours(&self) -> Vec<String> {
        Vec::new()
    }

    /// Opens a file that the provider cites, or says why it may not be read.
    fn open_cited(&self, uri: &str) -> Result<Box<dyn Read>, String>;
}
