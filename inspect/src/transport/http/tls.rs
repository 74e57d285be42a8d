//! Trusts the certificates of `--ca-cert`, and says what helps when TLS fails.

use std::path::Path;
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{ClientConfig, DigitallySignedStruct, Error, SignatureScheme};
use rustls_platform_verifier::Verifier;

/// The cause of refusal for a certificate that is its own authority, as `openssl req -x509` makes one.
const OWN_AUTHORITY: &str = "CaUsedAsEndEntity";
const TRUST: &str = "to trust it, give its certificate or that of its authority with --ca-cert FILE";

/// By a part of the cause.
const ADVICE: [(&str, &str); 8] = [
    ("UnknownIssuer", TRUST),
    ("BadSignature", TRUST),
    (OWN_AUTHORITY, "it is self-signed; to trust it, give that very certificate with --ca-cert FILE"),
    ("not valid for name", "use a name that it lists in the URL, or issue it with this one as a subjectAltName"),
    ("certificate expired", "renew it, and give the new one to --ca-cert if it is self-signed"),
    ("UnsupportedCertVersion", "issue it as X.509 version 3, with a subjectAltName"),
    ("InvalidContentType", "the server does not speak TLS; use http://, with --allow-plaintext unless it is loopback"),
    ("CertificateRequired", "the server wants a client certificate, and inspect sends none"),
];

pub fn with_advice(cause: String) -> String {
    let advice = ADVICE.iter().find(|(sign, _)| cause.contains(sign));
    advice.map(|(_, advice)| format!("{cause}: {advice}")).unwrap_or(cause)
}

/// Trusts what the system does, and the certificates in this file.
pub fn trusting(path: &Path) -> Result<ClientConfig, Box<dyn std::error::Error>> {
    let pem = std::fs::read(path)?;
    let pem = pem.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&pem);
    let given = CertificateDer::pem_slice_iter(pem).collect::<Result<Vec<_>, _>>()?;
    if given.is_empty() {
        return Err("it holds no PEM certificate".into());
    }
    let crypto = CryptoProvider::get_default().ok_or("no cryptography was chosen")?;
    let builder = ClientConfig::builder_with_provider(crypto.clone()).with_safe_default_protocol_versions()?;
    let usual = Verifier::new_with_extra_roots(given.clone(), crypto.clone())?;
    Ok(builder.dangerous().with_custom_certificate_verifier(Arc::new(Trust { usual, given })).with_no_client_auth())
}

/// The usual verifier, but that a server may present one of the `given` authorities as its own certificate.
#[derive(Debug)]
struct Trust {
    usual: Verifier,
    given: Vec<CertificateDer<'static>>,
}

impl ServerCertVerifier for Trust {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer,
        chain: &[CertificateDer],
        name: &ServerName,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        match self.usual.verify_server_cert(certificate, chain, name, ocsp, now) {
            // Its dates are checked before this refusal, and its name after.
            Err(error) if error.to_string().contains(OWN_AUTHORITY) && self.given.contains(certificate) => {
                rustls::client::verify_server_name(&ParsedCertificate::try_from(certificate)?, name)?;
                Ok(ServerCertVerified::assertion())
            }
            outcome => outcome,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.usual.verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.usual.verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.usual.supported_verify_schemes()
    }
}
