#!/usr/bin/env python3
"""A Context Graph Protocol provider that shares no code with the prober, so their mistakes cannot cancel out.

Usage: cgp_peer.py [MODE] [--http], or cgp_peer.py --list. Without MODE it is honest.
"""

import argparse
import calendar
import hashlib
import json
import os
import re
import select
import sys
import time
from decimal import Decimal
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

# A heading gives the expected outcome and the checks that may report it. A suffix limits a mode to one transport.
CATALOGUE = """
[error handshake]
refuses-later-minor       Refuses a host whose minor version is above 0, though the family is the same (H1).
foreign-silence/stdio     Never answers a handshake from another family (H3).
three-part-version        Acknowledges with a patch number, which the version grammar lacks (3.1).
compact-without-resolve   Advertises compact frames and leaves resolve unset (6.4.1).
[error consent-scope handshake]
second-scope-leaves       Lists a vendor scope after local-only while denying egress (C5).
half-named-scope          Declares a vendor scope with nothing after the colon (U3).
[error frame-validity]
last-score-negative       Scores its lowest-ranked frame a hair below zero (F1).
boost-overflows           The anchor bonus lifts a score above one (F1).
last-label-empty          Leaves the citation label of its lowest-ranked frame empty (F3).
recorded-with-offset      Ends one recorded_at with +00:00 (F4).
second-link-uppercase     Writes the digest of a second file link in capitals (F5).
range-with-two-ls         Repeats the L before the end line of one range (F17).
second-edge-unlabelled    Labels only the first relation of a frame (G1).
full-with-source-hash     Puts canonical_content_hash on one full frame (P1).
reference-empty-content   Gives a reference frame an empty string as content (P3).
[error verify-honesty]
verify-short-digest       Compares only the first twelve hex digits of a digest (V3).
verify-any-known-digest   Calls a frame valid when the digest belongs to another of its frames (V3).
verify-once-per-id        Reuses its first verdict when a batch names a frame under two digests (V3).
verify-forgets-last       Calls its lowest-ranked frame gone while still serving it (V3).
replacement-is-body       Sends the content where the replacement digest belongs (V4).
foreign-id-sinks-batch    Refuses a whole verify request over one foreign provider id (V5).
[error budget-honesty]
cost-in-characters        Counts characters, so only non-ASCII content is underpriced (B3).
cost-floor-plus-one       Overprices only content whose length divides by four (B3).
compact-priced-as-source  Charges a compact frame the cost of its source (P4).
zero-frames-unlimited     Reads max_frames 0 as no limit (B4).
zero-tokens-unlimited     Reads max_tokens 0 as no limit (B1).
one-token-over            Admits a frame that overshoots the budget by exactly one token (B1).
anchored-not-counted      Leaves anchored frames out of the frame count (B4).
limit-per-kind            Applies max_frames to each requested kind separately (B4).
[error as-of-temporal]
as-of-compares-text       Compares timestamps as text, which misorders fractional seconds (Q2).
as-of-drops-fraction      Cuts every timestamp to whole seconds before comparing (Q2).
as-of-end-inclusive       Still serves a frame at the very instant its window closes (Q2).
as-of-spares-anchored     Exempts anchored frames from the pin (Q2).
as-of-lost-with-kinds     Forgets the pin when kinds is also given (Q2).
[error kinds-filter]
kinds-single-only         Filters only when exactly one kind is requested (Q1).
kinds-fall-back           Serves everything when it has none of the requested kinds (Q1).
kinds-spare-anchored      Exempts anchored frames from the kinds filter (Q1).
[error anchor-relevance]
anchor-first-edge-only    Looks for an anchor in only the first relation of each frame (G4).
anchor-first-only         Reads only the first anchor of a query (G4).
anchor-after-cut          Boosts anchored frames only after the budget has cut them (G4).
[error provenance-fixture-consistency]
digest-without-last-lf    Hashes one cited range without its closing line feed (F17).
whole-file-trimmed        Trims the file before hashing it for a link with no range (6.2).
huge-end-wrong-digest     Hashes one line for a range whose end exceeds 64 bits and so clamps (F17).
[error shutdown-clean]
exit-1-after-query/stdio  Exits with status 1 on shutdown, but only once it has served a query (R2).
waits-for-eof/stdio       Stays alive after shutdown until its input closes (R2).
[error malformed-input-tolerance]
dies-on-bad-utf8          Dies on bytes that are not UTF-8 (R1).
dies-on-non-object        Dies on valid JSON that is not an object (R1).
dies-on-deep-nesting      Dies on JSON nested about a thousand deep or more (R1).
dies-on-bare-verify       Dies on a verify that has no request (R1).
dies-on-negative-count    Dies on a negative max_frames or max_tokens (R1).
deaf-after-garbage/stdio  Rejects unparsable input properly and then never answers again (R1).
[error correlation]
id-lost-on-error          Omits the id when it rejects a well-formed query (H4).
id-lost-when-empty        Omits the id from an answer with no frames (H4).
id-cut-at-64              Echoes only the first 64 characters of an id (H4).
id-ascii-only             Replaces the non-ASCII characters of an id (H4).
id-of-latest/stdio        Stamps the newest id on every reply when several are in flight (H4).
[error correlation wire-framing]
id-becomes-number         Echoes an id made of digits as a JSON number (H4).
[error attestation]
root-over-candidates      Signs the root of all candidates, which is wrong only after truncation (F12).
root-in-rank-order        Builds the tree in rank order rather than canonical order (F12).
empty-root-plain-hash     Uses the hash of nothing as the root of an empty answer (6.5.3).
proof-side-flipped        Flips one sibling's side in the proof of the last leaf (F13).
proof-count-doubled       States a leaf count that cannot produce the path it sends (F13).
prefix-in-characters      Counts characters in length prefixes, which spoils one non-ASCII link (F7).
last-signs-hex            Signs the text of the last frame's commitment instead of its bytes (6.5.4).
entry-for-dropped-frame   Keeps an entry for a frame that truncation removed (F11).
signed-without-digest     Signs one frame that has no content_digest (F14).
[error wire-framing]
logs-on-truncation/stdio  Prints a log line to stdout when it truncates an answer (2.1).
empty-answer-twice/stdio  Sends an answer with no frames twice (2.1).
empty-omits-truncated     Leaves truncated out of an answer with no frames (2.1).
[error forward-compatibility]
strict-query-body         Rejects an unknown member inside query, though not beside it (U1).
strict-identity           Rejects an unknown member inside a verify identity (U1).
[warning embedding-fingerprint]
long-vector-accepted      Rejects short vectors and accepts long ones (E1, a SHOULD).
empty-vector-accepted     Mistakes a vector of length zero for no vector (E1, a SHOULD).
vector-error-internal     Reports a vector of the wrong length as internal (E1, a SHOULD).
[warning anchor-relevance]
anchored-ranked-low       Returns the anchored frame below unanchored ones (G4, a SHOULD).
[warning correlation verify-honesty]
verified-without-id       Omits the id on verified, which section 9 asks for and H4 does not list.
[legal]
silent-on-garbage/stdio   Says nothing to malformed input, since the error reply is optional (R1).
replies-reversed/stdio    Answers queries in flight newest first (3.2).
verdicts-reversed         Returns verdicts backwards, since they match by identity (9).
foreign-id-unknown        Answers unknown for each identity under another provider id (V5).
null-optionals            Spells absent optional scalars as null, as the schema allows (2.1).
unknown-vocabulary        Serves a kind from a later minor and a vendor relation (U2).
unknown-members           Adds members everywhere, among them an ignorable envelope-level attestations (U1).
slow-start                Takes a second and a half to start, and no deadline is normative (3).
quits-on-foreign/stdio    Exits after naming the version mismatch (H3).
acks-foreign              Answers another family with its own version and lets the host refuse (H3).
one-handshake/stdio       Demands one handshake first and refuses a second (3).
later-draft-minor         Speaks contextgraph/1.12-draft, which is in the family (3.1).
declines-with-codes       Uses the kind, representation and budget codes where it could answer empty (10).
unavailable-once          Fails its third good query as unavailable (10).
internal-once             Fails its third good query as internal (10).
vendor-code-once          Fails its third good query with a namespaced code (X1).
codeless-once             Fails its third good query with no code at all (X2).
drains-on-shutdown/stdio  Answers shutting_down for a fifth of a second before it exits (10).
no-correlation            Declares no correlation and never echoes an id (3.2).
bare-minimum              Declares nothing optional and serves undated frames without digests (D3).
nothing-to-serve          Answers every query with no frames and signs the empty tree (6.5.3).
root-only                 Signs the root and sends no entries (6.5.5).
proofs-only               Sends a signed root and proofs, and no frame signatures (6.5.5).
signatures-only           Signs each frame and sends neither root nor proofs (6.5.5).
sparse-entries            Attests some frames, out of order, and leaves one entry asserting nothing (6.5.5).
second-key                Signs with the second of two published keys (6.5.5).
unknown-algorithm         Signs with an algorithm the host cannot check (F8).
compact-frames            Serves a compact frame priced by its inline text (P2, P4).
reference-frames          Serves a reference frame that costs nothing, discouraged but permitted (P3, 6.4.1).
odd-ranges                Cites a huge end, a start past the end and a missing file, none a mismatch (F17).
edge-values               Uses scores 0 and 1, empty content, U+2028, a leap day and long fractions (F1, F4, B3).
declared-egress           Admits egress and lists base and vendor scopes (4.1).
noisy-pipes/stdio         Floods stderr and writes CRLF lines in pieces, splitting characters (2.1).
http-statuses/http        Sends errors with status 400, answers shutdown with 200 and chunks bodies (2.1).
"""

