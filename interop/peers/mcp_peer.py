"""An MCP server for testing probers: honest by default, and odd or broken in one way per mode."""

import argparse
import base64
import itertools
import json
import re
import sys
import threading
import time

import mcp_peer_http
from mcp_peer_modes import META, MODES, R1, R2, R3, R4, R5, active, on

INFO = {"name": "mcp-peer", "version": "1.0.0"}
LEVELS = ["debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"]
PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
TYPES = {"string": (str,), "integer": (int,), "number": (int, float), "object": (dict,), "array": (list,)}
LISTS = {
    "tools/list": "tools",
    "prompts/list": "prompts",
    "resources/list": "resources",
    "resources/templates/list": "resourceTemplates",
}
CHANGES = {f"{kind}ListChanged": f"notifications/{kind}/list_changed" for kind in ("tools", "prompts", "resources")}
listings = itertools.count()


class RpcError(Exception):
    """Carries the HTTP status as well, because R5 ties some refusals to one."""

    def __init__(self, code, message, data=None, status=200):
        self.body = {"code": code, "message": message} | ({"data": data} if data else {})
        self.status = status


class Reply(dict):
    status = 200


def need(condition, message):
    if not condition:
        raise RpcError(-32602, message)


def member(value, key):
    """The object under key, or an empty one, whatever the client sent."""
    found = value.get(key) if isinstance(value, dict) else None
    return found if isinstance(found, dict) else {}


def notice(method, **params):
    return {"jsonrpc": "2.0", "method": method, "params": params}


def log(level="info"):
    return notice("notifications/message", level=level, logger="peer", data="working")


def text(value):
    return {"type": "text", "text": value}


def shape(properties, *required):
    return {"type": "object", "properties": properties} | ({"required": list(required)} if required else {})


def spoken():
    for mode, revision in (("only-r1", R1), ("only-r2", R2), ("only-r3", R3)):
        if on(mode):
            return [revision]
    if on("old-sse", "old-sse-origin-unchecked"):
        return [R1]
    if on("handshake-only", "discover-silent", "discover-exits", "discover-odd-error"):
        return [R1, R2, R3, R4]
    return [R5] if on("stateless-only") else [R1, R2, R3, R4, R5]


def capabilities(revision):
    found = {"tools": {"listChanged": True}, "prompts": {"listChanged": True}, "resources": {}, "logging": {}}
    if revision >= R2:
        found["completions"] = {}
    if on("logging-undeclared"):
        del found["logging"]
    if on("extension-unprefixed") and revision == R5:
        found["extensions"] = {"com.example/audit": {}, "tracing": {}}
    if on("tools-only"):
        return {"tools": {}} | ({} if revision == R5 else {"logging": {}})
    return found


def tools(revision):
    word = {"type": "string"} | ({"x-mcp-header": "Text"} if revision == R5 else {})
    schemas = {
        "census": shape({"label": {"type": "string"}}),
        "echo": shape({"text": word}, "text"),
        "add": shape({"a": {"type": "number"}, "b": {"type": "number"}}, "a", "b"),
        "motto": shape({}),
        "survey": shape({"area": {"type": "object"}}),
    }
    found = [{"name": name, "description": f"The {name} tool.", "inputSchema": s} for name, s in schemas.items()]
    for tool in found if revision >= R2 else []:
        tool["annotations"] = {"readOnlyHint": True, "openWorldHint": False}
    if revision >= R3:
        rows = {"type": "array", "items": shape({"count": {"type": "integer"}}, "count")}
        found[0]["outputSchema"] = rows if on("structured-array") and revision == R5 else shape({"rows": rows}, "rows")
    last, schema = found[-1], schemas["survey"]
    fields = schema["properties"]
    if on("schema-boolean-bound"):
        fields["area"] = shape({"side": {"type": "number", "minimum": 0, "exclusiveMinimum": True}})
    if on("schema-tuple-items", "draft-07"):
        fields["corner"] = {"type": "array", "items": [{"type": "number"}, {"type": "number"}]}
    if on("draft-07"):
        schema["$schema"] = "http://json-schema.org/draft-07/schema#"
    if on("recursive-ref"):
        schema["$defs"] = {"plot": shape({"inner": {"$ref": "#/$defs/plot"}, "note": True})}
        fields["area"]["$ref"] = "#/$defs/plot"
    if on("header-mark-on-number") and revision == R5:
        fields["scale"] = {"type": "number", "x-mcp-header": "Scale"}
    if on("header-mark-repeated") and revision == R5:
        fields["zone"] = {"type": "string", "x-mcp-header": "Zone"}
        fields["area"] = shape({"zone": {"type": "string", "x-mcp-header": "zone"}})
    if on("latin-1-output", "dribble"):
        last["description"] = "Surveys a caf\u00e9."
    if on("edge-values"):
        last |= {"name": "9.a-B_".ljust(128, "x"), "description": "one\u2028two\u0085\U0001f331", "x-rank": None}
        last["_meta"] = {"com.example.mcp/a.b_c-d": 1, "com.example/": 2, "7": 3}
    if on("tool-name-129", "tool-name-repeated"):
        last["name"] = "s" * 129 if on("tool-name-129") else "census"
    return found


