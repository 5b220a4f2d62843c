"""A store that any release wrote opens whole.

`released/N.zip` was written in format N by this module, run as a program, and is never written
again. A new format gets a file of its own.
"""

import json
import os
import shutil
import tempfile
import threading
import zipfile
from contextlib import chdir, closing
from datetime import UTC, datetime
from pathlib import Path

import pytest

from sitelore import Memory
from sitelore.filters import EVERYTHING
from sitelore.memory.engine import Engine
from sitelore.store.embedded.schema import MIGRATIONS
from sitelore.store.records import Note
from tests.commands import sitelore
from tests.endpoint import Endpoint
from tests.runs import page, pictured, png, run

RELEASED = Path(__file__).with_name("released")
NOTE = Note(
    "n1",
    "https://shop.example/orders/new",
    "",
    "Coupons expire.",
    "support",
    datetime(2026, 1, 2, tzinfo=UTC),
)
MEMOS = {"a key": b"what a model wrote"}


def write_store(folder: Path) -> None:
    """With one of everything that a store can hold, and beside it what `export` gave."""
    nested = {"id": 7, "content": [{"url": "", "observation": {"text": page("Gifts", "Größe")}}]}
    with Memory(folder / "store", embedder="openai:test") as memory:
        memory.insert(pictured(run("a", time="2026-01-01", own={"field": [1]}), Path(), 1))
        memory.insert(nested)
        memory.label("a", outcome="success", tags="kept")
    with closing(Engine(folder / "store", create=False)) as engine:
        engine.declare_sites({"shop.example": "Shop"})
        engine.put_note(NOTE)
        engine.backend.put_memos("a", MEMOS)
    (folder / "export.jsonl").write_text(sitelore("export", "--store", folder / "store").out)


@pytest.mark.parametrize("version", range(1, len(MIGRATIONS) + 1))
def test_a_released_store_opens_whole(version: int, tmp_path: Path, endpoint: Endpoint) -> None:
    zipfile.ZipFile(RELEASED / f"{version}.zip").extractall(tmp_path)
    exported = [json.loads(line) for line in Path("export.jsonl").read_text().splitlines()]
    assert sitelore("export").lines == exported
    assert sitelore("check", "--json").json["ok"]
    with closing(Engine("store", create=False)) as engine:
        assert engine.notes() == [NOTE]
        assert engine.stats()["vectors"] > 0
        with engine.backend.read(EVERYTHING) as haystack:
            assert haystack.memos_of("a") == MEMOS
    with Memory("store") as memory:
        assert memory.get("a").states[0].screenshot.read_bytes() == png(1)
        assert "Coupon" in str(memory.query("coupon", site="Shop", tag="kept", outcome="success"))
        memory.insert(run("b", "Zebra"))
        assert memory.forget("a") == ["a"]
        assert "Größe" in str(memory.query("gifts"))


if __name__ == "__main__":
    target = RELEASED / str(len(MIGRATIONS))
    assert not target.with_suffix(".zip").exists(), "that format has its file"
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch), Endpoint() as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        os.environ["SITELORE_EMBEDDINGS_URL"] = server.url
        write_store(Path("out"))
        shutil.make_archive(str(target), "zip", "out")
