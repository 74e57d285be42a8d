use super::*;

const CHECK: &str = "as-of-temporal";

#[test]
fn pinned() {
    pin(CHECK);
}

#[test]
fn undated_frames_are_no_evidence() {
    let outcome = serving(frames([json!({})]), HONEST).judge(CHECK);
    outcome.leaves_open("Q2").says("no frame with a validity window").sent("with a vector", 0);
}

#[test]
fn a_window_with_only_an_end_is_judged_at_that_end() {
    let ending = frames([json!({"valid_to": "2022-02-02T02:02:02.5Z"})]);
    let includes_its_end = Asked(|request| rewrite(request, "/query/as_of", |pin| pin.replace("02.5Z", "02.4Z")));
    serving(ending, includes_its_end).judge(CHECK).breaks("Q2", "no longer valid at 2022-02-02T02:02:02.5Z");
}

#[test]
fn among_many_bounds_each_sort_is_aimed_at() {
    let start = |year: usize| json!({"valid_from": format!("{}-01-01T00:00:00Z", 1980 + year)});
    let odd = [
        json!({"valid_from": "1999-05-05T00:00:00.5Z"}),
        json!({"valid_from": "1980-01-01T00:00:00Z", "valid_to": "1999-06-06T00:00:00Z"}),
        json!({"valid_from": "1980-01-01T00:00:00Z", "valid_to": "1999-07-07T00:00:00.5Z"}),
    ];
    let outcome = serving(frames((0..30).map(start).chain(odd)), Sent(minimal)).judge(CHECK);
    outcome.sent("1999-05-05T00:00:00.5Z", 1).sent("1999-06-06T00:00:00Z", 1).sent("1999-07-07T00:00:00.5Z", 1);
}
