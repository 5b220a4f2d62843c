"""Who may reach the server, and what a request may name."""

import base64
import io

import anyio
import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from PIL import Image

from sitelore.formats.sources import data_uri
from tests.commands import sitelore, stored_ids
from tests.runs import pictured, png, run
from tests.serving import serving, serving_apart

TOKEN = "a long random text"
BEARER = {"Authorization": f"Bearer {TOKEN}"}


@pytest.fixture
def web(store):
    with serving(store, max_body=100_000) as url, httpx2.Client(base_url=url) as client:
        yield client


@pytest.fixture
def locked(store):
    rules = {"token": TOKEN, "hosts": {"lore.example"}}
    with serving(store, **rules) as url, httpx2.Client(base_url=url) as client:
        yield client


def test_the_token_guards_every_route_but_two(locked, memory, tmp_path):
    memory.insert(pictured(run("a"), tmp_path, 1))
    image = f"/api/v1/screenshots/{memory.get('a').states[0].screenshot.name}"
    paths = locked.get("/openapi.json", headers=BEARER).json()["paths"]
    routes = [(verb, path) for path in paths.keys() - {"/health"} for verb in paths[path]]
    others = ["/", "/runs", "/openapi.json", "/static/viewer.js", "/health/../", "/none", image]
    for verb, path in [*routes, ("post", "/mcp"), *(("get", path) for path in others)]:
        for headers in ({}, {"Authorization": "Bearer wrong"}, {"Cookie": f"sitelore={TOKEN}"}):
            assert locked.request(verb, path, headers=headers).status_code == 401, path
    assert locked.get("/health").json() == {"status": "ok"}
    assert "<form" in locked.get("/sign-in").text
    assert locked.get(image, headers=BEARER).content == png(1)


@pytest.mark.parametrize(
    ("asked", "reached"),
    [("/runs?page=2", "/runs?page=2"), ("//else.example", "/"), ("/\\else.example", "/")],
)
def test_signing_in_leads_only_to_this_server(locked, asked, reached):
    assert locked.post("/sign-in", data={"token": "wrong"}).status_code == 401
    assert not locked.cookies
    reply = locked.post("/sign-in", data={"token": TOKEN, "next": asked})
    assert reply.headers["location"] == reached
    assert "HttpOnly" in reply.headers["set-cookie"]
    assert locked.get("/api/v1/stats").status_code == 200


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "rebound.example"},
        {"Host": "localhost.rebound.example:80"},
        {"Origin": "https://else.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "image"},
    ],
)
def test_another_sites_page_can_neither_read_nor_write(web, memory, headers):
    memory.insert(run("a"))
    assert web.get("/api/v1/runs", headers=headers).status_code == 403
    assert web.post("/api/v1/forget", json={"ids": ["a"]}, headers=headers).status_code == 403
    assert web.post("/mcp", json={}, headers=headers).status_code == 403
    assert stored_ids() == ["a"]


def test_only_the_given_names_reach_a_server_with_a_token(locked):
    for host, status in {"lore.example:80": 200, "192.0.2.7": 200, "else.example": 403}.items():
        assert locked.get("/api/v1/stats", headers=BEARER | {"Host": host}).status_code == status


def test_every_reply_carries_the_policy(web):
    for path in ("/", "/none", "/api/v1/stats", "/api/v1/runs/none"):
        assert web.get(path).headers["content-security-policy"].startswith("default-src 'none'")


def test_a_body_over_the_limit_is_refused(web):
    for content in (b" " * 100_001, iter([b" " * 60_000] * 2)):
        reply = web.post("/api/v1/runs", content=content)
        assert reply.status_code == 413
        assert "--max-body" in reply.json()["error"]


