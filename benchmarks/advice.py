"""How often advice names the element that a successful run acted on next.

    python -m benchmarks.advice CORPUS [--source TEXT] [--rewordings FILE] [--store DIR] [--fit]

The runs are dealt into fifths by a hash of their ids. The first fifth is left out of the haystack
and scored. `--fit` writes the weights of guesses from the other four, each left out in turn.
"""

import argparse
import json
import random
import re
import statistics
import time
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cache, partial
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from numpy.typing import NDArray

from benchmarks.corpus import Corpus
from sitelore import State, Trajectory
from sitelore.atlas.facts import Workflow
from sitelore.evidence import DEFAULT_ADVICE_BUDGET, Advice
from sitelore.filters import EVERYTHING, Filter
from sitelore.memory.engine import Engine
from sitelore.methods import advice
from sitelore.methods.advice.guess import Vote, count, votes
from sitelore.methods.advice.look import Look
from sitelore.methods.advice.scripts import repertoire
from sitelore.models.embedding import load_embedder
from sitelore.models.settings import DEFAULT_EMBEDDER
from sitelore.models.vectors import quantise
from sitelore.sites import host_of, site_of

_FIFTHS = 5
_YOUNG = 40  # the runs of a young store
_TARGET = re.compile(r"""^\s*(?:click|fill|select_option)\(\s*(?:bid=)?['"](\w+)['"]""", re.M)
_WEIGHTS = Path(advice.__file__).with_name("weights.json")


@dataclass(frozen=True)
class Case:
    run: Trajectory
    page: State
    name: str  # of the element that the run acted on next

    @property
    def app(self) -> str:
        return _app(self.run)


def _app(run: Trajectory) -> str:
    return host_of(run.states[0].url)


def plain(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"\\u[0-9a-f]{4}", " ", name).casefold()))[:60]


def cases_of(run: Trajectory) -> Iterator[Case]:
    for state, following in zip(run.states, run.states[1:], strict=False):
        if run.outcome == "success" and (target := _TARGET.search(following.action or "")):
            line = rf"""\[{target[1]}\] \w+ (['"])(.*?)\1(?:[, ]|$)"""
            if (found := re.search(line, state.text, re.M)) and plain(found[2]):
                yield Case(run, State(state.text, state.url), plain(found[2]))


def dealt(run: Trajectory, ways: int = _FIFTHS) -> int:
    return zlib.crc32(run.id.encode()) % ways


def foreign_goal(case: Case, runs: Sequence[Trajectory]) -> str | None:
    """That of a run that never came to the case's host."""
    host = host_of(case.page.url)
    others = random.Random(case.run.id).sample(runs, min(len(runs), 50))
    return next((r.goal for r in others if all(host_of(s.url) != host for s in r.states)), None)


def embed_goals(engine: Engine) -> None:
    """Advice needs no other vectors, and the rest would take minutes."""
    with engine.backend.read(EVERYTHING) as haystack:
        gists = sorted({gist for unit in haystack.every(Workflow.kind()) for gist in unit.gists})
    vectors = map(quantise, load_embedder(DEFAULT_EMBEDDER).embed(gists))
    engine.backend.choose_embedder(DEFAULT_EMBEDDER, drop_vectors=True)
    engine.backend.put_vectors(DEFAULT_EMBEDDER, dict(zip(gists, vectors, strict=True)))


