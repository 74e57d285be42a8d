//! A run against a provider.

use super::detect::{self, Found};
use super::settings::Settings;
use crate::engine::judge::Judge;
use crate::engine::link::Link;
use crate::engine::observer::Observer;
use crate::engine::session::{PARTING, Session};
use crate::mcp::contract::Collector;
use crate::settings::Options;
use crate::{cgp, jsonrpc, mcp};

/// Probes the provider behind `link` and ends it. The judge that comes back makes the report.
pub fn run(link: &mut dyn Link, options: &Options, observer: &mut dyn Observer) -> Judge {
    probe(link, &options.clone().into(), observer)
}

/// The same with all settings.
pub fn probe(link: &mut dyn Link, settings: &Settings, observer: &mut dyn Observer) -> Judge {
    let collect = |_| Collector::new(Some(settings.options.revisions), settings.options.cleaner.clone());
    let mut observers = (settings.contract.as_ref().map(collect), observer);
    let mut judge = converse(link, settings, &mut observers);
    if let Some((collector, contract)) = observers.0.zip(settings.contract.as_ref()) {
        collector.hold_to(contract, &mut judge);
    }
    judge
}

fn converse(link: &mut dyn Link, settings: &Settings, observer: &mut dyn Observer) -> Judge {
    let mut session = Session::new(link, &settings.options, observer);
    session.allow_in_flight(settings.in_flight);
    session.judge.consult(mcp::sdk::Sdks::default());
    match detect::protocol(&mut session) {
        Ok(Found::Cgp(opening)) => cgp::provider::run(&mut session, (&settings.options).into(), opening),
        Ok(Found::Mcp(detection)) => mcp::server::run::run(&mut session, &settings.into(), *detection),
        Ok(Found::Jsonrpc) => jsonrpc::run(&mut session),
        Err(blocked) => session.no_verdict(blocked.0),
    }
    session.disconnect(PARTING);
    session.link.detours().into_iter().for_each(|detour| session.note(detour));
    session.judge
}
