"""Drives a real browser MCP server through the helpdesk, and keeps each call with its reply.

Usage: python run_tool_calls.py PACKAGE_FOLDER FOLDER
"""

import asyncio
import json
import re
import shutil
import sys
import tempfile
from pathlib import Path

from helpdesk import PASSWORD, Helpdesk, chromium, serving
from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client


class Client:
    def __init__(self, session, folder):
        self.session, self.folder, self.calls, self.seen = session, folder, [], ""

    async def __call__(self, tool, **arguments):
        reply = (await self.session.call_tool(tool, arguments)).model_dump(by_alias=True)
        text = "\n".join(part["text"] for part in reply["content"] if part["type"] == "text")
        call = {"tool": tool, "arguments": arguments, "text": text}
        self.calls.append(call | {"is_error": bool(reply["isError"])})
        linked = re.findall(r"\[Snapshot\]\((.+)\)", text)
        self.seen += text + "".join((self.folder / name).read_text() for name in linked)

    def id_of(self, element):
        found = re.findall(rf"uid=(\S+) {element}|{element}[^\n]*?\[ref=(\w+)\]", self.seen)
        return "".join(found[-1])


async def playwright(call, site):
    await call("browser_navigate", url=f"{site}/login")
    await call("browser_type", target=call.id_of('textbox "Username"'), text="dana")
    await call("browser_type", target=call.id_of('textbox "Password"'), text=PASSWORD)
    await call("browser_click", target=call.id_of('button "Sign in"'))
    await call("browser_click", target=call.id_of('link "New ticket"'))
    await call("browser_snapshot", depth=1)
    await call("browser_snapshot", target=call.id_of("navigation"))
    await call("browser_snapshot", filename="saved.md")
    await call("browser_click", target=call.id_of('button "Create"'))
    await call("browser_click", target="e999")
    await call("browser_type", target=call.id_of('textbox "Subject"'), text="Printer jams")
    await call("browser_select_option", target=call.id_of('combobox "Priority"'), values=["High"])
    await call("browser_click", target=call.id_of('button "Create"'))
    await call("browser_evaluate", function="() => document.title")
    await call("browser_tabs", action="list")
    await call("browser_navigate_back")


async def devtools(client, site):
    async def call(tool, **arguments):
        await client(tool, pageId=1, **arguments)

    await call("navigate_page", type="url", url=f"{site}/login")
    await call("take_snapshot")
    fields = {'textbox "Username ?"': "dana", 'textbox "Password ?"': PASSWORD}
    await call("fill_form", elements=[{"uid": client.id_of(f), "value": fields[f]} for f in fields])
    await call("click", uid=client.id_of('button "Sign in"'), includeSnapshot=True)
    await call("click", uid=client.id_of('link "New ticket"'))
    await call("take_snapshot", verbose=True)
    await call("take_snapshot", filePath="saved.txt")
    await call("click", uid=client.id_of('button "Create"'), includeSnapshot=True)
    await call("click", uid="99_9")
    await call("fill", uid=client.id_of('textbox "Subject"'), value="Printer jams")
    await call("fill", uid=client.id_of('combobox "Priority"'), value="High")
    await call("click", uid=client.id_of('button "Create"'), includeSnapshot=True)
    await call("evaluate_script", function="() => document.title")
    await client("list_pages")
    await call("navigate_page", type="back")
    await call("take_snapshot")


async def main(package, folder):
    about = json.loads((package / "package.json").read_text())
    program, script = next(iter(about["bin"].items()))
    with (
        serving(Helpdesk) as site,
        chromium("about:blank") as browser,
        tempfile.TemporaryDirectory() as scratch,
    ):
        if "playwright" in program:
            work, flags = playwright, ["--cdp-endpoint", browser]
        else:
            work, flags = devtools, ["--browserUrl", browser, "--no-usage-statistics"]
        server = StdioServerParameters(
            command="node",
            args=[str(package / script), *flags],
            cwd=scratch,
            env={"CHROME_DEVTOOLS_MCP_NO_UPDATE_CHECKS": "1"},
        )
        async with stdio_client(server) as streams, ClientSession(*streams) as session:
            await session.initialize()
            client = Client(session, Path(scratch))
            await work(client, site)
        kept = folder / f"calls-{program}-{about['version']}"
        kept.mkdir()
        (kept / "calls.json").write_text(json.dumps(client.calls, indent=1))
        for file in (*Path(scratch).rglob("*.yml"), *Path(scratch).glob("saved.*")):
            shutil.copy(file, kept)


asyncio.run(main(Path(sys.argv[1]).resolve(), Path(sys.argv[2])))
