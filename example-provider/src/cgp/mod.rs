//! A Context Graph Protocol provider that searches a folder of documents.

pub mod corpus;
mod faults;
mod request;
mod search;
mod sign;
pub mod variants;

use std::net::{SocketAddr, TcpStream};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use axum::http::StatusCode;
use serde_json::{Value, json};

use crate::mode::Mode;
use crate::scratch;
use crate::serve::{self, Output};
use request::Request;

const NAME: &str = "example-provider";
const FINGERPRINT: &str = "hashed-words/16/l2";

/// Where on the way from a request to its reply a mode steps in.
#[derive(Clone, Copy)]
pub enum Edit {
    /// Each frame, as the documents are indexed.
    Indexed(fn(&mut Value)),
    /// The request, before it is read.
    Asked(fn(&mut Value)),
    /// The reply, before it is signed.
    Unsigned(fn(&Value, &mut Value)),
    /// The finished reply.
    Sent(fn(&mut Outgoing)),
}

pub struct Outgoing<'a> {
    pub line: &'a [u8],
    /// `null` when the line was not JSON.
    pub request: &'a Value,
    /// `null` for silence.
    pub reply: Value,
    /// Turns the reply's JSON text into the bytes that are sent.
    pub encode: fn(String) -> Vec<u8>,
    pub delay: Duration,
    pub exit: Option<i32>,
    pub http_status: Option<u16>,
    pub over_http: bool,
    /// The address from the command line.
    dial: Option<SocketAddr>,
}

impl Outgoing<'_> {
    pub fn asks(&self, kind: &str) -> bool {
        self.request["type"] == kind
    }

    pub fn is(&self, kind: &str) -> bool {
        self.reply["type"] == kind
    }

    pub fn refuses(&self) -> bool {
        self.reply["code"] == "bad_request"
    }

    pub fn refuse(&mut self, code: &str) {
        self.reply = with_id(error(code, "refused"), self.request);
    }

    /// The attempt is the fault, so nothing is sent and its outcome does not matter.
    fn dial(&self) {
        if let Some(address) = &self.dial {
            let _ = TcpStream::connect_timeout(address, Duration::from_millis(200));
        }
    }

    pub fn crash(&mut self) {
        eprintln!("fatal: unhandled input");
        (self.reply, self.exit) = (Value::Null, Some(1));
    }
}

pub fn modes() -> impl Iterator<Item = &'static Mode<Edit>> {
    faults::TABLES.iter().copied().flatten().chain(variants::VARIANTS)
}

pub struct Provider {
    frames: Vec<Value>,
    signer: sign::Signer,
    edit: Option<Edit>,
    dial: Option<SocketAddr>,
}

fn error(code: &str, message: &str) -> Value {
    json!({"type": "error", "code": code, "message": message})
}

fn with_id(mut reply: Value, request: &Value) -> Value {
    if request["id"].is_string() && reply.is_object() && reply["type"] != "handshake_ack" {
        reply["id"] = request["id"].clone();
    }
    reply
}

impl Provider {
    pub fn new(mut frames: Vec<Value>, edit: Option<Edit>, dial: Option<SocketAddr>) -> Self {
        crate::mode::count_afresh();
        if let Some(Edit::Indexed(edit)) = edit {
            frames.iter_mut().for_each(edit);
        }
        Self { frames, signer: sign::Signer::new(sign::SEED), edit, dial }
    }

    fn acknowledge(&self) -> Value {
        let mut kinds: Vec<_> = self.frames.iter().filter_map(|frame| frame["kind"].as_str()).collect();
        kinds.sort_unstable();
        kinds.dedup();
        json!({
            "type": "handshake_ack",
            "protocol_version": "contextgraph/1.0",
            "provider": {
                "name": NAME,
                "version": env!("CARGO_PKG_VERSION"),
                "data_flow": {"reads": true, "writes": false, "egress": false, "egress_scopes": ["local-only"]},
            },
            "capabilities": {
                "query": {"kinds": kinds},
                "correlation": true, "graph": true, "verify": true, "resolve": true,
                "embeddings_fingerprint": FINGERPRINT,
                "representations": ["full", "compact", "reference"],
            },
            "attester_keys": [self.signer.public_key()],
        })
    }

    fn honest_reply(&self, request: &Value) -> Value {
        match request::read(request) {
            Ok(Request::Handshake { same_family: true }) => self.acknowledge(),
            Ok(Request::Handshake { same_family: false }) => {
                error("incompatible_version", "this provider speaks contextgraph/1")
            }
            Ok(Request::Query(query)) => json!({"type": "frames", "result": search::answer(&self.frames, &query)}),
            Ok(Request::Verify(identities)) => {
                json!({"type": "verified", "response": {"verdicts": search::verdicts(&self.frames, identities)}})
            }
            Ok(Request::Shutdown | Request::Notification) => Value::Null,
            Err(problem) => error("bad_request", &problem),
        }
    }

    /// The bytes of the reply, and the HTTP status that goes with them.
    pub fn handle(&self, line: &[u8], over_http: bool) -> (Output, u16) {
        let request = serde_json::from_slice(line).unwrap_or(Value::Null);
        let mut read_as = request.clone();
        if let Some(Edit::Asked(edit)) = self.edit {
            edit(&mut read_as);
        }
        let mut reply = with_id(self.honest_reply(&read_as), &request);
        if let Some(Edit::Unsigned(edit)) = self.edit {
            edit(&request, &mut reply);
        }
        if let Some(result) = reply.get_mut("result") {
            self.signer.sign_result(result);
        }
        let exit = (request["type"] == "shutdown" && !over_http).then_some(0);
        let mut out = Outgoing {
            line,
            request: &request,
            reply,
            encode: String::into_bytes,
            delay: Duration::ZERO,
            exit,
            http_status: None,
            over_http,
            dial: self.dial,
        };
        if let Some(Edit::Sent(edit)) = self.edit {
            edit(&mut out);
        }
        let bytes = if out.reply.is_null() { Vec::new() } else { (out.encode)(format!("{}\n", out.reply)) };
        let status = out.http_status.unwrap_or(if bytes.is_empty() { 204 } else { 200 });
        (Output { bytes, delay: out.delay, exit: out.exit }, status)
    }
}

pub fn serve(root: Option<&Path>, http: Option<&str>, mode: Option<&str>, dial: Option<SocketAddr>) -> Result<()> {
    let edit = modes().find(|known| Some(known.name) == mode).map(|mode| mode.edit);
    scratch::remove_on_signal()?;
    let provider = Arc::new(Provider::new(corpus::index(root)?, edit, dial));
    let Some(address) = http else { return serve::lines(|line| provider.handle(line, false).0) };
    let answer = async move |body: axum::body::Bytes| {
        let (output, status) = provider.handle(&body, true);
        if let Some(code) = output.exit {
            scratch::exit(code);
        }
        if !output.delay.is_zero() {
            tokio::time::sleep(output.delay).await;
        }
        (StatusCode::from_u16(status).unwrap_or_default(), [("content-type", "application/json")], output.bytes)
    };
    serve::http(address, "/", axum::Router::new().fallback(axum::routing::post(answer)))
}
