"""A plain JSON-RPC 2.0 server for testing probers: honest by default, and odd or broken in one way per mode.

It reads one message or batch per line, or per POST. Its methods are echo and sum, but every fault shows without them.
"""

import argparse
import json
import math
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

BOTH, STDIO, HTTP = ["stdio", "http"], ["stdio"], ["http"]
# The sections are those of the JSON-RPC 2.0 specification.
MODES = [
    ("id-zero-dropped", "error", BOTH, "A request with id 0 is taken for a notification (section 4.1)."),
    ("id-digits-coerced", "error", BOTH, "A string id made of digits comes back as a number (section 5)."),
    ("id-negative-flipped", "error", BOTH, "A negative id comes back without its sign (section 5)."),
    ("error-with-null-result", "error", BOTH, "An error comes with a null result beside it (section 5)."),
    ("parse-error-without-id", "error", BOTH, "A parse error leaves the id out instead of making it null (section 5)."),
    ("invalid-code-string", "error", BOTH, "The code -32600 alone is sent as a string (section 5.1)."),
    ("notification-answered", "error", BOTH, "A notification of an unknown method gets an error (section 4.1)."),
    ("batch-notification-answered", "error", BOTH, "A notification is answered when in a batch (section 4.1)."),
    ("batch-empty-array", "error", BOTH, "A batch of notifications gets an empty array, not silence (section 6)."),
    ("batch-last-dropped", "error", BOTH, "The last reply is lost from a batch of three or more (section 6)."),
    ("batch-version-missing", "error", BOTH, "Replies in a batch lack jsonrpc after the first (section 5)."),
    ("empty-batch-wrapped", "error", BOTH, "An empty batch gets an array instead of a single error (section 6)."),
    ("late-double-reply", "error", STDIO, "From the sixth line on, each reply is sent twice (section 5)."),
    ("id-through-double", "warning", BOTH, "Integer ids beyond 2^53 come back rounded (section 5)."),
    ("parse-error-wrong-code", "warning", BOTH, "Text that is not JSON gets -32600, not -32700 (section 5.1)."),
    ("version-unchecked", "warning", BOTH, "A request of another version is served, not refused (section 4)."),
    ("batch-reversed", "legal", BOTH, "The replies of a batch may come in any order (section 6)."),
    ("own-wording", "legal", BOTH, "The message and data of an error are the server's choice (section 5.1)."),
    ("slow-start", "legal", BOTH, "No section limits the time that a server takes to start."),
    ("overtaking", "legal", STDIO, "Replies are matched by id, so they may overtake each other (section 4)."),
    ("own-notifications", "legal", STDIO, "A server may also act as a client and send notifications (section 2)."),
    ("empty-200", "legal", HTTP, "No section names the HTTP status for a notification, so an empty 200 will do."),
]


def failure(mode, ident, code, message):
    error = {"code": str(code) if mode == "invalid-code-string" and code == -32600 else code, "message": message}
    if mode == "own-wording":
        error |= {"message": "\u00c7a ne va pas", "data": [None, {"code": "none"}]}
    reply = {"jsonrpc": "2.0", "id": ident, "error": error}
    return reply | ({"result": None} if mode == "error-with-null-result" else {})


def echoed(mode, ident):
    if mode == "id-digits-coerced" and isinstance(ident, str) and ident.isdecimal() and len(ident) < 19:
        return int(ident)
    if mode == "id-negative-flipped" and isinstance(ident, int):
        return abs(ident)
    if mode == "id-through-double" and isinstance(ident, int) and abs(ident) < 10**300:
        return int(float(ident))
    return ident


