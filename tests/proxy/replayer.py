"""An MCP server that answers the calls to its tools with the results in a file, in their order.

Usage: python replayer.py RESULTS.json [TOOL]...
"""

import json
import sys
from pathlib import Path

results = iter(json.loads(Path(sys.argv[1]).read_text(encoding="utf-8")))
tools = [{"name": name, "inputSchema": {"type": "object"}} for name in sys.argv[2:]]
about = {"serverInfo": {"name": "replayer", "version": "1"}, "capabilities": {"tools": {}}}

for message in map(json.loads, sys.stdin):
    match message.get("method"):
        case "initialize":
            version = message["params"]["protocolVersion"]
            reply = {"result": about | {"protocolVersion": version, "instructions": "Browse."}}
        case "tools/list":
            reply = {"result": {"tools": tools}}
        case "tools/call":
            reply = {"result": next(results, None) or sys.exit("no result is left")}
        case _:
            reply = {"error": {"code": -32601, "message": "Method not found"}}
    if "id" in message:
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **reply}), flush=True)
