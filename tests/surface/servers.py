"""The surface that HTTP and MCP clients see."""

import asyncio
import os
from unittest.mock import patch

import uvicorn
from fastapi import FastAPI
from fastapi.routing import iter_route_contexts
from fastapi.testclient import TestClient
from mcp import Client, StdioServerParameters

from tests.commands import SITELORE, sitelore
from tests.surface.shapes import of_json, of_schema, of_value

_TOOL_CALLS = [
    ("search", {"text": "priority"}),
    ("search", {"text": "priority", "mode": "phrase"}),
    ("list_screens", {}),
    ("show_screen", {"state": "r1:1"}),
    ("show_states", {"states": ["r1:1"]}),
    ("diff_states", {"before": "r1:1", "after": "r1:2"}),
    ("show_run", {"run_id": "r1"}),
    ("view_screenshot", {"state": "r1:1"}),
]


def http():
    """Runs `sitelore serve`, and looks at its app in place of serving it."""
    surface = {}

    def look(server, sockets):
        (app,) = (call.args[0] for call in made.call_args_list)
        with TestClient(server.config.app, base_url="http://127.0.0.1") as client:
            document = client.get("/openapi.json").json()
            surface.update(of_routes(document) | _viewer(app, document) | _replies(client))

    with (
        patch.object(FastAPI, "setup", autospec=True, side_effect=FastAPI.setup) as made,
        patch.object(uvicorn.Server, "run", look),
    ):
        printed = sitelore("serve", "--port=0", "--workers=0", "--json").json
    return of_json("sitelore serve --json", printed) | surface


def of_routes(document):
    surface = {}
    for path, operations in document["paths"].items():
        for verb, operation in operations.items():
            surface |= _of_operation(f"{verb.upper()} {path}", operation, document)
    return surface


def _of_operation(owner, operation, document):
    members = {
        each["name"]: {"in": each["in"]} | of_value(each["schema"], document, each["required"])
        for each in operation.get("parameters", ())
    }
    surface = {owner: members}
    body = operation.get("requestBody", {})
    for media, content in body.get("content", {}).items():
        members[media] = of_value(content["schema"], document, body.get("required"))
        surface |= of_schema(f"{owner} body", content["schema"], document)
    for status, response in operation["responses"].items():
        if status.startswith("2"):
            schema = response.get("content", {}).get("application/json", {}).get("schema", {})
            members[status] = of_value(schema, document, is_output=True)
            surface |= of_schema(f"{owner} {status}", schema, document, is_output=True)
    return surface


def _viewer(app, document):
    """The routes that the document leaves out, from a document made of them alone."""
    others, plain = FastAPI(), {}
    for route in iter_route_contexts(app.routes):
        if route.path_format not in document["paths"]:
            if hasattr(route, "dependant"):
                others.add_api_route(route.path, route.endpoint, methods=route.methods)
            else:
                plain[route.path] = {}
        elif not route.include_in_schema:
            plain[f"{'|'.join(sorted(route.methods))} {route.path}"] = {}
    routes = of_routes(others.openapi())
    for members in routes.values():
        members.pop("200", None)  # only FastAPI's guess
    return routes | {"other routes": plain}


def _replies(client):
    """What no schema describes."""
    kinds = {}
    for tool, arguments in _TOOL_CALLS:
        reply = client.post("/api/v1/explore", json={"tool": tool, "arguments": arguments})
        kinds |= {item["kind"]: {} for item in reply.raise_for_status().json()}
    listing = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
    tools = client.post("/mcp", json=listing).raise_for_status().json()["result"]["tools"]
    return {
        **of_json("GET /api/v1/stats 200", client.get("/api/v1/stats").json()),
        **of_json("a refusal", client.get("/api/v1/runs/none").json()),
        "Item.kind from the tools": kinds,
        "tools at /mcp": {tool["name"]: {} for tool in tools},
    }


def mcp():
    async def listed():
        command, *arguments = [*SITELORE, "mcp"]
        process = StdioServerParameters(command=command, args=arguments, env=dict(os.environ))
        async with Client(process) as client:
            return (await client.list_tools()).tools

    tools = asyncio.run(listed())
    surface = {
        "tools": {t.name: {"read-only": ""} if t.annotations.read_only_hint else {} for t in tools}
    }
    for tool in tools:
        surface |= of_schema(f"tool {tool.name}", tool.input_schema, tool.input_schema)
    return surface