NAME = "cgp-peer"
SOURCE = Path(__file__).resolve()
DIMENSIONS = 8
DOMAIN = b"contextgraph/attest/1/"
LINK_FIELDS = ("uri", "range", "digest", "method", "by")
QUERY_FIELDS = {"goal", "query_text", "embedding", "kinds", "anchors", "max_frames", "max_tokens", "as_of",
                "representation_preferences"}
IDENTITY_FIELDS = ("provider_id", "frame_id", "content_digest")
PASSING_FAULTS = {"unavailable-once": "unavailable", "internal-once": "internal",
                  "vendor-code-once": "peer:reindexing", "codeless-once": None}
COMPACT_MODES = ("compact-frames", "compact-priced-as-source", "compact-without-resolve")
REFERENCE_MODES = ("reference-frames", "reference-empty-content")
UNSIGNED_MODES = ("bare-minimum", *REFERENCE_MODES)
FIELD = 2**255 - 19
ORDER = 2**252 + 27742317777372353535851937790883648493
CURVE_D = -121665 * pow(121666, -1, FIELD) % FIELD
BASE_X = 0x216936D3CD6E53FEC0A4E231FDD6DC5C692CC7609525A7B2C9562D608F25D51A
BASE_Y = 4 * pow(5, -1, FIELD) % FIELD

