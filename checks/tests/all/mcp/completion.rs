use super::*;

const CHECK: &str = "mcp-completion";

#[test]
fn pinned() {
    pin(CHECK);
}

#[test]
fn an_unknown_prompt_is_judged_only_where_there_are_prompts_and_completions() {
    let lacks = Sent(|out| recode(out, "nothing to complete", -32601));
    stdio(R4, lacks).judge(CHECK).leaves_open("M-completion-errors");
    let without_prompts = Sent(|out| {
        remove(&mut out.reply, "/result/capabilities/prompts");
        recode(out, "nothing to complete", -32603);
    });
    stdio(R4, without_prompts).judge(CHECK).leaves_open("M-completion-errors");
    let undeclared = Sent(|out| remove(&mut out.reply, "/result/capabilities/completions"));
    stdio(R2, undeclared).judge(CHECK).says("not declared");
}

#[test]
fn one_completion_that_fails_does_not_condemn_the_rest() {
    let first_fails = Sent(|out| {
        if out.request["params"]["ref"]["type"] == "ref/prompt" {
            fail(out, "completion/complete", -32603);
        }
    });
    stdio(R4, first_fails).judge(CHECK).holds("M-completion-limit").sent("every completion", 0);
}
