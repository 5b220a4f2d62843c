"""The ONNX model: downloaded once, or done without."""

import shutil
from pathlib import Path

import pytest

from sitelore.models.settings import DEFAULT_EMBEDDER
from tests.commands import SITELORE, process, python, sitelore
from tests.endpoint import Endpoint
from tests.runs import run, write_lines
from tests.store.remains import sql

# Python's audit hook sees every connection that Python code opens.
WATCHED = """
import sys
def watch(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.sendto"):
        print("network:", event, arguments, file=sys.stderr)
sys.addaudithook(watch)
from sitelore.cli import main
main()
"""


def test_without_a_model_nothing_touches_the_network() -> None:
    file = write_lines("f.jsonl", [run("a")])
    assert "network" not in python(WATCHED, "add", file).err + python(WATCHED, "query", "order").err


def test_a_failed_download_is_said_once_and_no_query_waits_for_it(
    endpoint: Endpoint, store: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    sitelore("add", write_lines("a.jsonl", [run("a")]), "--embedder", "openai:test")
    # As if the store had come from a machine that has the model.
    sql(store, "UPDATE setting SET value = ? WHERE name = 'embedder'", DEFAULT_EMBEDDER)
    monkeypatch.delenv("HF_HUB_OFFLINE")
    monkeypatch.setenv("HF_ENDPOINT", endpoint.url)
    monkeypatch.setenv("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1")
    endpoint.status, endpoint.requests = 403, []

    added = process(*SITELORE, "add", write_lines("b.jsonl", [run("b", "Gift"), run("c", "Toy")]))
    said = [line for line in added.err.splitlines() if line and "Embedding:" not in line]
    assert [line.split()[0] for line in said if "Adding:" not in line] == ["Downloading", "Cannot"]
    assert added.out == "Added 2 runs.\n"
    paths = {request["path"] for request in endpoint.requests}
    assert paths == {f"/{DEFAULT_EMBEDDER}/resolve/main/tokenizer.json"}

    endpoint.requests = []
    asked = process(*SITELORE, "query", "gift")
    assert "Gift" in asked.out
    assert "by words only" in asked.out
    assert endpoint.requests == []


def test_a_folder_that_holds_no_model_is_named(tmp_path: Path) -> None:
    (folder := tmp_path / "model").mkdir()
    (folder / "tokenizer.json").write_text("{}")
    (folder / "model.onnx").write_text("no model")
    outcome = sitelore("add", write_lines("f.jsonl", [run("a")]), "--embedder", "model")
    assert f"{folder} holds no working" in outcome.err
    assert "Coupon" in sitelore("query", "coupon").out


@pytest.mark.heavy
def test_the_default_model_is_downloaded_once_and_finds_a_paraphrase(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    pages = {"car": "Automobile repair", "food": "Pasta recipes", "cash": "Mortgage rates"}
    records = [{"id": id, "states": [{"text": text}]} for id, text in pages.items()]
    added = python(WATCHED, "add", write_lines("f.jsonl", records[:2]))
    assert added.err.count("Downloading the embedding model") == 1
    assert "network" in added.err
    assert "HF_TOKEN" not in added.err

    (home := tmp_path / "home").mkdir()
    monkeypatch.setenv("HOME", str(home))
    later = python(WATCHED, "add", write_lines("f.jsonl", records))
    asked = python(WATCHED, "search", "Who can fix my car?", "--json")
    assert "network" not in later.err + asked.err
    assert asked.json[0]["citation"]["trajectory"] == "car"
    # ONNX Runtime's telemetry, which no audit hook sees, would queue its events in one of these.
    assert [path.name for path in (*home.iterdir(), *Path("cache").iterdir())] == ["sitelore"]

    shutil.move(tmp_path / "cache/sitelore/models" / DEFAULT_EMBEDDER, "own")
    sitelore("reindex", "--embedder", "own")
    monkeypatch.chdir(home)
    assert "Mortgage" in sitelore("search", "home loan", "--limit", 1).out