mode = ""
state = {"greeted": False, "queries": 0, "deaf": False, "quit": False}


class RefusalError(Exception):
    """Carries the code and message of an error envelope."""


def catalogue():
    for line in CATALOGUE.strip().splitlines():
        if line.startswith("["):
            expect, *checks = line.strip("[]").split()
            continue
        label, why = line.split(None, 1)
        name, _, only = label.partition("/")
        yield {"mode": name, "expect": expect, "checks": checks,
               "transports": [only] if only else ["stdio", "http"], "why": why}


def require(condition, message, code="bad_request"):
    if not condition:
        raise RefusalError(code, message)


def die_if(fault, condition=True):
    if mode == fault and condition:
        os._exit(1)  # Ends the process from an HTTP thread too.


def add_points(p, q):
    """Adds in extended coordinates, which need no inversion. Not constant-time: the keys here are public."""
    xx, yy, zz, tt = p[0] * q[0], p[1] * q[1], p[2] * q[2], CURVE_D * p[3] * q[3] % FIELD
    cross, total = p[0] * q[1] + p[1] * q[0], xx + yy
    return tuple(n % FIELD for n in (cross * (zz - tt), total * (zz + tt), (zz - tt) * (zz + tt), cross * total))


@cache
def base_doublings():
    points = [(BASE_X, BASE_Y, 1, BASE_X * BASE_Y % FIELD)]
    while len(points) < 255:
        points.append(add_points(points[-1], points[-1]))
    return points


@cache
def times_base(scalar):
    point = (0, 1, 1, 0)
    for bit, doubling in enumerate(base_doublings()):
        if scalar >> bit & 1:
            point = add_points(point, doubling)
    inverse = pow(point[2], -1, FIELD)
    x, y = point[0] * inverse % FIELD, point[1] * inverse % FIELD
    return (y | (x & 1) << 255).to_bytes(32, "little")


def expand_seed(seed):
    wide = hashlib.sha512(seed).digest()
    return int.from_bytes(wide[:32], "little") & (2**254 - 8) | 2**254, wide[32:]


@cache
def sign(message, seed=b"\x07" * 32):
    def reduce(data):
        return int.from_bytes(hashlib.sha512(data).digest(), "little") % ORDER

    secret, prefix = expand_seed(seed)
    nonce = reduce(prefix + message)
    point = times_base(nonce)
    return point + ((nonce + reduce(point + times_base(secret) + message) * secret) % ORDER).to_bytes(32, "little")


def sha(data):
    return hashlib.sha256(data).digest()


def digest(data):
    return "sha256:" + sha(data).hex()


def prefixed(text):
    return len(text if mode == "prefix-in-characters" else text.encode()).to_bytes(4, "big") + text.encode()


def optional(text):
    return b"\0" if text is None else b"\1" + prefixed(text)


def commitment(frame, provider=NAME):
    head = sha(DOMAIN + b"genesis")
    for link in frame.get("provenance", []):
        fields = b"".join(optional(link.get(name)) for name in LINK_FIELDS)
        head = sha(DOMAIN + b"link" + head + prefixed(link["type"]) + fields)
    named = prefixed(provider) + prefixed(frame["id"]) + optional(frame.get("content_digest"))
    return sha(DOMAIN + b"frame" + named + head)