def measure(engine: Engine, runs: Sequence[Trajectory], rewordings: dict[str, str]) -> None:
    where = Filter.of(run.id for run in runs if dealt(run))
    cases = [case for run in runs if not dealt(run) for case in cases_of(run)]

    def advised(title: str, goals: Iterable[str | None]) -> list[tuple[Advice, bool]]:
        found = [
            (
                each := engine.advise(goal, case.page, DEFAULT_ADVICE_BUDGET, where),
                _is_right(each, case),
            )
            for case, goal in zip(cases, goals, strict=True)
            if goal
        ]
        _report(title, found)
        return found

    results = advised("as recorded", (case.run.goal for case in cases))
    for basis in ("route", "guess"):
        _report(f"  by a {basis}", [each for each in results if each[0].basis == basis])
    for low, high in pairwise((0, advice.FLOOR, 0.55, 0.7, 0.85, 1.01)):
        if band := [r for r in results if r[0].steps and low <= r[0].confidence < high]:
            _report(f"  confidence {statistics.mean(r[0].confidence for r in band):.0%}", band)
    advised("reworded", (rewordings.get(case.run.goal) for case in cases))
    advised("another application's goal", (foreign_goal(case, runs) for case in cases))
    alone = []
    for case in cases:
        if goal := foreign_goal(case, runs):
            own = Filter.of(run.id for run in runs if dealt(run) and _app(run) == case.app)
            alone.append((engine.advise(goal, case.page, DEFAULT_ADVICE_BUDGET, own), False))
    _report("  with none of its runs", alone)

    seconds = defaultdict(list)
    for case in cases[:: 1 + len(cases) // 40]:
        for name, ask in (
            ("advise", partial(engine.advise, case.run.goal, case.page, DEFAULT_ADVICE_BUDGET)),
            ("query", partial(engine.query, case.run.goal, None, None, None)),
        ):
            started = time.process_time()
            ask(where)
            seconds[name].append(time.process_time() - started)
    for name, taken in seconds.items():
        print(f"{name} takes a median of {statistics.median(taken) * 1000:.0f} ms")


def _is_right(given: Advice, case: Case) -> bool:
    return [plain(step.name) for step in given.steps[:1]] == [case.name]


def _report(title: str, results: Sequence[tuple[Advice, bool]]) -> None:
    if results:
        given, right = sum(bool(a.steps) for a, _ in results), sum(ok for _, ok in results)
        print(
            f"{title:28} {len(results):4} cases: given {given / len(results):.1%}, "
            f"right {right / len(results):.1%}, right when given {right / max(given, 1):.1%}",
            flush=True,
        )


@dataclass(frozen=True)
class Poll:
    """The votes on one case."""

    setting: str
    app: str
    name: str
    votes: list[Vote]

    @property
    def winners(self) -> list[bool]:
        right = [bool(vote.step and plain(vote.step.name) == self.name) for vote in self.votes]
        return right if any(right) else [not vote.step for vote in self.votes]


def polls(engine: Engine, runs: Sequence[Trajectory]) -> Iterator[Poll]:
    """In a store of three fifths, and for every third run also in a young one."""
    for fifth in range(1, _FIFTHS):
        stored = [run.id for run in runs if dealt(run) not in (0, fifth)]
        young = random.Random(fifth).sample(stored, min(len(stored), _YOUNG))
        cases = [case for run in runs if dealt(run) == fifth for case in cases_of(run)]
        with (
            engine.backend.read(Filter.of(stored)) as full,
            engine.backend.read(Filter.of(young)) as thin,
        ):
            meaning = cache(partial(engine.vectors.embed_question, full))
            for case in cases:
                look, site = Look(case.page), site_of(host_of(case.page.url), {})
                stores = {"full": full} | ({} if dealt(case.run, 3) else {"young": thin})
                for setting, haystack in stores.items():
                    known = repertoire(haystack)
                    sites, _ = advice.surroundings(known.map, site, look)
                    intent = advice.intent_of(haystack, meaning, case.run.goal, sites)
                    found = advice.route_for(intent, known, site, sites, look, ())
                    first = found.steps[0] if found and found.steps else None
                    if intent.neighbours:
                        cast = [Vote(v.features, v.step) for v in votes(intent, look, (), first)]
                        yield Poll(setting, case.app, case.name, cast)


def fitted(examples: Sequence[Poll], model: str) -> dict[str, float]:
    """Newton's method on the likelihood that a right vote wins, with a small ridge."""
    names = sorted({name for poll in examples for vote in poll.votes for name in vote.features})
    names = [name for name in names if model == "meaning" or "meaning" not in name]
    rows = [vote.features for poll in examples for vote in poll.votes]
    table = np.array([[row.get(name, 0) for name in names] for row in rows], float)
    winners = np.concatenate([poll.winners for poll in examples])
    sizes = [len(poll.votes) for poll in examples]
    starts = np.cumsum([0, *sizes[:-1]])

    def shares(odds: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.asarray(odds / np.repeat(np.add.reduceat(odds, starts), sizes))

    weights = np.zeros(len(names))
    for _ in range(20):
        odds = np.exp(table @ weights)
        chances = shares(odds)
        weighted = table * chances[:, None]
        means = np.add.reduceat(weighted, starts)
        curvature = table.T @ weighted - means.T @ means + 2 * np.eye(len(names))
        slope = table.T @ (shares(odds * winners) - chances) - 0.3 * weights
        step = np.linalg.solve(curvature, slope)
        weights += step / max(1, np.abs(step).max() / 1.5)  # a longer one may overshoot
    return dict(zip(names, weights.round(2).tolist(), strict=True))


def fit(examples: Sequence[Poll], corpus: str) -> None:
    """Also scores each application with weights that were fitted on the others."""
    models = {}
    for model in ("meaning", "words"):
        models[model] = fitted(examples, model)
        tally: dict[str, Counter[str]] = defaultdict(Counter)
        for app in sorted({poll.app for poll in examples}):
            weights = fitted([poll for poll in examples if poll.app != app], model)
            for poll in (poll for poll in examples if poll.app == app):
                given = [g for g in count(poll.votes, weights)[:1] if g.chance >= advice.FLOOR]
                right = sum(plain(guess.step.name) == poll.name for guess in given)
                stated = sum(guess.chance for guess in given)
                tally[poll.setting].update(cases=1, given=len(given), right=right, stated=stated)
        for setting, sums in tally.items():
            shares = ", ".join(f"{k} {n / sums['cases']:.1%}" for k, n in list(sums.items())[1:])
            print(f"by {model}, application left out, {setting}: {sums['cases']} cases, {shares}")
    record = {"fitted on": corpus, "by": "python -m benchmarks.advice --fit", **models}
    _WEIGHTS.write_text(json.dumps(record, indent=1) + "\n", encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", nargs="?", type=Path, default=Path("benchmarks/trackers"))
    parser.add_argument("--source", default="", help="only the runs whose `source` has this text")
    parser.add_argument("--rewordings", type=Path, help="a JSON object of goals by goal")
    parser.add_argument("--store", help="keep the store here, and use it if it is there")
    parser.add_argument("--embedder", choices=["none"], help="match goals by words alone")
    parser.add_argument("--fit", action="store_true")
    args = parser.parse_args()
    corpus = Corpus(args.corpus)
    sources = [
        s for s in corpus.sources() if args.source in s.trajectory.to_dict().get("source", "")
    ]
    runs = [source.trajectory for source in sources]
    with TemporaryDirectory() as scratch:
        store = args.store or scratch
        if not args.store or not Path(store).exists():
            with closing(Engine(store, create=True, embedder="none")) as engine:
                engine.add(sources, screenshots=False)
                embed_goals(engine)
        with closing(Engine(store, create=False, embedder=args.embedder)) as engine:
            if args.fit:
                fit(list(polls(engine, runs)), f"{corpus.name} {args.source}".strip())
            else:
                measure(
                    engine,
                    runs,
                    json.loads(args.rewordings.read_bytes()) if args.rewordings else {},
                )


if __name__ == "__main__":
    main()
