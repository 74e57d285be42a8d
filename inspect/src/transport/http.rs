//! A provider behind one HTTP origin. No redirect is followed, nothing is retried or decompressed.

use std::collections::HashMap;
use std::io::Read;
use std::path::Path;
use std::time::Duration;

use inspect_checks::transcript::{Event, Headers, RequestHead, Sent};
use inspect_checks::{Link, Options, Transport};
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Certificate, Client, RequestBuilder, Response};
use tokio::task::AbortHandle;
use url::{Host, Url};

use super::files::Files;
use super::sse::EventStream;
use super::{Inbox, Outbox, RUNTIME, too_long};
use crate::{Error, Http, secrets};

pub struct HttpLink {
    client: Client,
    url: Url,
    user_headers: HeaderMap,
    limit: usize,
    files: Files,
    inbox: Inbox,
    open: HashMap<u32, AbortHandle>,
}

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.to_canonical().is_loopback(),
        None => false,
    }
}

/// Parses a URL of the `plain` scheme or its secure twin, and refuses plaintext that would leave the machine.
pub fn checked_url(text: &str, plain: &str, allow_plaintext: bool) -> Result<Url, Error> {
    // The text is never quoted back: it may hold a password.
    let url = Url::parse(text).map_err(|error| Error(format!("the URL is malformed: {error}")))?;
    if url.scheme() != plain && url.scheme().strip_suffix('s') != Some(plain) {
        return Err(Error(format!("the URL must start with {plain}:// or {plain}s://")));
    }
    if url.scheme() == plain && !is_loopback(&url) && !allow_plaintext {
        let host = url.host_str().unwrap_or_default();
        return Err(Error(format!(
            "refusing plaintext to {host}, which is not loopback: use {plain}s://, or pass --allow-plaintext"
        )));
    }
    Ok(url)
}

fn header(name: &str, value: &str) -> Result<(HeaderName, HeaderValue), Error> {
    let name = HeaderName::try_from(name).map_err(|_| Error("a header's name is malformed".into()))?;
    // A value that was read from a response goes back as the same bytes.
    let latin1: Option<Vec<u8>> = value.chars().map(|c| u8::try_from(c).ok()).collect();
    let value = HeaderValue::from_bytes(latin1.as_deref().unwrap_or(value.as_bytes()))
        .map_err(|_| Error(format!("the value of the header {name} is malformed")))?;
    Ok((name, value))
}

pub(super) fn choose_crypto() {
    #[allow(deprecated, reason = "ring builds with Rust and a C compiler alone, and in seconds")]
    let _ = rustls::crypto::ring::default_provider().install_default();
}

/// The headers that the user gave, and one for the credentials that it takes out of the URL.
pub(super) fn user_headers(spec: &Http, url: &mut Url) -> Result<HeaderMap, Error> {
    let mut headers = HeaderMap::new();
    for (name, value) in &spec.headers {
        let (name, value) = header(name, value)?;
        headers.append(name, value);
    }
    if let Some(credentials) = secrets::basic_credentials(url) {
        headers.entry(AUTHORIZATION).or_insert(header("authorization", &format!("Basic {credentials}"))?.1);
        let _ = (url.set_username(""), url.set_password(None));
    }
    Ok(headers)
}

fn client(spec: &Http, url: &Url, options: &Options) -> Result<Client, Error> {
    choose_crypto();
    let mut builder = Client::builder()
        .user_agent(concat!("inspect/", env!("CARGO_PKG_VERSION")))
        .redirect(reqwest::redirect::Policy::none())
        .retry(reqwest::retry::never())
        .connect_timeout(options.timeout);
    if is_loopback(url) {
        // A kept connection can close under a request, and that would look like a fault. Here new ones cost nothing.
        builder = builder.no_proxy().pool_max_idle_per_host(0);
    }
    if url.scheme() == "http" {
        builder = builder.tls_certs_only([]);
    }
    if let Some(path) = &spec.ca_cert {
        let unusable = |cause: &dyn std::fmt::Display| Error(format!("--ca-cert {}: {cause}", path.display()));
        let pem = std::fs::read_to_string(path).map_err(|error| unusable(&error))?;
        let certificates = Certificate::from_pem_bundle(pem.trim_start_matches('\u{feff}').as_bytes())
            .map_err(|error| unusable(&error))?;
        if certificates.is_empty() {
            return Err(unusable(&"it holds no PEM certificate"));
        }
        builder = builder.tls_certs_merge(certificates);
    }
    builder.build().map_err(|error| Error(format!("cannot set up HTTP: {}", describe(error))))
}

impl HttpLink {
    pub fn new(spec: &Http, options: &Options, root: Option<&Path>) -> Result<Self, Error> {
        let mut url = checked_url(&spec.url, "http", spec.allow_plaintext)?;
        let user_headers = user_headers(spec, &mut url)?;
        let (client, files) = (client(spec, &url, options)?, Files::new(root, is_loopback(&url))?);
        Ok(Self {
            client,
            url,
            user_headers,
            limit: options.max_message_bytes,
            files,
            inbox: Inbox::new(),
            open: HashMap::new(),
        })
    }

