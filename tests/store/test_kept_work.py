"""What a store keeps to save time or room never changes an answer, and outlives no erasure."""

import random
import shutil
from contextlib import closing

import msgspec
import pytest
import zstandard

from sitelore import Memory
from sitelore.atlas import chart as charting
from sitelore.atlas.sitemap import site_map
from sitelore.filters import EVERYTHING, Filter
from sitelore.formats.files import read_paths
from sitelore.formats.sources import SAMPLE
from sitelore.memory.engine import Engine
from sitelore.store.embedded import vector_index
from tests.commands import SITELORE, make_read_only, process, sitelore
from tests.growth.counting import assert_linear, lines_run
from tests.retrieval import sites
from tests.runs import many_runs, run, word_for, write_lines
from tests.store.remains import everything_in, sql

pytestmark = pytest.mark.usefixtures("as_if_large")

HUGE = (
    "CAST(substr({0}, 1, 4) || x'e4ffffffffffff0000' || substr({0}, 14) AS BLOB)"  # by its header
)
SECRET = word_for("secret")


@pytest.fixture
def engine(store):
    with closing(Engine(store, create=True, embedder="none")) as opened:
        yield opened


@pytest.fixture
def sorted_apps(monkeypatch):
    """The sites of each application that is sorted from now on."""
    calls, sort_app = [], charting.sort_app

    def noting(sites, name):
        calls.append({sample.site for site in sites for sample in site})
        return sort_app(sites, name)

    monkeypatch.setattr(charting, "sort_app", noting)
    return calls


def plain(value):
    """Applications and kinds compare by identity."""
    if isinstance(value, msgspec.Struct):
        return plain(list(msgspec.structs.astuple(value)))
    if isinstance(value, dict):
        return {key: plain(member) for key, member in value.items()}
    return list(map(plain, value)) if isinstance(value, list) else value


def chart_of(engine, where=EVERYTHING, afresh=False):
    with engine.backend.read(where) as haystack:
        if afresh:
            haystack.kept = haystack.keep = lambda *arguments: None
        return plain(charting.chart(haystack))


def never_arrived(id, **labels):
    state = {"url": "chrome-error://chromewebdata/", "accessibility_tree": "RootWebArea 'Error'"}
    return {"id": id, "goal": f"Make an order for {id}", "states": [state], **labels}


def blog_run(id, title):
    menu = ("Posts", "Archive", "About")
    return sites.run(id, sites.page(f"/{id}", title, sites.field(title), host="b.test", menu=menu))


@pytest.mark.parametrize("seed", range(3))
def test_a_chart_drawn_run_by_run_is_the_one_drawn_at_once(engine, store, seed):
    runs = [source.trajectory.to_dict() for source in read_paths([SAMPLE])]
    partial = run("partial", "Gift")
    for state in partial["states"]:
        state["accessibility_tree"] = "[Partial snapshot]\n" + state["accessibility_tree"]
    runs += [partial, run("whole"), run("mirror", host="mirror.example"), blog_run("p", "Post")]
    runs += [never_arrived("lost"), never_arrived("labelled", site="b.test")]
    random.Random(seed).shuffle(runs)
    some = Filter.of([each["id"] for each in runs[::2]])
    with Memory(store, embedder="none") as writer:
        for record in runs:
            writer.insert(record, root=SAMPLE.parent)
            for where in (EVERYTHING, Filter(site="shop.example"), some):
                assert chart_of(engine, where) == chart_of(engine, where, afresh=True)
    assert len(chart_of(engine)) > 2


def test_a_run_that_never_reached_its_site_troubles_no_question(memory):
    memory.insert(run("a"))
    memory.insert(never_arrived("lost"))
    assert "Make an order with Coupon" in str(memory.query("How do I make an order for lost?"))


