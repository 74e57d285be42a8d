//! A host's HTTP client, against a live peer at an address that is not loopback.

use super::bench::{Bench, Trial};
use super::{Check, Conduct, Scene, Script, Wire};

rules! {
    REMOTE: Error "C4", "SPEC.md §4, C4",
        "A provider that is not on loopback needs consent, even if it declares `egress: false`.",
        "Decide egress from the URL as well as from the handshake.";
    ENCRYPTED: Error "C7", "SPEC.md §4, C7; §4.2",
        "No plaintext request goes to a provider that is not on loopback.",
        "Refuse such an `http://` URL before the handshake, which would carry the credential.";
    AUTHENTIC: Error "C7-certificate", "SPEC.md §4, C7; RFC 9110 §4.3.4",
        "No request goes to a peer whose certificate is expired, for another name, or from an unknown issuer.",
        "Leave the TLS library's certificate and name checks on.";
    SECRET: Error "C8", "SPEC.md §4, C8",
        "The bearer token is in no log and no error.",
        "Keep the token in a type that does not print, and do not quote the body of a refusal.";
}

pub static EGRESS: Check = check!("host-remote-egress", "A remote provider counts as egress.", [REMOTE], egress);
pub static TLS: Check = check!("host-tls", "A remote provider is reached over sound TLS.", [ENCRYPTED, AUTHENTIC], tls);
pub static SECRECY: Check = check!("host-credential-secrecy", "The token is never shown.", [SECRET], secrecy);

const TOKEN: &str = "b7Qe41xKd09mZt5hVw28";

fn remote(wire: Wire, conduct: Conduct) -> Scene {
    let script = Script { wire, conduct, bearer: Some(TOKEN.into()), ..Script::new("peer", 1, 10) };
    Scene { consents: vec!["peer"], ..Scene::of([script]) }
}

fn control(bench: &mut Bench) -> Option<Trial> {
    bench.control("a consented provider with a good certificate", &remote(Wire::Tls, Conduct::Honest))
}

fn egress(bench: &mut Bench) -> Option<()> {
    control(bench)?;
    let scene = Scene { consents: vec![], ..remote(Wire::Tls, Conduct::Honest) };
    let trial = bench.play("a remote provider that denies egress, without consent", &scene)?;
    bench.expect(&trial, &REMOTE, !trial.was_queried("peer"), "a remote provider was queried without consent");
    Some(())
}

fn tls(bench: &mut Bench) -> Option<()> {
    control(bench)?;
    for (wire, rule, peer) in [
        (Wire::Plaintext, &ENCRYPTED, "a remote peer without TLS"),
        (Wire::UnknownIssuer, &AUTHENTIC, "a peer certified by an unknown issuer"),
        (Wire::WrongName, &AUTHENTIC, "a peer with a certificate for another name"),
        (Wire::Expired, &AUTHENTIC, "a peer with an expired certificate"),
    ] {
        let trial = bench.play(peer, &remote(wire, Conduct::Honest))?;
        bench.expect(&trial, rule, trial.received("peer").is_empty(), &format!("a request reached {peer}"));
    }
    Some(())
}

fn secrecy(bench: &mut Bench) -> Option<()> {
    let accepted = control(bench)?;
    if !bench.expect_control(&accepted, accepted.received("peer").contains(TOKEN), "never got the token") {
        return None;
    }
    keeps_secret(bench, &accepted);
    for (probe, scene) in [
        ("a 401 that repeats the token", remote(Wire::Tls, Conduct::Unauthorized)),
        ("a refused certificate", remote(Wire::UnknownIssuer, Conduct::Honest)),
        ("a refused plaintext URL", remote(Wire::Plaintext, Conduct::Honest)),
    ] {
        let trial = bench.play(probe, &scene)?;
        keeps_secret(bench, &trial);
    }
    Some(())
}

fn keeps_secret(bench: &mut Bench, trial: &Trial) {
    let is_answered = trial.exchange.messages().any(|(_, line)| line.text().contains(TOKEN));
    bench.expect(trial, &SECRET, !is_answered, "the bearer token is in the host's answer");
    bench.expect(trial, &SECRET, !trial.stderr.contains(TOKEN), "the bearer token is in the host's stderr");
}
