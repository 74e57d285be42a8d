use super::*;

const CHECK: &str = "attestation";

#[test]
fn pinned() {
    pin(CHECK);
}

const ENTRY: &str = "/result/frame_attestations/0";

fn each_entry(out: &mut Outgoing, edit: fn(&mut Value)) {
    items(&mut out.reply, "/result/frame_attestations").for_each(edit);
}

fn of_an_unknown_algorithm(out: &mut Outgoing) {
    set(&mut out.reply, "/result/result_attestation/algorithm", "ml-dsa-65");
    each_entry(out, |entry| entry["attestation"]["algorithm"] = "ml-dsa-65".into());
}

#[test]
fn what_cannot_be_checked_is_no_evidence() {
    stdio(Sent(of_an_unknown_algorithm)).judge(CHECK).leaves_open("F13").leaves_open("F11").says("uncheckable");
    let root_alone_is_unknown = Sent(|out| set(&mut out.reply, "/result/result_attestation/algorithm", "ml-dsa-65"));
    stdio(root_alone_is_unknown).judge(CHECK).holds("F11").leaves_open("F13");
}

#[test]
fn an_attestation_is_found_wherever_it_is_misplaced() {
    let on_envelope = Sent(|out| {
        if out.is("frames") {
            out.reply["frame_attestations"] = out.reply["result"]["frame_attestations"].clone();
        }
    });
    stdio(on_envelope).judge(CHECK).breaks("F6", "`frame_attestations` holds an attestation");
    let nested = Indexed(|frame| frame["extra"] = json!({"a": {"b": [{"signed_commitment": "", "signature": ""}]}}));
    stdio(nested).judge(CHECK).breaks("F6", "`extra` holds an attestation");
}

#[test]
fn a_member_that_only_resembles_an_attestation_is_legal() {
    stdio(Indexed(|frame| frame["extra"] = json!({"signature": "fn retry()"}))).judge(CHECK).holds("F6");
    let as_data = Indexed(|frame| frame["extra"] = json!([[[[{"signed_commitment": "", "signature": ""}]]]]));
    stdio(as_data).judge(CHECK).holds("F6");
}

#[test]
fn a_proof_needs_its_root_its_leaf_and_a_digest() {
    let no_root = Sent(|out| {
        remove(&mut out.reply, "/result/result_attestation");
        each_entry(out, |entry| remove(entry, "/attestation"));
    });
    let outcome = stdio(no_root).judge(CHECK);
    outcome.breaks("F13", "without a result_attestation");
    let wrong_leaf = Sent(|out| set(&mut out.reply, &format!("{ENTRY}/inclusion_proof/leaf_index"), 1));
    stdio(wrong_leaf).judge(CHECK).breaks("F13", "another leaf");
}

#[test]
fn an_entry_with_neither_member_asserts_nothing() {
    let bare = Sent(|out| {
        if out.is("frames") {
            let frame = &out.reply["result"]["frames"][0];
            let name = json!({"provider_id": "example-provider", "frame_id": frame["id"]});
            out.reply["result"]["frame_attestations"] = json!([{"frame": name}]);
        }
    });
    let mut corpus = frames([json!({})]);
    remove(&mut corpus[0], "/content_digest");
    serving(corpus, bare).judge(CHECK).leaves_open("F14");
}

#[test]
fn a_key_is_found_by_its_id_and_its_algorithm() {
    let with_other_keys = Sent(|out| {
        let other = |id, algorithm| json!({"key_id": id, "algorithm": algorithm, "public_key": "00"});
        let others = [other("example-1", "ml-dsa-65"), other("older", "ed25519")];
        edit_list(&mut out.reply, "/attester_keys", |keys| _ = keys.splice(0..0, others));
    });
    stdio(with_other_keys).judge(CHECK).holds("F7-key");
}

#[test]
fn a_signature_that_verified_once_does_not_vouch_for_another() {
    let later_forged = Sent(|out| {
        if out.is("frames") && nth() > 1 {
            set(&mut out.reply, &format!("{ENTRY}/attestation/signature"), "00".repeat(64));
        }
    });
    stdio(later_forged).judge(CHECK).breaks("F7-signature", "does not verify");
}

#[test]
fn unused_keys_are_a_fault_only_where_there_was_something_to_sign() {
    let with_shutdown = [CHECK, "shutdown-clean"];
    let signs_nothing = Sent(|out| {
        remove(&mut out.reply, "/result/result_attestation");
        remove(&mut out.reply, "/result/frame_attestations");
    });
    serving(Vec::new(), signs_nothing).judge_among(CHECK, &with_shutdown).is_clean();
    stdio(Sent(minimal)).judge_among(CHECK, &with_shutdown).is_clean();
    let frames_only = Sent(|out| {
        remove(&mut out.reply, "/result/result_attestation");
        each_entry(out, |entry| remove(entry, "/inclusion_proof"));
    });
    stdio(frames_only).judge_among(CHECK, &with_shutdown).holds("F7-unused");
}

#[test]
fn among_sound_signatures_one_of_an_unknown_algorithm_is_named() {
    let last_is_unknown = Sent(|out| {
        let entries = items(&mut out.reply, "/result/frame_attestations");
        let last = entries.filter(|entry| entry["frame"]["frame_id"] == "f1");
        last.for_each(|entry| entry["attestation"]["algorithm"] = "ml-dsa-65".into());
    });
    let outcome = serving(frames([json!({}), json!({})]), last_is_unknown).judge(CHECK);
    outcome.holds("F7-signature").says("the signature of frame \"f1\" is unverifiable");
}
