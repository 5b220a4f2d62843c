"""How long the viewer's pages take: it follows every link, from the first page on.

python -m benchmarks.viewer --store build/stores/longruns/web
python -m benchmarks.viewer [--runs 5000] [--screens 200]     # on one made-up site
"""

import argparse
import random
import re
import statistics
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from html import unescape
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from fastapi.testclient import TestClient

from sitelore.filters import EVERYTHING
from sitelore.formats.sources import Source
from sitelore.memory.engine import Engine
from sitelore.models.roles import Models
from sitelore.server.app import create_app
from sitelore.server.guard import Rules
from sitelore.trajectory import Trajectory

SITE = "erp.example"
_SUBJECTS = "Orders Invoices Customers Suppliers Products Returns Shipments Payments Staff Assets"
_ASPECTS = "List Search Import Export History Settings Reports Drafts Archive Approvals"
_LINK = re.compile(r'<a [^>]*href="(/[^"#]*)')
_NO_PAGES = ("/api/", "/forget", "/sign")
_LONGEST_RUNS = 10
_QUESTIONS = 40


def made_up_runs(count: int, screens: int) -> Iterator[dict[str, Any]]:
    """Random walks on a tree of screens with some links across it. One click in twenty fails."""
    chance = random.Random(0)
    subjects, aspects = _SUBJECTS.split(), _ASPECTS.split()
    names = ["Home"] + [
        f"{subjects[n % 10]} {aspects[n // 10 % 10].lower()} {'old ' * (n // 100)}".strip()
        for n in range(screens - 1)
    ]
    links = [
        [*range(5 * n + 1, min(5 * n + 6, screens)), chance.randrange(screens)]
        for n in range(screens)
    ]

    def state(screen: int, **more: str) -> dict[str, str]:
        name = names[screen]
        tree = [f"RootWebArea '{name} - ERP'", "\t[m] main ''", f"\t\t[h] heading '{name}'"]
        tree += [f"\t\t[{other}] link '{names[other]}'" for other in links[screen]]
        tree += [f"\t\t[f] textbox 'Reference' value='R{chance.randrange(50)}'"]
        url = f"https://{SITE}/{name.lower().replace(' ', '/')}"
        return {"url": url, "accessibility_tree": "\n".join(tree), **more}

    for number in range(count):
        here, states = 0, [state(0)]
        for _ in range(chance.randint(2, 7)):
            target = chance.choice(links[here])
            error = "TimeoutError: the link is covered" * (chance.random() < 0.05)
            here = here if error else target
            states.append(state(here, action=f"click('{target}')", action_error=error))
        outcome = chance.choice(["success", "success", "failure"])
        goal = f"Check {names[here].lower()} for case {number}"
        yield {"id": f"run-{number}", "goal": goal, "outcome": outcome, "states": states}


def walk(engine: Engine, most: int) -> dict[str, list[tuple[float, float, str]]]:
    """By view, each page's seconds on the clock and on the processor. Nothing is warmed up."""
    client = TestClient(create_app(engine, Rules(), Models()), base_url="http://localhost")
    chance, runs = random.Random(0), engine.runs(EVERYTHING)
    longest = sorted(runs, key=lambda run: -run.states)[:_LONGEST_RUNS]
    goals = [run.goal for run in chance.sample(runs, min(len(runs), _QUESTIONS)) if run.goal]
    first = [
        "/",
        *(f"/run?{urlencode({'id': run.id, 'state': run.states // 2})}" for run in longest),
        *(f"/ask?{urlencode({'q': goal})}" for goal in goals),
    ]
    waiting: list[str] = []
    known, times = set(first), defaultdict[str, list[tuple[float, float, str]]](list)
    while first or waiting:
        path = first.pop(0) if first else waiting.pop(chance.randrange(len(waiting)))
        if len(timed := times[path.partition("?")[0]]) < most:
            started, used = time.perf_counter(), time.process_time()
            reply = client.get(path).raise_for_status()
            timed.append((time.perf_counter() - started, time.process_time() - used, path))
            # A map's branches can be unfolded in any order, which gives no end of addresses.
            if "html" in reply.headers["content-type"] and "unfold" not in path:
                links = set(map(unescape, _LINK.findall(reply.text))) - known
                waiting += sorted(link for link in links if not link.startswith(_NO_PAGES))
                known |= links
    return times


def measure(engine: Engine, most: int) -> None:
    print(f"{'view':12}{'pages':>6}{'median':>9}{'slowest':>9}{'CPU':>9}{'slowest':>9}  in ms")
    for view, timed in sorted(walk(engine, most).items()):
        clock, processor, _ = zip(*timed, strict=True)
        figures = (f(each) for each in (clock, processor) for f in (statistics.median, max))
        slowest = max(timed, key=lambda each: each[1])[2]
        print(f"{view:12}{len(timed):6}", *(f"{1000 * x:8.0f}" for x in figures), slowest[:70])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5000)
    parser.add_argument("--screens", type=int, default=200)
    parser.add_argument("--store", type=Path, help="if it holds no runs, the made-up site is added")
    parser.add_argument("--most", type=int, default=250, help="pages of one view, drawn at random")
    given = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as scratch,
        closing(Engine(given.store or Path(scratch), create=True)) as opened,
    ):
        if not opened.runs(EVERYTHING):
            records = made_up_runs(given.runs, given.screens)
            opened.add(Source(Trajectory.from_dict(r), r["id"], None) for r in records)
        measure(opened, given.most)
