use super::*;

const CHECK: &str = "verify-honesty";

#[test]
fn pinned() {
    pin(CHECK);
}

#[test]
fn each_altered_digest_is_well_formed_and_differs_in_one_known_place() {
    let corpus = frames(vec![json!({}); 18]);
    let outcome = serving(corpus.clone(), HONEST).judge(CHECK);
    let places = |probe: &str| -> Vec<Vec<usize>> {
        let exchange = outcome.probes().find(|exchange| exchange.probe == probe).unwrap();
        let asked = exchange.sent[0].body.json().get("request").get("frames").items();
        let differing = |(sent, frame): (inspect_checks::json::Node, &Value)| {
            let (sent, true_digest) =
                (sent.get("content_digest").str().unwrap(), frame["content_digest"].as_str().unwrap());
            assert!(inspect_checks::cgp::parse_digest(sent).is_some());
            (0..64).filter(|place| sent.as_bytes()[7 + place] != true_digest.as_bytes()[7 + place]).collect()
        };
        asked.zip(&corpus).map(differing).collect()
    };
    assert_eq!(places("verify digests altered at the end"), vec![[63]; 18]);
    assert_eq!(places("verify digests altered at the start"), vec![[0]; 18]);
    assert_eq!(places("verify digests altered in the middle")[14..], [[45], [46], [31], [32]]);
    assert_eq!(places("verify every other digest altered")[..3], [vec![], vec![9], vec![]]);
    assert!(places("verify the digests of other frames").iter().all(|places| places.len() > 1));
}

fn ticking(request: &Value, reply: &mut Value) {
    if request["type"] == "query" {
        items(reply, "/result/frames").take(1).for_each(|frame| corpus::fill(frame, &format!("tick {}", nth())));
    }
}

#[test]
fn a_frame_whose_content_keeps_changing_may_be_stale_at_once() {
    serving(frames([json!({}), json!({})]), Unsigned(ticking)).judge(CHECK).holds("V3").holds("V4");
    let only_the_digest_changes = Unsigned(|_, reply| {
        set(reply, "/result/frames/0/content_digest", corpus::sha256(&nth().to_string()));
    });
    let outcome = serving(frames([json!({})]), only_the_digest_changes).judge(CHECK);
    outcome.says("the served digest of frame \"f0\" is called \"stale\"").says("not the digest that it serves");
}

#[test]
fn only_the_latest_form_of_a_frame_is_due_to_be_valid() {
    let once_older = Unsigned(|request, reply| {
        if request["type"] == "query" && nth() == 0 {
            items(reply, "/result/frames").for_each(|frame| corpus::fill(frame, "an older form"));
        }
    });
    let outcome = serving(frames([json!({})]), once_older).judge(CHECK);
    let older = corpus::sha256("an older form");
    assert!(outcome.holds("V3").probes().all(|exchange| !exchange.sent[0].body.text().contains(&older)));
}

#[test]
fn without_digests_a_stranger_and_a_bare_identity_are_asked_about() {
    let mut corpus = frames([json!({})]);
    remove(&mut corpus[0], "/content_digest");
    serving(corpus, HONEST).judge(CHECK).holds("V3").holds("V1").sent("verify", 2);
    serving(Vec::new(), HONEST).judge(CHECK).leaves_open("V2").sent("verify", 0);
}

#[test]
fn silence_and_other_replies_are_faults_and_being_busy_is_not() {
    fn lacks_digest(out: &Outgoing) -> bool {
        out.asks("verify") && out.request["request"]["frames"][0]["content_digest"].is_null()
    }
    let silent = Sent(|out| {
        if lacks_digest(out) {
            out.reply = Value::Null;
        }
    });
    stdio(silent).judge(CHECK).breaks("V2", "no reply to `verify`");
    let wants_a_digest = Sent(|out| {
        if lacks_digest(out) {
            out.refuse("bad_request");
        }
    });
    stdio(wants_a_digest).judge(CHECK).breaks("V2", "when an identity had no digest");
    let is_busy = Sent(|out| {
        if out.asks("verify") {
            out.refuse("unavailable");
        }
    });
    stdio(is_busy).judge(CHECK).leaves_open("V2").says("put off");
    let confused = Sent(|out| rewrite(&mut out.reply, "/type", |kind| kind.replace("verified", "frames")));
    stdio(confused).judge(CHECK).says("the reply to `verify` is not `verified`");
}

#[test]
fn bad_requests_and_controls_of_other_checks_are_not_judged_here() {
    stdio(HONEST).judge_among(CHECK, &[CHECK, "malformed-input-tolerance"]).holds("V2");
    let strict = Sent(|out| {
        if out.asks("verify") && out.request.get("future_member").is_some() {
            out.refuse("bad_request");
        }
    });
    stdio(strict).judge_among(CHECK, &[CHECK, "forward-compatibility"]).holds("V2");
}

#[test]
fn a_status_is_one_of_the_four() {
    let invents =
        Sent(|out| rewrite(&mut out.reply, "/response/verdicts/0/status", |status| status.replace("gone", "lost")));
    stdio(invents).judge(CHECK).breaks("V3", "an identity of frame \"inspect-never-served\" is called \"lost\"");
}

#[test]
fn a_lenient_answer_to_a_malformed_request_is_not_judged_as_verdicts() {
    let lenient = Sent(|out| {
        if out.asks("verify") && out.refuses() {
            let verdict = json!({"frame": {"provider_id": "", "frame_id": ""}, "status": "unknown"});
            out.reply = json!({"type": "verified", "id": out.request["id"], "response": {"verdicts": [verdict]}});
        }
    });
    stdio(lenient).judge_among(CHECK, &[CHECK, "malformed-input-tolerance"]).holds("V2");
}

#[test]
fn vouching_for_what_was_never_served_is_found_whatever_was_forgotten_and_whoever_asks() {
    fn vouch(out: &mut Outgoing, instead_of: &str) {
        let verdicts = items(&mut out.reply, "/response/verdicts").filter(|verdict| verdict["status"] == instead_of);
        verdicts.for_each(|verdict| verdict["status"] = "valid".into());
    }
    let with_one_too_large = frames([json!({}), json!({"uri": "a:".repeat(10_000)})]);
    serving(with_one_too_large, Sent(|out| vouch(out, "gone"))).judge(CHECK).breaks("V3", "an identity never served");
    let mut without_digest = frames([json!({})]);
    remove(&mut without_digest[0], "/content_digest");
    let fuzzed = serving(without_digest, Sent(|out| vouch(out, "stale"))).with(|run| run.options.fuzz = 40);
    fuzzed.judge(CHECK).breaks("V3", "an identity never served of frame \"f0\"");
}
