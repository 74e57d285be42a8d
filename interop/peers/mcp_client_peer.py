"""An MCP client for both eras, written from the specification alone: `[--mode NAME] URL`, or `--list`.

It follows the convention of the official conformance suite. A mode breaks one clause, or is odd but legal.
"""

import base64
import hashlib
import http.client
import itertools
import json
import os
import re
import sys
import time
from urllib.parse import parse_qsl, quote, urlencode, urlsplit

OLD, NEW, IO = "2025-11-25", "2026-07-28", "io.modelcontextprotocol/"
CALL, LOGIN, STATE = "tools_call", "auth/metadata-default", "sep-2322-client-request-state"
# What is expected (error for a MUST, warning for a SHOULD), the scenario that shows it, the revision, and the modes.
TABLE = [
    ("error", CALL, OLD, "no-jsonrpc null-arguments no-client-version null-id fraction-id same-id notification-id"),
    ("error", CALL, OLD, "no-initialize no-initialized cancel-initialize cancel-unsent batch undeclared-prompts"),
    ("error", CALL, OLD, "undeclared-roots-change accept-json get-accept-json no-session-on-delete no-version"),
    ("error", CALL, OLD, "latin-1 object-progress-token"),
    ("warning", CALL, OLD, "other-version"),
    ("warning", "initialize/unknown-version", OLD, "any-version"),
    ("error", CALL + "/ping", OLD, "ping-ignored ping-refused ping-null ping-other-id ping-twice no-session-on-reply"),
    ("error", CALL + "/unknown-request", OLD, "unknown-ignored"),
    ("warning", CALL + "/unknown-request", OLD, "unknown-succeeds"),
    ("error", CALL + "/declared-requests", OLD, "declared-refused root-not-file"),
    ("error", CALL + "/pages", OLD, "cursor-changed"),
    ("error", CALL + "/pages", NEW, "empty-cursor-ends"),
    ("error", CALL + "/event-streams", OLD, "json-only"),
    ("error", CALL + "/expired-session", OLD, "initialize-in-old-session old-session-kept"),
    ("error", "sse-retry", OLD, "retry-at-once"),
    ("warning", "sse-retry", OLD, "no-last-event-id"),
    ("error", CALL, NEW, "no-meta-capabilities no-method-header method-header-case other-name-header meta-mismatch"),
    ("warning", CALL, NEW, "no-client-info"),
    ("error", "http-custom-headers", NEW, "no-param-headers python-booleans sentinel-unencoded"),
    ("error", "http-invalid-tool-headers", NEW, "invalid-tools-called"),
    ("error", STATE, NEW, "state-dropped state-changed state-invented retry-same-id no-input-responses"),
    ("error", LOGIN, OLD, "no-challenge plain-challenge wrong-verifier no-resource-authorize no-resource-token"),
    ("error", LOGIN, OLD, "resource-fragment token-in-query no-token-on-delete openid-first other-redirect"),
    ("warning", LOGIN, OLD, "no-state"),
    ("error", LOGIN, NEW, "no-application-type"),
    ("error", "auth/metadata-var1", OLD, "root-metadata-first"),
    ("error", LOGIN + "/no-pkce", OLD, "pkce-assumed"),
    ("warning", LOGIN + "/other-state", OLD, "state-unchecked"),
    ("error", "auth/iss-wrong-issuer", NEW, "iss-unchecked"),
    ("error", "auth/iss-normalized", NEW, "iss-normalized"),
    ("error", "auth/metadata-issuer-mismatch", NEW, "issuer-unchecked"),
    ("error", "auth/authorization-server-migration", NEW, "registration-reused"),
    ("warning", "auth/scope-from-www-authenticate", OLD, "no-scope"),
    ("legal", CALL, OLD, "string-ids twin-ids negative-ids pretty accept-parameters accept-two-lines charset chunked"),
    ("legal", CALL, OLD, "lower-case ping-first extra-members probe-first late-cancel two-sessions no-delete"),
    ("legal", CALL, OLD, "unknown-method get-stream"),
    ("legal", CALL + "/ping", OLD, "ping-meta"),
    ("legal", CALL + "/pages", OLD, "list-twice"),
    ("legal", "sse-retry", OLD, "retry-late"),
    ("legal", CALL, NEW, "id-reused-when-free encoded-name discover-first"),
    ("legal", "http-custom-headers", NEW, "always-encoded"),
    ("legal", LOGIN, OLD, "lower-case-bearer metadata-first long-verifier localhost-redirect"),
]
MODES = [
    {"mode": mode, "expect": expect, "scenario": scenario, "revision": revision}
    for expect, scenario, revision, modes in TABLE
    for mode in modes.split()
]
MODE = sys.argv[2] if sys.argv[1] == "--mode" else None
URL = sys.argv[-1]
SCENARIO = os.environ.get("MCP_CONFORMANCE_SCENARIO", CALL)
CONTEXT = json.loads(os.environ.get("MCP_CONFORMANCE_CONTEXT") or "{}")
KNOWN = ["2025-03-26", "2025-06-18", OLD, NEW]


