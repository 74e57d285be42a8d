"""The modes of mcp_peer.py, and the verdict that each deserves.

R1 to R4 are the handshake revisions in order of date, and R5 is 2026-07-28. Each reason ends with the page of the
specification that settles it. An "error" mode may draw warnings too; a "legal" one should draw nothing.
"""

R1, R2, R3, R4, R5 = "2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", "2026-07-28"
META = "io.modelcontextprotocol/"
BOTH, STDIO, HTTP = ["stdio", "http"], ["stdio"], ["http"]
CALL = ["--call-read-only"]
MODES = []
active = set()


def on(*names):
    return not active.isdisjoint(names)


def group(expect, transports, args, table):
    for row in table.strip().splitlines():
        mode, why = row.split(maxsplit=1)
        MODES.append({"mode": mode, "expect": expect, "transports": transports, "args": args, "why": why})


group("error", BOTH, [], """
id-zero-dropped           A request with id 0 is mistaken for a notification and never answered (basic/index).
id-empty-dropped          A request whose id is the empty string is never answered (basic/index).
id-digits-coerced         A string id made of digits comes back as a number, so it is another id (basic/index).
id-wraps-at-32-bits       An integer id that needs more than 32 bits comes back truncated (basic/index).
error-with-null-result    Errors of prompts/get also hold a null result, and a reply has one of the two (basic/index).
error-code-string         Errors of resources/read quote their code, which must be an integer (basic/index).
last-page-null-cursor     The last page of prompts has a null nextCursor where only a string fits (schema).
last-tool-no-schema       The last tool on the last page lacks the required inputSchema (server/tools).
template-page-fails       The second page of templates always fails, so a declared list is broken (server/resources).
cursor-loop               The last page of resources leads to itself, so the list never ends (pagination).
schema-boolean-bound      A nested exclusiveMinimum is a boolean, which 2020-12 does not allow (basic/index).
schema-tuple-items        A schema that names no dialect gives items as an array, invalid in 2020-12 (basic/index).
resource-uri-bare         The last resource is listed under a path with a space, which is no URI (server/resources).
blob-url-safe             A blob uses the URL alphabet of base64, so it is not properly encoded (server/resources).
prompt-role-system        The last prompt has a message in the role system, which does not exist (schema).
prompt-image-data-url     An image in a prompt holds a data URL where plain base64 is required (server/prompts).
ping-not-empty            The result of ping has a member although it must be empty (basic/utilities/ping).
version-parroted          initialize agrees to any date, even one that names no revision (basic/lifecycle).
logging-undeclared        A log message follows prompts/list although logging is not declared (logging).
change-undeclared         A change of resources is announced without listChanged being agreed (basic/lifecycle).
log-level-warn            A log message has the level warn, which is not among the eight levels (schema).
ping-id-reused            Every ping from the server has one id, which a session may use only once (basic/index).
progress-token-invented   resources/read reports progress under a token that no request supplied (progress).
meta-key-malformed        The last resource has a _meta key whose name begins with an underscore (basic/index).
result-type-missing       In R5 completion results alone lack the required resultType (basic/index).
ttl-missing-on-read       In R5 resources/read alone lacks the required ttlMs (caching).
ttl-negative              In R5 the last page of templates has a ttlMs below zero (caching).
scope-changes             In R5 the last page of tools has another cacheScope than the first (caching).
missing-resource-old-code In R5 a missing resource still gets the withdrawn code -32002 (basic/index).
missing-resource-empty    In R5 a missing resource gets empty contents instead of -32602 (server/resources).
capabilities-optional     In R5 only server/discover insists on the required clientCapabilities (basic/index).
version-error-incomplete  In R5 the error -32022 leaves out the required data.requested (basic/versioning).
reserved-code             In R5 an unknown prompt gets -32050, which is reserved and undefined (basic/index).
log-unasked               In R5 resources/read logs for a request that set no log level (logging).
listen-ack-late           In R5 a change is announced on a subscription before it is acknowledged (subscriptions).
listen-id-own             In R5 a subscription is tagged with an id other than its request's (subscriptions).
listen-unrequested        In R5 a subscription receives a kind of change that it did not ask for (subscriptions).
header-mark-on-number     In R5 the last tool puts x-mcp-header on a property of type number (server/tools).
header-mark-repeated      In R5 two x-mcp-header values of one tool differ only in case (server/tools).
extension-unprefixed      In R5 an extension is declared under an id without a prefix (basic/versioning).
request-in-stateless      In R5 the server still sends a ping, although it may send no request (basic/transports).
""")
group("error", BOTH, CALL, """
structured-missing        A tool with an outputSchema succeeds without structuredContent (server/tools).
structured-mismatch       One item deep in structuredContent breaks the outputSchema (server/tools).
argument-types-unchecked  Tools check that arguments are present but accept any type (server/tools).
progress-stalls           Two progress reports of a call carry the same value, which must rise (progress).
""")
group("error", BOTH, ["--revision", R2], """
batch-first-only          Only the first request of a batch is answered, though R2 requires batches (basic/index).
link-in-r2                A prompt holds a resource_link in R2, which has no such content (schema).
""")
group("error", STDIO, ["--revision", R1], """
audio-in-r1               A prompt holds audio in R1, which has no such content (schema).
""")
group("error", STDIO, [], """
notification-answered     An unknown notification gets an error, although none may get a reply (basic/index).
late-double-reply         From the tenth request of a process on, each is answered twice (basic/index).
stdout-farewell           A line of plain text goes to stdout once stdin has closed (basic/transports).
error-pretty-printed      The error for an unknown method is spread over several lines (basic/transports).
latin-1-output            One description on the last page of tools is Latin-1, not UTF-8 (basic/transports).
version-checked-once      In R5 any version is served once a valid request has gone before (basic/versioning).
list-grows-after-read     In R5 reading a resource adds one to that connection's list (server/resources).
""")
group("error", HTTP, [], """
origin-unchecked-on-get   A foreign Origin is refused on POST but may open the GET stream (basic/transports).
origin-prefix-match       Any Origin that merely starts like a loopback one is let in (basic/transports).
origin-unchecked-in-r5    The Origin is validated in the handshake era alone (streamable-http).
origin-refused-with-400   A foreign Origin gets 400 where R4 and R5 require 403 (basic/transports).
accepted-with-body        The 202 for a notification has a body (basic/transports).
accepted-with-204         Notifications other than initialized get 204 instead of 202 (basic/transports).
ended-session-400         A deleted session gets 400, while one that never existed gets 404 (basic/transports).
session-id-space          The session id contains a space, which is not a visible character (basic/transports).
version-header-unchecked  Within a session any date passes as MCP-Protocol-Version (basic/transports).
get-404                   GET gets 404, which is neither an event stream nor 405 (basic/transports).
get-carries-response      A fresh GET stream carries a response (basic/transports).
event-ids-restart         Each stream of a session numbers its events from zero (basic/transports).
error-as-plain-text       JSON-RPC errors sent with status 200 are labelled text/plain (basic/transports).
name-header-skips-uri     In R5 Mcp-Name is not compared for resources/read (streamable-http).
method-header-any-case    In R5 the value of Mcp-Method is compared without regard to case (streamable-http).
name-header-undecoded     In R5 a base64 Mcp-Name is compared without being decoded (streamable-http).
unknown-method-200        In R5 an unknown method gets status 200 instead of 404 (streamable-http).
old-sse-origin-unchecked  The HTTP+SSE transport accepts a foreign Origin (R1 basic/transports).
""")
group("warning", BOTH, [], """
id-through-double         Integer ids beyond 2^53 come back rounded (basic/index).
fallback-oldest           An unknown version is met with the oldest revision, not the newest (basic/lifecycle).
bad-cursor-ignored        prompts/list alone starts over on a bad cursor instead of giving -32602 (pagination).
tool-name-repeated        The last page of tools repeats a name from the first (server/tools).
tool-name-129             The name of the last tool is one character over the limit (server/tools).
prompt-argument-optional  A prompt is rendered without its required argument, not refused (server/prompts).
completion-101            Before R5 a completion can return one value more than the limit of 100 (completion).
server-info-once          In R5 only the result of server/discover names the server (basic/index).
tool-order-rotates        In R5 the tools come in another order at every listing (server/tools).
""")
group("warning", BOTH, CALL, """
structured-without-text   structuredContent is not repeated as JSON in a text block (server/tools).
""")
group("warning", STDIO, [], """
outlives-stdin            In R5 the process stays for half a minute after its input has ended (stdio).
""")
group("warning", HTTP, [], """
session-ids-counted       Session ids are long but consecutive, so they can be guessed (basic/transports).
stream-left-open          The stream of a POST stays open after its response (basic/transports).
""")
group("legal", BOTH, [], """
handshake-only            A server need not speak R5 (basic/versioning).
stateless-only            A server may speak R5 alone if it says so on refusing initialize (basic/versioning).
only-r2                   A server may offer its one revision, R2, whatever was asked (basic/lifecycle).
only-r3                   A server may offer its one revision, R3, whatever was asked (basic/lifecycle).
discover-lists-all        supportedVersions may name handshake revisions as well (basic/versioning).
server-pings              Before R5 the server may ping at any time, with ids like the client's (basic/utilities/ping).
chatty                    Declared logs and list changes may arrive ahead of any reply (logging, subscriptions).
empty-cursor              The empty string is a cursor like any other (pagination).
empty-pages               The server picks the page size, so a first or last page may hold nothing (pagination).
empty-lists               A declared list may have no entries (server/tools).
tools-only                Features other than tools may be absent, and differ by era (basic/lifecycle).
draft-07                  A schema may name draft-07 and then give items as an array (basic/index).
recursive-ref             A schema may refer to itself, and may use true as a subschema (basic/index).
edge-values               Names of 128 characters, extra members, odd _meta keys and raw U+2028 all fit (schema).
ttl-varies                ttlMs may be zero and may differ from page to page (caching).
listen-closes             The server may end a subscription at once with a final result (subscriptions).
slow-start                No rule limits the time that a server takes to start (basic/lifecycle).
""")
group("legal", BOTH, CALL, """
tool-fails                A result with isError is no structured result, so outputSchema does not bind (server/tools).
structured-array          In R5 structuredContent and outputSchema may describe an array (schema).
input-required            In R5 a call may first return only a requestState to retry with (basic/patterns/mrtr).
""")
group("legal", STDIO, [], """
only-r1                   A server may offer its one revision, R1, whatever was asked (basic/lifecycle).
discover-silent           A handshake server may leave server/discover unanswered (R5 stdio).
discover-exits            A handshake server may exit on a request that precedes initialize (basic/lifecycle).
discover-odd-error        A handshake server may refuse server/discover with any code (R5 stdio).
era-sticks                A process may keep to the era of its first request (basic/versioning).
garbage-silent            A client may not write lines that are no messages, so none is owed a reply (basic/transports).
overtaking                Replies are matched by id and may come in any order (basic/index).
stderr-flood              Any amount of text may go to stderr (basic/transports).
dribble                   A line may arrive in pieces that split a character (basic/transports).
""")
group("legal", HTTP, [], """
no-sessions               Assigning a session id is optional (basic/transports).
get-405                   A server without a GET stream answers 405 (basic/transports).
delete-405                A server may refuse to let the client end its session (basic/transports).
json-only                 Every reply may be JSON, and its media type may carry a charset (basic/transports).
sse-always                Every reply may be an event stream (basic/transports).
sse-cr                    Lines of an event stream may end in a lone CR (basic/transports).
sse-crlf                  An event stream may open with a byte order mark and end lines in CRLF (basic/transports).
sse-multiline             An event may be unnamed and spread its data over lines between comments (basic/transports).
sse-resume                In R4 a primed stream may be closed and its response given on resuming (basic/transports).
old-sse                   A server of R1 may offer HTTP+SSE alone (R1 basic/transports).
""")
