"""Four times the input takes about four times the work, in the lines that each function runs.

A count for each function shows a quadratic loop at sizes where a clock would not.
"""

import re
import sys
from collections import Counter
from functools import cache, partial

import pytest

import sitelore
from sitelore import Memory
from sitelore.models.text import terms
from sitelore.page import sections
from sitelore.page.read import read_page
from sitelore.search import matching
from tests.growth.shapes import QUESTION, SHAPES, wandering
from tests.runs import word_for

SMALL, LARGE = 30, 120
# Work may be quadratic up to these, so they are scaled down with the input.
CAPS = {
    "atlas.detours._MAX_PATH": 12,
    "atlas.workflows._MAX_STEPS": 30,
    "methods.advice.values._MAX_TOKENS": 30,
}
ALLOWANCE = 40 * LARGE  # lines; a function may have had little to do at the small size
RUNS = SHAPES | {f"wandering {seed}": partial(wandering, seed) for seed in range(4)}


def lines_run(work):
    counts = {}

    def on_line(count, frame, event, argument):
        count[0] += 1

    def on_call(frame, event, argument):
        code = frame.f_code
        is_ours = code.co_filename.startswith(sitelore.__path__[0])
        return partial(on_line, counts.setdefault(code, [0])) if is_ours else None

    earlier = sys.gettrace()
    sys.settrace(on_call)
    try:
        work()
    finally:
        sys.settrace(earlier)
    return Counter({code: count for code, (count,) in counts.items()})


def empty_the_caches():
    sitelore.models.text._terms_of_word.clear()
    for name, module in list(sys.modules.items()):
        for value in vars(module).values() if name.startswith("sitelore.") else ():
            if isinstance(value, type(cache(len))):
                value.cache_clear()


def work_on(run, store):
    empty_the_caches()
    page = max(run["states"], key=lambda state: len(state["accessibility_tree"]))
    actions = [call for state in run["states"][1:] for call in state["action"].split("\n")]
    with Memory(store, embedder="none") as memory:

        def use():
            memory.insert(run)
            assert memory.query(f"{QUESTION} {run['goal']}").items
            text, url = page["accessibility_tree"], page["url"]
            for taken in ([], actions):
                memory.advise(run["goal"], text, url=url, actions=taken)

        return lines_run(use)


@pytest.mark.parametrize("name", RUNS)
def test_insert_query_and_advice_are_linear(name, tmp_path, monkeypatch):
    for cap, value in CAPS.items():
        monkeypatch.setattr(f"sitelore.{cap}", value)
    small, large = (work_on(RUNS[name](size), tmp_path / str(size)) for size in (SMALL, LARGE))
    faster = [
        f"{code.co_filename}:{code.co_firstlineno} {code.co_name}: {small[code]} to {count}"
        for code, count in large.most_common()
        if count > 7 * small[code] + ALLOWANCE
    ]
    assert not faster, "\n".join(faster)


@pytest.mark.parametrize(
    ("name", "size"),
    [("long_line", 1500), ("many_sentences", 3000), ("long_table", 6000), ("many_links", 8000)],
)
def test_a_query_reads_only_a_little_of_a_huge_page(name, size, memory, monkeypatch):
    memory.insert(SHAPES[name](size))
    read = []
    monkeypatch.setattr(matching, "terms", lambda text: read.append(text) or terms(text))
    last = word_for(size - 1)
    assert last in str(memory.query(f"order {last}"))
    assert 0 < max(map(len, read)) < 5000 and sum(map(len, set(read))) < 300_000


@pytest.mark.parametrize("name", ["long_line", "long_table", "many_links", "named_cell"])
def test_a_huge_page_is_cut_without_loss(name, monkeypatch):
    text = SHAPES[name](800)["states"][1]["accessibility_tree"]
    whole = read_page(text)
    monkeypatch.setattr(sections, "_HUGE_PAGE", 1000)
    cut = read_page(text)
    assert re.findall(r"\w{12}", cut.text) == re.findall(r"\w{12}", whole.text)
    assert max(len(section.text) for section in cut.sections) < 5000
    if name == "long_table":
        assert all("| Order | Buyer |" in s.text for s in cut.sections if "| order" in s.text)