def resources():
    found = [{"uri": f"peer://notes/{name}", "name": name, "mimeType": "text/plain"} for name in ("one", "two")]
    found.insert(1, {"uri": "peer://bytes", "name": "bytes", "mimeType": "application/octet-stream"})
    if on("resource-uri-bare"):
        found[-1]["uri"] = "notes/number two"
    if on("meta-key-malformed"):
        found[-1]["_meta"] = {"com.example/_shard": 1}
    return found


def templates():
    return [{"uriTemplate": f"peer://{name}/{{number}}", "name": name} for name in ("squares", "cubes", "doubles")]


def prompts():
    greet = {"name": "greet", "arguments": [{"name": "who", "required": True}]}
    return [greet, {"name": "brief"}, {"name": "picture"}]


def page(key, items, cursor):
    pages = [items[at:at + 2] for at in range(0, len(items), 2)] or [[]]
    if on("empty-pages"):
        pages = [[], *pages, []]
    cursors = [None] + [f"{key}:{number}" for number in range(1, len(pages))]
    if on("empty-cursor"):
        cursors[1] = ""
    if cursor not in cursors and on("bad-cursor-ignored") and key == "prompts":
        cursor = None
    need(cursor in cursors, "Unknown cursor")
    at = cursors.index(cursor)
    if at and on("template-page-fails") and key == "resourceTemplates":
        raise RpcError(-32603, "Internal error")
    result = {key: pages[at]}
    if at + 1 < len(pages):
        result["nextCursor"] = cursors[at + 1]
    elif on("last-page-null-cursor") and key == "prompts":
        result["nextCursor"] = None
    elif on("cursor-loop") and key == "resources":
        result["nextCursor"] = cursor
    elif on("last-tool-no-schema") and key == "tools":
        del pages[at][-1]["inputSchema"]
    return result


def call_tool(revision, params):
    tool = next((tool for tool in tools(revision) if tool["name"] == params.get("name")), None)
    given = params.get("arguments", {})
    need(tool, "Unknown tool")
    need(isinstance(given, dict), "arguments must be an object")
    schema = tool["inputSchema"]
    wrong = [name for name in schema.get("required", []) if name not in given]
    for name, field in schema["properties"].items():
        if name in given and type(given[name]) not in TYPES[field["type"]] and not on("argument-types-unchecked"):
            wrong.append(name)
    if wrong or on("tool-fails"):
        reason = f"Missing or mistyped: {', '.join(wrong)}" if wrong else "The archive is closed."
        return {"content": [text(reason)], "isError": True}
    if on("input-required") and revision == R5 and params.get("requestState") != "again":
        return {"resultType": "input_required", "requestState": "again"}
    if tool["name"] == "add":
        return {"content": [text(str(sum(given[name] for name in "ab" if type(given[name]) in TYPES["number"])))]}
    if "outputSchema" not in tool:
        return {"content": [text(str(given.get("text", "All is well.")))]}
    rows = [{"count": 3}, {"count": 2.5 if on("structured-mismatch") else 2}]
    value = rows if tool["outputSchema"]["type"] == "array" else {"rows": rows}
    result = {"content": [text("Two rows." if on("structured-without-text") else json.dumps(value))]}
    return result if on("structured-missing") else result | {"structuredContent": value}