class Refused(Exception):
    pass


def pick(usual, **others):
    """The usual value, or that of the current mode."""
    return others.get((MODE or "").replace("-", "_"), usual)


def present(members):
    return {name: value for name, value in members.items() if value is not None}


def fetch(method, url, headers=None, body=None):
    parts = urlsplit(url)
    if parts.hostname not in ("127.0.0.1", "localhost", "::1"):
        raise Refused(f"not on loopback: {url}")
    connection = http.client.HTTPConnection(parts.netloc, timeout=10)
    connection.putrequest(method, (parts.path or "/") + ("?" + parts.query if parts.query else ""))
    for name, value in present(headers or {}).items():
        for line in value.split(", ") if (MODE, name) == ("accept-two-lines", "Accept") else [value]:
            connection.putheader(pick(name, lower_case=name.lower()), line)
    if body and MODE == "chunked":
        connection.putheader("Transfer-Encoding", "chunked")
        connection.endheaders([body[:7], body[7:]], encode_chunked=True)
    else:
        if body:
            connection.putheader("Content-Length", len(body))
        connection.endheaders(body)
    return connection.getresponse()


def first_document(urls):
    replies = (fetch("GET", url, {"Accept": "application/json"}) for url in urls)
    return next((json.load(reply) for reply in replies if reply.status == 200), None)


def origin(url):
    return "{}://{}".format(*urlsplit(url))


