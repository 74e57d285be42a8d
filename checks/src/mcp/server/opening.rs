//! Opens a connection: the handshake, or the first stateless request.

use serde_json::{Value, json};

use super::detection::IMPOSSIBLE;
use super::prober::Prober;
use crate::engine::record::{Blocked, Step};
use crate::engine::transcript::{Entry, Exchange, RequestHead};
use crate::intent::Intent;
use crate::jsonrpc::matching::Ledger;
use crate::jsonrpc::server::caller::{Caller, reply_to};
use crate::jsonrpc::server::probe::Probe;
use crate::jsonrpc::wire::notification;
use crate::mcp::surface::survey::Survey;
use crate::mcp::wire::headers::stream_head;
use crate::mcp::wire::messages::{META, initialize_params};
use crate::mcp::wire::revisions::Feature;
use crate::mcp::wire::streams::endpoint_in;
use crate::options::{Protocol, Revision, Revisions};

impl Prober<'_, '_> {
    pub(super) fn begin(&mut self, revision: Option<Revision>) {
        let (transport, revision) = (self.session.link.transport(), revision.map(Revision::date));
        self.survey = Survey::new(transport, revision);
        self.session.record.write(&Entry::Begin {
            protocol: Protocol::Mcp,
            transport,
            revision: revision.map(str::to_owned),
        });
    }

    /// None when the server agrees to no revision that is wanted and not yet `judged`.
    pub fn open(&mut self, judged: &[Revision]) -> Option<Step> {
        self.session.record.check = "mcp-lifecycle";
        if self.is_modern() {
            self.begin(Some(self.survey.revision));
            return Some(self.open_stateless());
        }
        let asked = self.survey.revision;
        let takes_older = self.state.options.revisions == Revisions::Newest;
        let mut tries =
            Feature::Handshake.revisions().filter(|older| *older == asked || takes_older && *older < asked).peekable();
        let (exchanges, agreed) = loop {
            let revision = tries.next()?;
            let exchanges = self
                .shake_hands(Intent::Initialize, revision.date())
                .inspect_err(|blocked| self.session.record.no_verdict(&blocked.0))
                .ok()?;
            let last = exchanges.last()?;
            if let Some(reason) =
                self.session.never_reached(last).filter(|_| !self.detection.is_mcp() || self.detection.old_sse)
            {
                self.session.record.no_verdict(reason);
                return None;
            }
            let (reply, is_dual) = (reply_to(last), self.detection.modern && !self.detection.legacy);
            let offer = reply.get("result").get("protocolVersion").str();
            match offer.map(Revision::from_date) {
                Some(Some(agreed))
                    if agreed.has(Feature::Handshake)
                        && !judged.contains(&agreed)
                        && (takes_older || agreed == asked) =>
                {
                    break (exchanges, agreed);
                }
                Some(_) if offer.is_some_and(|offer| offer.parse::<jiff::civil::Date>().is_ok()) => {
                    self.detection.offer = offer.map(str::to_owned);
                    self.part();
                    if offer.and_then(Revision::from_date).is_some() {
                        return None;
                    }
                }
                _ if is_dual && !reply.get("result").exists() => {
                    self.session.settle(last);
                    (self.detection.may_be_legacy, self.detection.refusal) = (false, exchanges.into_iter().last());
                    return None;
                }
                _ if reply.get("error").exists() && tries.peek().is_some() => {}
                _ if reply.get("error").exists() && !takes_older => return None,
                // It agreed to nothing and offered nothing, which is the fault to report.
                _ => break (exchanges, revision),
            }
        };
        self.detection.legacy = true;
        self.begin(Some(agreed));
        Some(self.finish_handshake(exchanges))
    }

    /// Starts afresh and sends `initialize`, without putting anything on the record.
    pub(super) fn shake_hands(&mut self, intent: Intent, version: &str) -> Step<Vec<Exchange>> {
        self.part();
        self.detection.has_stateless_process = false;
        self.session.connect()?;
        self.session.allow_full_start();
        let mut exchanges = Vec::new();
        if self.detection.old_sse {
            let connect = self.session.exchange(Intent::SseConnect, "opening the event stream");
            exchanges.push(self.open_old_stream(connect));
            if self.client.endpoint.is_none() {
                return Ok(exchanges);
            }
        }
        self.survey.ledger = Ledger::new(self.survey.ledger.dialect);
        let exchange = match self.detection.opened.take_if(|(asked, _)| asked.date() == version) {
            Some((_, opened)) => opened,
            None => {
                let request = self.request("initialize", initialize_params(version, &self.declared));
                self.attempt(&Probe::new(intent, format!("initialize with version {version}"), &request))
            }
        };
        self.take_session_id(&exchange);
        exchanges.push(exchange);
        Ok(exchanges)
    }

    pub(super) fn open_old_stream(&mut self, mut connect: Exchange) -> Exchange {
        let head = RequestHead { user: self.client.user.clone(), ..stream_head() };
        self.client.stream = Some(self.session.send_with(&mut connect, Default::default(), Some(head)));
        self.session.wait(&mut connect, |connect| endpoint_in(connect).is_some() || connect.all_ended());
        self.client.endpoint = endpoint_in(&connect);
        connect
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
        self.send_initialized()
    }

    pub(super) fn plan_initialized(&mut self) -> Probe {
        let method = "notifications/initialized";
        Probe::new(Intent::Notification, method, &notification(method, Value::Null))
            .followed_by(self.sentinel(), Default::default())
    }

    pub(super) fn send_initialized(&mut self) -> Step {
        let initialized = self.plan_initialized();
        let was_opening = std::mem::replace(&mut self.is_opening, true);
        let sent = self.make(&initialized);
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
        let is_kept = self.detection.has_stateless_process;
        if self.detection.refusal.is_none() && !is_kept || !self.session.is_connected() {
            self.session.connect().inspect_err(|blocked| self.session.record.no_verdict(&blocked.0))?;
        }
        self.note(&Entry::Connected);
        self.session.record.check = "mcp-stateless";
        if !is_kept {
            let first = self.unsupported_version("as the first request", "server/discover");
            self.make(&first)?;
        }
        self.call(Intent::Discover, "server/discover", "server/discover", Value::Null)?;
        if self.survey.is_open { Ok(()) } else { Err(Blocked("`server/discover` failed".into())) }
    }

    pub(super) fn unsupported_version(&mut self, when: &str, method: &str) -> Probe {
        let params = json!({"_meta": {format!("{META}protocolVersion"): IMPOSSIBLE}});
        self.plan(Intent::UnsupportedVersion, &format!("{method} with version {IMPOSSIBLE}, {when}"), method, params)
    }

    /// Opens a new connection in the revision that was agreed.
    pub(super) fn reopen(&mut self) -> Step {
        if !self.is_modern() {
            let exchanges = self.shake_hands(Intent::Initialize, self.survey.revision.date())?;
            if !exchanges.last().is_some_and(|last| reply_to(last).get("result").exists()) {
                exchanges.iter().for_each(|exchange| self.session.settle(exchange));
                self.part();
                if !self.is_opening && self.session.link.restart() && self.comes_back() {
                    return Ok(());
                }
                return Err(Blocked("the server did not come back".into()));
            }
            return self.finish_handshake(exchanges);
        }
        self.session.connect()?;
        self.note(&Entry::Connected);
        Ok(())
    }
}
