//! A server behind a WebSocket. Each message is one frame, and the checks see it as a process with one channel.

use std::io::Read;
use std::time::Duration;

use futures_util::{SinkExt, StreamExt};
use inspect_checks::engine::transcript::{Event, Sent};
use inspect_checks::{Link, Options, Transport};
use reqwest::header::HeaderMap;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;
use tokio_tungstenite::tungstenite::{self, Message};
use url::Url;

use super::{Inbox, Outbox, RUNTIME, http};
use crate::{Error, Http};

pub struct WebSocketLink {
    url: Url,
    headers: HeaderMap,
    timeout: Duration,
    limit: usize,
    inbox: Inbox,
    outgoing: Option<(UnboundedSender<String>, tokio::task::AbortHandle)>,
}

impl WebSocketLink {
    pub fn new(spec: &Http, options: &Options) -> Result<Self, Error> {
        if spec.ca_cert.is_some() {
            return Err(Error("--ca-cert does not apply to a WebSocket; set SSL_CERT_FILE".into()));
        }
        http::choose_crypto();
        let mut url = http::checked_url(&spec.url, "ws", spec.allow_plaintext)?;
        let headers = http::user_headers(spec, &mut url)?;
        Ok(Self {
            url,
            headers,
            timeout: options.timeout,
            limit: options.max_message_bytes,
            inbox: Inbox::new(),
            outgoing: None,
        })
    }
}

async fn talk(
    request: tungstenite::handshake::client::Request,
    limit: usize,
    opened: std::sync::mpsc::Sender<Result<(), String>>,
    mut queued: UnboundedReceiver<String>,
    outbox: Outbox,
) {
    let config = WebSocketConfig::default().max_message_size(Some(limit)).max_frame_size(Some(limit));
    let (mut sink, mut stream) = match tokio_tungstenite::connect_async_with_config(request, Some(config), true).await {
        Ok((socket, _)) => socket.split(),
        Err(error) => return drop(opened.send(Err(error.to_string()))),
    };
    let _ = opened.send(Ok(()));
    let write = async {
        while let Some(text) = queued.recv().await {
            let _ = sink.send(Message::text(text)).await;
        }
    };
    let read = async {
        let status = loop {
            match stream.next().await {
                Some(Ok(message)) if message.is_text() || message.is_binary() => {
                    outbox
                        .put(vec![Event::Message { channel: 0, body: message.into_data().to_vec().into(), sse: None }])
                        .await;
                }
                Some(Ok(_)) => {}
                Some(Err(error)) => break format!("lost its socket: {error}"),
                None => break "closed its socket".into(),
            }
        };
        outbox.put(vec![Event::Exited { success: false, status, stderr: String::new() }]).await;
    };
    tokio::join!(write, read);
}

impl Link for WebSocketLink {
    fn transport(&self) -> Transport {
        Transport::Stdio
    }

    fn open(&mut self) -> Result<(), String> {
        self.close(Duration::ZERO);
        let mut request = self.url.as_str().into_client_request().map_err(|error| error.to_string())?;
        request.headers_mut().extend(self.headers.clone());
        let ((sender, queued), (opened, outcome)) = (unbounded_channel(), std::sync::mpsc::channel());
        let task = RUNTIME.spawn(talk(request, self.limit, opened, queued, self.inbox.outbox.clone()));
        self.outgoing = Some((sender, task.abort_handle()));
        outcome
            .recv_timeout(self.timeout)
            .unwrap_or(Err("the connection timed out".into()))
            .map_err(|cause| format!("unreachable: {cause}"))
    }

    fn send(&mut self, message: &Sent) {
        let _ = self.outgoing.as_ref().map(|(sender, _)| sender.send(message.body.text().into()));
    }

    fn receive(&mut self, wait: Duration) -> Vec<Event> {
        self.inbox.take(wait)
    }

    fn close(&mut self, _grace: Duration) {
        self.outgoing.take().inspect(|(_, task)| task.abort());
        self.inbox = Inbox::new();
    }

    fn open_cited(&self, _uri: &str) -> Result<Box<dyn Read>, String> {
        Err("files are not read for a WebSocket".into())
    }
}

impl Drop for WebSocketLink {
    fn drop(&mut self) {
        self.close(Duration::ZERO);
    }
}
