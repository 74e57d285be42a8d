use super::*;

const CHECK: &str = "mcp-http";

#[test]
fn pinned() {
    pin(CHECK);
}

fn streaming(out: &mut Outgoing) {
    out.stream.is_used |= out.verb == "POST" && out.status == 200;
}

#[test]
fn before_2025_11_25_any_refusal_of_an_origin_will_do() {
    let with_400 = Sent(|out| out.status = if out.status == 403 { 400 } else { out.status });
    http(R3, with_400).judge(CHECK).holds("M-origin");
    http(R3, Asked(|_, headers| _ = headers.remove("origin"))).judge(CHECK).breaks("M-origin", "got HTTP 200");
    let one_stream_only =
        Sent(|out| out.status = if out.verb == "GET" && out.status == 403 { 409 } else { out.status });
    http(R4, one_stream_only).judge(CHECK).holds("M-origin");
}

#[test]
fn a_delete_from_a_foreign_origin_is_refused() {
    let among = [CHECK, "mcp-sessions"];
    http(R4, HONEST).judge_among(CHECK, &among).holds("M-origin-gaps");
    let unchecked = Sent(|out| out.status = if out.verb == "DELETE" && out.status == 403 { 200 } else { out.status });
    http(R4, unchecked).judge_among(CHECK, &among).breaks("M-origin-gaps", "DELETE from the origin");
}

#[test]
fn one_origin_that_is_refused_is_reason_to_try_the_host() {
    let refuses_the_first =
        Asked(|_, headers| headers.retain(|name, value| name != "origin" || value.starts_with("https")));
    http(R4, refuses_the_first).judge(CHECK).sent("also its Host", 1);
    http(R4, Asked(|_, headers| _ = headers.remove("origin"))).judge(CHECK).sent("also its Host", 0);
}

#[test]
fn a_notification_gets_202_and_no_body_or_is_refused() {
    let among = [CHECK, "jsonrpc-notifications"];
    fn unknown_gets(out: &mut Outgoing, status: u16) {
        if out.asks("inspect/unknown") {
            out.status = status;
        }
    }
    http(R4, Sent(|out| unknown_gets(out, 400))).judge_among(CHECK, &among).holds("M-accepted");
    http(R4, Sent(|out| unknown_gets(out, 204))).judge_among(CHECK, &among).breaks("M-accepted", "got HTTP 204");
    let with_body = Sent(|out| {
        if out.status == 202 {
            out.reply = "Accepted".into();
        }
    });
    http(R4, with_body).judge(CHECK).breaks("M-accepted", "got HTTP 202 with a body");
    let drops = http(R4, HONEST).tamper(|sent, events| {
        if sent.body.json().get("method").is("inspect/unknown") {
            *events = vec![Event::End { channel: sent.channel, error: Some("connection reset".into()) }];
        }
    });
    drops.judge_among(CHECK, &among).breaks("M-accepted", "got no status");
    http(R2, HONEST).judge_among(CHECK, &[CHECK, "jsonrpc-batches"]).holds("M-accepted");
}

#[test]
fn the_answer_to_its_own_ping_gets_202_or_is_refused() {
    fn pings(out: &mut Outgoing, status: u16) {
        ask_client(out, "prompts/list", 1.into(), "ping");
        if out.request.get("result").is_some() {
            out.status = status;
        }
    }
    http(R4, Sent(|out| pings(out, 200))).judge(CHECK).breaks("M-accepted", "the response to its own request");
    http(R4, Sent(|out| pings(out, 400))).judge(CHECK).holds("M-accepted");
    http(R4, Sent(|out| pings(out, 202))).judge(CHECK).holds("M-accepted");
}

#[test]
fn a_content_type_is_due_with_a_reply_or_a_200_but_not_with_an_error_page() {
    fn page(out: &mut Outgoing, status: u16) {
        if out.asks("prompts/list") {
            bare_status(out, status);
            out.headers.insert("content-type".into(), "text/html".into());
        }
    }
    http(R4, Sent(|out| page(out, 200))).judge(CHECK).breaks("M-content-type", "\"text/html\"");
    http(R4, Sent(|out| page(out, 500))).judge(CHECK).holds("M-content-type");
}

#[test]
fn a_get_that_succeeds_is_a_stream() {
    let as_json = Sent(|out| {
        if out.verb == "GET" {
            out.stream = Default::default();
        }
    });
    http(R4, as_json).judge(CHECK).breaks("M-get", "GET got HTTP 200");
    let with_500 = Sent(|out| out.status = if out.verb == "GET" && out.status == 200 { 500 } else { out.status });
    http(R4, with_500).judge(CHECK).breaks("M-get", "GET got HTTP 500");
    assert!(http(R4, HONEST).judge(CHECK).waited < Duration::from_millis(100));
}

#[test]
fn a_stream_opens_with_an_event_that_is_both_empty_and_numbered() {
    let unnumbered = http(R4, Sent(streaming)).tamper(|_, events| {
        for event in events {
            if let Event::Message { sse: Some(fields), .. } = event {
                fields.id = Some(String::new());
            }
        }
    });
    unnumbered.judge(CHECK).breaks("M-stream-primed", "does not open with an empty event");
    let not_empty = http(R4, Sent(streaming))
        .tamper(|_, events| events.retain(|event| !matches!(event, Event::Message { body, .. } if body.is_blank())));
    not_empty.judge(CHECK).breaks("M-stream-primed", "does not open with an empty event");
}

#[test]
fn a_subscription_that_is_answered_may_keep_its_stream() {
    let answers = Sent(|out| {
        if out.asks("subscriptions/listen") {
            out.answer(Ok(json!({"resultType": "complete"})));
        }
    });
    http(R5, answers).judge_among(CHECK, &[CHECK, "mcp-subscriptions"]).leaves_open("M-stream-ends");
}

#[test]
fn a_resumed_stream_replays_only_its_own_events() {
    /// Opens the resumed stream with the first event of the stream that is `offset` after it.
    fn replay(out: &mut Outgoing, offset: u64) {
        streaming(out);
        if let Some(cursor) = header(out, "last-event-id") {
            let stream: u64 = cursor.split('-').next().unwrap().parse().unwrap();
            out.stream.id_prefix = Some((stream + offset).to_string());
        }
    }
    http(R4, Sent(|out| replay(out, 0))).judge(CHECK).holds("M-event-ids").sent("resuming a finished stream", 1);
    http(R4, Sent(|out| replay(out, 1))).judge(CHECK).breaks("M-event-ids", "replays an event of another stream");
    let reuses = Sent(|out| {
        replay(out, 0);
        if header(out, "last-event-id").is_some() {
            out.before.push(log());
        }
    });
    http(R4, reuses).judge(CHECK).breaks("M-event-ids", "is used twice");
}

#[test]
fn without_a_session_event_ids_may_repeat() {
    let edit = Sent(|out| {
        streaming(out);
        out.stream.id_prefix = Some("e".into());
        out.headers.remove("mcp-session-id");
        if out.reply["error"]["message"] == "Mcp-Session-Id is required" && out.verb == "POST" {
            out.answer(Ok(json!({})));
            (out.status, out.stream.is_used) = (200, true);
        }
    });
    assert!(http(R4, edit).judge(CHECK).check().findings.iter().all(|finding| finding.rule != "M-event-ids"));
}
