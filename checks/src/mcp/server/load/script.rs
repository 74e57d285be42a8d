//! The requests that the clients of one era send. Each has worked alone.

use std::time::Duration;

use serde_json::{Value, json};

use super::Plan;
use crate::engine::body::Body;
use crate::engine::record::{Blocked, Step};
use crate::engine::transcript::{RequestHead, Sent};
use crate::intent::Intent;
use crate::jsonrpc::server::caller::Caller;
use crate::jsonrpc::server::probe::Probe;
use crate::jsonrpc::wire::notification;
use crate::mcp::server::allowed::Allowed;
use crate::mcp::server::company::ends_served;
use crate::mcp::server::prober::Prober;
use crate::mcp::server::reach::{Role, find_arguments, noun_of};
use crate::mcp::surface::inventory::LISTS;
use crate::mcp::surface::subjects::{GIVE_ARGUMENTS, TOOL};
use crate::mcp::surface::survey::Survey;
use crate::mcp::wire::messages::initialize_params;
use crate::mcp::wire::revisions::Feature;

/// The first ones of a script. Its lists and then its work follow.
pub const OPEN: usize = 0;
pub const CONFIRM: usize = 1;
pub const LISTEN: usize = 2;
pub const END: usize = 3;

/// A message that is written once, and sent with one id after another.
pub struct Template {
    /// Of its row in the report.
    pub name: String,
    pub is_request: bool,
    /// For a request, what follows its id.
    text: String,
    head: Option<RequestHead>,
    /// The print of an answer to it that broke no rule.
    pub sound: Option<u64>,
}

pub struct Script {
    pub survey: Survey,
    pub templates: Vec<Template>,
    pub lists: Vec<usize>,
    /// The calls or, without any, the harmless request.
    pub work: Vec<usize>,
    /// How long the slowest of them took alone.
    pub slowest: Duration,
    /// Over stdio and HTTP+SSE, all clients are calls in flight on the prober's connection.
    pub is_shared: bool,
    /// The stream of a request may stay open after its response.
    pub has_open_streams: bool,
    /// It calls a tool that may rightly keep something of each call.
    pub is_storing: bool,
}

pub fn row_name(tool: &str) -> String {
    format!("{} {tool}", TOOL.noun)
}

/// Whether the server may rightly keep something of each call.
fn stores(allowed: &Allowed) -> bool {
    let says_it_writes = allowed.tool["annotations"]["readOnlyHint"] == false;
    let makes_things = Role::of(&allowed.tool).creates() && !noun_of(&allowed.tool).is_empty();
    allowed.may_write() && (says_it_writes || makes_things)
}

/// Leave to call a tool in a run is not leave to write ten thousand times.
fn may_repeat(allowed: &Allowed, plan: &Plan) -> bool {
    let only_changes = matches!(Role::of(&allowed.tool), Role::Reads | Role::Changes);
    !allowed.may_write()
        || plan.named.iter().any(|name| name == allowed.name())
        || !allowed.is_called_once() && (allowed.is_disposable || only_changes && !stores(allowed))
}

impl Template {
    fn new(prober: &Prober, name: &str, mut message: Value) -> Self {
        let (head, name) = (prober.head(&(&message).into()), prober.session.cleaner().name(name, 300));
        let is_request = message.as_object_mut().is_some_and(|members| members.remove("id").is_some());
        let text = message.to_string().split_off(usize::from(is_request));
        Self { name, is_request, text, head, sound: None }
    }

    fn bodiless(prober: &Prober, method: &str) -> Self {
        let head = Some(prober.session_head(method));
        Self { name: method.into(), is_request: false, text: String::new(), head, sound: None }
    }

    pub fn fill(&self, id: u64, channel: u32, session_id: Option<&str>) -> Sent {
        let text = if self.is_request { format!("{{\"id\":{id},{}", self.text) } else { self.text.clone() };
        let mut http = self.head.clone();
        http.iter_mut().for_each(|head| head.headers.set("mcp-session-id", session_id));
        Sent { channel: if http.is_some() { channel } else { 0 }, body: Body::from(text.into_bytes()), http }
    }
}