def read_resource(revision, params):
    uri = params.get("uri")
    need(isinstance(uri, str), "uri must be a string")
    if uri == "peer://bytes":
        encode = base64.urlsafe_b64encode if on("blob-url-safe") else base64.b64encode
        body = {"mimeType": "application/octet-stream", "blob": encode(b"peer\0\0\xfb\xff\xfe").decode()}
    elif match := re.fullmatch(r"peer://(squares|cubes|doubles)/([0-9]{1,9})", uri):
        number = int(match[2])
        body = {"text": str({"squares": number**2, "cubes": number**3, "doubles": number * 2}[match[1]])}
    elif any(uri == resource["uri"] for resource in resources()):
        body = {"mimeType": "text/plain", "text": "A short note."}
    elif on("missing-resource-empty") and revision == R5:
        return {"contents": []}
    else:
        code = -32602 if revision == R5 and not on("missing-resource-old-code") else -32002
        raise RpcError(code, "No such resource", {"uri": uri})
    return {"contents": [{"uri": uri} | body]}


def get_prompt(revision, params):
    name, given = params.get("name"), params.get("arguments", {})
    if name not in [prompt["name"] for prompt in prompts()]:
        reserved = on("reserved-code") and revision == R5
        raise RpcError(-32050 if reserved else -32602, "Unknown prompt")
    need(isinstance(given, dict) and all(isinstance(v, str) for v in given.values()), "arguments must be strings")
    need(name != "greet" or "who" in given or on("prompt-argument-optional"), "who is required")
    blocks = [text(f"Say hello to {given.get('who', 'everyone')}.")]
    if name == "picture":
        prefix = "data:image/png;base64," if on("prompt-image-data-url") else ""
        blocks.append({"type": "image", "mimeType": "image/png", "data": prefix + PIXEL})
        if revision >= R3 or (on("link-in-r2") and revision == R2):
            blocks.append({"type": "resource_link", "uri": "peer://notes/one", "name": "one"})
        if on("audio-in-r1"):
            blocks.append({"type": "audio", "mimeType": "audio/basic", "data": "/////w=="})
    messages = [{"role": "user", "content": block} for block in blocks]
    if on("prompt-role-system") and name == "picture":
        messages[-1]["role"] = "system"
    return {"messages": messages}


def complete(revision, params):
    ref, argument = member(params, "ref"), member(params, "argument")
    known = [("ref/prompt", prompt["name"]) for prompt in prompts()]
    known += [("ref/resource", template["uriTemplate"]) for template in templates()]
    need((ref.get("type"), ref.get("name" if ref.get("type") == "ref/prompt" else "uri")) in known, "Unknown ref")
    need(all(isinstance(argument.get(key), str) for key in ("name", "value")), "argument needs a name and a value")
    values = [f"{argument['value']}{number}" for number in range(150)]
    limit = 101 if on("completion-101") and revision != R5 else 100
    return {"completion": {"values": values[:limit], "total": len(values), "hasMore": True}}


FEATURES = {
    "tools/call": call_tool,
    "resources/read": read_resource,
    "prompts/get": get_prompt,
    "completion/complete": complete,
}


def listen(ident, params, out):
    wanted = params.get("notifications")
    need(isinstance(wanted, dict), "notifications must be an object")
    declared = [f"{name}ListChanged" for name, value in capabilities(R5).items() if value.get("listChanged")]
    agreed = {kind: True for kind in declared if wanted.get(kind) is True}
    tag = {META + "subscriptionId": f"sub-{ident}" if on("listen-id-own") else ident}
    ack = notice("notifications/subscriptions/acknowledged", notifications=agreed, _meta=tag)
    kinds = list(agreed) if on("chatty", "listen-ack-late") else []
    if on("listen-unrequested"):
        kinds = [kind for kind in CHANGES if wanted.get(kind) is not True]
    changes = [notice(CHANGES[kind], _meta=tag) for kind in kinds]
    out += [*changes, ack] if on("listen-ack-late") else [ack, *changes]
    if on("listen-closes"):
        # One page of the specification asks for a cancellation and another for a result, so both are sent.
        out.append(notice("notifications/cancelled", requestId=ident, _meta=tag))
        return {"_meta": tag}
    return None


