"""The real Playwright MCP and Chrome DevTools MCP, with Chromium, on a real Gitea."""

import asyncio
import os
import re
from contextlib import asynccontextmanager
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters, types

from corpora.apps import gitea
from sitelore.server.hints import HEADING
from tests.commands import SITELORE, sitelore
from tests.proxy import servers
from tests.recording.shop import QUIET_BROWSER

pytestmark = [pytest.mark.heavy, pytest.mark.xdist_group("proxy")]

USER = "maintainer"
GOAL = 'Create the repository "{}".'
REFUSAL = "The repository name is already used."


class Agent:
    """It knows Gitea's labels, and finds their ids in the snapshots that it asks for."""

    def __init__(self, client, site):
        self.client, self.site, self.page, self.hints = client, site, "", []

    async def call(self, tool, **arguments):
        result = await self.client.call_tool(tool, arguments)
        texts = [block.text for block in result.content]
        assert not result.is_error, texts
        self.hints += [text for text in texts if text.startswith(HEADING)]
        return texts[0]

    async def sign_in(self):
        await self.go("/user/login")
        await self.fill("Username or Email", USER)
        await self.fill("Password", self.site.password)
        await self.click("Sign In")


class OnPlaywright(Agent):
    """Each action's snapshot is saved to a file, under the client's root."""

    command = staticmethod(servers.playwright)

    async def look(self, reply):
        self.page = Path("workspace", re.search(r"\[Snapshot\]\((.+)\)", reply)[1]).read_text()

    def find(self, role, name):
        return re.search(rf'{role} "{name}.*?\[ref=(\w+)', self.page)[1]

    async def go(self, path):
        await self.look(await self.call("browser_navigate", url=self.site.origin + path))

    async def fill(self, name, text):
        await self.call("browser_type", target=self.find("textbox", name), text=text)

    async def click(self, name):
        await self.look(await self.call("browser_click", target=self.find("button", name)))


class OnDevTools(Agent):
    """An action gives no snapshot."""

    command = staticmethod(servers.devtools)

    async def look(self):
        self.page = await self.call("take_snapshot", pageId=1)

    def find(self, role, name):
        return re.search(rf'uid=(\w+) {role} "{name}', self.page)[1]

    async def go(self, path):
        await self.call("navigate_page", pageId=1, url=self.site.origin + path, timeout=60_000)
        await self.look()

    async def fill(self, name, text):
        await self.call("fill", pageId=1, uid=self.find("textbox", name), value=text)

    async def click(self, name):
        await self.call("click", pageId=1, uid=self.find("button", name))
        await self.look()


@pytest.fixture(scope="module")
def site():
    with gitea.running(seeded=False) as site:
        with site.client(auth=(USER, site.password)) as api:
            api.post("/api/v1/user/repos", json={"name": "notes"})
        yield site


@asynccontextmanager
async def connected(kind, chromium, site):
    only_gitea = f"--host-resolver-rules=MAP {site.host} 127.0.0.1:{site.port}, MAP * ~NOTFOUND"
    server = kind.command(chromium, [*QUIET_BROWSER[:-1], "--no-proxy-server", only_gitea])
    command, *arguments = [*SITELORE, "proxy", "--embedder", "none", "--", *server]
    process = StdioServerParameters(
        command=command, args=arguments, env=os.environ | servers.OFFLINE
    )
    (workspace := Path("workspace").absolute()).mkdir(exist_ok=True)

    async def roots(context):
        return types.ListRootsResult(roots=[types.Root(uri=workspace.as_uri())])

    async with Client(process, list_roots_callback=roots) as client:
        yield kind(client, site)


@pytest.mark.parametrize("kind", [OnPlaywright, OnDevTools])
def test_one_connection_falls_into_a_trap_and_the_next_is_warned_before_it(kind, chromium, site):
    first, second = (f"{kind.__name__}-{n}" for n in (1, 2))

    async def fall():
        async with connected(kind, chromium, site) as agent:
            await agent.sign_in()
            await agent.call("task", goal=GOAL.format(first))
            await agent.go("/repo/create")
            for name in ("notes", first):
                await agent.fill("Repository Name", name)
                await agent.click("Create Repository")
            await agent.call("task", outcome="success")
            assert not agent.hints

    async def be_warned():
        async with connected(kind, chromium, site) as agent:
            await agent.sign_in()
            assert not agent.hints
            await agent.go("/repo/create")
            [warning] = agent.hints
            assert 'click button "Create Repository"' in warning
            assert f"the page objected: {REFUSAL}" in warning

            await agent.call("task", goal=GOAL.format(second))
            _, steps = agent.hints
            field = agent.find("textbox", "Repository Name")
            assert f'with "{second}" [{field}]' in steps
            assert "pitfall" not in steps
            await agent.fill("Repository Name", second)
            await agent.click("Create Repository")
            await agent.call("task", outcome="success")
            assert REFUSAL in await agent.call("query", question="Is the name already used?")

    asyncio.run(fall())
    asyncio.run(be_warned())
    runs = [(run["goal"], run["outcome"]) for run in sitelore("list", "--json").json]
    signing_in = ("", None)
    named = [(GOAL.format(name), "success") for name in (first, second)]
    assert runs == [signing_in, named[0], signing_in, named[1]]
    assert site.password not in sitelore("export").out
    with site.client() as api:
        assert api.get(f"/api/v1/repos/{USER}/{second}").json()["name"] == second
