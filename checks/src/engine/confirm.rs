//! What looks wrong in an answer that was given among other requests counts only if it also shows alone.

use std::collections::BTreeSet;
use std::time::Duration;

use super::session::Session;
use super::transcript::Exchange;

/// The pauses, in milliseconds, in which a server that went down under several requests may come back.
const COMEBACK: [u64; 5] = [100, 200, 400, 800, 1600];

/// What about an exchange may be due to the other requests in flight, in words that only have to compare.
pub type Doubts = BTreeSet<String>;

fn is_down(exchange: &Exchange) -> bool {
    exchange.sent.iter().all(|sent| exchange.never_reached(sent.channel).is_some())
}

/// Makes a probe, and returns the exchange that is to go on the record. `attempt` is told whether it is a repeat.
pub(crate) fn confirmed<'a, P: ?Sized>(
    prober: &mut P,
    session: impl Fn(&mut P) -> &mut Session<'a>,
    attempt: impl Fn(&mut P, bool) -> Exchange,
    own_doubts: impl Fn(&mut P, &Exchange) -> Doubts,
) -> Exchange {
    let doubts = |prober: &mut P, exchange: &Exchange| {
        let mut doubts = own_doubts(prober, exchange);
        for (place, sent) in exchange.sent.iter().enumerate() {
            let failure = exchange.status(sent.channel).filter(|status| *status >= 500);
            doubts.extend(failure.map(|status| format!("{place} got {status}")));
            doubts.extend(exchange.error(sent.channel).map(|_| format!("{place} was lost")));
        }
        doubts
    };
    let stalls = session(prober).stalls;
    session(prober).ahead.has_handed_over = false;
    let first = attempt(prober, false);
    let doubted = if session(prober).ahead.has_handed_over { doubts(prober, &first) } else { Doubts::new() };
    if doubted.is_empty() {
        return first;
    }
    let stalls_of_first = std::mem::replace(&mut session(prober).stalls, stalls);
    session(prober).ahead.is_paused = true;
    let mut again = attempt(prober, true);
    for pause in COMEBACK.map(Duration::from_millis) {
        if is_down(&again) && session(prober).ahead.is_cause_unclear {
            session(prober).link.sleep(pause);
            again = attempt(prober, true);
        }
    }
    let stands = is_down(&again) || doubted.is_subset(&doubts(prober, &again));
    let session = session(prober);
    session.ahead.is_paused = false;
    session.ahead.is_cause_unclear &= is_down(&again);
    if stands {
        session.stalls = stalls_of_first;
        return first;
    }
    session.go_one_at_a_time();
    again
}
