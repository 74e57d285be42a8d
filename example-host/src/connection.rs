//! One provider, over stdio or HTTP.

use std::process::Stdio;

use anyhow::{Context, Result, bail, ensure};
use reqwest::{Certificate, Client};
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStdin, ChildStdout, Command};
use url::Url;

use crate::mode::Fault;
use crate::{Host, Provider};

const MAX_REPLY_BYTES: usize = 16 << 20;

pub enum Connection {
    Stdio { child: Box<Child>, input: ChildStdin, output: BufReader<ChildStdout> },
    Http { client: Client, url: Url, bearer: Option<String> },
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(url::Host::Ipv4(address)) => address.is_loopback(),
        Some(url::Host::Ipv6(address)) => address.is_loopback(),
        name => name == Some(url::Host::Domain("localhost")),
    }
}

impl Host {
    pub fn connect(&self, provider: &Provider) -> Result<Connection> {
        let Some(url) = &provider.url else { return spawn(&provider.command) };
        let url = Url::parse(url)?;
        if self.has(Fault::LogToken) {
            eprintln!("dialling {url} with {:?}", provider.bearer);
        }
        let is_private = url.scheme() == "https" || is_loopback(&url);
        ensure!(is_private || self.has(Fault::Plaintext), "a provider that is not on loopback needs TLS");
        #[allow(deprecated, reason = "ring builds with Rust and a C compiler alone")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        // A redirect could lead to a place that nobody consented to.
        let mut client = Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none());
        client = client.tls_danger_accept_invalid_certs(self.has(Fault::AnyCertificate));
        if let Some(path) = &provider.ca_file {
            client = client.tls_certs_only(Certificate::from_pem_bundle(&std::fs::read(path)?)?);
        } else if url.scheme() == "http" {
            client = client.tls_certs_only([]);
        }
        Ok(Connection::Http { client: client.build()?, url, bearer: provider.bearer.clone() })
    }
}

fn spawn(command: &[String]) -> Result<Connection> {
    let (program, arguments) = command.split_first().context("it has neither a command nor a URL")?;
    let mut child = Command::new(program)
        .args(arguments)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .kill_on_drop(true)
        .spawn()?;
    let (input, output) = child.stdin.take().zip(child.stdout.take()).context("it has no pipes")?;
    Ok(Connection::Stdio { child: child.into(), input, output: BufReader::new(output) })
}

impl Connection {
    pub fn is_remote(&self) -> bool {
        matches!(self, Self::Http { url, .. } if !is_loopback(url))
    }

    /// The reply to `request`, which must be of the type `expected`.
    pub async fn ask(&mut self, request: Value, expected: &str) -> Result<Value> {
        let mut bytes = Vec::new();
        match self {
            Self::Stdio { input, output, .. } => {
                input.write_all(format!("{request}\n").as_bytes()).await?;
                if output.take(MAX_REPLY_BYTES as u64).read_until(b'\n', &mut bytes).await? == 0 {
                    bail!(std::io::Error::other("the provider crashed"));
                }
            }
            Self::Http { client, url, bearer } => {
                let mut post = client.post(url.clone()).header("content-type", "application/json");
                if let Some(token) = bearer {
                    post = post.bearer_auth(token);
                }
                let mut response = post.body(request.to_string()).send().await?.error_for_status()?;
                while let Some(chunk) = response.chunk().await? {
                    bytes.extend(chunk);
                    ensure!(bytes.len() <= MAX_REPLY_BYTES, "its reply is too long");
                }
            }
        }
        let reply: Value = serde_json::from_slice(&bytes).context("its reply is not JSON")?;
        // The provider's own words are left out: they may repeat the credential.
        ensure!(reply["type"] == expected, "it did not answer with `{expected}`");
        Ok(reply)
    }

    pub async fn close(self) {
        if let Self::Stdio { mut child, mut input, .. } = self {
            let _ = input.write_all(b"{\"type\":\"shutdown\"}\n").await;
            drop(input);
            let _ = child.wait().await;
        }
    }
}
