//! Sends what a person typed, and judges the outcome by what was owed to it.

use serde_json::json;

use super::{Prober, SHAPES, checks};
use crate::session::Step;
use crate::transcript::{Body, Exchange};

impl Prober<'_, '_> {
    /// None after `shutdown`, which has no reply.
    pub fn raw(&mut self, text: &str) -> Step<Option<Exchange>> {
        let body = Body::from(text);
        let (request, kind) = (body.json(), body.json().get("type"));
        let fits = |shape| kind.is(shape) && SHAPES.misfits(shape, 0, request).is_empty();
        let has_due_id = request.get("id").exists() == self.survey.correlates();
        if kind.is("shutdown") {
            return checks::shut_down(self).map(|()| None);
        }
        if (fits("query") || fits("verify")) && has_due_id {
            return self.ask("raw", "a typed request", request.to_value()).map(Some);
        }
        self.search_for(json!({"goal": "still there?"}));
        checks::survive(self, "typed input".into(), body).map(Some)
    }
}