class Login:
    def __init__(self):
        self.token, self.clients, self.scopes, self.attempts = None, {}, [], 0

    def discover(self, challenge):
        root = origin(URL) + "/.well-known/oauth-protected-resource"
        places = pick([root + urlsplit(URL).path, root], root_metadata_first=[root, root + urlsplit(URL).path])
        resource = first_document([challenge["resource_metadata"]] if "resource_metadata" in challenge else places)
        if resource and not (URL + "/").startswith(resource["resource"].rstrip("/") + "/"):
            raise Refused("the metadata of another resource")
        issuer = resource["authorization_servers"][0] if resource else origin(URL)
        path, known = urlsplit(issuer).path.rstrip("/"), origin(issuer) + "/.well-known/"
        places = [f"{known}oauth-authorization-server{path}", f"{known}openid-configuration{path}"]
        places += [f"{origin(issuer)}{path}/.well-known/openid-configuration"] if path else []
        server = first_document(pick(places, openid_first=places[::-1]))
        if not server and not resource:
            server = {"issuer": issuer, "authorization_endpoint": issuer + "/authorize"}
            server |= {"token_endpoint": issuer + "/token", "registration_endpoint": issuer + "/register"}
        elif not server or (server["issuer"] != issuer and MODE != "issuer-unchecked"):
            raise Refused("no metadata of this issuer")
        elif "S256" not in server.get("code_challenge_methods_supported", []) and MODE != "pkce-assumed":
            raise Refused("no PKCE")
        return resource or {"resource": URL}, server

    def register(self, server, redirect):
        if "client_id" in CONTEXT:
            return CONTEXT
        if server.get("client_id_metadata_document_supported"):
            return {"client_id": "https://conformance-test.local/client-metadata.json"}
        body = {"client_name": "peer", "redirect_uris": [redirect], "response_types": ["code"]}
        body["grant_types"] = ["authorization_code", "refresh_token"]
        body["application_type"] = pick("native", no_application_type=None)
        body["token_endpoint_auth_method"] = server.get("token_endpoint_auth_methods_supported", ["none"])[0]
        data = json.dumps(present(body)).encode()
        return json.load(fetch("POST", server["registration_endpoint"], {"Content-Type": "application/json"}, data))

    def check(self, answer, state, server):
        if answer.get("state") != state and MODE != "state-unchecked":
            raise Refused("another state")
        if "iss" in answer or server.get("authorization_response_iss_parameter_supported"):
            iss = answer.get("iss", "")
            if server["issuer"] != pick(iss, iss_unchecked=server["issuer"], iss_normalized=iss.lower().rstrip("/")):
                raise Refused("another issuer")
        if "code" not in answer:
            raise Refused(answer)

    def run(self, header):
        self.attempts += 1
        if self.attempts > 3:
            raise Refused("too many logins")
        challenge = dict(re.findall(r'(\w+)="([^"]*)"', header))
        resource, server = self.discover(challenge)
        redirect = pick("http://127.0.0.1:3000/callback", localhost_redirect="http://localhost:3000/callback?a=b")
        key = pick(server["issuer"], registration_reused="any")
        client = self.clients[key] = self.clients.get(key) or self.register(server, redirect)
        wanted = challenge.get("scope", "").split() or resource.get("scopes_supported", [])
        self.scopes = list(dict.fromkeys(self.scopes + wanted))
        verifier = os.urandom(32).hex() + pick("", long_verifier="-._~" * 16)
        digest = base64.urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest()).decode().rstrip("=")
        target = resource["resource"] + pick("", resource_fragment="#part")
        query = {
            "response_type": "code",
            "client_id": client["client_id"],
            "redirect_uri": redirect,
            "state": pick(os.urandom(12).hex(), no_state=None),
            "code_challenge": pick(digest, no_challenge=None, plain_challenge=verifier),
            "code_challenge_method": pick("S256", no_challenge=None, plain_challenge="plain"),
            "resource": pick(target, no_resource_authorize=None),
            "scope": pick(" ".join(self.scopes) or None, no_scope=None),
        }
        reply = fetch("GET", server["authorization_endpoint"] + "?" + urlencode(present(query)))
        answer = dict(parse_qsl(urlsplit(reply.getheader("Location", "")).query))
        self.check(answer, query["state"], server)
        form = {
            "grant_type": "authorization_code",
            "code": answer["code"],
            "redirect_uri": redirect + pick("", other_redirect="/other"),
            "code_verifier": pick(verifier, wrong_verifier=verifier[::-1], no_challenge=None),
            "resource": pick(target, no_resource_token=None),
        }
        headers = {"Content-Type": "application/x-www-form-urlencoded"}
        offered = server.get("token_endpoint_auth_methods_supported", ["client_secret_basic"])
        method = client.get("token_endpoint_auth_method", offered[0]) if client.get("client_secret") else "none"
        if method == "client_secret_basic":
            pair = ":".join(quote(client[name], safe="") for name in ("client_id", "client_secret"))
            headers["Authorization"] = "Basic " + base64.b64encode(pair.encode()).decode()
        else:
            form["client_id"] = client["client_id"]
            form["client_secret"] = None if method == "none" else client["client_secret"]
        reply = fetch("POST", server["token_endpoint"], headers, urlencode(present(form)).encode())
        self.token = json.load(reply)["access_token"]