impl Script {
    pub fn learn(prober: &mut Prober, plan: &Plan) -> Step<Self> {
        prober.take_inventory()?;
        prober.session.begin(super::replies::CHECK.name);
        let tools = tools_to_repeat(prober, plan)?;
        let harmless = prober.sentinel();
        let control = prober.make(&Probe::new(Intent::Plain, "a plain request", &harmless))?;
        if !ends_served(&control) {
            return Err(Blocked(format!("{} fails without any load", harmless["method"])));
        }
        let opening = match prober.is_modern() {
            true => harmless.clone(),
            false => prober.request("initialize", initialize_params(prober.survey.revision.date(), &json!({}))),
        };
        let of_method = |prober: &Prober, message: Value| {
            Template::new(prober, message["method"].as_str().unwrap_or_default(), message.clone())
        };
        let mut templates = vec![
            of_method(prober, opening),
            of_method(prober, notification("notifications/initialized", Value::Null)),
            Template::bodiless(prober, "GET"),
            Template::bodiless(prober, "DELETE"),
        ];
        let (mut lists, mut work) = (Vec::new(), Vec::new());
        for (index, list) in LISTS.iter().enumerate() {
            if !prober.survey.lists[index].pages.is_empty() {
                lists.push(templates.len());
                let request = prober.request(list.method, Value::Null);
                templates.push(of_method(prober, request));
            }
        }
        for (allowed, _) in &tools {
            work.push(templates.len());
            let request = prober.request("tools/call", json!({"name": allowed.name(), "arguments": allowed.arguments}));
            templates.push(Template::new(prober, &row_name(allowed.name()), request));
        }
        if work.is_empty() {
            work = lists.iter().take(1).copied().chain([templates.len()]).collect();
            templates.push(of_method(prober, harmless));
        }
        Ok(Self {
            survey: prober.survey.clone(),
            templates,
            lists,
            work,
            slowest: tools.iter().map(|(_, took)| *took).max().unwrap_or_default(),
            is_shared: !prober.session.is_http() || prober.detection.old_sse,
            has_open_streams: prober.has_open_streams,
            is_storing: tools.iter().any(|(allowed, _)| stores(allowed)),
        })
    }

    pub fn has_handshake(&self) -> bool {
        self.survey.has(Feature::Handshake)
    }

    pub fn work_names(&self) -> impl Iterator<Item = &str> {
        self.work.iter().map(|index| &*self.templates[*index].name)
    }
}

/// Each with the time that it takes alone. Only these stay allowed.
fn tools_to_repeat(prober: &mut Prober, plan: &Plan) -> Step<Vec<(Allowed, Duration)>> {
    if let Some(reason) = prober.state.tools.unlisted(prober.survey.tools()) {
        return Err(Blocked(reason));
    }
    let is_asked_for = !prober.choice.allowed.is_empty() || !prober.choice.withheld.is_empty();
    let had_finished = !prober.state.tools.finished.is_empty();
    find_arguments(prober)?;
    let worked: Vec<_> = prober.choice.allowed.iter().filter(|one| one.worked_in.is_some()).cloned().collect();
    if is_asked_for && worked.is_empty() && !had_finished {
        return Err(Blocked(format!("no tool that was called worked; give arguments that do, with {GIVE_ARGUMENTS}")));
    }
    let mut tools = Vec::new();
    for allowed in worked {
        let name = allowed.name().to_owned();
        if !may_repeat(&allowed, plan) {
            let note =
                format!("{name:?} may write, so it is left out; to repeat it, pass --call {name} to this command");
            prober.session.record.note(note);
        } else if let Some(took) = prober.time_alone(&allowed)? {
            tools.push((allowed, took));
        } else {
            prober.session.record.note(format!("{name:?} is left out: it does not work twice with the same arguments"));
        }
    }
    prober.choice.allowed = tools.iter().map(|(allowed, _)| allowed.clone()).collect();
    Ok(tools)
}
