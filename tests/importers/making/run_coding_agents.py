"""Has the real Claude Code or Codex use Playwright MCP on the helpdesk, and keeps its transcript.

A scripted server stands in for the model. The agent's own instructions are left out of the copy.

Usage: python run_coding_agents.py claude|codex PROGRAM PLAYWRIGHT_MCP_FOLDER FOLDER
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from http.server import BaseHTTPRequestHandler
from pathlib import Path

from helpdesk import GOAL, PASSWORD, Helpdesk, chromium, serving

REPLY = "The ticket was refused, since it has no subject."
SPOKEN = ("user", "assistant")
CODEX = """model_provider="local"
approval_policy="never"
check_for_update_on_startup=false
web_search="disabled"
analytics.enabled=false
feedback.enabled=false
otel.metrics_exporter="none"
features={{apps=false, plugins=false, remote_plugin=false, daemon_auto_start=false}}
model_providers.local={{name="local", base_url="{model}/v1", wire_api="responses"}}
[mcp_servers.web]
command="node"
args={arguments}
required=true
startup_timeout_sec=120
default_tools_approval_mode="approve"
"""


def script(site):
    return [
        ("browser_navigate", {"url": f"{site}/login"}),
        ("browser_type", {"target": "e10", "text": "dana"}),
        ("browser_type", {"target": "e13", "text": PASSWORD}),
        ("browser_click", {"target": "e15"}),
        ("browser_click", {"target": "f1e4"}),
        ("browser_click", {"target": "e999"}),
        ("browser_click", {"target": "f2e16"}),
    ]


def for_claude(number, call):
    if call:
        block = {"type": "tool_use", "id": f"toolu_{number}", "name": f"mcp__web__{call[0]}"}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call[1])}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": REPLY}
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": "scripted"}
    stop = {"stop_reason": "tool_use" if call else "end_turn"}
    return [
        {"type": "message_start", "message": message | {"content": [], "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": stop, "usage": usage},
        {"type": "message_stop"},
    ]


def for_codex(number, call):
    if call:
        item = {"type": "function_call", "call_id": f"call_{number}", "namespace": "mcp__web"}
        item |= {"name": call[0], "arguments": json.dumps(call[1])}
    else:
        content = [{"type": "output_text", "text": REPLY}]
        item = {"type": "message", "role": "assistant", "content": content}
    return [
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": f"r{number}"}},
    ]


def model(calls, events_for):
    class Model(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            call = calls.pop(0) if calls and request.get("tools") else None
            events = events_for(len(calls) + bool(call), call)
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            for event in events:
                self.wfile.write(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())

        def log_message(self, *_):
            pass

    return Model


def without_instructions(value):
    if isinstance(value, dict) and "sessionId" in value and value["type"] not in SPOKEN:
        return {key: value[key] for key in ("type", "sessionId")}
    if isinstance(value, dict):
        return {key: without_instructions(member) for key, member in value.items()}
    if isinstance(value, list):
        return [without_instructions(member) for member in value]
    is_prose = isinstance(value, str) and len(value) > 200 and "### " not in value[:100]
    return value[:24] if is_prose else value


def main(agent, program, package, folder):
    events_for = for_claude if agent == "claude" else for_codex
    with (
        serving(Helpdesk) as site,
        serving(model(script(site), events_for)) as address,
        chromium("about:blank") as browser,
        tempfile.TemporaryDirectory() as home,
        tempfile.TemporaryDirectory() as project,
    ):
        arguments = [str(package / "cli.js"), "--cdp-endpoint", browser, "--timeout-action=60000"]
        environment = {"PATH": os.environ["PATH"], "HOME": home}
        if agent == "claude":
            servers = {"mcpServers": {"web": {"command": "node", "args": arguments}}}
            flags = ["-p", GOAL, "--mcp-config", json.dumps(servers), "--allowedTools", "mcp__web"]
            environment |= {"ANTHROPIC_BASE_URL": address, "ANTHROPIC_API_KEY": "made-up"}
            environment |= {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "MCP_TIMEOUT": "99000"}
        else:
            flags = ["exec", "--skip-git-repo-check", "-m", "scripted", GOAL]
            settings = CODEX.format(model=address, arguments=json.dumps(arguments))
            Path(home, "config.toml").write_text(settings)
            environment |= {"CODEX_HOME": home}
        subprocess.run(
            [program, *flags], cwd=project, env=environment, stdin=subprocess.DEVNULL, check=True
        )
        (log,) = (*Path(home).glob(".claude/projects/*/*.jsonl"), *Path(home).rglob("rollout-*"))
        records = map(json.loads, log.read_text().replace(project, "/project").splitlines())
        kept = folder / f"transcript-{agent}"
        kept.mkdir()
        lines = (json.dumps(without_instructions(record)) + "\n" for record in records)
        (kept / "transcript.jsonl").write_text("".join(lines))
        for snapshot in Path(project).rglob("*.yml"):
            shutil.copy(snapshot, kept)


main(sys.argv[1], sys.argv[2], Path(sys.argv[3]).resolve(), Path(sys.argv[4]))