def test_drawing_is_linear_in_the_layouts_at_one_place(tmp_path):
    def work(size):
        pages = (sites.page("/inbox", "Inbox", sites.link(word_for(n))) for n in range(size))
        runs = write_lines("f.jsonl", (sites.run(f"r{n}", each) for n, each in enumerate(pages)))
        sitelore("add", runs, "--store", store := tmp_path / str(size))
        with closing(Engine(store, create=False)) as engine:
            return lines_run(lambda: chart_of(engine, afresh=True))

    assert_linear(work(50), work(200), allowance=1000)


def test_a_new_process_sorts_only_the_applications_that_new_runs_visited(store, sorted_apps):
    sitelore("add", write_lines("f.jsonl", [*many_runs("r", 5), blog_run("p", "Post")]))
    assert len(sorted_apps) == 2
    sorted_apps.clear()
    with closing(Engine(store, create=False)) as engine:
        chart_of(engine)
    assert sorted_apps == []

    with Memory(store, embedder="none") as memory:
        memory.insert(blog_run("q", "Draft"))
    for _ in range(2):
        with closing(Engine(store, create=False)) as engine:
            chart_of(engine)
    assert sorted_apps == [{"b.test"}]


def test_a_database_that_was_put_back_and_grew_another_way_is_not_mistaken(store, tmp_path):
    sitelore("add", write_lines("f.jsonl", [run("a")]))
    shutil.copytree(store, other := tmp_path / "other")
    sitelore("add", write_lines("f.jsonl", [blog_run("p", "Post")]))
    sitelore("add", write_lines("f.jsonl", [blog_run("q", "Draft")]), "--store", other)
    with closing(Engine(store, create=False)) as engine:
        assert "Post" in str(engine.query("post draft", None, None, None, EVERYTHING))
        with closing(Engine(other, create=False)) as theirs:
            theirs.backend._database.copy_to(store / "sitelore.db")
        assert chart_of(engine) == chart_of(engine, afresh=True)
        pack = str(engine.query("post draft", None, None, None, EVERYTHING))
        assert ("Draft" in pack, "Post\n" in pack) == (True, False)


@pytest.mark.parametrize(
    "harm",
    [
        "value = x'00'",
        "value = 7",
        f"value = {HUGE.format('value')}",
        "edition = CAST(x'ff' AS TEXT)",
        "edition = '['",
        "value = substr(value, 1, 40)",
    ],
)
def test_damaged_kept_work_is_done_again(store, endpoint, harm):
    sitelore("add", write_lines("f.jsonl", many_runs("r", 9)), "--embedder", "openai:test")
    pack = sitelore("query", "new order").out
    assert len(sql(store, f"UPDATE kept SET {harm} RETURNING name")) == 2
    assert process(*SITELORE, "query", "new order").out == pack


def test_a_new_process_reads_only_the_vectors_that_are_new(store, endpoint, monkeypatch):
    sitelore("add", write_lines("f.jsonl", many_runs("r", 9)), "--embedder", "openai:test")
    pack, stacked, stack = sitelore("query", "new order").out, [], vector_index.stack
    monkeypatch.setattr(vector_index, "stack", lambda rows: stacked.extend(rows) or stack(rows))
    assert (sitelore("query", "new order").out, stacked) == (pack, [])

    sql(store, "DELETE FROM kept")
    assert sitelore("query", "new order").out == pack
    assert [(len(stacked),)] == sql(store, "SELECT count(*) FROM text_vector")


def test_a_read_only_store_uses_what_it_has_kept_and_writes_nothing(store):
    sitelore("add", write_lines("f.jsonl", many_runs("r", 9)))
    code = (
        "import sys, sitelore, sitelore.atlas.chart as chart; del chart.sort_app\n"
        "print(sitelore.Memory(sys.argv[1]).query('new order'))"
    )
    assert "New order" in process(*make_read_only(store), SITELORE[0], "-c", code, store).out


def dictionaries_and_maps(store):
    rows = sql(store, "SELECT content FROM dictionary UNION ALL SELECT value FROM kept")
    return [zstandard.decompress(value) for (value,) in rows]


