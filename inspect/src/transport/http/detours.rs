//! Follows the redirects that keep a request as it is, and within its origin: 307 and 308.

use std::sync::{Mutex, MutexGuard, PoisonError};

use reqwest::header::LOCATION;
use reqwest::{Client, Method, Request, Response};
use url::{Position, Url};

use super::response::headers_of;

const MAX_HOPS: usize = 5;
const MAX_NOTES: usize = 4;

pub struct Detours(Mutex<Known>);

struct Known {
    /// Where the provider last answered.
    place: Url,
    notes: Vec<String>,
    is_endless: bool,
}

impl Detours {
    pub fn new(place: Url) -> Self {
        Self(Mutex::new(Known { place, notes: Vec::new(), is_endless: false }))
    }

    fn known(&self) -> MutexGuard<'_, Known> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn place(&self) -> Url {
        self.known().place.clone()
    }

    /// A sentence for each redirect that was followed.
    pub fn notes(&self) -> Vec<String> {
        self.known().notes.clone()
    }

    /// Whether the latest request was redirected without end.
    pub fn is_endless(&self) -> bool {
        self.known().is_endless
    }

    /// The response at the end of the redirects. If they have no end, the first of them.
    pub async fn follow(
        &self,
        client: &Client,
        mut request: Request,
        finds_provider: bool,
    ) -> reqwest::Result<Response> {
        let send = |request: &Request| client.execute(request.try_clone().expect("the body is in memory"));
        let first = send(&request).await?;
        let mut next = onward(&first);
        self.known().is_endless = false;
        for _ in 0..MAX_HOPS {
            let Some(url) = next else { break };
            *request.url_mut() = url;
            let response = send(&request).await?;
            next = onward(&response);
            if next.is_none() {
                self.note(&first, response.url());
                let serves =
                    request.method() == Method::POST || headers_of(&response).media_type() == "text/event-stream";
                if finds_provider && serves && response.status().is_success() {
                    self.known().place = response.url().clone();
                }
                return Ok(response);
            }
        }
        self.known().is_endless = next.is_some();
        Ok(first)
    }

    fn note(&self, redirect: &Response, end: &Url) {
        // A query may hold a secret, also one that only the server knew.
        let (from, to, status) = (redirect.url().path(), end.path(), redirect.status().as_u16());
        let to = if from == to { "the same path with another query" } else { to };
        let note = format!("{from} redirects to {to} (HTTP {status}), and was followed; not every client does that");
        let notes = &mut self.known().notes;
        if notes.len() < MAX_NOTES && !notes.contains(&note) {
            notes.push(note);
        }
    }
}

fn onward(response: &Response) -> Option<Url> {
    let location = response.headers().get(LOCATION).filter(|_| matches!(response.status().as_u16(), 307 | 308))?;
    let url = response.url().join(str::from_utf8(location.as_bytes()).ok()?).ok()?;
    // This is the origin, but that a user and a password would be sent as credentials of their own.
    (url[..Position::BeforePath] == response.url()[..Position::BeforePath]).then_some(url)
}
