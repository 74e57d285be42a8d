//! MCP Apps: the pages that an app shows for a tool's result.

use std::collections::BTreeSet;

use base64::Engine;
use serde_json::{Value, json};
use url::Url;

use super::clients;
use crate::basics::clean::shorten;
use crate::basics::nearest::nearest;
use crate::engine::judge::{Audit, Fault};
use crate::engine::record::{Blocked, Step};
use crate::engine::rule::CheckInfo;
use crate::engine::skip::SkipReason;
use crate::intent::Intent;
use crate::json::Node;
use crate::jsonrpc::faults::outcome_fault;
use crate::jsonrpc::matching::{Call, Matched};
use crate::jsonrpc::server::caller::Caller;
use crate::mcp::server::check::{Check, is_overdue};
use crate::mcp::server::prober::Prober;
use crate::mcp::surface::subjects::TOOL;
use crate::mcp::surface::survey::Survey;
use crate::mcp::widgets::page::{Kind, Load, Page};
use crate::mcp::widgets::policy;
use crate::mcp::wire::extensions::{
    CHATGPT_WIDGET_TYPE, WIDGET_TYPE, WIDGETS, has_extension, is_for_widgets_alone, widget_links, widget_settings,
};
use crate::mcp::wire::messages::{is_complete, needs_more};
use crate::mcp::wire::shapes::misfits;

rules! {
    META: Error "M-widget-meta", "SEP-1865, UI Resource Format and Resource Discovery",
        "A widget has a `ui://` URI, and `visibility`, `csp` and `permissions` have their shapes. A member that is \
         misspelt or in the wrong place, which apps ignore, is a warning.",
        "Correct the member that the finding names.";
    EXISTS: Error "M-widget-missing", "SEP-1865, Resource Discovery",
        "The widget that a tool names can be read.",
        "Register a resource with exactly this URI. If it reads a file, build that first, and ship it.";
    CONTENT: Error "M-widget-content", "SEP-1865, Content Requirements",
        "A widget is one HTML document, of the type `text/html;profile=mcp-app`.",
        "Return one item in `contents`, with that `mimeType` and the page as its `text`.";
    BLOCKED: Warning "M-widget-blocked", "SEP-1865, Content Security Policy Enforcement",
        "A widget loads only from the origins that its `csp` declares. An app blocks all others.",
        "Add the origin to `_meta.ui.csp` of the item in `contents`, or put the file into the page.";
    ADDRESS: Warning "M-widget-address", "SEP-1865, Sandbox proxy",
        "A widget's addresses lead somewhere in an app, which shows the page apart from the server and its files.",
        "Build the page into one file, as vite-plugin-singlefile does, or use public addresses that `csp` declares.";
    TEXT: Error "M-widget-text", "SEP-1865, Graceful Degradation",
        "A tool with a widget also returns `content`, for the model and for a client without widgets.",
        "Add a text block that says what the widget shows.";
}

pub static CHECK: Check = Check {
    info: CheckInfo {
        name: "mcp-widgets",
        summary: "The widgets of MCP Apps exist, and would not come up blank. Nothing that they load is fetched.",
        rules: &[&EXISTS, &META, &CONTENT, &BLOCKED, &ADDRESS, &TEXT],
    },
    gate: |_| None,
    probe,
    observe: &[observe],
    expect: &[],
};

const MAX_WIDGETS: usize = 200;

fn probe(prober: &mut Prober) -> Step {
    meet(prober)?;
    prober.session.record.skip(None, SkipReason::not_declared("a widget"));
    Ok(())
}

/// A server may show its widgets only to a client that declares them. The capable client does, if it came.
pub fn meet(prober: &mut Prober) -> Step {
    if prober.has_read_widgets || !prober.survey.declares("tools") && !prober.survey.declares("resources") {
        return Ok(());
    }
    prober.has_read_widgets = true;
    prober.declaring(json!({"extensions": {WIDGETS: widget_settings()}}), come_and_read)
}

fn come_and_read(prober: &mut Prober) -> Step {
    if !prober.is_modern() && !clients::open(prober, prober.declared.clone(), "initialize with widgets")? {
        return Err(Blocked("a client with widgets was not served".into()));
    }
    for (index, capability) in ["tools", "resources"].into_iter().enumerate() {
        if prober.survey.declares(capability) {
            prober.walk(index)?;
        }
    }
    read_all(prober)
}

fn is_widget_type(kind: Node) -> bool {
    kind.is(WIDGET_TYPE) || kind.is(CHATGPT_WIDGET_TYPE)
}

