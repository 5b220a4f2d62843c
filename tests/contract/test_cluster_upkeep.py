"""Formats, damage, erasure and the k-NN plugin, on a real node."""

import json
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from sitelore.errors import StoreError
from sitelore.filters import EVERYTHING, Filter
from sitelore.memory.engine import Engine
from sitelore.models.images import read_screenshot
from sitelore.store.opensearch.index import FORMAT
from tests.contract.nodes import Node
from tests.contract.proxy import Forward, Proxy, Reply, Request
from tests.contract.stores import ON_A_CLUSTER, atlas, counts, entry, finds, put
from tests.endpoint import Endpoint
from tests.runs import pictured, png, run, word_for

pytestmark = ON_A_CLUSTER

Open = Callable[..., Engine]


def test_a_newer_format_is_refused_untouched(
    cluster: str, proxied: str, proxy: Proxy, node: Node, name: str, open_engine: Open
) -> None:
    open_engine(cluster)
    newer = {"_meta": {"sitelore": {"format": FORMAT + 1, "role": "runs"}}}
    node.ask("PUT", f"/{name}.runs/_mapping", newer)
    with pytest.raises(StoreError, match="upgrade sitelore"):
        open_engine(proxied)
    assert [request.method for request in proxy.requests] == ["GET"]


def test_damage_is_named_and_what_is_derived_is_made_again(
    cluster: str, node: Node, name: str, open_engine: Open, tmp_path: Path
) -> None:
    record = pictured(run("a"), tmp_path, 1)
    put(engine := open_engine(cluster), [record])
    before = atlas(engine), counts(engine)
    lost, spoilt, *_ = before[0]
    node.ask("DELETE", f"/{name}.units/_doc/{lost}")
    node.ask("POST", f"/{name}.units/_update/{spoilt}", {"doc": {"body": "AAAA"}})
    node.ask("PUT", f"/{name}.units/_doc/1?refresh", {"key": 1, "kind": "stray"})
    assert engine.check() == ["2 units are missing or cannot be read; run `sitelore reindex`"]
    engine.reindex()
    assert (atlas(engine), counts(engine)) == before

    node.ask("DELETE", f"/{name}.units-1,{name}.gists-1")
    with pytest.raises(StoreError, match="has lost an index"):
        put(engine, [run("b", "Zebra")])
    engine = open_engine(cluster)
    assert (atlas(engine), counts(engine)) == before

    node.ask("DELETE", f"/{name}.screenshots/_doc/{entry(record).run.screenshots[0]}")
    assert "of a is missing or damaged" in engine.check()[0]
    node.ask("DELETE", f"/{name}.runs-1")
    with pytest.raises(StoreError, match=f"has lost {name}.runs"):
        open_engine(cluster)


def test_forget_removes_the_bytes_from_the_nodes_disk(
    cluster: str, node: Node, name: str, open_engine: Open, tmp_path: Path
) -> None:
    secret, other = word_for("secret"), word_for("other")
    engine = open_engine(cluster.replace("expunge=off", "expunge=on"))
    put(engine, [pictured(run(secret, secret), tmp_path, 1), run(other, other)])
    engine.backend.put_memos(secret, {secret: b""})
    indexes = node.ask("GET", f"/{name}.*/_settings").values()
    folders = [
        node.folder / "data/nodes/0/indices" / i["settings"]["index"]["uuid"] for i in indexes
    ]

    def on_disk(word: str) -> bool:
        files = (path for folder in folders for path in folder.rglob("*") if path.is_file())
        return any(word.encode() in path.read_bytes() for path in files)

    assert on_disk(secret)
    engine.forget(Filter.of(secret), dry_run=False)
    assert on_disk(other) and not on_disk(secret)
    # Most of a segment is compressed, so the count of deleted documents is the better witness.
    sizes = node.ask("GET", f"/{name}.*,-{name}.ledger-1/_stats/docs")["_all"]["total"]["docs"]
    assert sizes["deleted"] == 0
    assert finds(engine, other)


def play_the_plugin(request: Request, forward: Forward) -> Reply:
    """The node has no k-NN plugin. This accepts its syntax, and shortlists all that passes."""

    def translated(found: dict) -> dict:
        if isinstance(found.get("knn"), dict):
            ((field, query),) = found["knn"].items()
            assert all(-128 <= n <= 127 for n in query["vector"]) and query["k"] > 0
            return {"bool": {"filter": [query["filter"], {"exists": {"field": field}}]}}
        if found.get("type") == "knn_vector":
            return {"type": "byte"}
        return {key: value for key, value in found.items() if (key, value) != ("knn", True)}

    if request.body and not any(part in request.path for part in ("_bulk", "_msearch")):
        body = json.dumps(json.loads(request.body, object_hook=translated)).encode()
        request = replace(request, body=body)
    return forward(request)


def test_a_cluster_that_takes_the_knn_setting_is_asked_for_neighbours(
    proxied: str, proxy: Proxy, open_engine: Open, endpoint: Endpoint, tmp_path: Path
) -> None:
    proxy.spoil("/", play_the_plugin)
    engine = open_engine(proxied, "openai:test")
    engine.vectors.adopt()
    blank = pictured(run("blank", "Zebra"), tmp_path, 2)
    Image.new("L", (8, 8)).save("2.png")
    put(engine, [pictured(run("a", "Coupon"), tmp_path, 1), blank])
    engine.vectors.catch_up()
    meaning = np.array(endpoint.vector("voucher"), np.float32)

    def nearest(url: str) -> tuple[str, int]:
        with open_engine(url).backend.read(EVERYTHING) as haystack:
            looks = haystack.match_look(read_screenshot(png(1)).look, 5)
            hits = haystack.match_meaning(meaning, {"voucher": 1.0}, 1)
        return " ".join(unit.text for unit, _ in hits), len(looks)

    text, looks = nearest(proxied)
    assert "Coupon" in text and looks == 1
    assert sum(b'"knn":{' in request.body for request in proxy.requests) == 2
    assert nearest(f"{proxied}&knn=off") == ("", 2)  # words alone cannot find a synonym