    fn request(&self, head: &RequestHead, body: &[u8]) -> Result<RequestBuilder, String> {
        let url = head
            .url
            .as_ref()
            .map_or(Ok(self.url.clone()), |other| self.url.join(other))
            .map_err(|error| error.to_string())?;
        if url.origin() != self.url.origin() {
            return Err("the URL is of another origin, so it was not followed".into());
        }
        let mut headers = if head.anonymous { HeaderMap::new() } else { self.user_headers.clone() };
        for (name, value) in &head.headers.0 {
            let (name, value) = header(name, value).map_err(|error| error.0)?;
            headers.insert(name, value);
        }
        let method = reqwest::Method::from_bytes(head.method.as_bytes()).map_err(|error| error.to_string())?;
        if method != reqwest::Method::POST {
            return Ok(self.client.request(method, url).headers(headers));
        }
        headers.entry(CONTENT_TYPE).or_insert(HeaderValue::from_static("application/json"));
        Ok(self.client.post(url).headers(headers).header("content-length", body.len()).body(body.to_vec()))
    }
}

impl Link for HttpLink {
    fn transport(&self) -> Transport {
        Transport::Http
    }

    fn open(&mut self) -> Result<(), String> {
        Ok(())
    }

    fn send(&mut self, message: &Sent) {
        let request = message.http.as_ref().ok_or("not an HTTP request".to_owned());
        let request = request.and_then(|head| self.request(head, message.body.bytes()));
        let (channel, limit, outbox) = (message.channel, self.limit, self.inbox.outbox.clone());
        let task = RUNTIME.spawn(async move {
            let (mut events, error) = match fetch(request, channel, limit, &outbox).await {
                Ok(events) => (events, None),
                Err(error) => (Vec::new(), Some(error)),
            };
            events.push(Event::End { channel, error });
            outbox.put(events).await;
        });
        self.open.retain(|_, task| !task.is_finished());
        self.open.insert(channel, task.abort_handle());
    }

    fn receive(&mut self, wait: Duration) -> Vec<Event> {
        self.inbox.take(wait)
    }

    fn hang_up(&mut self, channel: u32) {
        self.open.remove(&channel).inspect(AbortHandle::abort);
    }

    fn close(&mut self, _grace: Duration) {
        self.open.drain().for_each(|(_, task)| task.abort());
        self.inbox = Inbox::new();
    }

    fn path(&self) -> &str {
        self.url.path()
    }

    fn open_cited(&self, uri: &str) -> Result<Box<dyn Read>, String> {
        self.files.open(uri)
    }
}

impl Drop for HttpLink {
    fn drop(&mut self) {
        self.close(Duration::ZERO);
    }
}

/// The innermost cause, which is the telling one, and never the URL.
fn describe(error: reqwest::Error) -> String {
    let error = error.without_url();
    let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |cause| cause.source());
    causes.last().map(ToString::to_string).unwrap_or_default()
}

/// Delivers a response as it comes, but for the events that belong with its end.
async fn fetch(
    request: Result<RequestBuilder, String>,
    channel: u32,
    limit: usize,
    outbox: &Outbox,
) -> Result<Vec<Event>, String> {
    let mut response = request?.send().await.map_err(describe)?;
    let latin1 = |value: &HeaderValue| value.as_bytes().iter().copied().map(char::from).collect();
    let kept = response.headers().iter().filter(|(name, _)| *name != "set-cookie");
    let headers = Headers(kept.map(|(name, value)| (name.to_string(), latin1(value))).collect());
    let is_stream = headers.media_type() == "text/event-stream";
    outbox.put(vec![Event::Head { channel, status: response.status().as_u16(), headers }]).await;
    if is_stream {
        return stream(response, channel, limit, outbox).await;
    }
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(describe)? {
        if body.len() + chunk.len() > limit {
            return Ok(vec![Event::Unframed { channel, problem: too_long(limit) }]);
        }
        body.extend_from_slice(&chunk);
    }
    Ok(Vec::from_iter((!body.is_empty()).then(|| Event::Message { channel, body: body.into(), sse: None })))
}

async fn stream(mut response: Response, channel: u32, limit: usize, outbox: &Outbox) -> Result<Vec<Event>, String> {
    let mut stream = EventStream::new(limit);
    while let Some(chunk) = response.chunk().await.map_err(describe)? {
        for part in chunk.chunks(32 << 10) {
            let mut events = Vec::new();
            let outcome = stream.push(part, &mut events);
            let messages = events.into_iter().map(|(data, fields)| Event::Message {
                channel,
                body: data.into(),
                sse: Some(fields),
            });
            outbox.put(messages.collect()).await;
            if let Err(problem) = outcome {
                return Ok(vec![Event::Unframed { channel, problem }]);
            }
        }
    }
    if stream.is_mid_event() {
        return Err("the stream ended inside an event, before its blank line".into());
    }
    Ok(Vec::new())
}
