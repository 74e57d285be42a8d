"""Test peers for the published vector formats.

`hydra` implements the client. `dtp FILE` and `session FILE` only play a file's own expectations back, since no
implementation is published; with a third argument they get one answer wrong.
"""

import hashlib
import json
import re
import sys


def hydra(operation, given):
    from blake3 import blake3

    operations = given["api"]["supportedClass"][0]["supportedOperation"]
    found = next(o for o in operations if given["operation"] in (o["jc_tool_id"], o["@id"], o["title"]))
    value, body = given["input"], {"echo": given["input"]}
    if operation == "validate":
        return found["expects"].endswith("#Nothing") or ("parent" in value and value.get("kind") in ("blob", "text"))

    def hashed(part):
        return blake3(json.dumps(part, sort_keys=True, separators=(",", ":")).encode()).hexdigest()

    return {
        "tool_id": found["jc_tool_id"],
        "status": 200,
        "status_matches_contract": any(status["code"] == 200 for status in found["statusCodes"]),
        "body": body,
        "input_hash": hashed(value),
        "output_hash": hashed(body),
    }


def load(path):
    with open(path) as file:
        return json.loads(re.sub(r"@([\w.-]+)", lambda name: hashlib.sha256(name[1].encode()).hexdigest(), file.read()))


def instance(pattern):
    """A value that matches a pattern."""
    if isinstance(pattern, list):
        return [instance(item) for item in pattern]
    if not isinstance(pattern, dict):
        return pattern
    if "$unordered" in pattern:
        return instance(pattern["$unordered"])[::-1]
    if "$type" in pattern:
        return {"array": [], "number": 1, "string": "", "object": {}, "boolean": True}[pattern["$type"]]
    if "$prefix" in pattern or "$any" in pattern:
        return pattern.get("$prefix", "") + "and more"
    return {key: instance(value) for key, value in pattern.items()}


def dtp(cases, name):
    case_id, _, rest = name.partition("#")
    case = next(case for case in cases if case["id"] == case_id)
    if not rest:
        return case["expect"]
    place, _, mode = rest.rstrip("]").partition("[")
    query = case["queries"][int(place)]
    expected = query.get("expect", query.get("expectModel"))
    return expected.get(mode, expected)


kind, *arguments = sys.argv[1:]
source = load(arguments[0]) if arguments else None
is_wrong = len(arguments) > 1
steps = iter(source["steps"]) if kind == "session" else None
for count, line in enumerate(sys.stdin):
    request = json.loads(line)
    if kind != "session":
        value = hydra(request["operation"], request["input"]) if kind == "hydra" else dtp(source["cases"], request["id"])
        frames = [{"id": request["id"], "value": {} if is_wrong and count == 0 else value}]
    elif request[1] == "$features":
        frames = [["DTP-OK", "$features", {"capabilities": ["graph.field"]}]]
    else:
        frames = instance(next(step for step in steps if step["send"] == request)["expect"])
        if is_wrong and count == 1:
            frames[0][0] = "NOTICE"
    for frame in frames:
        print(json.dumps(frame), flush=True)
