"""`sitelore copy`, into and out of each kind of store."""

import sqlite3
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

import pytest
from msgspec.structs import replace

from sitelore.filters import EVERYTHING, Filter
from sitelore.memory import copy
from sitelore.memory.engine import Engine
from sitelore.memory.service import Relabelling
from sitelore.store.embedded import EmbeddedBackend
from sitelore.store.records import Note, Verdict
from sitelore.trajectory import Trajectory
from tests.commands import sitelore
from tests.contract.stores import NOW, atlas, counts, ids, put
from tests.endpoint import Endpoint
from tests.runs import many_runs, pictured, run

Open = Callable[..., Engine]
NOTE = Note("n1", "https://shop.example/orders", "Orders", "Search is slow.", "ana", NOW)


def everything(engine: Engine) -> dict[str, Any]:
    units = atlas(engine)
    with engine.backend.read(EVERYTHING) as haystack:
        runs = list(haystack.runs())
        return {
            "runs": runs,
            "bodies": [haystack.body(each.id) for each in runs],
            "screenshots": [
                haystack.screenshot(r.id, n).read_bytes() for r in runs for n in r.screenshots
            ],
            "memos": [haystack.memos_of(each.id) for each in runs],
            "notes": haystack.notes(),
            "sites": haystack.declared_sites(),
            "embedder": (haystack.embedder(), haystack.probe()),
            "vectors": haystack.vectors(
                {gist for unit, _ in units.values() for gist in unit.gists}
            ),
            "atlas": units,
            "counts": counts(engine),
        }


@pytest.fixture
def source(open_engine: Open, tmp_path: Path) -> Engine:
    engine = open_engine("source")
    engine.vectors.adopt()
    put(engine, [pictured(run("z", time="2024-05-06"), tmp_path, 1, 2), *many_runs("r", 3)])
    engine.label(Filter.of("z"), Relabelling.of("failure", ["checked"], "Outlet"))
    engine.declare_sites({"shop.example": "Shop"})
    engine.put_note(NOTE)
    engine.backend.put_memos("z", {"summary": b"paid for"})
    return engine


def test_a_memory_goes_there_and_back_whole(
    source: Engine, location: str, open_engine: Open, endpoint: Endpoint
) -> None:
    open_engine("source", "openai:test").reindex()
    before, embedded = everything(source), len(endpoint.texts)
    assert all(before.values())

    assert sitelore("copy", "source", location).out == "Copied 4 runs. Verified.\n"
    assert sitelore("copy", location, "back").out == "Copied 4 runs. Verified.\n"
    assert everything(open_engine(location)) == before
    assert everything(open_engine("back")) == before
    assert len(endpoint.texts) == embedded


def test_an_interrupted_copy_resumes(
    source: Engine, location: str, open_engine: Open, monkeypatch: pytest.MonkeyPatch
) -> None:
    def interrupt(*arguments: object) -> None:
        raise KeyboardInterrupt

    target = open_engine(location)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("sitelore.memory.ingest._BATCH_BYTES", 1)
        patch.setattr(target.backend, "put_memos", interrupt)
        copy.copy(source.backend, target, copy.runs_to_copy(source.backend, EVERYTHING))

    report = sitelore("copy", "source", location, "--json").json
    assert report == {"copied": 3, "already_there": 1, "problems": []}
    assert everything(target) == everything(source)


def test_what_differs_is_named_and_overwritten_only_on_request(
    source: Engine, location: str, open_engine: Open
) -> None:
    sitelore("copy", "source", location, "--id", "z")
    target = open_engine(location)
    target.label(Filter.of("z"), Relabelling.of("success", None, None))
    put(target, [run("r0", "Other")])
    target.insert(Trajectory.from_dict(many_runs("r", 2)[1]), None, False)  # at another time
    target.declare_sites({"shop.example": "Store"})
    target.put_note(replace(NOTE, text="Search is quick."))

    outcome = sitelore("copy", "source", location, status=1)
    assert outcome.out == "Copied 1 run. Found 5 problems.\n"
    assert outcome.err.count("--replace") == 5
    assert target.get("r0").goal == "Make an order with Other"

    outcome = sitelore("copy", "source", location, "--replace")
    assert outcome.out == "Copied 3 runs, 1 there already. Verified.\n"
    assert atlas(target) == atlas(source)
    assert (target.notes(), target.sites()) == ([NOTE], {"shop.example": "Shop"})


def test_damage_in_the_source_is_named_and_the_rest_is_copied(
    source: Engine, open_engine: Open
) -> None:
    source.load("z").screenshots[0].write_bytes(b"scratched")
    with closing(sqlite3.connect("source/sitelore.db")) as db, db:
        db.execute("UPDATE run_record SET body = x'00' WHERE run = 2")
    assert sitelore("copy", "source", "target", "--json", status=1).json["problems"] == [
        "run z has lost a screenshot in the source",
        "run r0 is damaged in the source",
    ]
    assert ids(open_engine("target")) == ["z", "r1", "r2"]


@pytest.mark.usefixtures("source")
def test_a_target_that_does_not_keep_what_it_is_given_fails_the_verification(
    monkeypatch: pytest.MonkeyPatch,
) -> None:
    put_all = EmbeddedBackend.put

    def careless(self: EmbeddedBackend, entries: list[Any], overwrite: bool) -> Any:
        z, r0, r1, _ = entries
        spoilt = [type(z)(z.run, z.body, z.derived, []), type(z)(r0.run, r1.body, r0.derived, [])]
        return [*put_all(self, [*spoilt, r1], overwrite), Verdict.ADDED]

    monkeypatch.setattr("sitelore.memory.ingest._BATCH_SECONDS", 600)
    monkeypatch.setattr(EmbeddedBackend, "put", careless)
    problems = sitelore("copy", "source", "target", "--json", status=1).json["problems"]
    assert [problem.partition(";")[0] for problem in problems] == [
        "run z has lost a screenshot in the target",
        "run r0 is damaged in the target",
        "run r2 is missing from the target",
    ]


@pytest.mark.usefixtures("source")
@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["absent", "target"], "no store"),
        (["source", "target", "--id", "absent"], "absent"),
        (["", "target"], "empty"),
        (["source", "http://127.0.0.1:1"], "through a server"),
    ],
)
def test_a_copy_that_cannot_start_makes_no_store(arguments: list[str], complaint: str) -> None:
    assert complaint in sitelore("copy", *arguments, status=1).err
    assert not Path("target").exists()