/// Reads each widget that a tool names or the server lists, as the client that is speaking.
pub fn read_all(prober: &mut Prober) -> Step {
    prober.has_read_widgets = true;
    if !prober.session.selection().has_check(&CHECK.info) {
        return Ok(());
    }
    let mut uris = BTreeSet::new();
    for tool in prober.survey.tools().containing("\"_meta\"") {
        uris.extend(widget_links(Node::root(&tool)).iter().filter_map(|link| link.uri.str()).map(str::to_owned));
    }
    for resource in prober.survey.resources().containing("text/html") {
        if is_widget_type(Node::root(&resource).get("mimeType")) {
            uris.extend(resource["uri"].as_str().map(str::to_owned));
        }
    }
    // A server might fetch a web address that it is asked to read.
    uris.retain(|uri| !uri.starts_with("http"));
    let host = std::mem::replace(&mut prober.session.record.check, CHECK.info.name);
    let outcome = read_each(prober, &uris);
    prober.session.record.check = host;
    outcome
}

fn read_each(prober: &mut Prober, uris: &BTreeSet<String>) -> Step {
    let (mut planned, started) = (Vec::new(), prober.session.link.now());
    for uri in uris.iter().take(MAX_WIDGETS) {
        let what = format!("reading the widget {uri}");
        planned.push(prober.plan(Intent::ReadWidget, &what, "resources/read", json!({"uri": uri})));
    }
    prober.prefetch(&planned)?;
    for (done, one) in planned.iter().enumerate() {
        prober.make(one)?;
        if done + 1 < uris.len() && (done + 1 == MAX_WIDGETS || is_overdue(prober, started)) {
            prober.session.record.note(format!("only {} of the {} widgets were read", done + 1, uris.len()));
            break;
        }
    }
    Ok(())
}

fn observe(survey: &Survey, matched: &Matched, audit: &mut Audit) {
    for call in matched.requests().filter(|call| call.reply.exists()) {
        // Another client may be given another kind of page.
        let has_widgets = has_extension(survey.declared_for(call), WIDGETS);
        match call.method() {
            "tools/list" => call.result().get("tools").items().for_each(|tool| audit_tool(survey, tool, audit)),
            "resources/list" if has_widgets => {
                call.result().get("resources").items().for_each(|resource| audit_listed(resource, audit))
            }
            "resources/read" if has_widgets => audit_read(survey, call, audit),
            "tools/call" if is_complete(call) => audit_result(survey, call, audit),
            _ => {}
        }
    }
}

fn audit_shape(survey: &Survey, shape: &str, meta: Node, audit: &mut Audit) {
    for misfit in misfits(survey.revision, shape, meta).into_iter().filter(|_| meta.is_object()) {
        // The extension does not speak of ChatGPT's members.
        let is_of_chatgpt = misfit.node.key().starts_with("openai/") || misfit.node.key().ends_with("_domains");
        audit.broke(&META, misfit.fault().in_doubt(is_of_chatgpt));
    }
}

fn ignored<'e>(member: Node<'e>, right: &str) -> Fault<'e> {
    let fault = Fault::at(member, format!("apps ignore `{}` as it is written here", member.key()));
    fault.fix(format!("Write it as {right}.")).in_doubt(true)
}

/// Finds the members that are one of `names` in another case or with `_`, or, where `path` is all ours, unknown.
fn audit_spelling(holder: Node, path: &str, names: &[&str], audit: &mut Audit) {
    let plain = |name: &str| name.to_ascii_lowercase().replace(['_', '-'], "");
    for member in holder.members().filter(|member| !names.contains(&member.key())) {
        let Some(meant) = nearest(member.key(), names.iter().copied()) else { continue };
        if plain(meant) == plain(member.key()) || path.ends_with("csp") {
            audit.broke(&META, ignored(member, &format!("`{path}.{meant}`")));
        }
    }
}

fn audit_scheme(uri: Node, is_for_chatgpt: bool, audit: &mut Audit) {
    audit.expect(&META, uri.str().is_some_and(|uri| uri.starts_with("ui://")), || {
        let fault = Fault::at(uri, format!("the widget {uri} has no `ui://` URI")).in_doubt(is_for_chatgpt);
        fault.fix("Serve the page as a resource with a URI such as ui://name/page.html, and name that.")
    });
}

