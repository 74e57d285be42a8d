//! One file for each MCP check, named as its source file is, and a few for what all checks share.

mod apps;
mod auth;
mod caching;
mod calls;
mod cancellation;
mod capabilities;
mod causes;
mod clients;
mod completion;
mod coverage;
mod evidence;
mod harm;
mod headers;
mod http;
mod lifecycle;
mod list;
mod load;
mod logging;
mod login;
mod messages;
mod observing;
mod outages;
mod own_tools;
mod pagination;
mod progress;
mod prompts;
mod reach;
mod real_use;
mod recovery;
mod resources;
mod rows;
mod sessions;
mod sse;
mod stateless;
mod subscriptions;
mod task_extension;
mod tasks;
mod tools;
mod widgets;

use std::time::Duration;

use inspect_checks::engine::link::Aftermath;
use inspect_checks::engine::transcript::{self, Event};
use inspect_checks::options::{Calls, McpOptions, Revision, Revisions};
use inspect_checks::{Options, Protocol, Transport};
use inspect_example_provider::mcp::faults::*;
use inspect_example_provider::mcp::{OTHER_TOKEN, Server, TOKEN, modes};
use inspect_example_provider::mode::{edit_list, nth, remove, set};
use inspect_example_provider::rpc::Edit::{Asked, Sent};
use inspect_example_provider::rpc::{Edit, Headers, Outgoing, error, notification};
use serde_json::{Value, json};

use crate::link::{Reply, Simulated};
use crate::outcome::Run;

/// 2024-11-05
pub const R1: Revision = Revision(1);
/// 2025-03-26
pub const R2: Revision = Revision(2);
/// 2025-06-18
pub const R3: Revision = Revision(3);
/// 2025-11-25
pub const R4: Revision = Revision(4);
/// 2026-07-28
pub const R5: Revision = Revision(5);

pub const HONEST: Edit = Sent(|_| {});

fn answer(server: &Server, sent: &transcript::Sent, token: Option<&str>) -> Reply {
    let Some(head) = &sent.http else { return Reply::Stdio(server.answer_line(sent.body.bytes())) };
    let token = if head.user.is_some() { Some(OTHER_TOKEN) } else { token };
    let user = token.filter(|_| !head.anonymous).map(|token| ("authorization".into(), format!("Bearer {token}")));
    let headers: Headers = user
        .into_iter()
        .chain(head.headers.0.iter().map(|(name, value)| (name.to_lowercase(), value.clone())))
        .collect();
    let uri = head.url.as_deref().unwrap_or("/mcp").parse().unwrap();
    Reply::Http(server.answer_http(&head.method, &uri, headers, sent.body.bytes()))
}

/// `needs` has the words of a mode's table row. With `stranger` too, the user has no token.
pub fn server(needs: &'static str, edit: Edit) -> Run {
    let transport = if needs.contains("http") { Transport::Http } else { Transport::Stdio };
    let token = Some(TOKEN).filter(|_| needs.contains("token") && !needs.contains("stranger"));
    let mut link = Simulated::new(transport, move || {
        // Most tests want a second page of tools, which an app would mind.
        let needs = if needs.contains("apps") { needs } else { format!("{needs} pages").leak() };
        let server = Server::new(Some(edit), needs);
        Box::new(move |sent| answer(&server, sent, token))
    });
    link.login = (needs.contains("login") && !needs.contains("stranger")).then(Default::default);
    let mut options = Options {
        protocol: Some(Protocol::Mcp),
        mcp: McpOptions {
            revisions: needs.split(' ').find_map(|word| word.parse().ok()).unwrap_or_default(),
            calls: Calls { read_only: true, all: needs.contains("writes"), ..Calls::default() },
            is_authorized: token.is_some(),
            users: Vec::from_iter(needs.contains("users").then(|| "bob".into())),
            ..McpOptions::default()
        },
        ..Options::default()
    };
    // The search for secrets by their form is not part of this crate.
    options.cleaner.hide("s3cr3t-Pa55w0rd");
    Run { link, options }
}

fn stdio(revision: Revision, edit: Edit) -> Run {
    server("", edit).with(|run| run.options.mcp.revisions = Revisions::One(revision))
}

fn http(revision: Revision, edit: Edit) -> Run {
    server("http", edit).with(|run| run.options.mcp.revisions = Revisions::One(revision))
}

fn pin(check: &'static str) {
    crate::outcome::pin(check, modes(), |mode| match mode {
        None => vec![("stdio", server("", HONEST)), ("http", server("http", HONEST))],
        Some(mode) if mode.name == "outlive-stdin" => {
            vec![("", server(mode.needs, HONEST).with(|run| run.link.outlives_input = true))]
        }
        Some(mode) if mode.name == "spin-when-abandoned" => {
            vec![("", server(mode.needs, HONEST).with(|run| run.link.aftermath = |_| Aftermath::Busy))]
        }
        Some(mode) => vec![("", server(mode.needs, mode.edit))],
    });
}

/// Answers with this status and nothing else.
fn bare_status(out: &mut Outgoing, status: u16) {
    (out.status, out.reply, out.stream) = (status, Value::Null, Default::default());
    out.before.clear();
}

fn header<'o>(out: &'o Outgoing, name: &str) -> Option<&'o str> {
    out.request_headers.get(name).map(String::as_str)
}