def stamp(method, result):
    """Adds what R5 requires of a result."""
    if not (on("result-type-missing") and method == "completion/complete"):
        result.setdefault("resultType", "complete")
    if not on("server-info-once") or method == "server/discover":
        result.setdefault("_meta", {})[META + "serverInfo"] = INFO
    if method in (*LISTS, "server/discover", "resources/read"):
        result |= {"ttlMs": 60000, "cacheScope": "public"}
        last = "nextCursor" not in result
        if on("ttl-varies") and last:
            result["ttlMs"] = 0
        if on("ttl-negative") and last and method == "resources/templates/list":
            result["ttlMs"] = -1
        if on("scope-changes") and last and method == "tools/list":
            result["cacheScope"] = "private"
        if on("ttl-missing-on-read") and method == "resources/read":
            del result["ttlMs"]


def echoed(ident):
    if isinstance(ident, str):
        return int(ident) if on("id-digits-coerced") and re.fullmatch("[0-9]{1,18}", ident) else ident
    if on("id-wraps-at-32-bits"):
        return (ident + 2**31) % 2**32 - 2**31
    return int(float(ident)) if on("id-through-double") and abs(ident) < 10**300 else ident


def reject_constant(name):
    raise ValueError(name)


class Session:
    """One stdio process, one HTTP session, or one stateless HTTP request."""

    spoken = staticmethod(spoken)

    def __init__(self, revision=None):
        self.revision = revision
        self.ready = self.stateless = self.has_read = False
        self.level = None
        self.requests = 0
        self.pings = itertools.count()
        self.streams = {}

    @staticmethod
    def parse(raw):
        try:
            return json.loads(raw.decode(), parse_constant=reject_constant)
        except RecursionError as error:
            raise ValueError("nested too deeply") from error

    @staticmethod
    def encode(message, indent=None):
        if on("error-pretty-printed") and member(message, "error").get("code") == -32601:
            indent = 2
        line = json.dumps(message, indent=indent, ensure_ascii=not on("latin-1-output", "dribble", "edge-values"))
        # An echoed lone surrogate has no UTF-8 form, and this turns it back into its JSON escape.
        raw = line.encode(errors="backslashreplace")
        return raw.replace(b"caf\xc3\xa9.", b"caf\xe9.") if on("latin-1-output") else raw

    @staticmethod
    def is_stateless(message):
        meta = member(member(message, "params"), "_meta")
        marked = META + "protocolVersion" in meta or META + "clientCapabilities" in meta
        return R5 in spoken() and (marked or spoken() == [R5])

    def refuse(self, code, reason, ident=None):
        reply = Reply(jsonrpc="2.0", error={"code": code, "message": reason})
        reply.status = 400
        # From R4 on an unreadable id is left out; before, JSON-RPC's null is the only form there is.
        if type(ident) in (str, int):
            reply["id"] = ident
        elif self.revision in (R1, R2, R3):
            reply["id"] = None
        return reply

    def receive(self, message):
        """Everything to send in reaction to one message or batch, in order."""
        if not (isinstance(message, list) and message and self.revision == R2):
            return self.handle(message)
        out = [sent for item in message for sent in self.handle(item)]
        replies = [sent for sent in out if "method" not in sent][:1 if on("batch-first-only") else None]
        return [sent for sent in out if "method" in sent] + ([replies] if replies else [])

    def handle(self, message):
        fields = message if isinstance(message, dict) else {}
        ident, method = fields.get("id"), fields.get("method")
        if "method" not in fields and ("result" in fields or "error" in fields):
            return []
        bad_id = "id" in fields and type(ident) not in (str, int)
        if fields.get("jsonrpc") != "2.0" or not isinstance(method, str) or bad_id:
            return [] if on("garbage-silent") else [self.refuse(-32600, "Invalid request", ident)]
        if ident is None or (ident == 0 and on("id-zero-dropped")) or (ident == "" and on("id-empty-dropped")):
            self.ready |= method == "notifications/initialized"
            known = method in ("notifications/initialized", "notifications/cancelled")
            return [self.refuse(-32601, "Unknown method")] if on("notification-answered") and not known else []
        self.requests += 1
        out, reply = [], Reply(jsonrpc="2.0", id=echoed(ident))
        try:
            reply["result"] = self.answer(message, out)
            if reply["result"] is None:
                return out
        except OverflowError:
            reply["error"] = {"code": -32602, "message": "A number is too large"}
        except RpcError as error:
            reply["error"], reply.status = error.body, error.status
            if on("error-with-null-result") and method == "prompts/get":
                reply["result"] = None
            if on("error-code-string") and method == "resources/read":
                error.body["code"] = str(error.body["code"])
        return out + [reply] * (2 if on("late-double-reply") and self.requests >= 10 else 1)

    def answer(self, message, out):
        """The result, or None to leave the request open; out gathers what goes ahead of it."""
        method, params = message["method"], message.get("params", {})
        early = not self.revision and method not in ("initialize", "ping")
        if self.is_stateless(message) or (early and R5 in spoken()):
            return self.answer_stateless(message["id"], method, params, out)
        if early:
            if on("discover-exits"):
                sys.exit(1)
            if on("discover-silent") and method == "server/discover":
                return None
            raise RpcError(-32000 if on("discover-odd-error") else -32601, "Not available before initialize")
        need(isinstance(params, dict), "params must be an object")
        if method == "initialize":
            return self.initialize(params)
        if on("server-pings") or (on("ping-id-reused") and method in LISTS):
            ident = "alive" if on("ping-id-reused") else next(self.pings)
            out.append({"jsonrpc": "2.0", "id": ident, "method": "ping"})
        if on("chatty") and self.ready:
            out += [log("emergency"), notice(CHANGES["toolsListChanged"])]
        if on("logging-undeclared", "log-level-warn") and method == "prompts/list":
            out.append(log("warn" if on("log-level-warn") else "error"))
        if on("change-undeclared") and method == "resources/read":
            out.append(notice(CHANGES["resourcesListChanged"]))
        if method == "ping":
            return {"status": "ok"} if on("ping-not-empty") else {}
        if method == "logging/setLevel" and "logging" in capabilities(self.revision):
            need(params.get("level") in LEVELS, "Unknown log level")
            self.level = params["level"]
            return {}
        return self.feature(self.revision, self.level, method, params, out)

    def initialize(self, params):
        if self.revision or (self.stateless and on("era-sticks")):
            raise RpcError(-32600, "This connection has already been opened")
        asked, known = params.get("protocolVersion"), [revision for revision in spoken() if revision != R5]
        need(isinstance(asked, str), "protocolVersion must be a string")
        need(all(isinstance(params.get(key), dict) for key in ("capabilities", "clientInfo")), "Incomplete initialize")
        self.revision = asked if asked in known else known[0 if on("fallback-oldest") else -1]
        parrot = on("version-parroted") and re.fullmatch(r"\d{4}-\d\d-\d\d", asked)
        offered = asked if parrot else self.revision
        return {"protocolVersion": offered, "capabilities": capabilities(self.revision), "serverInfo": INFO}

    def answer_stateless(self, ident, method, params, out):
        if self.revision and on("era-sticks"):
            raise RpcError(-32600, "This connection began with initialize")
        meta = member(params, "_meta")
        version, level = meta.get(META + "protocolVersion"), meta.get(META + "logLevel")
        lenient = on("capabilities-optional") and method != "server/discover"
        if not isinstance(version, str) or not (lenient or isinstance(meta.get(META + "clientCapabilities"), dict)):
            raise RpcError(-32602, f"{R5} needs a version and capabilities in _meta", {"supported": [R5]}, 400)
        if version != R5 and not (self.stateless and on("version-checked-once")):
            data = {"supported": [R5]} | ({} if on("version-error-incomplete") else {"requested": version})
            raise RpcError(-32022, "Unsupported version", data, 400)
        self.stateless = True
        need(level is None or level in LEVELS, "Unknown log level")
        if on("log-unasked") and method == "resources/read":
            level = level or "info"
        if on("request-in-stateless") and method == "prompts/list":
            out.append({"jsonrpc": "2.0", "id": f"alive-{next(self.pings)}", "method": "ping"})
        if method == "server/discover":
            versions = spoken() if on("discover-lists-all") else [R5]
            result = {"supportedVersions": versions, "capabilities": capabilities(R5)}
        elif method == "subscriptions/listen":
            result = listen(ident, params, out)
        else:
            result = self.feature(R5, level, method, params, out)
        if result is not None:
            stamp(method, result)
        return result

    def feature(self, revision, level, method, params, out):
        if method not in LISTS | FEATURES or (on("tools-only") and not method.startswith("tools/")):
            status = 404 if revision == R5 and not on("unknown-method-200") else 200
            raise RpcError(-32601, "Unknown method", status=status)
        if level in ("debug", "info") and "logging" in capabilities(revision):
            out.append(log())
        token = member(params, "_meta").get("progressToken")
        if on("progress-token-invented") and method == "resources/read":
            token = "peer-read"
        if type(token) in (str, int):
            steps = (0, 0.5, 0.5, 1) if on("progress-stalls") and method == "tools/call" else (0, 0.5, 1)
            out += [notice("notifications/progress", progressToken=token, progress=step, total=1) for step in steps]
        if method in FEATURES:
            result = FEATURES[method](revision, params)
            self.has_read |= method == "resources/read"
            return result
        key, cursor = LISTS[method], params.get("cursor")
        items = {"tools": tools(revision), "prompts": prompts(), "resources": resources()}.get(key) or templates()
        if on("list-grows-after-read") and revision == R5 and key == "resources" and self.has_read:
            items.append({"uri": "peer://squares/2", "name": "recent"})
        result = page(key, [] if on("empty-lists") else items, cursor)
        if on("tool-order-rotates") and revision == R5 and key == "tools" and cursor is None and next(listings) % 2:
            result[key].reverse()
        return result


