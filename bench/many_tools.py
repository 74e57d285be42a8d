"""An MCP server with as many tools as its argument says, a hundred to a page."""

import json
import sys
from typing import Any

COUNT = int(sys.argv[1])
PAGE = 100


def tool(number: int) -> dict[str, Any]:
    schema = {"type": "object", "properties": {f"argument{number}": {"type": "string", "minLength": 1}}}
    return {"name": f"tool{number}", "description": f"Tool number {number}", "inputSchema": schema}


def answer(method: str, params: dict[str, Any]) -> dict[str, Any]:
    cursor = params.get("cursor", "0")
    if method == "initialize":
        server = {"name": "many", "version": "1"}
        return {"result": {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": server}}
    if method == "tools/list" and cursor.isdigit():
        end = min(int(cursor) + PAGE, COUNT)
        more = {"nextCursor": str(end)} if end < COUNT else {}
        return {"result": {"tools": [tool(number) for number in range(int(cursor), end)], **more}}
    return {"result": {}} if method == "ping" else {"error": {"code": -32601, "message": "Method not found"}}


for line in sys.stdin.buffer:
    try:
        request = json.loads(line)
        reply = {"jsonrpc": "2.0", "id": request["id"], **answer(request["method"], request.get("params", {}))}
    except (ValueError, KeyError, TypeError, AttributeError):
        continue
    print(json.dumps(reply), flush=True)