def encoded(value):
    text = pick(json.dumps(value), python_booleans=str(value)) if not isinstance(value, str) else value
    alike = text.startswith("=?base64?") and text.endswith("?=") and MODE != "sentinel-unencoded"
    plain = text.isascii() and text.isprintable() and text == text.strip() and not alike
    if plain and MODE not in ("always-encoded", "encoded-name"):
        return text
    return f"=?base64?{base64.b64encode(text.encode()).decode()}?="


def marks(schema, path=()):
    """Each `x-mcp-header` with the schema that holds it, and the keys that lead there."""
    if isinstance(schema, dict) and "x-mcp-header" in schema:
        yield schema["x-mcp-header"], schema, path
    if isinstance(schema, dict | list):
        for key, inner in schema.items() if isinstance(schema, dict) else enumerate(schema):
            yield from marks(inner, (*path, key))


def usable(tool):
    found = list(marks(tool["inputSchema"]))
    return len({str(name).lower() for name, _, _ in found}) == len(found) and all(
        isinstance(name, str)
        and re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII)
        and schema.get("type") in ("string", "integer", "boolean")
        and set(path[::2]) == {"properties"}
        for name, schema, path in found
    )


class Client:
    def __init__(self):
        self.version = os.environ.get("MCP_CONFORMANCE_PROTOCOL_VERSION", OLD)
        self.modern = self.version == NEW
        self.login, self.count, self.session, self.ready = Login(), itertools.count(1), None, False
        self.capabilities, self.offered = {"elicitation": {}, "roots": {}}, {}
        self.info = present({"name": pick("peer", latin_1="pér"), "version": pick("1", no_client_version=None)})

    def http(self, method, body=None, extra=None):
        both, token = "application/json, text/event-stream", self.login.token
        version = pick(self.version, no_version=None, other_version="2025-06-18")
        headers = {
            "Accept": pick(both, accept_json="application/json", accept_parameters="text/event-stream;q=0.5," + both),
            "Content-Type": body and pick("application/json", charset="application/json; charset=utf-8"),
            "Mcp-Session-Id": self.session,
            "MCP-Protocol-Version": version if self.ready or self.modern else None,
            "Authorization": token and f"{pick('Bearer', lower_case_bearer='bearer')} {token}",
        }
        url = URL + (f"?access_token={token}" if token and MODE == "token-in-query" else "")
        reply = fetch(method, url, headers | (extra or {}), body)
        challenge = reply.getheader("WWW-Authenticate", "")
        if method != "DELETE" and (reply.status == 401 or "insufficient_scope" in challenge):
            self.login.run(challenge)
            return self.http(method, body, extra)
        return reply

    def post(self, message, headers=None):
        message = present({"jsonrpc": pick("2.0", no_jsonrpc=None)}) | message
        message = [message] if MODE == "batch" and message.get("method") == "tools/call" else message
        text = json.dumps(message, indent=pick(None, pretty=2), ensure_ascii=False)
        return self.http("POST", text.encode(pick("utf-8", latin_1="latin-1")), headers)

    def notify(self, name, **params):
        message = {"method": "notifications/" + name, "params": params or None, "id": pick(None, notification_id=99)}
        self.post(present(message)).read()

    def answer(self, request):
        if request["method"] == "ping":
            return pick({}, ping_meta={"_meta": {"com.example/up": 1}}, ping_refused=None)
        if request["method"] == "roots/list" and MODE != "declared-refused":
            return {"roots": [{"uri": pick("file:///project", root_not_file="https://example.com/")}]}
        if request["method"] == "elicitation/create":
            fields = request["params"]["requestedSchema"]["properties"].items()
            some = {"boolean": True, "string": "yes", "integer": 1, "number": 1, "array": []}
            return {"action": "accept", "content": {k: v.get("default", some[v["type"]]) for k, v in fields}}
        return pick(None, unknown_succeeds={})

    def serve(self, request):
        if MODE == ("ping-ignored" if request["method"] == "ping" else "unknown-ignored"):
            return
        result = self.answer(request)
        reply = {"error": {"code": -32601, "message": "Method not found"}} if result is None else {"result": result}
        reply = {"id": pick(request["id"], ping_other_id="other"), **pick(reply, ping_null={"result": None})}
        for _ in range(pick(1, ping_twice=2)):
            self.post(reply, pick({}, no_session_on_reply={"Mcp-Session-Id": None})).read()

    def response(self, reply):
        if "text/event-stream" not in reply.getheader("Content-Type", "") or MODE == "json-only":
            return json.load(reply)
        last, wait = None, 1.0
        for _ in range(3):
            data = []
            for line in (part for chunk in reply for part in chunk.splitlines()):
                name, _, value = line.decode("utf-8-sig").partition(":")
                value = value.removeprefix(" ")
                data += [value] if name == "data" else []
                last, wait = value if name == "id" else last, int(value) / 1000 if name == "retry" else wait
                if not line:
                    message, data = json.loads("\n".join(data) or "{}"), []
                    if "method" in message and "id" in message:
                        self.serve(message)
                    elif "result" in message or "error" in message:
                        return message
            if last is None or self.modern:
                break
            time.sleep(pick(wait, retry_at_once=0, retry_late=wait + 0.6))
            resume = {"Accept": "text/event-stream", "Last-Event-ID": pick(last, no_last_event_id=None)}
            reply = self.http("GET", None, resume)
        raise Refused("the stream ended without a response")

    def request(self, method, params=None, headers=None, tries=2):
        n, params, headers = next(self.count), dict(params or {}), dict(headers or {})
        self.id = pick(n, null_id=None, fraction_id=n + 0.5, same_id=1, retry_same_id=1, id_reused_when_free=1)
        self.id = pick(self.id, string_ids="é" * (n - 1), twin_ids=n // 2 if n % 2 else str(n // 2), negative_ids=1 - n)
        meta = pick({}, extra_members={"com.example/x": [None]}, object_progress_token={"progressToken": {}})
        if self.modern:
            meta[IO + "protocolVersion"] = pick(self.version, meta_mismatch=OLD)
            meta[IO + "clientCapabilities"] = pick(self.capabilities, no_meta_capabilities=None)
            meta[IO + "clientInfo"] = pick(self.info, no_client_info=None)
            name = params.get("name", params.get("uri"))
            headers["Mcp-Method"] = pick(method, no_method_header=None, method_header_case=method.upper())
            headers["Mcp-Name"] = name and encoded(pick(name, other_name_header="other"))
        params |= {"_meta": present(meta)} if meta else {}
        reply = self.post({"id": self.id, "method": method, **({"params": params} if params else {})}, headers)
        if reply.status == 404 and self.session and tries:
            if MODE != "old-session-kept":
                self.session = pick(None, initialize_in_old_session=self.session)
                self.initialize(tries - 1)
            return self.request(method, params, headers, tries - 1)
        if method == "initialize":
            self.session = reply.getheader("Mcp-Session-Id")
        message = self.response(reply)
        if "error" not in message:
            return message["result"]
        if message["error"]["code"] == -32022 and NEW in message["error"]["data"]["supported"] and tries:
            return self.request(method, params, headers, tries - 1)
        raise Refused(message["error"])

    def attempt(self, method):
        try:
            self.request(method)
        except (Refused, ValueError) as error:
            print(method, error, file=sys.stderr)

    def initialize(self, tries=2):
        self.ready = False
        hello = {"protocolVersion": self.version, "capabilities": self.capabilities, "clientInfo": self.info}
        result = self.request("initialize", hello, tries=tries)
        if result["protocolVersion"] not in KNOWN and MODE != "any-version":
            raise Refused("an unknown version")
        self.version, self.offered, self.ready = result["protocolVersion"], result["capabilities"], True
        if MODE == "cancel-initialize":
            self.notify("cancelled", requestId=self.id)
        if MODE == "ping-first":
            self.request("ping")
        if MODE != "no-initialized":
            self.notify("initialized")

    def connect(self):
        if MODE == "metadata-first":
            self.login.run("")
        if MODE == "probe-first":
            probe = Client()
            probe.version, probe.modern = NEW, True
            probe.attempt("server/discover")
        if MODE == "two-sessions":
            Client().initialize()
        if MODE == "discover-first" or SCENARIO == "request-metadata":
            self.request("server/discover")
        if not self.modern and MODE != "no-initialize":
            self.initialize()
        if MODE == "undeclared-roots-change":
            self.notify("roots/list_changed")
        if MODE == "cancel-unsent":
            self.notify("cancelled", requestId=777)
        if accept := pick(None, get_stream="text/event-stream", get_accept_json="application/json"):
            self.stream = self.http("GET", None, {"Accept": accept})
        if method := pick(None, undeclared_prompts="prompts/list", unknown_method="com.example/hello"):
            self.attempt(method)

    def tools(self):
        tools, params = [], {}
        for _ in range(50):
            page = self.request("tools/list", params)
            tools += page["tools"]
            cursor = page.get("nextCursor")
            if cursor is None or (MODE == "empty-cursor-ends" and not cursor):
                break
            params = {"cursor": pick(cursor, cursor_changed=quote(cursor) + "0")}
        return {t["name"]: t for t in tools if not self.modern or MODE == "invalid-tools-called" or usable(t)}

    def call(self, tool, arguments):
        headers = {}
        for name, _, path in marks(tool["inputSchema"]) if self.modern and usable(tool) else []:
            value = arguments
            for key in path[1::2]:
                value = (value or {}).get(key)
            if value is not None and MODE != "no-param-headers":
                headers["Mcp-Param-" + name] = encoded(value)
        params, again = {"name": tool["name"], "arguments": pick(arguments, null_arguments=None)}, {}
        for _ in range(5):
            result = self.request("tools/call", params | present(again), headers)
            if result.get("resultType") != "input_required":
                return
            state = result.get("requestState")
            inputs = {key: self.answer(asked) for key, asked in result.get("inputRequests", {}).items()}
            state = pick(state, state_dropped=None, state_changed=state and state + " ", state_invented=state or "x")
            again = {"requestState": state, "inputResponses": pick(inputs or None, no_input_responses=None)}

    def play(self):
        self.connect()
        tools = {} if SCENARIO == "initialize" else self.tools()
        if MODE == "list-twice":
            self.tools()
        if MODE == "late-cancel":
            self.notify("cancelled", requestId=self.id)
        if "toolCalls" in CONTEXT:
            calls = [(call["name"], call["arguments"]) for call in CONTEXT["toolCalls"]]
        elif SCENARIO == CALL:
            calls = [("add_numbers", {"a": 2, "b": 3})]
        elif "json_schema_echo" in tools:
            calls = [("json_schema_echo", {"schema": tools["json_schema_2020_12_tool"]["inputSchema"]})]
        else:
            calls = [(name, {"a": 2, "b": 3} if name == "add_numbers" else {}) for name in tools]
        for name, arguments in calls:
            self.call(tools[name], arguments)
        if self.session and MODE != "no-delete":
            omit = pick({}, no_session_on_delete={"Mcp-Session-Id": None}, no_token_on_delete={"Authorization": None})
            self.http("DELETE", None, omit)


if __name__ == "__main__":
    if URL == "--list":
        print(json.dumps(MODES))
    else:
        try:
            Client().play()
        except (Refused, KeyError, TypeError, ValueError, OSError, http.client.HTTPException) as error:
            sys.exit(f"{type(error).__name__}: {error}")
