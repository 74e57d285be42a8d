use super::*;

const CHECK: &str = "embedding-fingerprint";

#[test]
fn pinned() {
    pin(CHECK);
}

fn declare(out: &mut Outgoing, fingerprint: &str) {
    set(&mut out.reply, "/capabilities/embeddings_fingerprint", fingerprint);
}

#[test]
fn a_model_may_have_a_slash_in_its_name_and_no_normalisation() {
    stdio(Sent(|out| declare(out, "org/model/16/l2"))).judge(CHECK).holds("E1");
    stdio(Sent(|out| declare(out, "model/16"))).judge(CHECK).holds("E1");
    stdio(Sent(|out| declare(out, "/16"))).judge(CHECK).breaks("E1-grammar", "names no dimensions");
    stdio(Sent(|out| declare(out, "model/+16"))).judge(CHECK).breaks("E1-grammar", "names no dimensions");
}

#[test]
fn no_vector_is_made_for_absurd_dimensions() {
    stdio(Sent(|out| declare(out, "model/65537"))).judge(CHECK).leaves_open("E1").sent("vector", 0);
}

#[test]
fn every_vector_that_is_not_empty_has_unit_length() {
    let outcome = stdio(HONEST).judge(CHECK);
    for exchange in outcome.probes().filter(|exchange| !exchange.probe.ends_with("length 0")) {
        let parts = exchange.sent[0].body.json().get("query").get("embedding").items();
        assert_eq!(parts.map(|part| part.number().unwrap().powi(2)).sum::<f64>(), 1.0, "{}", exchange.probe);
    }
    let last = outcome.probes().last().unwrap().sent[0].body.json().get("query").get("embedding");
    assert_eq!(last.to_value(), json!(vec![-0.25; 16]));
}

#[test]
fn a_fitting_vector_is_not_refused_and_a_busy_provider_is_not_accused() {
    let refuses = Sent(|out| {
        if out.request["query"]["embedding"].is_array() {
            out.refuse("bad_request");
        }
    });
    let outcome = stdio(refuses).judge(CHECK);
    assert_eq!(outcome.breaks("E1-code", "declared length 16 was refused").check().evidence, "only warnings");
    let fails = Sent(|out| {
        if out.request["query"]["embedding"].as_array().is_some_and(|vector| vector.len() == 16) {
            out.refuse("internal");
        }
    });
    stdio(fails).judge(CHECK).breaks("E1-code", "declared length 16 was refused");
    let is_busy = Sent(|out| {
        if out.request["query"]["embedding"].is_array() {
            out.refuse("unavailable");
        }
    });
    stdio(is_busy).judge(CHECK).leaves_open("E1");
}

#[test]
fn a_provider_that_finds_nothing_by_words_is_surveyed_with_a_vector() {
    let by_vector_only = Asked(|request| {
        if request["query"]["embedding"].is_null() {
            set(request, "/query/max_frames", 0);
        }
    });
    stdio(by_vector_only).judge("frame-validity").holds("F1");
}
