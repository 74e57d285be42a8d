//! A provider behind one HTTP origin. Nothing is retried, once it is ready.

mod abroad;
mod browser;
mod detours;
mod dropping;
pub mod redirect;
mod response;
mod tls;
mod warm_up;

use std::collections::HashMap;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use inspect_checks::engine::report::Footprint;
use inspect_checks::engine::transcript::{Event, RequestHead, Sent};
use inspect_checks::{Link, Options, Transport};
use reqwest::header::{ACCEPT_ENCODING, AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Client, ClientBuilder, Request};
use tokio::task::AbortHandle;
use url::Url;

use super::files::Files;
use super::server::Server;
use super::{Inbox, RUNTIME};
use crate::{Error, Http, secrets};
use abroad::Abroad;
use detours::Detours;
use redirect::Redirect;
use response::{deliver, describe, head_of};
use warm_up::WarmUp;

/// Metadata and tokens are small.
const MAX_VISIT_BYTES: usize = 1 << 20;
/// No server closes a kept connection sooner, so none closes under a request.
const KEPT_IDLE: Duration = Duration::from_millis(500);

pub struct HttpLink {
    client: Client,
    /// For a probe that writes the names of its headers with capitals.
    capitalising: Client,
    /// What `client` becomes once connections are to be kept.
    keeping: Option<ClientBuilder>,
    url: Url,
    detours: Arc<Detours>,
    user_headers: HeaderMap,
    /// The bearer token of each further user.
    users: Vec<(String, String)>,
    abroad: Abroad,
    redirect: Option<Redirect>,
    /// Where a redirect led the last request that was refused for want of a token.
    guarded_at: Option<Url>,
    limit: usize,
    files: Files,
    inbox: Inbox,
    open: HashMap<u32, AbortHandle>,
    /// The server, if it was started for this link. It ends with the link.
    server: Option<Server>,
    warm_up: Arc<WarmUp>,
}

pub fn is_loopback(url: &Url) -> bool {
    inspect_checks::basics::address::is_loopback(url)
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

fn builder(spec: &Http, url: &Url, options: &Options) -> Result<ClientBuilder, Error> {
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
        let unusable = |cause| Error(format!("--ca-cert {}: {cause}", path.display()));
        builder = builder.tls_backend_preconfigured(tls::trusting(path).map_err(unusable)?);
    }
    Ok(builder)
}

impl HttpLink {
    pub fn new(spec: &Http, options: &Options, root: Option<&Path>) -> Result<Self, Error> {
        let mut url = checked_url(&spec.url, "http", spec.allow_plaintext)?;
        let user_headers = user_headers(spec, &mut url)?;
        let files = Files::new(root, is_loopback(&url))?;
        let build = |builder: ClientBuilder| {
            builder.build().map_err(|error| Error(format!("cannot set up HTTP: {}", describe(error))))
        };
        Ok(Self {
            client: build(builder(spec, &url, options)?)?,
            capitalising: build(builder(spec, &url, options)?.http1_title_case_headers())?,
            keeping: Some(
                builder(spec, &url, options)?.pool_max_idle_per_host(usize::MAX).pool_idle_timeout(KEPT_IDLE),
            ),
            detours: Arc::new(Detours::new(url.clone())),
            abroad: Abroad::new(url.clone(), spec.ca_cert.clone()),
            redirect: None,
            guarded_at: None,
            url,
            user_headers,
            users: spec.users.clone(),
            limit: options.max_message_bytes,
            files,
            inbox: Inbox::new(),
            open: HashMap::new(),
            server: None,
            warm_up: Arc::default(),
        })
    }

    pub(crate) fn adopt(&mut self, server: Server) {
        self.warm_up = Arc::new(WarmUp::since(server.started, server.limit));
        self.server = Some(server);
    }

    /// Lets another thread end a wait for events, with the end of channel 0. It serves until the link is closed.
    pub(crate) fn waker(&self) -> impl Fn() + Send + use<> {
        let outbox = self.inbox.outbox.clone();
        move || RUNTIME.block_on(outbox.put(vec![Event::End { channel: 0, error: None }]))
    }

    fn request(&self, head: &RequestHead, body: &[u8]) -> Result<Request, String> {
        let place = self.detours.place();
        let url = head
            .url
            .as_ref()
            .map_or(Ok(place.clone()), |other| place.join(other))
            .map_err(|error| error.to_string())?;
        if url.origin() != self.url.origin() {
            return Err("the URL is of another origin, so it was not followed".into());
        }
        let mut headers = if head.anonymous { HeaderMap::new() } else { self.user_headers.clone() };
        if let Some(user) = &head.user {
            let (_, token) = self.users.iter().find(|(name, _)| name == user).ok_or("there is no such user")?;
            let (name, value) = header("authorization", &format!("Bearer {token}")).map_err(|error| error.0)?;
            headers.insert(name, value);
        }
        for (name, value) in &head.headers.0 {
            let (name, value) = header(name, value).map_err(|error| error.0)?;
            headers.insert(name, value);
        }
        // A client that says nothing accepts every encoding, and not every one can be read here.
        headers.entry(ACCEPT_ENCODING).or_insert(HeaderValue::from_static("identity"));
        let method = reqwest::Method::from_bytes(head.method.as_bytes()).map_err(|error| error.to_string())?;
        if method != reqwest::Method::POST {
            return self.client.request(method, url).headers(headers).build().map_err(describe);
        }
        headers.entry(CONTENT_TYPE).or_insert(HeaderValue::from_static("application/json"));
        let request = self.client.post(url).headers(headers).header("content-length", body.len());
        request.body(body.to_vec()).build().map_err(describe)
    }

