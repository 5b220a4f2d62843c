"""A store that any release wrote opens whole, and answers.

The atlas may be derived anew by other rules, so no test here knows its keys, counts or wording.
"""

import json
import os
import sys
import zipfile

import pytest

from sitelore import Memory
from tests.commands import SITELORE, make_read_only, process, sitelore
from tests.runs import fingerprint, run
from tests.store.released import FOLDER, NOTED, scripted_models

pytestmark = pytest.mark.xdist_group("released stores")

RELEASES = sorted(path.stem for path in FOLDER.glob("*.zip"))
READ = """
import json, sys
from tests.store.released import read_store
print(json.dumps(read_store(sys.argv[1:])))
"""
MATCH = """
import sys
from sitelore.filters import EVERYTHING
from sitelore.store.open import open_backend
with open_backend(sys.argv[1], create=False).read(EVERYTHING) as haystack:
    print({unit.kind for unit, _ in haystack.match_words({"coupon": 1}, 9, ["workflow"])})
"""


def unpack(release, folder):
    """Returns what the release read in its store."""
    with zipfile.ZipFile(FOLDER / f"{release}.zip") as archive:
        archive.extractall(folder)
    return json.loads((folder / "said.json").read_text())


@pytest.fixture(scope="module", params=RELEASES)
def release(request):
    return request.param


@pytest.fixture(scope="module")
def then(release, tmp_path_factory):
    return unpack(release, tmp_path_factory.mktemp("said"))


@pytest.fixture(scope="module", params=["writable", "read-only"])
def now(request, release, tmp_path_factory):
    """What this code reads there. Only another process can be kept from writing."""
    folder = tmp_path_factory.mktemp("released")
    links, store = unpack(release, folder)["links"], folder / "store"
    before = fingerprint(store)
    confined = make_read_only(store) if request.param == "read-only" else []
    env = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    read = process(*confined, sys.executable, "-c", READ, *links, cwd=folder, env=env).json
    if request.param == "read-only":
        process(*confined, *SITELORE, "label", "a", "--tag=lost", "--store", store, status=1)
        assert fingerprint(store) == before
    return read


def without_new_keys(now, then):
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: without_new_keys(now[key], then[key]) for key in then if key in now}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(without_new_keys, now, then))
    return now


def test_a_released_store_is_kept():
    assert "0.1.0" in RELEASES


def test_the_truth_is_whole(now, then):
    assert now["truth"]["export"] == then["truth"]["export"]
    assert without_new_keys(now["truth"], then["truth"]) == then["truth"]
    for count in ("trajectories", "states", "outcomes", "sites", "screenshots", "embedder"):
        assert now["stats"][count] == then["stats"][count]


def test_it_answers_by_words_and_within_its_labels(now):
    answers = now["answers"]
    assert "Größe" in answers["words"]
    assert "Coupon" in answers["filtered"] and "Warranty" not in answers["filtered"]
    assert "Cheetah" in answers["page"]


def test_its_vectors_find_a_synonym_and_a_screenshot(now):
    answers = now["answers"]
    assert "Coupon" in answers["meaning"] and "Coupon" not in answers["words alone"]
    assert "Orders" in next(line for line in answers["image"].splitlines() if line.startswith("#"))


def test_what_a_model_wrote_is_served_and_not_paid_for_again(now):
    assert "Order Coupon" in now["answers"]["paid"]
    assert "Coupon is confirmed." in now["answers"]["paid"]
    assert now["unpaid"] == 0


def test_a_note_is_still_on_its_screen_and_on_no_other(now):
    for label, _, note in NOTED:
        assert note in now["answers"][f"query {label}"], label
        advised = {each for *_, each in NOTED if each in now["answers"][f"advise {label}"]}
        assert advised == {note}, label


def test_the_viewers_links_lead_where_they_did(now, then):
    """A screen may have been joined to others, or split, so a part of what it showed will do."""
    assert any(address.startswith("/screen?") for address in then["links"])
    for address, was in then["links"].items():
        page = now["links"][address]
        assert page["status"] == 200, address
        assert set(page["shows"]) & set(was["shows"]), address
        assert set(page["notes"]) >= set(was["notes"]), address


def test_it_takes_changes_and_embeds_no_text_twice(release, tmp_path):
    said = unpack(release, tmp_path)
    probe, *paid = said["embedded"]  # the first text of each request tells which model answers
    with scripted_models() as embedder:
        assert sitelore("check", "--json").json["ok"]
        sitelore("reindex")
        assert set(embedder.texts) & set(paid) <= {probe}
        with Memory("store", create=False) as memory:
            memory.insert(run("new", "Zebra"))
            assert memory.forget("a") == ["a"]
            assert "Zebra" in str(memory.query("zebra"))
            assert "Größe" in str(memory.query("Größe"))
            assert "Coupon was saved" not in str(memory.query("coupon saved"))
        assert sitelore("check", "--json").json["ok"]


@pytest.mark.parametrize("is_read_only", [False, True])
def test_a_word_index_without_kinds_is_made_anew(tmp_path, is_read_only):
    unpack("0.1.0", tmp_path)
    words = tmp_path / "store" / "words"
    before = fingerprint(words)
    confined = make_read_only(words.parent) if is_read_only else []
    assert process(*confined, sys.executable, "-c", MATCH, words.parent).out == "{'workflow'}\n"
    assert (fingerprint(words) == before) == is_read_only


@pytest.mark.parametrize("command", ["backup copy --store store", "restore store --store copy"])
def test_a_copy_leaves_its_source_to_the_release_that_wrote_it(release, tmp_path, command):
    unpack(release, tmp_path)
    before = fingerprint(tmp_path / "store")
    with scripted_models():
        sitelore(*command.split())
    assert fingerprint(tmp_path / "store").items() >= before.items()
    assert sitelore("list", "--store", "copy", "--json").json
