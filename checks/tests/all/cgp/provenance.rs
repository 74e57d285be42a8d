use super::*;

const CHECK: &str = "provenance-fixture-consistency";

#[test]
fn pinned() {
    pin(CHECK);
}

fn citing(uri: &str, range: Value) -> Vec<Value> {
    let link = json!({"type": "file", "uri": uri, "range": range, "digest": corpus::sha256("other bytes")});
    frames([json!({"provenance": [link]})])
}

#[test]
fn a_file_that_cannot_be_read_is_no_mismatch() {
    serving(citing("file:///gone", Value::Null), HONEST).judge(CHECK).leaves_open("F17-bytes").says("unverifiable");
}

#[test]
fn a_citation_of_absurd_length_is_not_followed() {
    let uri = format!("{FOLDER}retry.txt");
    let range = |bytes: usize| json!(format!("L1-{}", "9".repeat(bytes - uri.len() - 3)));
    serving(citing(&uri, range(4096)), HONEST).judge(CHECK).breaks("F17-bytes", "the digest is not that of");
    serving(citing(&uri, range(4097)), HONEST).judge(CHECK).leaves_open("F17-bytes");
}

#[test]
fn a_file_may_change_between_answers_that_are_in_flight_together() {
    let first_in_flight = Unsigned(|request, reply| {
        if request["query"]["max_frames"] == 3 && nth() == 1 {
            set(reply, "/result/frames/0/provenance/0/digest", corpus::sha256("a moment ago"));
        }
    });
    stdio(first_in_flight).judge_among(CHECK, &[CHECK, "correlation"]).holds("F17-bytes");
}

#[test]
fn among_sound_frames_each_unverifiable_one_is_named() {
    let uri = format!("{FOLDER}retry.txt");
    let link = |mut link: Value| {
        (link["type"], link["digest"]) = ("file".into(), corpus::sha256("other bytes").into());
        json!({"provenance": [link]})
    };
    let odd = [json!({"uri": uri, "range": "L900"}), json!({"uri": "file:///gone"}), json!({})].map(link);
    serving([documents(), frames(odd)].concat(), HONEST)
        .judge(CHECK)
        .holds("F17-bytes")
        .says("\"f0\" is unverifiable: it cites file:///docs/retry.txt L900, and its range starts past the last line")
        .says("\"f1\" is unverifiable: it cites file:///gone")
        .says("\"f2\" is unverifiable: it cites a file, and it has no `uri`");
}

#[test]
fn the_list_of_unverifiable_frames_has_an_end() {
    let link = json!({"type": "file", "uri": "file:///gone", "digest": corpus::sha256("")});
    let outcome = serving([documents(), frames(vec![json!({"provenance": [link]}); 55])].concat(), HONEST).judge(CHECK);
    assert_eq!(outcome.says("more, which are not listed").check().skips.len(), 51);
}