def merkle(leaves):
    """Returns the root and, for each leaf, its path from the bottom up."""
    if not leaves:
        return sha(b"" if mode == "empty-root-plain-hash" else DOMAIN + b"merkle-empty"), []
    if len(leaves) == 1:
        return sha(b"\0" + leaves[0]), [[]]
    split = 1 << (len(leaves) - 1).bit_length() - 1
    (left, left_paths), (right, right_paths) = merkle(leaves[:split]), merkle(leaves[split:])
    paths = [[*path, {"sibling": "sha256:" + right.hex(), "sibling_is_left": False}] for path in left_paths]
    paths += [[*path, {"sibling": "sha256:" + left.hex(), "sibling_is_left": True}] for path in right_paths]
    return sha(b"\1" + left + right), paths


def key(key_id="current", seed=b"\x07" * 32):
    algorithm = "peer-lattice-1" if mode == "unknown-algorithm" else "ed25519"
    return {"key_id": key_id, "algorithm": algorithm, "public_key": times_base(expand_seed(seed)[0]).hex()}


def attestation(value, as_text=False):
    text = "sha256:" + value.hex()
    signature = sha(value) * 3 if mode == "unknown-algorithm" else sign(text.encode() if as_text else value)
    return {"signed_commitment": text, "key_id": "current", "algorithm": key()["algorithm"], "attester_id": NAME,
            "signature": signature.hex(), "issued_at": "2026-01-05T09:00:00Z"}


def entry(frame):
    values = (NAME, frame["id"], frame.get("content_digest"))
    identity = {name: value for name, value in zip(IDENTITY_FIELDS, values, strict=True) if value}
    as_text = mode == "last-signs-hex" and frame["id"] == "handover"
    return {"frame": identity, "attestation": attestation(commitment(frame), as_text)}


def evidence(frames, dropped):
    leaves = frames + dropped if mode == "root-over-candidates" else frames
    if mode != "root-in-rank-order":
        leaves = sorted(leaves, key=lambda frame: frame["id"])
    root, paths = merkle([commitment(frame) for frame in leaves])
    if mode == "proof-side-flipped" and len(paths) > 2:
        paths[-1][0]["sibling_is_left"] = False
    count = len(leaves) * (2 if mode == "proof-count-doubled" and len(leaves) > 2 else 1)
    entries = [entry(frame) | {"inclusion_proof": {"leaf_index": index, "leaf_count": count, "path": paths[index]}}
               for index, frame in enumerate(leaves) if frame in frames]
    if mode == "entry-for-dropped-frame":
        entries += map(entry, dropped[:1])
    if mode == "sparse-entries":
        entries = entries[:1:-2] + [{"frame": item["frame"]} for item in entries[:1]]
    for item in entries:
        item.pop({"proofs-only": "attestation", "signatures-only": "inclusion_proof"}.get(mode), None)
    members = {"frame_attestations": entries} if entries and mode != "root-only" else {}
    return members if mode == "signatures-only" else members | {"result_attestation": attestation(root)}


def cost(text):
    size = len(text if mode == "cost-in-characters" else text.encode())
    return size // 4 + 1 if mode == "cost-floor-plus-one" else (size + 3) // 4


def inline(text):
    return {"content": text, "content_digest": digest(text.encode()), "token_cost": cost(text)}


