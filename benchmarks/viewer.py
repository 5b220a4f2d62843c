"""How long the viewer's pages and the runbook take on a large made-up site.

python benchmarks/viewer.py [--runs 5000] [--screens 200] [--store DIR]
"""

import argparse
import random
import statistics
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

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
_REPEATS = 5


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


def measure(store: Path, runs: int, screens: int) -> None:
    with closing(Engine(store, create=True, embedder="none")) as engine:
        records = made_up_runs(runs, screens)
        engine.add(Source(Trajectory.from_dict(r), r["id"], None) for r in records)
        client = TestClient(create_app(engine, Rules(), Models()), base_url="http://localhost")

        def milliseconds(path: str) -> float:
            started = time.perf_counter()
            client.get(path).raise_for_status()
            return 1000 * (time.perf_counter() - started)

        site = f"site={SITE}"
        print(f"{milliseconds(f'/map?{site}'):7.0f} ms  the site's first page after a change")
        home = client.get(f"/map?{site}").text.partition('href="/screen?')[2].partition('"')[0]
        for path in (
            *("/", "/runs", "/runs?page=100", "/runs?q=invoices&outcome=failure", "/run?id=run-7"),
            *(f"/{name}?{site}" for name in ("map", "screens", "workflows", "pitfalls")),
            f"/screen?{home.replace('&amp;', '&')}",
        ):
            print(
                f"{statistics.median(milliseconds(path) for _ in range(_REPEATS)):7.0f} ms  {path}"
            )
        started = time.perf_counter()
        pages = engine.runbook(EVERYTHING)
        print(f"{1000 * (time.perf_counter() - started):7.0f} ms  a runbook of {len(pages)} pages")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5000)
    parser.add_argument("--screens", type=int, default=200)
    parser.add_argument("--store", type=Path, help="keep the store here, to look at it")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        measure(given.store or Path(scratch), given.runs, given.screens)
