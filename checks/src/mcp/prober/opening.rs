//! Opens a connection: the handshake, or the first stateless request.

use serde_json::{Value, json};

use super::{Prober, initialize_params, stream_head};
use crate::jsonrpc::{Caller, notification, reply_to};
use crate::mcp::eras::IMPOSSIBLE;
use crate::mcp::{META, R1, R2, R3, R4, R5, Revision, Revisions, Survey};
use crate::session::{Blocked, Step};
use crate::transcript::{Entry, Event, Exchange};
use crate::{Protocol, detect};

/// The data of the `endpoint` event of the HTTP+SSE transport.
pub fn endpoint_in(exchange: &Exchange) -> Option<String> {
    exchange.events.iter().find_map(|event| match event {
        Event::Message { body, sse: Some(fields), .. } if fields.event.as_deref() == Some("endpoint") => {
            Some(body.text().into_owned())
        }
        _ => None,
    })
}

impl Prober<'_, '_> {
    pub(in crate::mcp) fn begin(&mut self, revision: Option<Revision>) {
        let (transport, revision) = (self.session.link.transport(), revision.map(Revision::date));
        self.survey = Survey::new(transport, revision);
        self.session.record(&Entry::Begin {
            protocol: Protocol::Mcp,
            transport,
            revision: revision.map(str::to_owned),
        });
    }

    /// None when the server agrees to no revision that is wanted and not yet `judged`.
    pub fn open(&mut self, judged: &[Revision]) -> Option<Step> {
        self.session.check = "mcp-lifecycle";
        if self.is_modern() {
            self.begin(Some(R5));
            return Some(self.open_stateless());
        }
        let asked = self.survey.revision;
        let takes_older = self.session.options.revisions == Revisions::Newest;
        let mut tries =
            [R4, R3, R2, R1].into_iter().filter(|older| *older == asked || takes_older && *older < asked).peekable();
        let (exchanges, agreed) = loop {
            let revision = tries.next()?;
            let exchanges = self
                .shake_hands("initialize", revision.date())
                .inspect_err(|blocked| self.session.no_verdict(&blocked.0))
                .ok()?;
            let last = exchanges.last()?;
            if let Some(reason) =
                detect::never_reached(last, self.session).filter(|_| !self.eras.is_mcp() || self.eras.old_sse)
            {
                self.session.no_verdict(reason);
                return None;
            }
            let (reply, is_dual) = (reply_to(last), self.eras.modern && !self.eras.legacy);
            let offer = reply.get("result").get("protocolVersion").str();
            match offer.map(Revision::from_date) {
                Some(Some(agreed)) if agreed < R5 && !judged.contains(&agreed) && (takes_older || agreed == asked) => {
                    break (exchanges, agreed);
                }
                Some(_) if offer.is_some_and(|offer| offer.parse::<jiff::civil::Date>().is_ok()) => {
                    self.eras.offer = offer.map(str::to_owned);
                    self.part();
                    if offer.and_then(Revision::from_date).is_some() {
                        return None;
                    }
                }
                _ if is_dual && !reply.get("result").exists() => {
                    self.session.settle(last);
                    (self.eras.may_be_legacy, self.eras.refusal) = (false, exchanges.into_iter().last());
                    return None;
                }
                _ if reply.get("error").exists() && tries.peek().is_some() => {}
                _ if reply.get("error").exists() && !takes_older => return None,
                // It agreed to nothing and offered nothing, which is the fault to report.
                _ => break (exchanges, revision),
            }
        };
        self.eras.legacy = true;
        self.begin(Some(agreed));
        Some(self.finish_handshake(exchanges))
    }

    /// Starts afresh and sends `initialize`, without putting anything on the record.
    pub(in crate::mcp) fn shake_hands(&mut self, intent: &str, version: &str) -> Step<Vec<Exchange>> {
        self.part();
        self.session.connect()?;
        let mut exchanges = Vec::new();
        if self.eras.old_sse {
            let mut connect = self.session.exchange("sse-connect", "opening the event stream");
            self.session.send_with(&mut connect, Default::default(), Some(stream_head()));
            self.session.wait(&mut connect, |connect| endpoint_in(connect).is_some() || connect.all_ended());
            self.endpoint = endpoint_in(&connect);
            exchanges.push(connect);
            if self.endpoint.is_none() {
                return Ok(exchanges);
            }
        }
        self.survey.ledger = crate::jsonrpc::Ledger::new(self.survey.ledger.dialect);
        let exchange = match self.eras.opened.take_if(|(asked, _)| asked.date() == version) {
            Some((_, opened)) => opened,
            None => {
                let request = self.request("initialize", initialize_params(version));
                self.attempt(intent, &format!("initialize with version {version}"), vec![(&request).into()])
            }
        };
        self.take_session_id(&exchange);
        exchanges.push(exchange);
        Ok(exchanges)
    }

    fn finish_handshake(&mut self, exchanges: Vec<Exchange>) -> Step {
        self.note(&Entry::Connected);
        let mut succeeded = false;
        for exchange in exchanges {
            succeeded = reply_to(&self.commit(exchange)).get("result").is_object();
        }
        if !succeeded || !self.session.is_connected() {
            self.part();
            return Err(Blocked("`initialize` failed".into()));
        }
        let initialized = notification("notifications/initialized", Value::Null);
        let was_opening = std::mem::replace(&mut self.is_opening, true);
        let sent =
            self.with_sentinel("notification", "notifications/initialized", (&initialized).into(), Default::default());
        self.is_opening = was_opening;
        sent?;
        if self.session.is_connected() {
            Ok(())
        } else {
            Err(Blocked("it did not survive `notifications/initialized`".into()))
        }
    }

    fn open_stateless(&mut self) -> Step {
        // A process that has only refused `initialize` is as good as new.
        if self.eras.refusal.is_none() || !self.session.is_connected() {
            self.session.connect().inspect_err(|blocked| self.session.no_verdict(&blocked.0))?;
        }
        self.note(&Entry::Connected);
        self.session.check = "mcp-stateless";
        self.unsupported_version("as the first request", "server/discover")?;
        self.call("discover", "server/discover", "server/discover", Value::Null)?;
        if self.survey.is_open { Ok(()) } else { Err(Blocked("`server/discover` failed".into())) }
    }

    pub(in crate::mcp) fn unsupported_version(&mut self, when: &str, method: &str) -> Step {
        let params = json!({"_meta": {format!("{META}protocolVersion"): IMPOSSIBLE}});
        self.call("unsupported-version", &format!("{method} with version {IMPOSSIBLE}, {when}"), method, params)
            .map(drop)
    }

    /// Opens a new connection in the revision that was agreed.
    pub(super) fn reopen(&mut self) -> Step {
        if !self.is_modern() {
            let exchanges = self.shake_hands("initialize", self.survey.revision.date())?;
            if !exchanges.last().is_some_and(|last| reply_to(last).get("result").exists()) {
                exchanges.iter().for_each(|exchange| self.session.settle(exchange));
                self.part();
                return Err(Blocked("the server did not come back".into()));
            }
            return self.finish_handshake(exchanges);
        }
        self.session.connect()?;
        self.note(&Entry::Connected);
        Ok(())
    }
}