@cache
def corpus(reduced=True):
    """Seven frames, best first: an uneven tree, and a rank order unlike the canonical one."""
    source = SOURCE.read_bytes()
    lines = re.findall(rb"[^\n]*\n", source)

    def cite(span, cited):
        return {"type": "file", "uri": SOURCE.as_uri(), "range": span, "digest": digest(b"".join(cited))}

    def edges(*names):
        return [{"rel": "code.references", "target_uri": f"peer://symbols/{n}", "display_name": n} for n in names]

    whole = {"type": "file", "uri": SOURCE.as_uri(), "digest": digest(source)}
    rows = [
        ("queue", "snippet", "The queue drains oldest first.", {"provenance": [cite("L2-5", lines[1:5])]}),
        ("limit-new", "fact", "Uploads stop at 40 MB.", {"valid_from": "2025-03-10T12:00:00Z"}),
        ("limit-old", "fact", "Uploads stop at 5 MB.",
         {"valid_from": "2023-08-01T00:00:00Z", "valid_to": "2025-03-10T12:00:00Z"}),
        ("worker", "symbol", "The worker leases one job and renews the lease each minute until the job is done.",
         {"relations": edges("lease", "renew"), "provenance": [cite("L7", lines[6:7])]}),
        ("backlog", "doc", "A backlog pages someone.", {"provenance": [whole], "relations": edges("pager")}),
        ("outage", "episode", "The queue stalled for a week.",
         {"valid_from": "2024-05-02T08:30:00.75Z", "valid_to": "2024-05-09T08:30:00.25Z"}),
        ("handover", "doc", "Übergabe: 再試行は三回まで 🙂",
         {"provenance": [cite("L8-9", lines[7:9]), cite("L10-12", lines[9:12]),
                         {"type": "derivation", "method": "summary", "by": "Zoë"}]}),
    ]
    frames = [{"id": name, "kind": kind, "title": name.capitalize(), "citation_label": f"Peer notes, {name}",
               "uri": f"peer://frames/{name}", "score": (9 - rank) / 10, **inline(text), **extra}
              for rank, (name, kind, text, extra) in enumerate(rows)]
    first, _, _, worker, backlog, outage, last = frames
    link, huge = last["provenance"][1], f"L10-{2**64 + 10}"
    edits = {
        "last-score-negative": [(last, {"score": -1e-9})],
        "last-label-empty": [(last, {"citation_label": ""})],
        "recorded-with-offset": [(outage, {"recorded_at": "2024-06-01T00:00:00+00:00"})],
        "second-link-uppercase": [(link, {"digest": "sha256:" + link["digest"][7:].upper()})],
        "range-with-two-ls": [(link, {"range": "L10-L12"})],
        "second-edge-unlabelled": [(worker["relations"][1], {"display_name": ""})],
        "full-with-source-hash": [(last, {"canonical_content_hash": last["content_digest"]})],
        "digest-without-last-lf": [(link, {"digest": digest(b"".join(lines[9:12])[:-1])})],
        "whole-file-trimmed": [(whole, {"digest": digest(source.strip())})],
        "huge-end-wrong-digest": [(link, cite(huge, lines[9:10]))],
        "odd-ranges": [(link, cite(huge, lines[9:])), (first["provenance"][0], {"range": "L900000"}),
                       (whole, {"uri": SOURCE.as_uri() + ".moved"})],
        "unknown-vocabulary": [(backlog, {"kind": "runbook"}), (worker["relations"][0], {"rel": "peer:owns"})],
        "edge-values": [(first, {"score": 1, "recorded_at": "2024-02-29T23:59:59.000Z"}),
                        (last, {"score": 0, **inline("")}), (backlog, inline('a\u2028b\0\r\n"c" ')),
                        (outage, {"valid_to": "2024-05-09T08:30:00.250000000001Z"})],
    }
    for target, changes in edits.get(mode, []):
        target.update(changes)
    if reduced and mode in COMPACT_MODES + REFERENCE_MODES:
        worker.update(canonical_content_hash=worker.pop("content_digest"), canonical_token_cost=worker["token_cost"],
                      content_ref={"provider_id": NAME, "uri": "peer://store/worker"})
        del worker["content"]
        if mode in COMPACT_MODES:
            worker.update(inline("Leases one job."), representation="compact",
                          transform={"method": "summary", "implementation": NAME, "version": "1"})
        else:
            worker.update(representation="reference", token_cost=0)
        worker.update({"compact-priced-as-source": {"token_cost": worker["canonical_token_cost"]},
                       "reference-empty-content": {"content": ""}}.get(mode, {}))
    if mode == "signed-without-digest":
        del last["content_digest"]
    if mode == "bare-minimum":
        kept = ("id", "kind", "title", "citation_label", "score", "content", "token_cost")
        return [{name: frame[name] for name in kept} for frame in frames]
    if mode == "null-optionals":
        link["method"] = whole["range"] = None
        return [dict.fromkeys(("valid_from", "valid_to", "recorded_at", "embedding")) | frame for frame in frames]
    return frames


def representations():
    return ["full"] + ["compact"] * (mode in COMPACT_MODES) + ["reference"] * (mode in REFERENCE_MODES)


def handshake(message):
    version = re.fullmatch(r"contextgraph/([0-9]+)\.([0-9]+)(-draft)?", str(message.get("protocol_version")))
    require(version, "protocol_version is missing or misspelt")
    if version[1] != "1" and mode != "acks-foreign":
        if mode == "foreign-silence":
            return None
        state["quit"] = mode == "quits-on-foreign"
        raise RefusalError("incompatible_version", "only family 1 is spoken here")
    require(mode != "refuses-later-minor" or version[2] == "0", "only 1.0 is spoken here", "incompatible_version")
    require(mode != "one-handshake" or not state["greeted"], "the handshake is already done")
    state["greeted"] = True
    capabilities = {"query": {"kinds": sorted({frame["kind"] for frame in corpus()})}}
    flow = {"reads": True, "writes": False, "egress": mode in ("declared-egress", "half-named-scope")}
    if mode != "bare-minimum":
        capabilities.update(correlation=mode != "no-correlation", graph=True, verify=True,
                            embeddings_fingerprint=None if mode == "null-optionals" else f"peer/{DIMENSIONS}/l2",
                            representations=representations())
        flow["egress_scopes"] = {"second-scope-leaves": ["local-only", "peer:mirror"], "half-named-scope": ["peer:"],
                                 "declared-egress": ["org-tenant", "peer:mirror"]}.get(mode, ["local-only"])
    if len(representations()) > 1 and mode != "compact-without-resolve":
        capabilities["resolve"] = True
    number = {"three-part-version": "1.0.0", "later-draft-minor": "1.12-draft"}.get(mode, "1.0")
    ack = {"type": "handshake_ack", "protocol_version": f"contextgraph/{number}", "capabilities": capabilities,
           "provider": {"name": NAME, "version": "1.0.0", "data_flow": flow}}
    if mode not in UNSIGNED_MODES:
        ack["attester_keys"] = [key("retired", b"\x08" * 32), key()] if mode == "second-key" else [key()]
    return ack


