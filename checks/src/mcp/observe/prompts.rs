use crate::engine::judge::{Audit, Fault};
use crate::jsonrpc::matching::Matched;
use crate::mcp::surface::survey::Survey;

rules! {
    pub MEDIA: Error "M-prompt-media", "server/prompts, PromptMessage",
        "Images, audio and embedded resources in a prompt have a MIME type.",
        "Set `mimeType`, such as `image/png`.";
}

pub fn observe(_: &Survey, matched: &Matched, audit: &mut Audit) {
    let messages = matched
        .requests()
        .filter(|call| call.method() == "prompts/get")
        .flat_map(|call| call.result().get("messages").items());
    for content in messages.map(|message| message.get("content")) {
        let mime = match content.get("type").str() {
            Some("image" | "audio") => content.get("mimeType"),
            Some("resource") => content.get("resource").get("mimeType"),
            _ => continue,
        };
        let is_mime = mime
            .str()
            .and_then(|text| text.split_once('/'))
            .is_some_and(|(kind, subtype)| !kind.is_empty() && !subtype.is_empty());
        audit.expect(&MEDIA, is_mime, || {
            Fault::at(mime, format!("{} content has no MIME type", content.get("type"))).expected("type/subtype")
        });
    }
}
