//! The server that the examples of the JSON-RPC 2.0 specification talk to.

use std::io::{BufRead, Read};

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::{Answer, Edit, Headers, Outgoing, dispatch, error, faults};
use crate::mode::Mode;
use crate::serve;

const MAX_MESSAGE_BYTES: u64 = 16 << 20;

pub fn modes() -> impl Iterator<Item = &'static Mode<Edit>> {
    faults::SHARED.iter().chain(faults::PLAIN)
}

fn call(request: &Value) -> Answer {
    let params = &request["params"];
    let number = |place: usize, name: &str| params.get(place).or(params.get(name)).and_then(Value::as_i64);
    let result = match request["method"].as_str() {
        Some("subtract") => {
            number(0, "minuend").zip(number(1, "subtrahend")).and_then(|(a, b)| a.checked_sub(b)).map(Value::from)
        }
        Some("sum") => params
            .as_array()
            .and_then(|terms| terms.iter().try_fold(0_i64, |sum, term| sum.checked_add(term.as_i64()?)))
            .map(Value::from),
        Some("get_data") => Some(json!(["hello", 5])),
        _ => return Err(error(-32601, "Method not found")),
    };
    result.ok_or(error(-32602, "Invalid params"))
}

fn handle(edit: Option<Edit>, verb: &str, input: &[u8]) -> Outgoing {
    Outgoing::make(edit, verb, Headers::new(), input, |message, _, out| {
        out.reply = dispatch(message, true, &mut |request| Some(call(request)))
    })
}

pub fn serve(http: Option<&str>, content_length: bool, mode: Option<&str>) -> Result<()> {
    let edit = modes().find(|known| Some(known.name) == mode).map(|mode| mode.edit);
    let answer = async move |body: axum::body::Bytes| {
        let body = handle(edit, "POST", &body).messages().concat();
        let status = if body.is_empty() { axum::http::StatusCode::NO_CONTENT } else { axum::http::StatusCode::OK };
        (status, [("content-type", "application/json")], body)
    };
    match http {
        Some(address) => serve::http(address, "/", axum::Router::new().fallback(axum::routing::post(answer))),
        None if content_length => frames(edit),
        None => serve::lines(|line| handle(edit, "", line).for_stdio(super::line)),
    }
}

fn frames(edit: Option<Edit>) -> Result<()> {
    let mut input = std::io::stdin().lock();
    loop {
        let header: Vec<_> = input.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
        if header.is_empty() {
            return Ok(());
        }
        let length =
            header.iter().find_map(|line| line.to_lowercase().strip_prefix("content-length:")?.trim().parse().ok());
        let mut body = Vec::new();
        input
            .by_ref()
            .take(MAX_MESSAGE_BYTES.min(length.context("a message has no Content-Length")?))
            .read_to_end(&mut body)?;
        handle(edit, "", &body)
            .for_stdio(|message| [format!("Content-Length: {}\r\n\r\n", message.len()).into(), message].concat())
            .perform();
    }
}