def instant(text):
    """Returns a sort key that keeps every fractional digit."""
    found = re.fullmatch(r"(\d{4})-(\d\d)-(\d\d)T(\d\d):(\d\d):(\d\d)(\.\d+)?Z", str(text), re.ASCII)
    require(found, "as_of is not a UTC timestamp")
    year, month, day, hour, minute, second = fields = [int(part) for part in found.groups()[:6]]
    real_day = 1 <= month <= 12 and 1 <= day <= calendar.monthrange(year or 400, month)[1]
    require(real_day and hour < 24 and minute < 60 and second <= 60, "as_of is not a real instant")
    return {"as-of-compares-text": text, "as-of-drops-fraction": fields}.get(mode, (fields, Decimal(found[7] or 0)))


def holds_at(frame, pin):
    start, end = frame.get("valid_from"), frame.get("valid_to")
    if start and pin < instant(start):
        return False
    return not end or pin < instant(end) or (mode == "as-of-end-inclusive" and pin == instant(end))


def listed(body, name, *types):
    value = [] if body.get(name) is None else body[name]
    require(isinstance(value, list) and all(type(item) in types for item in value), f"{name} has the wrong shape")
    return value


def check_query(body):
    require(isinstance(body, dict) and isinstance(body.get("goal"), str), "query needs a goal")
    require(isinstance(body.get("query_text"), str | None), "query_text is not a string")
    require(mode != "strict-query-body" or body.keys() <= QUERY_FIELDS, "query has an unknown member")
    for name in ("max_frames", "max_tokens"):
        require(type(body.get(name)) is int, f"{name} is not an integer")
        die_if("dies-on-negative-count", body[name] < 0)
        require(0 <= body[name] < 2**32, f"{name} is out of range")
    size = len(listed(body, "embedding", int, float))
    excused = {"long-vector-accepted": size > DIMENSIONS, "empty-vector-accepted": size == 0,
               "bare-minimum": True, "null-optionals": True}.get(mode)
    require(body.get("embedding") is None or size == DIMENSIONS or excused, f"vectors have {DIMENSIONS} dimensions",
            "internal" if mode == "vector-error-internal" else "bad_request")


def pack(candidates, body, anchored):
    room = body["max_frames"] or (99 if mode == "zero-frames-unlimited" else 0)
    tokens = body["max_tokens"] or (9999 if mode == "zero-tokens-unlimited" else 0)
    tokens += mode == "one-token-over"
    frames = []
    for frame in candidates:
        rivals = [other for other in frames if mode != "anchored-not-counted" or not anchored(other)]
        if mode == "limit-per-kind" and body.get("kinds"):
            rivals = [other for other in frames if other["kind"] == frame["kind"]]
        if len(rivals) < room and frame["token_cost"] <= tokens:
            frames.append(frame)
            tokens -= frame["token_cost"]
    return frames


def query(message):
    body = message.get("query")
    check_query(body)
    kinds, anchors, preferred = (listed(body, n, str) for n in ("kinds", "anchors", "representation_preferences"))
    pin = None if body.get("as_of") is None else instant(body["as_of"])
    state["queries"] += 1
    require(mode not in PASSING_FAULTS or state["queries"] != 3, "the index is reloading", PASSING_FAULTS.get(mode))

    def anchored(frame):
        relations = frame.get("relations", [])[: 1 if mode == "anchor-first-edge-only" else None]
        reach = {frame.get("uri"), *(relation["target_uri"] for relation in relations)}
        return not reach.isdisjoint(anchors[: 1 if mode == "anchor-first-only" else None])

    def boosted(frame):
        score = frame["score"] + 0.5 if mode == "boost-overflows" else 0.95 + max(frame["score"], 0) / 20
        return frame | {"score": round(score, 4)} if anchored(frame) and mode != "anchored-ranked-low" else frame

    offered = set(preferred) & set(representations())
    found = [] if mode == "nothing-to-serve" else corpus(not preferred or bool(offered - {"full"}))
    served = not kinds or any(frame["kind"] in kinds for frame in found)
    if kinds and not {"kinds-single-only": len(kinds) > 1, "kinds-fall-back": not served}.get(mode):
        found = [f for f in found if f["kind"] in kinds or (mode == "kinds-spare-anchored" and anchored(f))]
    if pin and not (mode == "as-of-lost-with-kinds" and kinds):
        found = [f for f in found if holds_at(f, pin) or (mode == "as-of-spares-anchored" and anchored(f))]
    if mode != "anchor-after-cut":
        found = sorted(found, key=anchored, reverse=True)
    frames = pack(found, body, anchored)
    dropped = [frame for frame in found if frame not in frames]
    frames = sorted(map(boosted, frames), key=lambda frame: (frame["score"], anchored(frame)), reverse=True)
    if mode == "declines-with-codes":
        require(served, "none of those kinds is served", "unsupported_kind")
        require(offered or not preferred, "only full frames are served", "unsupported_representation")
        require(frames or not found, "no frame fits that budget", "budget_unsatisfiable")
    result = {"frames": frames, "truncated": bool(dropped)}
    if dropped or mode == "null-optionals":
        result["dropped_estimate"] = len(dropped) or None
    if mode == "empty-omits-truncated" and not frames:
        del result["truncated"]
    return {"type": "frames", "result": result if mode in UNSIGNED_MODES else result | evidence(frames, dropped)}


