//! One request with its reply.

use crate::cgp::wire::is_transient;
use crate::engine::body::Body;
use crate::engine::transcript::Sent;
use crate::json::Node;

#[derive(Clone, Copy)]
pub struct Pair<'e> {
    pub sent: &'e Sent,
    pub reply: Option<&'e Body>,
    /// False when the reply may belong to another request: it is then judged on its own.
    pub is_certain: bool,
    /// It carries this request's id and the frames of another.
    pub is_crossed: bool,
    /// It is asked again, so an error says nothing yet.
    pub is_retried: bool,
    /// The request is malformed, or of a type that the provider need not know.
    pub is_bad_input: bool,
}

impl<'e> Pair<'e> {
    pub fn request(&self) -> Node<'e> {
        self.sent.body.json()
    }

    pub fn id(&self) -> Node<'e> {
        self.request().get("id")
    }

    pub fn asks(&self, kind: &str) -> bool {
        self.request().get("type").is(kind)
    }

    /// The query that the reply is known to answer.
    pub fn query(&self) -> Node<'e> {
        if self.is_certain { self.request().get("query") } else { Node::absent() }
    }

    pub fn reply(&self) -> Node<'e> {
        self.reply.map_or(Node::absent(), Body::json)
    }

    pub fn got(&self, kind: &str) -> bool {
        self.reply().get("type").is(kind)
    }

    pub fn result(&self) -> Option<Node<'e>> {
        self.got("frames").then(|| self.reply().get("result"))
    }

    pub fn frames(&self) -> impl ExactSizeIterator<Item = Node<'e>> + Clone + use<'e> {
        self.result().unwrap_or(Node::absent()).get("frames").items()
    }

    pub fn code(&self) -> Node<'e> {
        self.reply().get("code")
    }

    /// An error that says something about the request, unlike "try again later".
    pub fn is_refused(&self) -> bool {
        self.got("error") && !is_transient(self.reply()) && !self.is_retried
    }
}
