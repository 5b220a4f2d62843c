"""Drives a real Playwright MCP server through the helpdesk, and keeps the session that it saves.

Usage: python run_playwright_mcp.py PACKAGE_FOLDER FOLDER
"""

import itertools
import json
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from helpdesk import PASSWORD, Helpdesk, chromium, serving


class Client:
    def __init__(self, server, folder):
        self.server, self.folder, self.ids, self.page = server, folder, itertools.count(), ""
        about = {"name": "script", "version": "1"}
        self.ask("initialize", protocolVersion="2025-03-26", capabilities={}, clientInfo=about)
        self.send(method="notifications/initialized")
        click = next(t for t in self.ask("tools/list")["tools"] if t["name"] == "browser_click")
        self.ref_key = "target" if "target" in click["inputSchema"]["properties"] else "ref"

    def send(self, **message):
        print(json.dumps({"jsonrpc": "2.0", **message}), file=self.server.stdin, flush=True)

    def ask(self, method, **params):
        self.send(id=next(self.ids), method=method, params=params)
        replies = map(json.loads, self.server.stdout)
        return next(reply["result"] for reply in replies if "result" in reply)

    def call(self, tool, **arguments):
        reply = self.ask("tools/call", name=f"browser_{tool}", arguments=arguments)
        text = reply["content"][0]["text"]
        linked = re.findall(r"\[Snapshot\]\((.+)\)", text)
        self.page += text + "".join((self.folder / name).read_text() for name in linked)

    def on(self, role, name):
        ref = re.findall(rf'{role} "{name}"[^\n]*?\[ref=(\w+)\]', self.page)[-1]
        return {"element": f"{name} {role}", self.ref_key: ref}


def work(client, site):
    client.call("navigate", url=f"{site}/login")
    client.call("type", **client.on("textbox", "Username"), text="dana")
    client.call("type", **client.on("textbox", "Password"), text=PASSWORD)
    client.call("snapshot")
    client.call("click", **client.on("button", "Sign in"))
    client.call("click", **client.on("link", "New ticket"))
    client.call("click", **client.on("button", "Create"))
    client.call("take_screenshot")
    client.call("click", element="Close button", **{client.ref_key: "e999"})
    subject = {client.ref_key: client.on("textbox", "Subject")[client.ref_key]}
    field = {"name": "Subject", "type": "textbox", "value": "Printer jams", **subject}
    client.call("fill_form", fields=[field])
    client.call("select_option", **client.on("combobox", "Priority"), values=["High"])
    client.call("click", **client.on("button", "Create"))
    client.call("wait_for", time=2)  # older servers write their log a second late
    client.call("close")


def main(package, folder):
    version = json.loads((package / "package.json").read_text())["version"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with (
        serving(Helpdesk) as site,
        chromium("about:blank") as browser,
        tempfile.TemporaryDirectory() as scratch,
    ):
        flags = ["--cdp-endpoint", browser, "--save-session", "--output-dir", "output"]
        with subprocess.Popen(["node", package / "cli.js", *flags], cwd=scratch, **pipes) as server:
            work(Client(server, Path(scratch)), site)
        shutil.copytree(Path(scratch, "output"), folder / f"playwright-mcp-{version}")


main(Path(sys.argv[1]).resolve(), Path(sys.argv[2]))
