use super::*;

const CHECK: &str = "forward-compatibility";

#[test]
fn pinned() {
    pin(CHECK);
}

fn is_of_the_future(out: &Outgoing) -> bool {
    out.asks("query") && out.request.get("future_member").is_some()
}

#[test]
fn an_unknown_member_may_not_silence_or_empty_the_answer() {
    let silent = Sent(|out| {
        if is_of_the_future(out) {
            out.reply = Value::Null;
        }
    });
    stdio(silent).judge(CHECK).breaks("U1", "no reply to a request with unknown members in the envelope");
    let emptied = Asked(|request| {
        if request.get("future_member").is_some() {
            set(request, "/query/max_frames", 0);
        }
    });
    stdio(emptied).judge(CHECK).breaks("U1", "emptied the answer");
}

#[test]
fn an_answer_that_is_empty_or_refused_anyway_is_not_blamed_on_the_member() {
    serving(Vec::new(), HONEST).judge(CHECK).holds("U1");
    let refuses_verify = Sent(|out| {
        if out.asks("verify") {
            out.refuse("bad_request");
        }
    });
    stdio(refuses_verify).judge(CHECK).holds("U1").sent("unknown members in the verify", 0);
    let is_busy = Sent(|out| {
        if is_of_the_future(out) {
            out.refuse("unavailable");
        }
    });
    stdio(is_busy).judge(CHECK).says("U1 passed, checked 4 times");
}
