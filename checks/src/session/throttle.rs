//! A request that an HTTP server turns away for now is sent again, and the refusal stays off the record.

use std::collections::HashMap;
use std::time::Duration;

use super::Session;
use crate::transcript::{Event, Exchange};

const FIRST_PAUSE: Duration = Duration::from_millis(50);

#[derive(Default)]
pub(super) struct Throttle {
    /// Off for vectors and scripts, whose every reply is compared as it came.
    is_heeded: bool,
    /// By channel: the status of a refusal that is still arriving, and its `Retry-After`.
    refusals: HashMap<u32, (u16, Option<Duration>)>,
    /// The pauses since a request last got through.
    waited: Duration,
    /// Why nothing more is sent.
    pub gave_up: Option<String>,
}

impl Session<'_> {
    pub(crate) fn heed_throttling(&mut self) {
        self.throttle.is_heeded = true;
    }

    /// Whether the server kept turning requests away, so that the last exchange shows nothing about it.
    pub fn is_turned_away(&self) -> bool {
        self.throttle.gave_up.is_some()
    }

    /// Takes an event that belongs to such a refusal, and says how long it paused for it.
    pub(super) fn take_refusal(&mut self, exchange: &Exchange, event: &Event) -> Option<Duration> {
        let sent_on = |channel: &u32| exchange.sent.iter().find(|sent| sent.channel == *channel);
        match event {
            Event::Head { channel, status, headers } if self.throttle.is_heeded && sent_on(channel).is_some() => {
                let retry_after = headers.get("retry-after");
                if *status != 429 && (*status != 503 || retry_after.is_none()) {
                    self.throttle.waited = Duration::ZERO;
                    return None;
                }
                let seconds = retry_after.and_then(|text| text.parse::<u32>().ok());
                self.throttle.refusals.insert(*channel, (*status, seconds.map(|n| Duration::from_secs(n.into()))));
                Some(Duration::ZERO)
            }
            Event::Message { channel, .. } => self.throttle.refusals.get(channel).map(|_| Duration::ZERO),
            Event::End { channel, .. } => {
                let ((status, asked), sent) = self.throttle.refusals.remove(channel).zip(sent_on(channel))?;
                let pause = asked.unwrap_or(self.throttle.waited).max(FIRST_PAUSE);
                self.throttle.waited += pause;
                if self.throttle.waited > self.options.timeout {
                    let reason = format!("it turns requests away with HTTP {status} for longer than --timeout");
                    self.no_verdict(&reason);
                    self.throttle.gave_up = Some(reason);
                    return None;
                }
                self.link.sleep(pause);
                self.link.send(sent);
                Some(pause)
            }
            _ => None,
        }
    }
}