fn audit_tool(survey: &Survey, tool: Node, audit: &mut Audit) {
    let (meta, ui, links) = (tool.get("_meta"), tool.get("_meta").get("ui"), widget_links(tool));
    // Without the extension, `ui` may be anyone's.
    if !links.is_empty() || ui.get("resourceUri").exists() || ui.get("visibility").exists() {
        audit_shape(survey, "ToolWidgetMeta", meta, audit);
    }
    for link in &links {
        audit_scheme(link.uri, link.is_for_chatgpt, audit);
    }
    audit_spelling(ui, "_meta.ui", &["resourceUri", "visibility"], audit);
    let strays = [meta, tool.get("meta").get("ui"), tool.get("ui"), tool.get("annotations")];
    for stray in strays.map(|holder| holder.get("resourceUri")).into_iter().chain([meta.get("ui.resourceUri")]) {
        if links.is_empty() && stray.str().is_some_and(|uri| uri.starts_with("ui://")) {
            audit.broke(&META, ignored(stray, "`_meta: {ui: {resourceUri: …}}`"));
        }
    }
    for member in [ui.get("csp"), ui.get("permissions")].into_iter().filter(|member| member.is_set()) {
        audit.broke(
            &META,
            ignored(member, "a member of `_meta.ui` of the widget's item in `contents`, not of the tool"),
        );
    }
    let (nested, flat) = (ui.get("resourceUri"), meta.get("ui/resourceUri"));
    if flat.str().is_some() && flat.str() != nested.str() {
        let fault = match nested.str() {
            Some(_) => Fault::at(flat, "the two spellings of `resourceUri` name different widgets").in_doubt(true),
            None => Fault::at(flat, "the spelling `ui/resourceUri` is deprecated").as_note(),
        };
        audit.broke(&META, fault.fix("Write the widget's URI as `_meta.ui.resourceUri`."));
    }
    if ui.get("visibility").is_array() && ui.get("visibility").items().len() == 0 {
        let fault = Fault::at(ui.get("visibility"), "`visibility` is empty, so nothing may call the tool");
        audit.broke(&META, fault.fix("List \"model\", \"app\" or both.").in_doubt(true));
    }
}

fn audit_listed(resource: Node, audit: &mut Audit) {
    let (uri, kind) = (resource.get("uri"), resource.get("mimeType"));
    if kind.is(WIDGET_TYPE) {
        audit_scheme(uri, false, audit);
    } else if uri.str().is_some_and(|uri| uri.starts_with("ui://")) && kind.exists() && !is_widget_type(kind) {
        let fault = Fault::at(kind, format!("{uri} is listed as {kind}")).expected(WIDGET_TYPE).cause("listed");
        audit.broke(&CONTENT, fault.fix("Give the resource that `mimeType` where you register it.").in_doubt(true));
    }
}

fn audit_result(survey: &Survey, call: &Call, audit: &mut Audit) {
    let Some(tool) = call.params().get("name").str().and_then(|name| survey.tools().find(name)) else { return };
    let (tool, content) = (Node::root(&tool), call.result().get("content"));
    let Some(link) = widget_links(tool).first().copied() else {
        let stray = call.result().get("_meta").get("ui").get("resourceUri");
        if stray.exists() && !is_for_widgets_alone(tool) && has_extension(survey.declared_for(call), WIDGETS) {
            audit.broke(&META, ignored(stray, "`_meta.ui.resourceUri` of the tool in `tools/list`, not of its result"));
        }
        return;
    };
    if !is_for_widgets_alone(tool) && !call.result().get("isError").is_true() {
        let says_something = |block: Node| !block.get("type").is("text") || block.get("text").has_text();
        audit.expect(&TEXT, content.items().any(says_something), || {
            let message = format!("{} returns nothing to read beside its widget", tool.get("name"));
            Fault::at(content, message).in_doubt(link.is_for_chatgpt)
        });
    }
}

/// A widget that was read, with what the lists say of it.
struct Widget<'e> {
    uri: &'e str,
    /// The names of the tools that show it.
    tools: Vec<String>,
    listed: Value,
    /// Nothing offers it to an app of the extension.
    is_for_chatgpt: bool,
}

impl<'e> Widget<'e> {
    fn at(survey: &Survey, uri: &'e str) -> Option<Self> {
        let listed = survey.resources().find(uri).unwrap_or_default();
        let (mut tools, mut is_for_chatgpt) = (Vec::new(), listed["mimeType"] != WIDGET_TYPE);
        for tool in survey.tools().containing(&json!(uri).to_string()) {
            if let Some(link) = widget_links(Node::root(&tool)).iter().find(|link| link.uri.is(uri)) {
                tools.extend(tool["name"].as_str().map(str::to_owned));
                is_for_chatgpt &= link.is_for_chatgpt;
            }
        }
        let is_widget = !tools.is_empty() || is_widget_type(Node::root(&listed).get("mimeType"));
        is_widget.then_some(Self { uri, tools, listed, is_for_chatgpt })
    }

