use super::*;

const CHECK: &str = "mcp-caching";

#[test]
fn pinned() {
    pin(CHECK);
}

#[test]
fn a_scope_is_compared_only_between_the_pages_of_one_walk() {
    let later = Sent(|out| {
        if out.asks("tools/list") && nth() > 1 {
            set(&mut out.reply, "/result/cacheScope", "private");
        }
    });
    stdio(R5, later).judge_among(CHECK, &[CHECK, "mcp-pagination"]).holds("M-cache-scope");
}
