use serde_json::{Value, json};

use super::expect_code;
use crate::CheckInfo;
use crate::jsonrpc::{Caller, Check, METHOD_NOT_FOUND, Turn, UNKNOWN_METHOD};
use crate::judge::Audit;
use crate::session::Step;

rules! {
    NOT_FOUND: Warning "J-unknown-method", "JSON-RPC 2.0 §5.1",
        "An unknown method gets error -32601.", "Look the method up before validating its parameters, and answer -32601 if there is none.";
}

pub static CHECK: Check = Check {
    info: CheckInfo {
        name: "jsonrpc-errors",
        summary: "An unknown method is refused with the standard code.",
        rules: &[&NOT_FOUND],
    },
    probe,
    audit,
};

fn probe(caller: &mut dyn Caller) -> Step {
    caller.call("unknown-method", "an unknown method", UNKNOWN_METHOD, Value::Null)?;
    caller.call("unknown-method", "an unknown method with parameters", "inspectNoSuchMethod", json!({"a": 1})).map(drop)
}

fn audit(turn: &Turn, audit: &mut Audit) {
    if let Some(call) = turn.answered("unknown-method") {
        expect_code(audit, &NOT_FOUND, call, turn.probe(), &[METHOD_NOT_FOUND]);
    }
}