    /// An item's own settings come before those in the list.
    fn setting<'w>(&'w self, item: Node<'w>, name: &'w str) -> Node<'w> {
        let own = item.get("_meta").get(name);
        if own.is_set() { own } else { Node::root(&self.listed).get("_meta").get(name) }
    }
}

fn audit_read(survey: &Survey, call: &Call, audit: &mut Audit) {
    let Some(widget) = call.params().get("uri").str().and_then(|uri| Widget::at(survey, uri)) else { return };
    if call.is_error() && !needs_more(call) {
        let listed = survey.resources().names();
        let like = nearest(widget.uri, listed.iter().map(String::as_str).filter(|uri| uri.starts_with("ui://")));
        for name in &widget.tools {
            let mut fault = outcome_fault(call, &format!("reading {}, the widget of {name:?},", widget.uri));
            if let Some(like) = like.filter(|like| *like != widget.uri) {
                fault =
                    fault.fix(format!("Use one URI in the tool and in the resource. The nearest listed is {like}."));
            }
            audit.broke(&EXISTS, fault.expected("its page").about(TOOL.named(name.clone())));
        }
    }
    if !is_complete(call) {
        return;
    }
    audit.expect(&EXISTS, survey.declares("resources"), || {
        Fault::new("it has a widget, and does not declare `resources`, so an app may not ask for it")
            .fix("Declare the capability `resources`.")
    });
    let contents = call.result().get("contents");
    audit.expect(&CONTENT, contents.items().len() == 1, || {
        Fault::at(contents, format!("the widget {} has {} contents", widget.uri, contents.items().len()))
            .expected("one")
    });
    let Some(item) = contents.items().next() else { return };
    audit_type(&widget, item, audit);
    audit_settings(survey, item.get("_meta"), audit);
    if call.result().get("_meta").get("ui").is_object() && !widget.setting(item, "ui").exists() {
        audit.broke(&META, ignored(call.result().get("_meta").get("ui"), "`_meta.ui` of the item in `contents`"));
    }
    audit_page(&widget, item, audit);
}

fn audit_type(widget: &Widget, item: Node, audit: &mut Audit) {
    let (uri, kind) = (widget.uri, item.get("mimeType"));
    audit.expect(&CONTENT, kind.is(WIDGET_TYPE) || widget.is_for_chatgpt && is_widget_type(kind), || {
        // To a parser of types this is the same, but apps compare the text.
        let is_alike = kind.str().is_some_and(|it| it.replace([' ', '"'], "").to_lowercase().starts_with(WIDGET_TYPE));
        let fault = Fault::at(kind, format!("the widget {uri} has the type {kind}")).expected(WIDGET_TYPE);
        fault
            .fix("Write exactly that `mimeType` on the item in `contents`.")
            .in_doubt(is_alike || widget.is_for_chatgpt)
    });
    let own = item.get("uri");
    if own.str().is_some_and(|own| !own.trim_end_matches('/').eq_ignore_ascii_case(uri.trim_end_matches('/'))) {
        let fault = Fault::at(own, format!("the widget {uri} comes with another URI")).expected(uri);
        audit.broke(&CONTENT, fault.fix("Return the URI that was asked for.").in_doubt(true));
    }
}

fn audit_settings(survey: &Survey, meta: Node, audit: &mut Audit) {
    let (ui, csp) = (meta.get("ui"), meta.get("ui").get("csp"));
    audit_shape(survey, "WidgetMeta", meta, audit);
    audit_spelling(ui, "_meta.ui", &["csp", "permissions", "domain", "prefersBorder"], audit);
    audit_spelling(
        csp,
        "_meta.ui.csp",
        &["connectDomains", "resourceDomains", "frameDomains", "baseUriDomains"],
        audit,
    );
    let permissions = ["camera", "microphone", "geolocation", "clipboardWrite"];
    audit_spelling(ui.get("permissions"), "_meta.ui.permissions", &permissions, audit);
    if meta.get("csp").is_set() && !csp.exists() {
        audit.broke(&META, ignored(meta.get("csp"), "`_meta.ui.csp`"));
    }
    for source in csp.members().flat_map(Node::items).filter(|it| it.str().is_some_and(|it| !policy::is_source(it))) {
        let fault = Fault::at(source, format!("{source} in `{}` is no origin", source.key())).in_doubt(true);
        audit.broke(&META, fault.fix("List one origin in each item, such as https://cdn.example.com, and no keyword."));
    }
}

