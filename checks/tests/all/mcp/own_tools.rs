//! A server with the tools and the handler of a test, which remembers every call.

use std::cell::RefCell;

use inspect_checks::{Options, Report, ReportOptions, Selection};

use super::*;

pub type Handler = fn(&str, &Value) -> Result<Value, Value>;

thread_local! {
    static TOOLS: RefCell<(Vec<Value>, Option<Handler>)> = RefCell::default();
    static CALLS: RefCell<Vec<(String, Value)>> = RefCell::default();
}

pub fn serve(out: &mut Outgoing) {
    let ((tools, handler), params) = (TOOLS.with_borrow(Clone::clone), out.request["params"].clone());
    if out.asks("tools/list") {
        out.answer(Ok(json!({"tools": tools})));
    } else if out.asks("tools/call") && tools.iter().any(|tool| tool["name"] == params["name"]) {
        let name = params["name"].as_str().unwrap();
        CALLS.with_borrow_mut(|calls| calls.push((name.into(), params["arguments"].clone())));
        out.answer(handler.unwrap()(name, &params["arguments"]));
    }
}

pub fn said(text: &str, is_error: bool) -> Result<Value, Value> {
    Ok(json!({"content": [{"type": "text", "text": text}], "isError": is_error}))
}

pub fn annotated(name: &str, annotations: Value) -> Value {
    json!({"name": name, "inputSchema": {"type": "object"}, "annotations": annotations})
}

pub fn keyed(name: &str) -> Value {
    let properties = json!({"key": {"type": "string", "pattern": "^[A-Z]+-[0-9]+$"}});
    json!({"name": name, "inputSchema": {"type": "object", "required": ["key"], "properties": properties},
        "annotations": {"readOnlyHint": true}})
}

pub struct Judged {
    pub report: Report,
    pub calls: Vec<(String, Value)>,
}

pub fn judged(tools: Vec<Value>, handler: Handler, choose: impl FnOnce(&mut Options)) -> Judged {
    judged_by(stdio(R4, Sent(serve)), tools, handler, choose)
}

pub fn offer(tools: Vec<Value>, handler: Handler) {
    TOOLS.set((tools, Some(handler)));
}

/// `run` is of a server whose edit calls [`serve`].
pub fn judged_by(mut run: Run, tools: Vec<Value>, handler: Handler, choose: impl FnOnce(&mut Options)) -> Judged {
    offer(tools, handler);
    run.options.mcp.calls = Calls::default();
    run.options.report.selection = Selection::new(&["mcp-tool-calls".into(), "mcp-tasks".into()], &[]).unwrap();
    let mut options = run.options;
    choose(&mut options);
    let report = inspect_checks::run::probe(&mut run.link, &options, &mut ()).report(&ReportOptions::default());
    Judged { report, calls: CALLS.take() }
}

pub fn all(options: &mut Options) {
    options.mcp.calls.all = true;
}

impl Judged {
    pub fn called(&self) -> Vec<&str> {
        let mut names: Vec<_> = self.calls.iter().map(|(name, _)| &**name).collect();
        names.sort();
        names.dedup();
        names
    }

    pub fn row(&self, name: &str) -> String {
        let row = self.report.tools.iter().find(|row| row.name == name).unwrap();
        assert_eq!(row.calls, self.calls.iter().filter(|(called, _)| called == name).count());
        format!("{}: {}", row.outcome.words(), row.detail)
    }

    pub fn rules(&self) -> Vec<&str> {
        self.report.check("mcp-tool-calls").unwrap().findings.iter().map(|finding| &*finding.rule).collect()
    }

    pub fn notes(&self) -> String {
        self.report.notes.iter().map(|note| &*note.message).collect()
    }
}
