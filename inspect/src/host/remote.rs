//! A scripted provider over HTTP or TLS. It runs inside the namespace, with the adapter as its child.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Command, Stdio};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use inspect_checks::cgp::host::{Conduct, Wire};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair, date_time_ymd};
use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::{ServerConfig, ServerConnection, StreamOwned};

use super::namespace::{ADDRESS, PORT};
use super::player::{MAX_BYTES, Player};

const PATIENCE: Duration = Duration::from_secs(30);
const DRAIN: Duration = Duration::from_millis(200);
/// The first byte of a TLS handshake.
const TLS_RECORD: u8 = 0x16;

/// Serves until `command` ends, and returns its exit status.
pub fn serve_beside(player: Player, program: &str, arguments: &[String]) -> io::Result<u8> {
    let (authority, config) = identity(player.script.wire).map_err(io::Error::other)?;
    player.note("pem", authority.trim_end().as_bytes())?;
    let (listener, player, config) = (TcpListener::bind((ADDRESS, PORT))?, Arc::new(player), Arc::new(config));
    let server = player.clone();
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let (player, config) = (server.clone(), config.clone());
            thread::spawn(move || accept(&player, stream, config));
        }
    });
    // A proxy of the environment cannot be reached from here.
    let direct = [("NO_PROXY", ADDRESS), ("no_proxy", ADDRESS)];
    let mut child = Command::new(program).args(arguments).envs(direct).stderr(Stdio::piped()).spawn()?;
    let (log, (alive, copied)) = (child.stderr.take(), mpsc::channel::<()>());
    thread::spawn(move || {
        let _alive = alive;
        log.map(|log| copy_log(&player, log))
    });
    let status = child.wait()?;
    let _ = copied.recv_timeout(DRAIN);
    Ok(status.code().and_then(|code| code.try_into().ok()).unwrap_or(1))
}

/// The transport keeps only the end of stderr, and a token may be logged at the start.
fn copy_log(player: &Player, mut log: impl Read) -> io::Result<()> {
    let (mut file, mut buffer, mut kept) = (player.file("stderr")?, [0; 8192], 0);
    while let count @ 1.. = log.read(&mut buffer)? {
        if kept < MAX_BYTES {
            file.write_all(&buffer[..count])?;
            kept += count as u64;
        }
        io::stderr().write_all(&buffer[..count])?;
    }
    Ok(())
}

/// The authority that the host is told to trust, as PEM, and what the peer presents.
fn identity(wire: Wire) -> Result<(String, ServerConfig), Box<dyn std::error::Error + Send + Sync>> {
    let authority = |name: &str| {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.key_usages.push(rcgen::KeyUsagePurpose::KeyCertSign);
        params.distinguished_name.push(DnType::CommonName, name);
        CertifiedIssuer::self_signed(params, KeyPair::generate()?)
    };
    let (trusted, unknown) = (authority("inspect scene")?, authority("inspect stranger")?);
    let mut params = CertificateParams::new([if wire == Wire::WrongName { "other.invalid" } else { ADDRESS }.into()])?;
    // Strict verifiers, such as Python's, require it.
    params.use_authority_key_identifier_extension = true;
    if wire == Wire::Expired {
        params.not_after = date_time_ymd(2001, 1, 1);
    }
    let key = KeyPair::generate()?;
    let leaf = params.signed_by(&key, if wire == Wire::UnknownIssuer { &unknown } else { &trusted })?;
    #[allow(deprecated, reason = "ring is the one backend of this program")]
    let config = ServerConfig::builder_with_provider(rustls::crypto::ring::default_provider().into())
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(vec![leaf.der().clone()], PrivatePkcs8KeyDer::from(key.serialize_der()).into())?;
    Ok((trusted.pem(), config))
}

fn accept(player: &Player, mut stream: TcpStream, config: Arc<ServerConfig>) -> io::Result<()> {
    stream.set_read_timeout(Some(PATIENCE))?;
    stream.set_write_timeout(Some(PATIENCE))?;
    stream.set_nodelay(true)?;
    if player.script.wire == Wire::Plaintext {
        // A host may try TLS on an `http://` URL; that is not a request in plaintext.
        let mut first = [0];
        stream.peek(&mut first)?;
        return if first == [TLS_RECORD] { Ok(()) } else { respond(player, &mut stream) };
    }
    let mut stream = StreamOwned::new(ServerConnection::new(config).map_err(io::Error::other)?, stream);
    respond(player, &mut stream)?;
    stream.conn.send_close_notify();
    stream.flush()
}

fn respond(player: &Player, stream: &mut (impl Read + Write)) -> io::Result<()> {
    let (mut reader, mut head) = (BufReader::new(Read::take(&mut *stream, MAX_BYTES)), String::new());
    while reader.read_line(&mut head)? > 2 {}
    if head.is_empty() {
        return Ok(());
    }
    player.note("received", head.as_bytes())?;
    let header = |wanted: &str| {
        let mut fields = head.lines().filter_map(|line| line.split_once(':'));
        fields.find(|(name, _)| name.eq_ignore_ascii_case(wanted)).map_or("", |(_, value)| value.trim())
    };
    let mut body = Vec::new();
    if header("transfer-encoding").eq_ignore_ascii_case("chunked") {
        read_chunks(&mut reader, &mut body)?;
    } else {
        reader.take(header("content-length").parse().unwrap_or(0)).read_to_end(&mut body)?;
    }
    player.note("received", &body)?;
    let (status, reply) = if player.script.conduct == Conduct::Unauthorized {
        let message = format!("rejected: {}", header("authorization"));
        ("401 Unauthorized", serde_json::json!({"type": "error", "message": message}).to_string())
    } else {
        ("200 OK", player.answer(&body)?.map_or(String::new(), |reply| reply.to_string()))
    };
    let fields = format!("content-type: application/json\r\nconnection: close\r\ncontent-length: {}", reply.len());
    stream.write_all(format!("HTTP/1.1 {status}\r\n{fields}\r\n\r\n{reply}").as_bytes())
}

fn read_chunks(reader: &mut impl BufRead, body: &mut Vec<u8>) -> io::Result<()> {
    loop {
        let mut line = String::new();
        reader.read_line(&mut line)?;
        let size = u64::from_str_radix(line.trim(), 16).map_err(io::Error::other)?;
        reader.by_ref().take(size).read_to_end(body)?;
        reader.read_line(&mut line)?;
        if size == 0 {
            return Ok(());
        }
    }
}
