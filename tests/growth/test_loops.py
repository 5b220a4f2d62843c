"""Four times the input takes about four times the work, in the lines that each function runs.

A count for each function shows a quadratic loop at sizes where a clock would not.
"""

import sys
from collections import Counter
from functools import cache, partial

import pytest

import sitelore
from sitelore import Memory
from tests.growth.shapes import QUESTION, SHAPES, wandering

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