def test_a_request_cannot_name_a_file(web, store, tmp_path):
    record = pictured(run("a"), tmp_path, 1)
    record["states"][1]["screenshot"] = str(tmp_path / "1.png")
    assert web.post("/api/v1/runs", json=record).json()["unreadable_screenshots"] == 2
    assert web.get("/api/v1/runs/a").json()["screenshots"] == {}
    asked = {"question": "order", "image": str(tmp_path / "1.png")}
    assert web.post("/api/v1/query", json=asked).status_code == 400
    asked["image"] = base64.b64encode(png(1)).decode()
    assert web.post("/api/v1/query", json=asked).status_code == 200
    for name in ("..%2F..%2F1.png", "%2E%2E", "sitelore.db"):
        assert web.get(f"/api/v1/screenshots/{name}").status_code == 404


def test_a_screenshots_type_does_not_rest_on_the_systems_table(web, monkeypatch):
    monkeypatch.setattr("starlette.responses.guess_type", lambda name: (None, None))
    Image.new("RGB", (64, 48)).save(content := io.BytesIO(), "WEBP")
    record = run("a")
    record["states"][0]["screenshot"] = data_uri(content.getvalue())
    web.post("/api/v1/runs", json=record)
    name = web.get("/api/v1/runs/a").json()["screenshots"]["0"]
    assert web.get(f"/api/v1/screenshots/{name}").headers["content-type"] == "image/webp"


def test_a_request_cannot_start_a_program(web):
    reply = web.post("/api/v1/query", json={"question": "order", "method": "codex"})
    assert (reply.status_code, "does not offer" in reply.json()["error"]) == (400, True)


def test_a_misspelt_filter_forgets_nothing(web, memory):
    memory.insert(run("a", outcome="failure"))
    reply = web.post("/api/v1/forget", json={"outcome": "failure", "tag": "old"})
    assert (reply.status_code, "body.tag" in reply.json()["error"]) == (422, True)
    assert stored_ids() == ["a"]


def test_a_parameter_that_would_be_ignored_is_refused(web, memory):
    memory.insert(run("a"))
    reply = web.post("/api/v1/forget?dry_run=true", json={"ids": ["a"]})
    assert (reply.status_code, "in the body" in reply.json()["error"]) == (400, True)
    assert stored_ids() == ["a"]
    assert "it takes ids, site, tags" in web.get("/api/v1/runs?tag=old").json()["error"]


def test_a_wrong_route_or_body_is_explained(web):
    assert "no GET /api/v1/query here; /openapi.json" in web.get("/api/v1/query").json()["error"]
    assert "no GET /api/v2/stats" in web.get("/api/v2/stats").json()["error"]
    assert "not a JSON object" in web.post("/api/v1/query", data={"a": "b"}).json()["error"]
    broken = web.post("/api/v1/query", content="{!", headers={"Content-Type": "application/json"})
    assert "broken at character 1" in broken.json()["error"]
    assert web.head("/health").status_code == 200


def test_another_address_needs_a_token(store):
    assert "SITELORE_TOKEN" in sitelore("serve", "--host", "0.0.0.0", status=1).err
    assert not store.exists()


def test_the_command_serves_and_names_a_port_in_use():
    with serving_apart("--allow-host", "https://Lore.example:8443/") as url:
        assert httpx2.get(f"{url}/health", headers={"Host": "lore.example:8443"}).is_success
        assert url.startswith("http://127.0.0.1:")
        assert httpx2.get(f"{url}/api/v1/stats").json()["trajectories"] == 0
        assert "--port" in sitelore("serve", "--port", url.rpartition(":")[2], status=1).err


def test_mcp_is_served_behind_the_token_and_reads_no_file(locked, memory):
    memory.insert(run("a"))

    async def converse():
        async with (
            httpx2.AsyncClient(headers=BEARER) as http,
            Client(streamable_http_client(f"{locked.base_url}/mcp", http_client=http)) as client,
        ):
            return await client.list_tools(), await client.call_tool(
                "query", {"question": "coupon"}
            )

    listed, found = anyio.run(converse)
    assert "Coupon" in found.content[0].text
    assert not [tool.name for tool in listed.tools if "path" in tool.input_schema["properties"]]
