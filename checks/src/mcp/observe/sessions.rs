use crate::engine::judge::{Audit, Fault};
use crate::jsonrpc::matching::Matched;
use crate::mcp::surface::survey::Survey;
use crate::mcp::wire::revisions::Feature;

rules! {
    pub ID: Error "M-session-id" [Feature::Sessions], "basic/transports, Session Management",
        "A session id is made of visible ASCII.",
        "Use a UUID.";
    pub UNGUESSABLE: Warning "M-session-random" [Feature::Sessions], "basic/transports, Session Management",
        "Session ids are long, and unlike each other.",
        "Take 128 bits from a secure generator.";
}

const MIN_ID_CHARS: usize = 16;

pub fn observe(survey: &Survey, matched: &Matched, audit: &mut Audit) {
    let is_new = matched.requests().any(|call| call.method() == "initialize");
    if let Some(id) = survey.session_id.as_deref().filter(|_| is_new) {
        audit.expect(&ID, !id.is_empty() && id.chars().all(|c| c.is_ascii_graphic()), || {
            Fault::new(format!("the session id {id:?} is not all visible ASCII"))
        });
        audit.expect(&UNGUESSABLE, id.len() >= MIN_ID_CHARS, || {
            Fault::new(format!("the session id has only {} characters", id.len()))
        });
    }
    if let Some((first, second)) =
        survey.former_session_id.as_deref().zip(survey.session_id.as_deref()).filter(|_| is_new)
    {
        let differing =
            first.bytes().zip(second.bytes()).filter(|(a, b)| a != b).count() + first.len().abs_diff(second.len());
        audit.expect(&UNGUESSABLE, differing >= MIN_ID_CHARS / 2, || {
            Fault::new(format!("two session ids differ in only {differing} characters"))
        });
    }
}