def serve_stdio():
    session, lock = Session(), threading.Lock()

    def send(lines):
        with lock:
            for piece in re.split(b"(?<=[\xc3}])", lines) if on("dribble") else [lines]:
                sys.stdout.buffer.write(piece)
                sys.stdout.buffer.flush()
                if on("dribble"):
                    time.sleep(0.002)

    for line in sys.stdin.buffer:
        if not line.strip():
            continue
        if on("stderr-flood"):
            print('ERROR {"jsonrpc": "2.0"} nothing is wrong\n' * 2000, file=sys.stderr, flush=True)
        try:
            message = session.parse(line)
        except ValueError:
            out = [] if on("garbage-silent") else [session.refuse(-32700, "Not JSON")]
        else:
            out = session.receive(message)
        lines = b"".join(session.encode(sent) + b"\n" for sent in out)
        if on("overtaking") and session.requests % 2:
            threading.Timer(0.08, send, [lines]).start()
        else:
            send(lines)
    if on("stdout-farewell"):
        send(b"Shutting down\n")
    if on("outlives-stdin") and session.stateless:
        time.sleep(30)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mode", nargs="?", metavar="MODE", choices=[entry["mode"] for entry in MODES])
    parser.add_argument("--http", action="store_true", help="serve on a free loopback port and print the URL")
    parser.add_argument("--list", action="store_true", help="print the modes as JSON")
    options = parser.parse_args()
    if options.list:
        print(json.dumps(MODES, indent=2))
        return
    active.add(options.mode)
    if on("slow-start"):
        time.sleep(1.5)
    if options.http:
        mcp_peer_http.serve(Session)
    else:
        serve_stdio()


if __name__ == "__main__":
    main()