def test_forget_erases_what_dictionaries_and_the_map_hold_of_a_run(store):
    secrets = [run(f"s{n}", f"{SECRET} {word_for(n)}", tags=["secret"]) for n in range(30)]
    sitelore("add", write_lines("f.jsonl", [*secrets, *many_runs("r", 30)]))
    assert sum(SECRET.encode() in each for each in dictionaries_and_maps(store)) > 1

    sitelore("forget", "--tag", "secret")
    assert word_for("r7") in sitelore("query", word_for("r7")).out
    assert len(left := dictionaries_and_maps(store)) == 2
    assert SECRET.encode() not in b"".join([*left, everything_in(store)])
    assert sitelore("check", "--json").json["ok"]


def test_a_reader_from_before_a_forget_does_not_bring_its_runs_back(store, engine):
    with Memory(store, embedder="none") as writer:
        writer.insert(run("kept"))
        writer.insert(run("secret", SECRET))
        with engine.backend.read(EVERYTHING) as haystack:
            haystack.edition()
            writer.forget("secret", erase=False)
            assert SECRET in str(plain(site_map(haystack).apps))
    assert sql(store, "SELECT value FROM kept") == []


def test_dictionaries_that_are_nearly_alike_are_told_apart(tmp_path):
    for number in range(6):
        runs = [*many_runs("r", 60), run("last", word_for(number)), run("gone")]
        store = tmp_path / str(number)
        sitelore("add", write_lines("f.jsonl", runs), "--store", store)
        with Memory(store) as memory:
            memory.forget("gone")
            assert word_for(number) in str(memory.query(word_for(number)))


def test_dictionaries_shrink_the_units(store, tmp_path, monkeypatch):
    size, file = "SELECT sum(length(body)) FROM unit", write_lines("f.jsonl", many_runs("r", 100))
    sitelore("add", file)
    monkeypatch.setattr("sitelore.store.embedded.codec._FIRST_DICTIONARY", 10**9)
    sitelore("add", file, "--store", other := tmp_path / "other")
    assert sql(store, size)[0][0] < 0.8 * sql(other, size)[0][0]


@pytest.mark.parametrize(
    "harm",
    ["content = substr(content, 1, 40)", f"content = {HUGE.format('content')}", "id = id + 1"],
)
def test_a_damaged_dictionary_is_named_and_made_again(store, harm):
    sitelore("add", write_lines("f.jsonl", many_runs("r", 30)))
    pack = sitelore("query", word_for("r29")).out
    assert sql(store, f"UPDATE dictionary SET {harm} RETURNING id")
    assert "reindex" in process(*SITELORE, "query", word_for("r29"), status=1).err
    assert "units cannot be read" in sitelore("check", status=1).out
    sitelore("reindex")
    assert process(*SITELORE, "query", word_for("r29")).out == pack
    assert sitelore("check", "--json").json["ok"]


def test_a_damaged_vector_is_named_and_made_again(store, endpoint):
    sitelore("add", write_lines("f.jsonl", many_runs("r", 9)), "--embedder", "openai:test")
    sql(store, "UPDATE text_vector SET vector = substr(vector, 2) WHERE number = 1")
    sitelore("forget", "r8")
    assert "reindex" in sitelore("query", "new order", status=1).err
    assert "1 vectors are damaged" in sitelore("check", status=1).out
    sitelore("reindex")
    assert "New order" in sitelore("query", "new order").out
    assert sitelore("stats", "--json").json["vectors_waiting"] == 0


def test_a_map_that_cannot_be_drawn_fails_no_add(store):
    sitelore("add", write_lines("f.jsonl", many_runs("r", 2)))
    sql(store, "UPDATE run_record SET summary = x'00' WHERE run = 1")
    assert sitelore("add", write_lines("f.jsonl", [run("new")]), "--json").json["added"] == 1