def answer(mode, request, batched=False):
    if not isinstance(request, dict) or type(request.get("id")) not in (str, int, float, type(None)):
        return failure(mode, None, -32600, "Invalid request")
    ident, method, params = echoed(mode, request.get("id")), request.get("method"), request.get("params", [])
    versioned = request.get("jsonrpc") == "2.0" or mode == "version-unchecked"
    if not (versioned and isinstance(method, str) and isinstance(params, list | dict)):
        return failure(mode, ident, -32600, "Invalid request")
    if method == "echo":
        reply = {"jsonrpc": "2.0", "id": ident, "result": params}
    elif method != "sum":
        reply = failure(mode, ident, -32601, "Unknown method")
    elif isinstance(params, list) and all(type(n) in (int, float) and abs(n) < 1e100 for n in params):
        reply = {"jsonrpc": "2.0", "id": ident, "result": sum(params)}
    else:
        reply = failure(mode, ident, -32602, "sum takes an array of numbers")
    if "id" in request:
        return None if mode == "id-zero-dropped" and ident == 0 else reply
    wrongly = "batch-notification-answered" if batched else "notification-answered"
    return reply if mode == wrongly and "error" in reply else None


def answer_batch(mode, batch):
    if not batch:
        reply = failure(mode, None, -32600, "Empty batch")
        return [reply] if mode == "empty-batch-wrapped" else reply
    replies = [reply for request in batch if (reply := answer(mode, request, batched=True))]
    if mode == "batch-reversed":
        replies.reverse()
    if mode == "batch-last-dropped" and len(batch) >= 3:
        replies = replies[:-1]
    if mode == "batch-version-missing":
        for reply in replies[1:]:
            del reply["jsonrpc"]
    return replies if replies or mode == "batch-empty-array" else None


def finite(text):
    """Python reads NaN and overflowing numbers, but could not write them back as JSON."""
    if not math.isfinite(number := float(text)):
        raise ValueError(text)
    return number


def respond(mode, raw):
    try:
        message = json.loads(raw.decode(), parse_float=finite, parse_constant=finite)
    except (ValueError, RecursionError):
        reply = failure(mode, None, -32600 if mode == "parse-error-wrong-code" else -32700, "Not JSON")
        if mode == "parse-error-without-id":
            del reply["id"]
    else:
        reply = answer_batch(mode, message) if isinstance(message, list) else answer(mode, message)
    return b"" if reply is None else json.dumps(reply).encode() + b"\n"


def serve_stdio(mode):
    lock = threading.Lock()

    def send(lines):
        with lock:
            sys.stdout.buffer.write(lines)
            sys.stdout.buffer.flush()

    for count, line in enumerate(filter(bytes.strip, sys.stdin.buffer), 1):
        reply = respond(mode, line)
        if mode == "own-notifications":
            send(b'{"jsonrpc": "2.0", "method": "tick", "params": [%d]}\n' % count)
        if mode == "overtaking" and count % 2:
            threading.Timer(0.08, send, [reply]).start()
        else:
            send(reply * (2 if mode == "late-double-reply" and count >= 6 else 1))


def serve_http(mode):
    class Handler(BaseHTTPRequestHandler):
        def log_message(self, *_):
            """Stays quiet, so that a stderr nobody reads cannot fill up."""

        def do_POST(self):
            length = self.headers.get("Content-Length", "")
            if not length.isdecimal():
                self.send_error(411)
                return
            reply = respond(mode, self.rfile.read(int(length)))
            status = 200 if reply or mode == "empty-200" else 204
            self.send_response(status)
            if status == 200:
                self.send_header("Content-Type", "application/json")
                self.send_header("Content-Length", str(len(reply)))
            self.end_headers()
            self.wfile.write(reply)

    class Server(ThreadingHTTPServer):
        # The default of five would make a burst of connections look like a stall.
        request_queue_size = 128

    with Server(("127.0.0.1", 0), Handler) as server:
        print(f"http://127.0.0.1:{server.server_port}/", flush=True)
        server.serve_forever()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mode", nargs="?", metavar="MODE", choices=[row[0] for row in MODES])
    parser.add_argument("--http", action="store_true", help="serve on a free loopback port and print the URL")
    parser.add_argument("--list", action="store_true", help="print the modes as JSON")
    options = parser.parse_args()
    if options.list:
        rows = [{"mode": m, "expect": e, "transports": t, "args": [], "why": why} for m, e, t, why in MODES]
        print(json.dumps(rows, indent=2))
        return
    if options.mode == "slow-start":
        time.sleep(1.5)
    (serve_http if options.http else serve_stdio)(options.mode)


if __name__ == "__main__":
    main()
