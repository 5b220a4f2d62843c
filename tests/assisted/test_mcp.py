"""`sitelore mcp` as a real process, with the SDK's client."""

import asyncio
import base64
import json
import os
import re
import shutil
import signal
from contextlib import asynccontextmanager
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

from sitelore.formats.files import read_paths
from sitelore.formats.sources import data_uri
from sitelore.memory.engine import Engine
from sitelore.methods.tools import TOOLS
from sitelore.server import mcp_tools
from sitelore.server.mcp import build_mcp
from tests.assisted.tracker import PRIORITIES
from tests.commands import PATIENCE, SITELORE, sitelore, started
from tests.runs import png, run, write_lines

WRITERS = {"start_run", "record_step", "finish_run", "add_runs"}
PASSWORD = "hunter2-Zq81x"
SIGN_IN = """\
- heading "Sign in" [level=1] [ref=e1]
- textbox "Password" [ref=e2]{}
- button "Enter" [ref=e3]"""


class Session:
    def __init__(self, client):
        self.client = client

    async def tools(self):
        return {tool.name: tool for tool in (await self.client.list_tools()).tools}

    async def call(self, tool, fails=False, **arguments):
        result = await self.client.call_tool(tool, arguments)
        text = "\n".join(block.text for block in result.content if block.type == "text")
        assert result.is_error == fails, text
        return text

    async def start(self, goal="Sign in"):
        return (await self.call("start_run", goal=goal)).rpartition(" ")[2]


@asynccontextmanager
async def session(*flags):
    command, *arguments = [*SITELORE, "mcp", *flags]
    process = StdioServerParameters(command=command, args=arguments, env=dict(os.environ))
    async with Client(process) as client:
        yield Session(client)


@pytest.fixture
def in_process(tracker, store):
    """For what need not pay for a process."""
    engine = Engine(store, create=False)

    def converse(talk, **options):
        async def main():
            async with Client(build_mcp(engine, **options)) as client:
                await talk(Session(client))

        asyncio.run(main())

    yield converse
    engine.close()


def test_a_read_only_server_answers_within_its_filter(tracker):
    async def talk():
        async with session("--read-only", "--site", "tracker.example") as server:
            tools = await server.tools()
            assert tools.keys() == {"query", "advise", *TOOLS}
            assert all(tools[name].input_schema == tool.schema for name, tool in TOOLS.items())
            assert all(tool.annotations.read_only_hint for tool in tools.values())
            assert "no tool" in await server.call("start_run", fails=True, goal="x")

            assert PRIORITIES in await server.call("query", question="Which priorities?")
            assert PRIORITIES in await server.call("show_states", states=["r1:1"])
            home = tracker.get("r2").states[0]
            advice = await server.call("advise", goal="See the plan", page=home.text, url=home.url)
            assert 'link "Gantt"' in advice
            _, image = (await server.client.call_tool("view_screenshot", {"state": "r1:1"})).content
            assert base64.b64decode(image.data) == png(1, (320, 200))

            assert "No evidence" in await server.call("query", question="voucher")
            await server.call("query", fails=True, question="voucher", site="shop.example")
            await server.call("show_run", fails=True, run_id="shop")
            assert "missing" in await server.call("search", fails=True)

    asyncio.run(talk())


def test_a_query_on_an_unknown_site_lists_the_sites(in_process):
    async def talk(server):
        refusal = await server.call("query", fails=True, question="voucher", site="shop")
        assert "shop.example, tracker.example" in refusal

    in_process(talk)


def test_runs_are_saved_masked_and_can_be_asked_about():
    leaky = run("filed", "ACME-1234")
    leaky["states"][0]["url"] += f"?access_token={PASSWORD}"
    write_lines("runs.jsonl", [leaky, {"id": "broken"}])

    async def talk():
        async with session("--redact-pattern", r"ACME-\d+") as server:
            tools = await server.tools()
            assert {
                n for n, tool in tools.items() if not tool.annotations.read_only_hint
            } == WRITERS
            run_id = await server.start(f"Sign in with {PASSWORD}")
            step = {"run_id": run_id, "url": "https://app.example/login"}
            await server.call(
                "record_step", page=SIGN_IN.format(""), screenshot=data_uri(png(1)), **step
            )
            typed = {"page": SIGN_IN.format(f": {PASSWORD}"), "action": f"fill('e2', '{PASSWORD}')"}
            await server.call("record_step", **typed, **step)
            assert "2 states" in await server.call("finish_run", run_id=run_id, outcome="success")
            assert 'fill textbox "Password"' in await server.call("show_run", run_id=run_id)
            await server.call("view_screenshot", state=f"{run_id}:0")

            added = await server.call("add_runs", path="runs.jsonl")
            assert "Added 1 run, 0 unchanged, 1 not added" in added
            assert "1 unchanged" in await server.call("add_runs", path="runs.jsonl")
            await server.call("add_runs", fails=True, path="-")

            left_open = await server.start("Never finished")
            await server.call("record_step", page="Hello", url="", run_id=left_open)

    asyncio.run(talk())
    outcomes = [(each["goal"], each["outcome"]) for each in sitelore("list", "--json").json]
    assert outcomes == [
        ("Sign in with REDACTED", "success"),
        ("Make an order with REDACTED", None),
        ("Never finished", None),
    ]
    assert PASSWORD not in sitelore("export").out


