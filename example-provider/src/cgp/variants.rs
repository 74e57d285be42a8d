//! Behaviour that looks wrong and is legal. A judge that accuses any of it is broken.

use std::io::Write;
use std::time::Duration;

use serde_json::{Value, json};

use super::Edit::{self, Asked, Indexed, Sent, Unsigned};
use super::Outgoing;
use super::faults::unsign;
use crate::mode::{Mode, edit_list, items, nth, remove, set};

pub static VARIANTS: &[Mode<Edit>] = modes! {
    "minimal", "", "Declare no optional capability, and sign nothing" => Sent(minimal);
    "minimal-and-silent", "", "The same, and ignore malformed input"
        => Sent(|out| { minimal(out); ignore_garbage(out) });
    "silent-on-garbage", "", "Ignore malformed input" => Sent(ignore_garbage);
    "out-of-order", "", "Let replies overtake each other, and reverse verdicts" => Sent(reorder);
    "fuzzed", "", "Be sent generated requests" ["fuzz"] => Sent(|_| {});
    "crlf", "", "End lines with CRLF" => Sent(|out| out.encode = |line| line.replace('\n', "\r\n").into());
    "nulls", "", "Write absent scalars as null" => Unsigned(|_, reply| items(reply, "/result/frames").for_each(nulls));
    "future-kinds-and-members", "", "Serve a kind and members of a later 1.x" => Indexed(from_the_future);
    "future-notifications", "", "Send a notification of a later 1.x before each reply" ["stdio"]
        => Sent(|out| out.encode = |line| format!("{{\"type\":\"progress\"}}\n{line}").into());
    "stderr-flood", "", "Write 64 KiB to stderr for each request"
        => Sent(|_| drop(std::io::stderr().write_all(&[b'.'; 64 << 10])));
    "slow-start", "", "Take three seconds to start"
        => Sent(|_| if nth() == 0 { std::thread::sleep(Duration::from_secs(3)) });
    "legal-errors", "", "Use unsupported_kind, budget_unsatisfiable and unavailable, with HTTP 4xx"
        => Sent(legal_errors);
    "vendor-code", "", "Refuse a blank goal with a namespaced code"
        => Sent(|out| if out.request["query"]["goal"] == " " { out.refuse("example:blank_goal") });
    "missing-source", "", "Cite a file that is gone for one frame"
        => Indexed(|frame| {
            if frame["kind"] == "snippet" {
                set(frame, "/provenance/0/uri", "file:///example/gone.txt")
            }
        });
    "acks-any-version", "", "Answer another family with its own ack"
        => Asked(|request| set(request, "/protocol_version", "contextgraph/1.0"));
    "exits-after-refusal", "", "Exit after refusing another family" ["stdio"]
        => Sent(|out| if out.reply["code"] == "incompatible_version" { out.exit = Some(1) });
    "root-only", "", "Sign only the whole answer" => Sent(|out| remove(&mut out.reply, "/result/frame_attestations"));
    "proofs-only", "", "Sign the whole answer and prove each frame"
        => Sent(|out| {
            items(&mut out.reply, "/result/frame_attestations").for_each(|entry| remove(entry, "/attestation"))
        });
    "frames-only", "", "Sign each frame and not the whole"
        => Sent(|out| {
            remove(&mut out.reply, "/result/result_attestation");
            items(&mut out.reply, "/result/frame_attestations").for_each(|entry| remove(entry, "/inclusion_proof"))
        });
    "unknown-algorithm", "", "Sign the whole answer with an algorithm of a later 1.x"
        => Sent(|out| {
            set(&mut out.reply, "/result/result_attestation/algorithm", "ml-dsa-65");
            set(&mut out.reply, "/result/result_attestation/signature", "00ff")
        });
};

pub fn minimal(out: &mut Outgoing) {
    set(&mut out.reply, "/capabilities", json!({"query": {"kinds": []}}));
    ["/attester_keys", "/provider/data_flow/egress_scopes"].iter().for_each(|member| remove(&mut out.reply, member));
    unsign(out);
}

pub fn ignore_garbage(out: &mut Outgoing) {
    if out.refuses() && !out.request["query"]["embedding"].is_array() {
        out.reply = Value::Null;
    }
}

fn reorder(out: &mut Outgoing) {
    if out.request["query"]["max_frames"] == 3 || out.refuses() {
        out.delay = Duration::from_millis(5);
    }
    edit_list(&mut out.reply, "/response/verdicts", |verdicts| verdicts.reverse());
}

fn nulls(frame: &mut Value) {
    for member in ["valid_from", "valid_to", "recorded_at", "embedding"] {
        frame[member] = frame[member].take();
    }
    frame["provenance"][0]["method"] = Value::Null;
}

fn from_the_future(frame: &mut Value) {
    frame["example:extra"] = json!({"nested": [null]});
    frame["provenance"][0]["confidence"] = 1.into();
    if frame["kind"] == "memory" {
        frame["kind"] = "transcript".into();
    }
}

fn legal_errors(out: &mut Outgoing) {
    let query = &out.request["query"];
    let is_empty = out.reply["result"]["frames"] == json!([]);
    if is_empty && query["max_tokens"].as_u64().is_some_and(|budget| budget < 10) {
        out.refuse("budget_unsatisfiable");
    } else if is_empty
        && query["kinds"].is_array()
        && query["as_of"].is_null()
        && query["max_frames"] != 0
        && query["max_tokens"].as_u64() > Some(999)
    {
        out.refuse("unsupported_kind");
    } else if out.is("frames") && nth().is_multiple_of(7) {
        out.refuse("unavailable");
    }
    if out.is("error") && out.over_http {
        out.http_status = Some(400);
    }
}