fn audit_page(widget: &Widget, item: Node, audit: &mut Audit) {
    let (uri, text, blob) = (widget.uri, item.get("text"), item.get("blob"));
    let decoded = blob.str().and_then(|blob| base64::engine::general_purpose::STANDARD.decode(blob).ok());
    let Some(html) = text.str().map(str::as_bytes).or(decoded.as_deref()) else { return };
    let (page, place) = (Page::parse(html), if text.exists() { text } else { blob });
    let is_page = page.has_elements && !html.starts_with(b"\"") && !html.starts_with(b"{");
    let no_page = || Fault::at(place, format!("the widget {uri} is no HTML document")).cause("document");
    if !audit.expect(&CONTENT, is_page, || no_page().fix("Return the page itself: not its path, its URL or JSON.")) {
        return;
    }
    if !page.has_doctype && !widget.is_for_chatgpt {
        let fault = Fault::at(place, format!("the widget {uri} has no `<!DOCTYPE html>`")).cause("doctype").as_note();
        audit.broke(&CONTENT, fault.fix("Begin with it, so that every app lays the page out alike."));
    }
    if page.knows_only_chatgpt() && !widget.is_for_chatgpt {
        let message = format!("the widget {uri} waits for `window.openai`, which only ChatGPT has");
        let fix = "Send `ui/initialize` too, as `App.connect()` of @modelcontextprotocol/ext-apps does.";
        audit.broke(&CONTENT, Fault::at(place, message).cause("bridge").fix(fix).in_doubt(true));
    }
    audit.held(&BLOCKED);
    audit.held(&ADDRESS);
    let base = page.loads.iter().find(|load| load.kind == Kind::Base).and_then(|load| Url::parse(&load.address).ok());
    for load in page.loads.iter().filter(|load| load.kind != Kind::Base || base.is_some()) {
        audit_load(widget, item, place, load, base.as_ref(), audit);
    }
}

fn audit_load(widget: &Widget, item: Node, place: Node, load: &Load, base: Option<&Url>, audit: &mut Audit) {
    let (noun, address) = (load.kind.noun(), shorten(&load.address, 120));
    let fault = |why: &str| Fault::at(place, format!("the {noun} {address} of {} {why}", widget.uri));
    let absolute = load.address.strip_prefix("//").map_or(load.address.clone(), |rest| format!("https://{rest}"));
    let url = Url::options().base_url(base).parse(&absolute).ok().filter(|_| load.kind != Kind::Package);
    let Some(url) = url.filter(|url| url.scheme() != "ui") else {
        return audit.broke(&ADDRESS, fault("leads nowhere: an app has only the page itself").cause(noun));
    };
    let (origin, list) = (url.origin().ascii_serialization(), policy::list_for(load.kind));
    let older = |(_, name)| widget.setting(item, "openai/widgetCSP").get(name);
    let allows = |url: &Url| {
        list.is_some_and(|names| {
            policy::allows(widget.setting(item, "ui").get("csp").get(names.0), url)
                || widget.is_for_chatgpt && policy::allows(older(names), url)
        })
    };
    let blocked = |why: &str, origin: &str| {
        let fix = match list {
            Some((name, _)) => format!("Add {origin:?} to `_meta.ui.csp.{name}` of the widget's item in `contents`."),
            None => "Apps allow no `object` or `embed`. Use another element.".into(),
        };
        fault(why).cause(&fix).fix(fix)
    };
    if policy::is_local(&url) {
        // A server that runs on its user's machine may well serve files there.
        let is_meant = allows(&url) && !policy::is_of_a_bundler(&url);
        let fault = fault("is on your own machine or network, which a user's app does not reach").cause(origin);
        audit.broke(&ADDRESS, if is_meant { fault.as_note() } else { fault });
    } else if !allows(&url) {
        audit.broke(&BLOCKED, blocked("is blocked: `csp` does not declare it", &origin));
    } else if ["http", "ws"].contains(&url.scheme()) && ![Kind::Image, Kind::Media].contains(&load.kind) {
        let fault = fault("is blocked in an app that is served over HTTPS").cause("plain");
        audit.broke(&BLOCKED, fault.fix("Use an address with `https` or `wss`."));
    } else if origin == GOOGLE_FONTS.0 && !Url::parse(GOOGLE_FONTS.1).is_ok_and(|fonts| allows(&fonts)) {
        audit.broke(&BLOCKED, blocked("has its fonts at another origin, which is blocked", GOOGLE_FONTS.1));
    }
}

/// The origin of its style sheets, and that of the fonts which they name.
const GOOGLE_FONTS: (&str, &str) = ("https://fonts.googleapis.com", "https://fonts.gstatic.com");