def test_a_terminated_server_saves_its_open_run():
    """In the older protocol, which most clients speak."""
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}}
    with started(*SITELORE, "mcp") as server:

        def send(method, parameters, **more):
            message = {"jsonrpc": "2.0", "method": method, "params": parameters, **more}
            server.stdin.write(json.dumps(message).encode() + b"\n")
            server.stdin.flush()
            return json.loads(server.stdout.readline())["result"] if more else None

        send("initialize", hello | {"clientInfo": {"name": "test", "version": "1"}}, id=1)
        send("notifications/initialized", {})
        begun = send("tools/call", {"name": "start_run", "arguments": {"goal": "Look"}}, id=2)
        step = {"run_id": begun["content"][0]["text"].split()[-1], "page": "Hello", "url": ""}
        send("tools/call", {"name": "record_step", "arguments": step}, id=3)
        server.terminate()
        assert server.wait(PATIENCE) == -signal.SIGTERM
    assert [each["goal"] for each in sitelore("list", "--json").json] == ["Look"]


def test_without_local_files_no_request_names_a_file(in_process, tmp_path):
    path = str(tmp_path / "form.png")
    Path(path).write_bytes(png(1))

    async def talk(server):
        assert WRITERS - (await server.tools()).keys() == {"add_runs"}
        await server.call("add_runs", fails=True, path=str(tmp_path))
        assert "opens no files" in await server.call("query", fails=True, question="x", image=path)
        step = {"run_id": await server.start(), "page": "Hello", "url": "", "screenshot": path}
        assert "opens no files" in await server.call("record_step", fails=True, **step)
        image = data_uri(png(1, (320, 200)))
        assert "New issue" in await server.call("query", question="Stuck", image=image)

    in_process(talk, local_files=False)


def test_a_bad_step_does_not_cost_the_run(in_process, tracker):
    async def talk(server):
        run_id = await server.start()
        step = {"run_id": run_id, "page": "Hello", "url": "https://app.example/"}
        assert "no page yet" in await server.call("finish_run", fails=True, run_id=run_id)
        await server.call("record_step", fails=True, screenshot="data:image/png;base64,AA", **step)
        assert f"{run_id}:0" in await server.call("record_step", **step)
        await server.call("finish_run", fails=True, run_id=run_id, outcome="perhaps")
        await server.call("finish_run", run_id=run_id, outcome="failure")
        assert "call start_run" in await server.call("record_step", fails=True, **step)
        assert tracker.get(run_id).outcome == "failure"

    in_process(talk)


def test_the_longest_untouched_run_is_saved_to_make_room(in_process, tracker, monkeypatch):
    monkeypatch.setattr(mcp_tools, "MAX_OPEN_RUNS", 2)

    async def talk(server):
        first, second = await server.start(), await server.start()
        for run_id in (second, first):
            await server.call("record_step", run_id=run_id, page="Hello", url="")
        await server.start()
        assert len(tracker.get(second).states) == 1
        await server.call("finish_run", run_id=first)

    in_process(talk)


def test_a_playwright_mcp_log_is_added_with_its_goal(in_process, tracker):
    log = Path(__file__).parents[1] / "importers" / "fixtures" / "playwright-mcp-0.0.86"

    async def talk(server):
        assert "Added 1 run" in await server.call("add_runs", path=str(log), goal="Open a ticket")
        assert "goal: Open a ticket" in await server.call("query", question="How to open a ticket?")

    in_process(talk)


def test_each_task_in_a_growing_log_is_a_run_of_its_own(in_process, tracker):
    fixture = Path(__file__).parents[1] / "importers" / "fixtures" / "playwright-mcp-0.0.86"
    [log] = shutil.copytree(fixture, Path("output")).glob("*/session.md")
    entries = re.split("(?m)^(?=### Tool call)", log.read_text())
    tasks = {"Sign in": 6, "Send the empty form": 8, "Open a ticket": len(entries)}

    async def talk(server):
        for goal, end in tasks.items():
            log.write_text("".join(entries[:end]))
            added = await server.call("add_runs", path="output", goal=goal, outcome="success")
            assert "Added 1 run, 0 unchanged, 0 not added" in added
        again = await server.call("add_runs", path="output", goal="Nothing")
        assert "Added 0 runs, 1 unchanged, 0 not added" in again

    in_process(talk)
    name = log.parent.name.replace("session", "playwright-mcp")
    runs = [tracker.get(name + suffix) for suffix in ("", "-2", "-3")]
    assert [(run.goal, run.outcome) for run in runs] == [(goal, "success") for goal in tasks]
    [whole] = read_paths([fixture])
    actions = [state.action for run in runs for state in run.states[1:]]
    assert actions == [state.action for state in whole.trajectory.states[1:]]


def test_advice_that_there_is_none_says_why(in_process):
    async def talk(server):
        assert (await server.call("advise", goal="Fly", page="Sky")).startswith("No advice: ")

    in_process(talk)


def test_a_read_only_server_makes_no_store(store):
    assert "sitelore: " in sitelore("mcp", "--read-only", status=1).err
    assert not store.exists()
