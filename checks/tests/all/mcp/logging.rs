use super::*;

const CHECK: &str = "mcp-logging";

#[test]
fn pinned() {
    pin(CHECK);
}

#[test]
fn a_log_may_trail_the_request_that_asked_for_it_but_no_further() {
    let asked = Sent(|out| {
        if out.request["params"]["_meta"].get("io.modelcontextprotocol/logLevel").is_some() {
            precede(out, "server/discover", log());
            out.after.extend(out.verb.is_empty().then(log));
        }
    });
    for run in [stdio(R5, asked), http(R5, asked)] {
        run.judge_among(CHECK, &[CHECK, "mcp-tools"]).holds("M-log-unrequested");
    }
}
