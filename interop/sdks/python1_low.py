"""A bare server on the low-level `Server` of the Python SDK 1.x. `interop/test_sdks.py` says what the variables do."""

import os

import anyio
import uvicorn
from events import Events
from mcp import McpError, types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.server.transport_security import TransportSecuritySettings

ADVISED, CARELESS = "ADVISED" in os.environ, "CARELESS" in os.environ
app = Server("notes")


def refusal(code, message):
    return McpError(types.ErrorData(code=code, message=message))


def refuse_cursor(request):
    if request and request.params and request.params.cursor is not None and not CARELESS:
        raise refusal(types.INVALID_PARAMS, "No such page")


def numbers(*names):
    return {"type": "object", "properties": {name: {"type": "number"} for name in names}, "required": list(names)}


@app.list_tools()
async def list_tools(request: types.ListToolsRequest):
    refuse_cursor(request)
    schemas = {"inputSchema": numbers("a", "b"), "outputSchema": numbers("sum")}
    return [
        types.Tool(name="add", description="Adds two numbers", **schemas),
        types.Tool(name="hello", description="Says hello", inputSchema=numbers()),
    ]


@app.call_tool()
async def call_tool(name, arguments):
    if name == "add":
        return {"sum": arguments["a"] + arguments["b"]}
    if name == "hello" or CARELESS:
        return [types.TextContent(type="text", text="hello")]
    raise refusal(types.INVALID_PARAMS, f"Unknown tool: {name}")


@app.list_resources()
async def list_resources(request: types.ListResourcesRequest):
    refuse_cursor(request)
    return [types.Resource(name="index", uri="note://index")]


@app.list_resource_templates()
async def list_resource_templates():
    return [types.ResourceTemplate(name="note", uriTemplate="note://notes/{name}")]


@app.read_resource()
async def read_resource(uri):
    if str(uri) in ("note://index", "note://notes/one"):
        return "one"
    raise ValueError(f"Unknown resource: {uri}") if CARELESS else refusal(-32002, "No such note")


@app.list_prompts()
async def list_prompts(request: types.ListPromptsRequest):
    refuse_cursor(request)
    return [types.Prompt(name="greet", arguments=[types.PromptArgument(name="name", required=True)])]


@app.get_prompt()
async def get_prompt(name, arguments):
    if name != "greet" or "name" not in (arguments or {}):
        raise ValueError(f"Unknown prompt: {name}") if CARELESS else refusal(types.INVALID_PARAMS, "No such prompt")
    content = types.TextContent(type="text", text=f"Hello, {arguments['name']}.")
    return types.GetPromptResult(messages=[types.PromptMessage(role="user", content=content)])


async def over_stdio():
    async with stdio_server() as streams:
        await app.run(*streams, app.create_initialization_options())


async def over_http():
    advised = {"security_settings": TransportSecuritySettings(allowed_hosts=["127.0.0.1:*"]), "event_store": Events()}
    manager = StreamableHTTPSessionManager(app, **(advised if ADVISED else {}))
    where = {"host": "127.0.0.1", "port": int(os.environ["PORT"])}
    async with manager.run():
        await uvicorn.Server(uvicorn.Config(manager.handle_request, interface="asgi3", lifespan="off", **where)).serve()


anyio.run(over_http if "PORT" in os.environ else over_stdio)
