"""Dense search through an OpenAI-compatible endpoint, and the rule of one model a store."""

from pathlib import Path
from types import SimpleNamespace

import pytest

from sitelore import InvalidInput, Memory, ModelUnavailable
from sitelore.methods.fast import WEAK_MATCH
from sitelore.models.embedding import load_embedder
from sitelore.models.text import text_tokens
from tests.commands import sitelore, stored_ids
from tests.endpoint import Endpoint
from tests.runs import run, write_lines

MODEL = "openai:test"


def add(id: str, word: str, *flags: str, status: int = 0) -> str:
    return sitelore("add", write_lines("f.jsonl", [run(id, word)]), *flags, status=status).err


def stats(*names: str) -> tuple:
    figures = sitelore("stats", "--json").json
    return tuple(figures[name] for name in names)


def assert_found_by_meaning() -> None:
    """With no word in common the match may be called weak, which is no fault of the vectors."""
    pack = sitelore("query", "gutschein", "--json").json
    assert "Coupon" in pack["items"][0]["text"]
    assert set(pack["warnings"]) <= {WEAK_MATCH}


def test_a_synonym_is_found_by_meaning(endpoint: Endpoint) -> None:
    add("a", "Coupon", "--embedder", MODEL)
    assert "Coupon" in sitelore("query", "gutschein").out
    assert not sitelore("query", "gutschein", "--embedder", "none").out
    assert {request["model"] for request in endpoint.requests} == {"test"}


def test_each_text_is_embedded_once(endpoint: Endpoint) -> None:
    add("a", "Coupon", "--embedder", MODEL)
    sent = list(endpoint.texts)
    add("b", "Coupon")
    sitelore("reindex")
    assert endpoint.texts == sent
    assert len(set(sent)) == len(sent)


