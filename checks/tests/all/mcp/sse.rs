use super::*;

const CHECK: &str = "mcp-sse";

#[test]
fn pinned() {
    pin(CHECK);
}

#[test]
fn the_origin_is_checked_on_the_stream_and_on_each_post() {
    let on_get_only = Asked(|request, headers| headers.retain(|name, _| name != "origin" || request.is_null()));
    server("http sse", on_get_only).judge(CHECK).breaks("M-origin", "a request from the origin");
    server("http sse", Sent(|out| out.status = if out.status == 403 { 400 } else { out.status }))
        .judge(CHECK)
        .holds("M-origin");
}