    async fn fetch(&mut self, request: &Sent) -> Result<Vec<Event>, String> {
        let (head, body) = (request.http.as_ref().ok_or("not an HTTP request")?, request.body.bytes());
        let response = match head.url.as_ref().filter(|_| head.anonymous).and_then(|url| url.parse().ok()) {
            Some(url) => {
                let headers = head.headers.0.iter().map(|(name, value)| header(name, value).map_err(|error| error.0));
                let mut headers: HeaderMap = headers.collect::<Result<_, _>>()?;
                // A gateway before the server wants its key for the metadata too.
                let is_at_server = self.abroad.is_at_server(&url);
                for (name, value) in
                    self.user_headers.iter().filter(|(name, _)| is_at_server && *name != "authorization")
                {
                    headers.entry(name).or_insert(value.clone());
                }
                self.abroad.fetch(&head.method, url, headers, body).await?
            }
            None => {
                let response =
                    self.warm_up.follow(&self.detours, &self.client, self.request(head, body)?, false).await?;
                if head.url.is_none() && response.status() == 401 {
                    self.guarded_at = Some(response.url().clone());
                }
                response
            }
        };
        let opening = head_of(&response, request.channel);
        if matches!(&opening, Event::Head { headers, .. } if headers.media_type() == "text/event-stream") {
            return Ok(vec![opening]);
        }
        let body = deliver(response, request.channel, MAX_VISIT_BYTES, &Inbox::new().outbox).await?;
        Ok([opening].into_iter().chain(body).collect())
    }
}

impl Link for HttpLink {
    fn transport(&self) -> Transport {
        Transport::Http
    }

    fn open(&mut self) -> Result<(), String> {
        let Some(server) = &mut self.server else { return Ok(()) };
        if server.restart_if_ended() {
            self.warm_up = Arc::new(WarmUp::since(server.started, server.limit));
        }
        server.ready()
    }

    fn restart(&mut self) -> bool {
        self.server.as_mut().is_some_and(Server::end)
    }

    fn send(&mut self, message: &Sent) {
        let request = message.http.as_ref().ok_or("not an HTTP request".to_owned());
        let request = request.and_then(|head| self.request(head, message.body.bytes()));
        let (channel, limit, outbox) = (message.channel, self.limit, self.inbox.outbox.clone());
        let mut names = message.http.iter().flat_map(|head| &head.headers.0).map(|(name, _)| name);
        let has_capitals = names.any(|name| name.starts_with(char::is_uppercase));
        let (client, detours) =
            (if has_capitals { &self.capitalising } else { &self.client }.clone(), self.detours.clone());
        // A request without credentials may be sent to a login page, which is not where the provider is.
        let finds_provider = message.http.as_ref().is_some_and(|head| head.url.is_none() && !head.anonymous);
        let warm_up = self.warm_up.clone();
        let dropped_after = message.http.as_ref().and_then(|head| head.dropped_after);
        let task = RUNTIME.spawn(async move {
            let fetch = async {
                if let Some(length) = dropped_after {
                    dropping::send_and_drop(&client, request?, length).await;
                    return Ok(Vec::new());
                }
                let response = warm_up.follow(&detours, &client, request?, finds_provider).await?;
                deliver(response, channel, limit, &outbox).await
            };
            let (mut events, error) = match fetch.await {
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
        let mut events = self.inbox.take(wait);
        self.server.iter_mut().for_each(|server| server.explain(&mut events));
        events
    }

    fn stderr(&self) -> String {
        self.server.as_ref().map(Server::stderr).unwrap_or_default()
    }

    fn has_log(&self) -> bool {
        self.server.is_some()
    }

    fn take_log(&mut self) -> String {
        self.server.as_mut().map(Server::take_log).unwrap_or_default()
    }

    fn keep_connections(&mut self) {
        if let Some(client) = self.keeping.take().and_then(|builder| builder.build().ok()) {
            self.client = client;
        }
    }

    fn footprint(&self) -> Option<Footprint> {
        self.server.as_ref()?.footprint()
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

    fn detours(&self) -> Vec<String> {
        self.detours.notes()
    }

    fn has_endless_redirects(&self) -> bool {
        self.detours.is_endless()
    }

    fn address(&self) -> Option<Url> {
        let mut url = self.guarded_at.as_ref().unwrap_or(&self.url).clone();
        url.set_query(None);
        url.set_fragment(None);
        Some(url)
    }

    fn visit(&mut self, request: &Sent, wait: Duration) -> Vec<Event> {
        let wait = wait.saturating_add(self.warm_up.time_left());
        let fetch = async { tokio::time::timeout(wait, self.fetch(request)).await };
        // The caller's thread may belong to a runtime of its own, and then must not enter another.
        let fetched = std::thread::scope(|scope| scope.spawn(|| RUNTIME.block_on(fetch)).join());
        let outcome = fetched.ok().and_then(Result::ok).unwrap_or(Err("no answer came within --timeout".into()));
        let (mut events, error) = outcome.map_or_else(|error| (Vec::new(), Some(error)), |events| (events, None));
        events.push(Event::End { channel: request.channel, error });
        events
    }

    fn use_token(&mut self, token: &str) -> Result<(), String> {
        let (name, value) = header("authorization", &format!("Bearer {token}")).map_err(|error| error.0)?;
        self.user_headers.insert(name, value);
        Ok(())
    }

    fn redirect_uri(&mut self, wanted: Option<&str>) -> Result<String, String> {
        let redirect = self.redirect.insert(Redirect::new(wanted)?);
        Ok(wanted.unwrap_or(redirect.uri.as_str()).into())
    }

    fn approve(&mut self, page: &Url, patience: Duration) -> Result<Url, String> {
        self.abroad.admits(page)?;
        let redirect = self.redirect.as_ref().ok_or("there is no redirect URI")?;
        redirect.await_return(patience, || browser::open(page, patience))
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