def judge(identity):
    name, claimed = identity["frame_id"], identity.get("content_digest")
    forms = [frame for frame in corpus() + corpus(False) if "content_digest" in frame]
    own = [frame for frame in forms if frame["id"] == name]
    if not own or not claimed or (mode == "foreign-id-unknown" and identity["provider_id"] != NAME):
        return {"status": "unknown"}
    if mode == "verify-forgets-last" and name == "handover":
        return {"status": "gone"}
    width = len("sha256:") + 12 if mode == "verify-short-digest" else None
    pool = forms if mode == "verify-any-known-digest" else own
    if any(frame["content_digest"][:width] == claimed[:width] for frame in pool):
        return {"status": "valid"} | ({"replacement_digest": None} if mode == "null-optionals" else {})
    replacement = own[0]["content" if mode == "replacement-is-body" else "content_digest"]
    return {"status": "stale", "replacement_digest": replacement}


def verify(message):
    request = message.get("request")
    die_if("dies-on-bare-verify", request is None)
    require(mode != "bare-minimum", "verify was not declared")
    require(isinstance(request, dict) and request.get("frames") is not None, "verify needs a list of identities")
    verdicts, earliest = [], {}
    for asked in listed(request, "frames", dict):
        provider, name, claimed = (asked.get(field) for field in IDENTITY_FIELDS)
        require(isinstance(provider, str) and isinstance(name, str), "an identity needs both ids")
        require(isinstance(claimed, str | None), "content_digest is not a string")
        require(mode != "strict-identity" or asked.keys() <= set(IDENTITY_FIELDS), "an identity has an unknown member")
        require(mode != "foreign-id-sinks-batch" or provider == NAME, "an identity names another provider")
        verdict = judge(earliest.setdefault(name, asked) if mode == "verify-once-per-id" else asked)
        verdicts.append({"frame": {field: asked[field] for field in IDENTITY_FIELDS if field in asked}, **verdict})
    return {"type": "verified", "response": {"verdicts": verdicts[::-1] if mode == "verdicts-reversed" else verdicts}}


def parse(raw):
    try:
        message = json.loads(raw.decode(), parse_constant=int)  # int rejects NaN and Infinity, which are not JSON.
        json.dumps(message, ensure_ascii=False).encode()  # A lone surrogate could not be echoed as UTF-8.
    except (ValueError, RecursionError) as error:
        die_if("dies-on-bad-utf8", isinstance(error, UnicodeDecodeError))
        die_if("dies-on-deep-nesting", isinstance(error, RecursionError))
        state["deaf"] = mode == "deaf-after-garbage"
        raise RefusalError("bad_request", "the input is not JSON") from error
    die_if("dies-on-non-object", not isinstance(message, dict))
    require(isinstance(message, dict), "an envelope is an object")
    require(isinstance(message.get("id"), str | None), "id is not a string")
    return message


def echo(request_id, reply):
    lost = {"no-correlation": True, "bare-minimum": True, "id-lost-on-error": reply["type"] == "error",
            "verified-without-id": reply["type"] == "verified", "id-lost-when-empty": is_empty(reply)}.get(mode)
    if request_id is None or lost or reply["type"] == "handshake_ack":
        return {}
    if mode == "id-becomes-number" and re.fullmatch(r"[0-9]{1,40}", request_id):
        return {"id": int(request_id)}
    spoilt = {"id-cut-at-64": request_id[:64], "id-ascii-only": request_id.encode("ascii", "replace").decode()}
    return {"id": spoilt.get(mode, request_id)}


def is_empty(reply):
    return reply["type"] == "frames" and not reply["result"]["frames"]


def answer(raw):
    """Returns the reply to one request, None for silence, or the request itself when it is shutdown."""
    message = {}
    try:
        message = parse(raw)
        kind = message.get("type")
        require(isinstance(kind, str), "an envelope needs a type")
        if kind == "shutdown":
            return message
        handler = {"handshake": handshake, "query": query, "verify": verify}.get(kind)
        if handler is None and message.keys() == {"type"}:
            return None  # With neither id nor payload it can only be a notification.
        require(handler, "that type is not served")
        require(mode != "one-handshake" or state["greeted"] or kind == "handshake", "the handshake comes first")
        require(not state["quit"], "the provider is closing", "shutting_down")
        reply = handler(message)
    except RefusalError as refusal:
        code, text = refusal.args
        if mode == "silent-on-garbage" and code == "bad_request" and not text.startswith("vectors"):
            return None  # E1 asks for a reply to a wrong vector, so that one is still sent.
        reply = {"type": "error", "message": text} | ({"code": code} if code else {})
    return reply and reply | echo(message.get("id"), reply)


