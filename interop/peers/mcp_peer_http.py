"""The HTTP transports of mcp_peer.py: Streamable HTTP in both eras, and the older HTTP+SSE."""

import base64
import contextlib
import itertools
import queue
import re
import secrets
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from mcp_peer_modes import META, R2, R4, R5, on

LOOPBACK = re.compile(r"https?://(localhost|127\.0\.0\.1|\[::1\])(:\d+)?")
NAMED_BY = {"tools/call": "name", "prompts/get": "name", "resources/read": "uri"}
ALWAYS_STREAM = ("sse-always", "sse-cr", "sse-crlf", "sse-multiline", "sse-resume", "event-ids-restart")
OLD_SSE = ("old-sse", "old-sse-origin-unchecked")
sessions, outboxes, ended = {}, {}, set()
serial = itertools.count(1)


def decoded(value):
    """The text that a header stands for, or None if it is absent or malformed."""
    if value is None or not re.fullmatch(r"[\t -~]*", value):
        return None
    match = re.fullmatch(r"=\?base64\?(.*)\?=", value)
    try:
        return base64.b64decode(match[1], validate=True).decode() if match else value
    except ValueError:
        return None


def event(data, ident=None, name=b"message"):
    lines = [b"id: " + ident.encode()] if ident else []
    if on("sse-multiline"):
        for line in data.split(b"\n"):
            lines += [b"data:" + line, b": data: not this"]
    else:
        lines += [b"event: " + name, b"data: " + data]
    end = b"\r" if on("sse-cr") else b"\r\n" if on("sse-crlf") else b"\n"
    return end.join(lines) + end * 2


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        """Stays quiet, so that a stderr nobody reads cannot fill up."""

    def handle(self):
        with contextlib.suppress(ConnectionError):
            super().handle()

    def header(self, name):
        value = self.headers.get(name)
        return value and value.strip(" \t")

    def head(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def send(self, status, body=b"", kind="text/plain", extra=None):
        headers = {} if status == 204 else {"Content-Length": len(body)}
        if status == 405:
            headers["Allow"] = "GET" if on(*OLD_SSE) else "POST"
        self.head(status, headers | ({"Content-Type": kind} if body else {}) | (extra or {}))
        self.wfile.write(body)

    def send_json(self, status, message, extra=None):
        kind = "application/json; charset=utf-8" if on("json-only") else "application/json"
        if on("error-as-plain-text") and status == 200 and "error" in message:
            kind = "text/plain"
        self.send(status, self.server.session.encode(message), kind, extra)

    def open_stream(self, extra=None):
        headers = {"Content-Type": "text/event-stream", "Cache-Control": "no-cache", "X-Accel-Buffering": "no"}
        self.head(200, headers | {"Transfer-Encoding": "chunked"} | (extra or {}))
        if on("sse-crlf"):
            self.chunk(b"\xef\xbb\xbf")

    def chunk(self, data):
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def hold(self):
        """Keeps a stream open; the comments are how a departed client gets noticed."""
        while True:
            time.sleep(1)
            self.chunk(b":\n\n")

    def read_body(self):
        if self.header("Transfer-Encoding") != "chunked":
            return self.rfile.read(max(0, int(self.header("Content-Length") or 0)))
        body = b""
        while size := int(self.rfile.readline().split(b";")[0], 16):
            body += self.rfile.read(size)
            self.rfile.readline()
        self.rfile.readline()
        return body

    def origin_allowed(self):
        origin = self.header("Origin")
        return (
            origin is None
            or (LOOPBACK.match if on("origin-prefix-match") else LOOPBACK.fullmatch)(origin)
            or on("old-sse-origin-unchecked")
            or (on("origin-unchecked-on-get") and self.command == "GET")
            or (on("origin-unchecked-in-r5") and self.header("MCP-Protocol-Version") == R5)
        )

    def route(self):
        try:
            body = self.read_body()
        except ValueError:
            return self.send(400, b"Unreadable body", extra={"Connection": "close"})
        if not self.origin_allowed():
            return self.send(400 if on("origin-refused-with-400") else 403, b"Foreign origin")
        if self.command == "POST" and self.path in outboxes:
            return self.post_old(body)
        if self.path.partition("?")[0] != "/mcp":
            return self.send(404)
        if on(*OLD_SSE):
            return self.get_old() if self.command == "GET" else self.send(405)
        if self.command == "POST":
            return self.post(body)
        if on("stateless-only", "no-sessions", f"{self.command.lower()}-405") or self.wants_r5():
            return self.send(405)
        if self.command == "GET" and on("get-404"):
            return self.send(404)
        if not (session := self.find_session()):
            return None
        if self.command == "GET":
            return self.get(session)
        ended.add(self.header("Mcp-Session-Id"))
        return self.send(200)

    do_GET = do_POST = do_DELETE = route

    def wants_r5(self):
        return R5 in self.server.session.spoken() and self.header("MCP-Protocol-Version") == R5

    def find_session(self):
        """The session of this request, or None after sending the refusal."""
        name, version = self.header("Mcp-Session-Id"), self.header("MCP-Protocol-Version")
        lax = on("version-header-unchecked") and re.fullmatch(r"\d{4}-\d\d-\d\d", version or "")
        if version not in (None, *self.server.session.spoken()) and not lax:
            return self.send(400, b"Unsupported version")
        if on("no-sessions"):
            return self.server.session(version or R2)
        if name is None:
            return self.send(400, b"No session id")
        if name in ended or name not in sessions:
            return self.send(400 if name in ended and on("ended-session-400") else 404, b"No such session")
        return sessions[name]

    def mismatch(self, message):
        """The first R5 header that is missing or at odds with the body."""
        method, params = str(message.get("method")), message.get("params")
        params = params if isinstance(params, dict) else {}
        meta, arguments = (params[key] if isinstance(params.get(key), dict) else {} for key in ("_meta", "arguments"))
        version, said = self.header("MCP-Protocol-Version"), self.header("Mcp-Method") or ""
        if version is None or version != meta.get(META + "protocolVersion", version):
            return "MCP-Protocol-Version"
        if said != method and not (on("method-header-any-case") and said.lower() == method.lower()):
            return "Mcp-Method"
        if method in NAMED_BY and not (on("name-header-skips-uri") and method == "resources/read"):
            name = self.header("Mcp-Name")
            if (name if on("name-header-undecoded") else decoded(name)) != params.get(NAMED_BY[method]):
                return "Mcp-Name"
        # Only a string has to be mirrored; a value of another type is the tool's to refuse.
        mirrored = method == "tools/call" and params.get("name") == "echo" and isinstance(arguments.get("text"), str)
        return "Mcp-Param-Text" if mirrored and decoded(self.header("Mcp-Param-Text")) != arguments["text"] else None

    def post(self, body):
        session, extra = self.server.session(), {}
        try:
            message = session.parse(body)
        except ValueError:
            session = sessions.get(self.header("Mcp-Session-Id"), session)
            return self.send_json(400, session.refuse(-32700, "Not JSON"))
        fields = message if isinstance(message, dict) else {}
        method = fields.get("method")
        opening = method == "initialize"
        stateless = session.is_stateless(message) or (self.wants_r5() and not opening)
        if stateless:
            if "id" in fields and isinstance(method, str) and (name := self.mismatch(message)):
                return self.send_json(400, session.refuse(-32020, f"{R5} needs a matching {name}", fields["id"]))
            if method == "ping" and not session.is_stateless(message) and "id" in fields:
                return self.send_json(400, session.refuse(-32602, f"{R5} needs _meta", fields["id"]))
        elif not opening and not (session := self.find_session()):
            return None
        out = session.receive(message)
        if opening and session.revision and not on("no-sessions"):
            name = f"{next(serial):032x}" if on("session-ids-counted") else secrets.token_hex(16)
            name = f"peer {name}" if on("session-id-space") else name
            sessions[name], extra["Mcp-Session-Id"] = session, name
        if not out:
            status = 204 if on("accepted-with-204") and method != "notifications/initialized" else 202
            return self.send(status, b"Accepted" if on("accepted-with-body") else b"")
        listening = method == "subscriptions/listen" and "method" in out[0]
        status = getattr(out[-1], "status", 200)
        plain = on("json-only") or (len(out) == 1 and not on(*ALWAYS_STREAM, "stream-left-open"))
        if status != 200 or (plain and not listening):
            return self.send_json(status, out[-1], extra)
        events = self.record(session, out)
        self.open_stream(extra)
        if on("sse-resume") and session.revision == R4 and not opening:
            events = [b"retry: 50\n" + events[0]]
        for data in events:
            self.chunk(data)
        if (listening and "method" in out[-1]) or on("stream-left-open"):
            self.hold()
        return self.chunk(b"")

    def record(self, session, messages):
        """Turns messages into the events of a new stream, and remembers after each id what is left to replay."""
        bodies = [session.encode(message, 1 if on("sse-multiline") else None) for message in messages]
        if not session.revision:
            return [event(body) for body in bodies]
        # Clients of earlier revisions would try to parse the empty event.
        bodies = [b"", *bodies] if session.revision == R4 else bodies
        stream = 0 if on("event-ids-restart") else next(serial)
        events = [event(body, f"{stream}-{at}") for at, body in enumerate(bodies)]
        if messages:
            session.streams |= {f"{stream}-{at}": events[at + 1:] for at in range(len(events))}
        return events

    def get(self, session):
        replay = session.streams.get(self.header("Last-Event-ID"))
        stray = [{"jsonrpc": "2.0", "id": "keep-alive", "result": {}}] if on("get-carries-response") else []
        self.open_stream()
        for data in self.record(session, stray) if replay is None else replay:
            self.chunk(data)
        if replay is None:
            self.hold()
        self.chunk(b"")

    def get_old(self):
        path, outbox = f"/messages?session={secrets.token_hex(16)}", queue.SimpleQueue()
        outboxes[path] = self.server.session(), outbox
        try:
            self.open_stream()
            self.chunk(event(path.encode(), name=b"endpoint"))
            while True:
                try:
                    self.chunk(outbox.get(timeout=1))
                except queue.Empty:
                    self.chunk(b":\n\n")
        finally:
            del outboxes[path]

    def post_old(self, body):
        session, outbox = outboxes[self.path]
        try:
            message = session.parse(body)
        except ValueError:
            return self.send_json(400, session.refuse(-32700, "Not JSON"))
        for sent in session.receive(message):
            outbox.put(event(session.encode(sent)))
        return self.send(202)


class Server(ThreadingHTTPServer):
    # The default of five would make a burst of connections look like a stall.
    request_queue_size = 128


def serve(session_class):
    with Server(("127.0.0.1", 0), Handler) as server:
        server.session = session_class
        print(f"http://127.0.0.1:{server.server_port}/mcp", flush=True)
        server.serve_forever()