def test_a_key_goes_only_to_the_url_it_was_set_for(
    endpoint: Endpoint, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setenv("OPENAI_API_KEY", "for-openai")
    add("a", "One", "--embedder", MODEL)
    monkeypatch.delenv("SITELORE_EMBEDDINGS_URL")
    monkeypatch.setenv("OPENAI_BASE_URL", endpoint.url)
    add("b", "Two")
    monkeypatch.setenv("SITELORE_EMBEDDINGS_KEY", "ours")
    add("c", "Three")
    keys = [request["key"].removeprefix("Bearer ") for request in endpoint.requests]
    assert keys == ["none", "for-openai", "ours"]


def test_there_is_no_default_endpoint() -> None:
    assert "SITELORE_EMBEDDINGS_URL" in add("a", "Coupon", "--embedder", MODEL)


@pytest.mark.parametrize(
    ("status", "reply"),
    [
        (401, b'{"error": {"message": "no"}}'),
        (200, b"<html>"),
        (200, b"{}"),
        (200, b'{"data": []}'),
        (200, b'{"data": [{"index": 0, "embedding": [1, 2]}]}'),
        (200, b'{"data": [{"index": 0, "embedding": "AAAA"}]}'),
    ],
)
def test_a_failing_endpoint_is_reported_once_and_words_still_work(
    endpoint: Endpoint, store: Path, caplog, monkeypatch, status: int, reply: bytes
) -> None:
    endpoint.status, endpoint.reply = status, reply
    monkeypatch.setattr("sitelore.memory.vectors._FIRST_PAUSE", 300)
    with Memory(store, embedder=MODEL) as memory:
        memory.insert(run("a", "Coupon"))
        memory.insert(run("b", "Gift"))
        pack = memory.query("coupon")
    assert "Coupon" in str(pack)
    assert str(pack).startswith(f"> {pack.warnings[0]}")
    assert len(caplog.records) == len(endpoint.requests) == 1
    assert "by words alone" in caplog.text


def test_lagging_vectors_are_reported_until_they_catch_up(endpoint: Endpoint) -> None:
    add("a", "Gift", "--embedder", MODEL)
    add("b", "Coupon", "--embedder", "none")
    assert sitelore("query", "coupon").out.startswith("> Vectors lag")
    assert "Vectors lag" in sitelore("query", "coupon", "--budget", 1).err
    add("b", "Coupon")
    assert stats("embedder", "vectors_waiting") == (MODEL, 0)
    assert_found_by_meaning()


@pytest.mark.parametrize("trouble", ["lag", "failure in the query"])
def test_a_warning_counts_against_the_budget(endpoint: Endpoint, store: Path, trouble: str) -> None:
    add("a", "Coupon", "--embedder", MODEL)
    if trouble == "lag":
        add("b", "Gift", "--embedder", "none")
    else:
        endpoint.status = 400
    for budget in range(1, 400, 21):
        with Memory(store) as memory:
            pack = memory.query("save a new order with a coupon", budget=budget)
        assert pack.warnings
        assert text_tokens(str(pack)) == pack.tokens <= budget
    assert pack.items


def test_a_store_without_vectors_takes_up_a_model_later(endpoint: Endpoint, store: Path) -> None:
    with Memory(store, embedder="none") as memory:
        memory.insert(run("a", "Coupon"))
    with Memory(store) as memory:
        assert memory.query("coupon").warnings == ()
    with Memory(store, embedder=MODEL) as memory:
        assert "Vectors lag" in str(memory.query("coupon"))
        memory.insert(run("b", "Gift"))
        assert "Coupon" in str(memory.query("gutschein", ids="a"))
    assert stats("embedder", "vectors_waiting") == (MODEL, 0)


def test_another_model_is_refused_until_reindex(endpoint: Endpoint) -> None:
    other = ("--embedder", "openai:other")
    add("a", "Coupon", "--embedder", MODEL)
    (count,) = stats("vectors")
    assert "reindex --embedder openai:other" in add("b", "Gift", *other, status=1)
    assert "reindex --embedder openai:other" in sitelore("query", "x", *other, status=1).err
    assert stored_ids() == ["a"]

    endpoint.status = 404
    assert "answered 404" in sitelore("reindex", *other, status=1).err
    assert stats("embedder", "vectors") == (MODEL, count)

    endpoint.status, endpoint.width = 200, 96
    sitelore("reindex", *other)
    assert stats("embedder", "vectors") == ("openai:other", count)
    assert "Coupon" in sitelore("query", "gutschein").out
    sitelore("reindex", "--embedder", "none")
    assert stats("embedder", "vectors", "vectors_waiting") == ("none", 0, 0)


@pytest.mark.parametrize("change", [{"width": 96}, {"weights": "second"}])
def test_another_model_under_the_same_name_is_refused(endpoint: Endpoint, change: dict) -> None:
    add("a", "Coupon", "--embedder", MODEL)
    before = stats("vectors")
    vars(endpoint).update(change)
    assert "no longer the model" in add("b", "Gift", status=1)
    assert stats("vectors") == before
    sitelore("reindex", "--embedder", MODEL)
    assert "Coupon" in sitelore("query", "gutschein").out


def test_an_open_memory_follows_a_change_of_model(endpoint: Endpoint, store: Path) -> None:
    add("a", "Coupon", "--embedder", MODEL)
    with Memory(store) as following, Memory(store, embedder=MODEL) as insisting:
        assert following.query("gutschein").items
        endpoint.width = 200
        sitelore("reindex", "--embedder", "openai:other")
        assert following.query("gutschein").items
        with pytest.raises(InvalidInput, match="openai:other"):
            insisting.insert(run("b"))


def test_a_batch_is_halved_until_the_server_takes_it(endpoint: Endpoint) -> None:
    endpoint.most_texts, texts = 10, [f"text {number}" for number in range(70)]
    embedder = load_embedder(MODEL)
    assert (embedder.embed(texts)[-1] == embedder.embed(texts[-1:])[0]).all()
    endpoint.requests = []
    embedder.embed(texts[:16])
    assert [len(request["input"]) for request in endpoint.requests] == [8, 8]
    endpoint.most_texts = 0
    with pytest.raises(ModelUnavailable, match="maximum allowed batch size 0"):
        embedder.embed(texts)


def test_a_question_is_tried_twice(endpoint: Endpoint) -> None:
    add("a", "Coupon", "--embedder", MODEL)
    endpoint.statuses = [503]
    assert_found_by_meaning()


def test_the_pause_after_a_failure_grows_from_seconds(endpoint, store, monkeypatch):
    add("a", "Coupon", "--embedder", MODEL)
    clock = SimpleNamespace(monotonic=lambda: now)
    monkeypatch.setattr("sitelore.memory.vectors.time", clock)
    endpoint.statuses, by_words = [503] * 4, []
    with Memory(store) as memory:
        for now in (100, 101, 103, 106, 108):  # noqa: B007 (the clock reads it)
            by_words.append(bool(set(memory.query("gutschein").warnings) - {WEAK_MATCH}))
    assert by_words == [True, True, True, True, False]


def test_reindex_drops_no_vector_that_it_cannot_replace(endpoint, monkeypatch):
    monkeypatch.setattr("sitelore.memory.vectors._BATCH", 2)
    add("a", "Coupon", "--embedder", MODEL)
    before = stats("embedder", "vectors", "vectors_waiting")
    endpoint.statuses, endpoint.status = [200, 200], 402  # the credit runs out after one batch
    assert "answered 402" in sitelore("reindex", "--embedder", "openai:other", status=1).err
    assert stats("embedder", "vectors", "vectors_waiting") == before

    add("b", "Gift")
    assert "no vector yet" in sitelore("reindex", status=1).err
    endpoint.status, endpoint.most_texts, endpoint.requests = 200, 1, []
    sitelore("reindex", "--embedder", "openai:other")
    assert stats("embedder", "vectors_waiting") == ("openai:other", 0)