def embellish(value):
    if isinstance(value, dict):
        return {"peer_hint": {"since": [1.4, None]}} | {name: embellish(item) for name, item in value.items()}
    return [embellish(item) for item in value] if isinstance(value, list) else value


def encode(reply):
    if mode == "unknown-members":
        reply = embellish(reply) | {"attestations": [{"signature": "00"}]}
    return json.dumps(reply, ensure_ascii=False).encode()


def emit(reply):
    pieces = [encode(reply) + b"\n"]
    if mode == "logs-on-truncation" and reply.get("result", {}).get("truncated"):
        pieces.insert(0, b"note: answer truncated\n")
    if mode == "empty-answer-twice" and is_empty(reply):
        pieces *= 2
    if mode == "noisy-pipes":
        print("still working\n" * 6000, file=sys.stderr, flush=True)  # More than a pipe holds.
        pieces = [*re.split(rb"(?<=[\xf0-\xf4])", encode(reply)), b"\r", b"\n"]
    for piece in pieces:
        sys.stdout.buffer.write(piece)
        sys.stdout.buffer.flush()
        if mode == "noisy-pipes":
            time.sleep(0.002)


def batches():
    """Yields the lines that arrived together. Stops at end of input, or after a quiet spell while closing."""
    pending = b""
    linger = 0.03 if mode in ("replies-reversed", "id-of-latest") else 0
    while (not state["quit"] or select.select([0], [], [], 0.2)[0]) and (chunk := os.read(0, 1 << 20)):
        while chunk:
            pending += chunk
            chunk = os.read(0, 1 << 20) if linger and select.select([0], [], [], linger)[0] else b""
        *lines, pending = pending.split(b"\n")
        yield lines
    yield [pending]


def serve_stdio():
    for lines in batches():
        held, status = [], None
        for line in lines:
            reply = answer(line) if line.strip() and not state["deaf"] else None
            if reply and reply["type"] == "shutdown":
                state["quit"] = mode == "drains-on-shutdown"
                if mode not in ("waits-for-eof", "drains-on-shutdown"):
                    status = int(mode == "exit-1-after-query" and state["queries"] > 0)
                    break
            elif reply and mode in ("replies-reversed", "id-of-latest") and "id" in reply:
                held.append(reply)
            elif reply:
                emit(reply)
            if state["quit"] and mode == "quits-on-foreign":
                return 0
        for reply in reversed(held):
            emit(reply | {"id": held[-1]["id"]} if mode == "id-of-latest" else reply)
        if status is not None:
            return status
    return 0


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def read_body(self):
        if self.headers.get("Transfer-Encoding", "").lower() != "chunked":
            return self.rfile.read(max(0, int(self.headers.get("Content-Length", 0))))
        body = b""
        while size := int(self.rfile.readline().split(b";")[0], 16):
            body += self.rfile.read(size + 2)[:size]
        self.rfile.readline()
        return body

    def do_POST(self):
        try:
            raw = self.read_body()
        except ValueError:
            raw, self.close_connection = b"", True
        reply = answer(raw)
        quiet, odd = reply is None or reply["type"] == "shutdown", mode == "http-statuses"
        body = b"" if quiet else encode(reply)
        self.send_response((200 if odd else 204) if quiet else 400 if odd and reply["type"] == "error" else 200)
        if body:
            self.send_header("Content-Type", "application/json; charset=utf-8" if odd else "application/json")
        if odd:
            self.send_header("Transfer-Encoding", "chunked")
            chunks = [body[start : start + 500] for start in range(0, len(body), 500)]
            body = b"".join(b"%x\r\n%s\r\n" % (len(chunk), chunk) for chunk in [*chunks, b""])
        elif body:
            self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        """Stays quiet, because an unread stderr pipe would fill and stall the server."""


def main():
    global mode
    modes = list(catalogue())
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mode", nargs="?", metavar="MODE", choices=[row["mode"] for row in modes])
    parser.add_argument("--http", action="store_true", help="serve on a free loopback port and print the URL")
    parser.add_argument("--list", action="store_true", help="describe the modes as JSON")
    options = parser.parse_args()
    if options.list:
        print(json.dumps(modes, indent=1))
        return 0
    mode = options.mode or ""
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler) if options.http else None
    if server:
        print(f"http://127.0.0.1:{server.server_port}/", flush=True)
    if mode == "slow-start":
        time.sleep(1.5)
    return server.serve_forever() if server else serve_stdio()


if __name__ == "__main__":
    sys.exit(main())
