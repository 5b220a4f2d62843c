"""The library and the commands work against a server as they do against a folder."""

import json
import math
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from sitelore import Conflict, InvalidInput, Memory, NotFound, StoreError
from tests.commands import sitelore, stored_ids
from tests.runs import many_runs, page, pictured, png, run, word_for, write_lines
from tests.serving import serving
from tests.store.remains import everything_in


@pytest.fixture
def url(store):
    with serving(store) as url:
        yield url


@pytest.fixture
def remote(url):
    with Memory(url) as memory:
        yield memory


def test_a_pack_is_the_same_from_near_and_far(remote, memory, tmp_path):
    assert remote.insert(pictured(run("a", outcome="success"), tmp_path, 1, 2))
    remote.insert(run("b", "Voucher", tags=["x"]))
    for narrowing in ({}, {"tag": "x"}, {"ids": ["a"]}, {"ids": []}, {"until": "2001-01-01"}):
        far, near = (m.query("coupon on an order", **narrowing) for m in (remote, memory))
        assert far == near
    far, near = (m.query("", png(1), screenshots=1).to_context() for m in (remote, memory))
    assert far[0] == near[0]
    assert far[1] != near[1]
    assert Path(far[1]["value"]).read_bytes() == png(1)
    assert remote.stats()["screenshots"] == 2


def test_advice_is_the_same_from_near_and_far(remote, memory):
    remote.insert(run("a", outcome="success"))
    situation = ("Make an order with Coupon", page("New order", "Customer", "Coupon"))
    far, near = (
        m.advise(*situation, url="https://shop.example/orders/new") for m in (remote, memory)
    )
    assert far == near
    assert far.steps[0].name == "Save"


@pytest.mark.parametrize("id", ["plain", "a/b", "..", "../../stats", "/", "a b?c#d%2F", "é😀", 7])
def test_a_run_comes_back_whole_under_any_id(remote, id):
    record = run(id, odd={"half": "\ud83d", "big": 10**30, "infinite": math.inf})
    remote.insert(record)
    assert remote.get(id).to_dict() == record | {"id": id}
    assert remote.forget(id) == [str(id)]


def test_errors_keep_their_kinds(remote):
    remote.insert(run("a"))
    assert not remote.insert(run("a"))
    with pytest.raises(Conflict, match="--replace"):
        remote.insert(run("a", "Voucher"))
    assert remote.insert(run("a", "Voucher"), replace=True)
    for lacking in (remote.get, remote.forget, lambda id: remote.label(id, outcome="success")):
        with pytest.raises(NotFound, match="no trajectory b"):
            lacking("b")
    for wrong in (remote.forget, lambda: remote.query(" "), lambda: remote.query("x", budget=0)):
        with pytest.raises(InvalidInput):
            wrong()
    assert remote.forget([]) == []
    assert remote.stats()["trajectories"] == 1


def test_forgetting_drops_the_copies_of_screenshots(remote, tmp_path):
    remote.insert(pictured(run("a"), tmp_path, 1))
    copy = remote.get("a").states[0].screenshot
    assert copy.read_bytes() == png(1)
    remote.forget("a")
    assert not copy.exists()


def test_forgetting_may_leave_the_erasure_for_later(remote, store):
    remote.insert(run("a", "Quagga"))
    assert remote.forget("a", erase=False) == ["a"]
    assert remote.stats()["trajectories"] == 0
    assert b"Quagga" in everything_in(store, is_open=True)
    assert remote.forget(tag="unused") == []
    assert b"Quagga" not in everything_in(store, is_open=True)


def test_secrets_are_masked_before_they_are_sent(remote, memory):
    remote.insert(
        run("a", goal="Open https://shop.example/?access_token=s3cr3tvalue9"), redact=True
    )
    assert "s3cr3tvalue9" not in memory.get("a").goal


@pytest.mark.parametrize(
    "command",
    [
        ["query", "coupon", "--outcome", "success", "--explain"],
        ["search", "order", "--json"],
        ["list", "--json"],
        ["list", *(f"--id=r{n}" for n in range(2, 30))],
        ["list", "--site", "shop.example", "--tag", "t", "--since", "2001-01-01"],
        ["show", "a:1"],
        ["export"],
        ["site"],
        ["check"],
        ["forget", "--tag", "t", "--dry-run"],
    ],
)
def test_a_command_prints_the_same(url, command):
    write_lines("runs.jsonl", [run("a", outcome="success", tags=["t"]), *many_runs("r", 3)])
    sitelore("add", "runs.jsonl", "--store", url)
    assert sitelore(*command, "--store", url).out == sitelore(*command).out != ""


def test_commands_change_the_servers_store(url, tmp_path):
    records = [pictured(run("a"), tmp_path, 1), {"id": "bad"}, run("b"), run("b", "Voucher")]
    added = sitelore("add", write_lines("r.jsonl", records), "--store", url, "--json", status=1)
    assert added.json["added"] == 2
    assert [problem["place"] for problem in added.json["problems"]] == ["r.jsonl:2", "r.jsonl:4"]
    assert len({each["time"] for each in sitelore("list", "--json").json}) == 1
    sitelore("--store", url, "label", "a", "--tag", "kept")
    sitelore("--store", url, "site", "shop.example", "--name", "Shop")
    sitelore("--store", url, "reindex")
    sitelore("--store", url, "forget", "b")
    sitelore("--store", url, "export", "--folder", "out")
    assert stored_ids() == stored_ids("--site", "Shop", "--tag", "kept") == ["a"]
    exported = json.loads(Path("out/trajectories.jsonl").read_text())
    assert Path("out", exported["states"][0]["screenshot"]).read_bytes() == png(1)
    refused = sitelore("--store", url, "reindex", "--embedder", "openai:x", status=1)
    assert "where the store is" in refused.err


def test_many_clients_lose_nothing(url):
    def work(client):
        with Memory(url) as memory:
            for record in many_runs(f"{client}-", 3):
                memory.insert(record)
                word = word_for(record["id"])
                assert word in str(memory.query(word))

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(work, range(6)))
    assert len(stored_ids()) == 18


def test_the_token_comes_from_the_environment(store, monkeypatch):
    with serving(store, token="open sésame") as url:
        assert "SITELORE_TOKEN" in sitelore("stats", "--store", url, status=1).err
        monkeypatch.setenv("SITELORE_TOKEN", "open sésame")
        assert sitelore("stats", "--store", url, "--json").json["trajectories"] == 0


def test_the_address_of_the_api_or_of_mcp_names_the_server(url):
    for path in ("/", "/api/v1", "/mcp/"):
        with Memory(url + path) as remote:
            assert remote.stats()["trajectories"] == 0


def test_an_address_with_no_server_is_named(chat_server):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        with pytest.raises(StoreError, match="sitelore serve"):
            Memory(f"http://127.0.0.1:{silent.getsockname()[1]}").stats()
    with pytest.raises(StoreError, match="does not answer as sitelore"):
        Memory(chat_server.url).stats()
    for wrong in ("http://", "http://me:hunter2@127.0.0.1", "http://127.0.0.1:port"):
        with pytest.raises(InvalidInput, match="HOST:PORT") as refusal:
            Memory(wrong)
        assert "hunter2" not in str(refusal.value)
