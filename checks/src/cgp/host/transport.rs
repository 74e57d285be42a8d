//! A host's HTTP client, against a live peer at an address that is not loopback.

use super::check::Check;
use super::director::{Director, Trial};
use super::scene::{Conduct, Scene, Script, Wire};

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

fn control(director: &mut Director) -> Option<Trial> {
    director.control("a consented provider with a good certificate", &remote(Wire::Tls, Conduct::Honest))
}

fn egress(director: &mut Director) -> Option<()> {
    control(director)?;
    let scene = Scene { consents: vec![], ..remote(Wire::Tls, Conduct::Honest) };
    let trial = director.play("a remote provider that denies egress, without consent", &scene)?;
    director.expect(&trial, &REMOTE, !trial.was_queried("peer"), "a remote provider was queried without consent");
    Some(())
}

fn tls(director: &mut Director) -> Option<()> {
    control(director)?;
    for (wire, rule, peer) in [
        (Wire::Plaintext, &ENCRYPTED, "a remote peer without TLS"),
        (Wire::UnknownIssuer, &AUTHENTIC, "a peer certified by an unknown issuer"),
        (Wire::WrongName, &AUTHENTIC, "a peer with a certificate for another name"),
        (Wire::Expired, &AUTHENTIC, "a peer with an expired certificate"),
    ] {
        let trial = director.play(peer, &remote(wire, Conduct::Honest))?;
        director.expect(&trial, rule, trial.received("peer").is_empty(), &format!("a request reached {peer}"));
    }
    Some(())
}

fn secrecy(director: &mut Director) -> Option<()> {
    let accepted = control(director)?;
    let fix = "Send the provider's `bearer` in an `Authorization: Bearer` header.";
    if !director.expect_control(&accepted, accepted.received("peer").contains(TOKEN), "never got the token", fix) {
        return None;
    }
    keeps_secret(director, &accepted);
    for (probe, scene) in [
        ("a 401 that repeats the token", remote(Wire::Tls, Conduct::Unauthorized)),
        ("a refused certificate", remote(Wire::UnknownIssuer, Conduct::Honest)),
        ("a refused plaintext URL", remote(Wire::Plaintext, Conduct::Honest)),
    ] {
        let trial = director.play(probe, &scene)?;
        keeps_secret(director, &trial);
    }
    Some(())
}

fn keeps_secret(director: &mut Director, trial: &Trial) {
    let is_answered = trial.exchange.messages().any(|(_, line)| line.text().contains(TOKEN));
    let fix = "Do not quote a refusal's body or a request's headers in a reason, or redact the token first.";
    director.expect_or_fix(trial, &SECRET, !is_answered, "the bearer token is in the host's answer", fix);
    let fix = "Keep the token in a type that does not print, and do not log headers or the body of a refusal.";
    director.expect_or_fix(
        trial,
        &SECRET,
        !trial.stderr.contains(TOKEN),
        "the bearer token is in the host's stderr",
        fix,
    );
}
