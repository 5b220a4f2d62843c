"""Fits the ranking and its confidence on the corpora's tuning questions, and writes weights.json.

    python -m benchmarks.fit CORPUS... [--dry-run]

It first leaves out each application in turn, and prints the recall there. Those packs also
calibrate the confidence, which should hold on an application that was never seen. The questions
that are set aside are never read.
"""

import argparse
import json
import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import msgspec
import numpy as np

from benchmarks.corpus import Corpus, Question, application
from sitelore.bench.metrics import CHARS_PER_TOKEN, recalled
from sitelore.filters import EVERYTHING
from sitelore.memory.engine import Engine
from sitelore.models.images import read_screenshot
from sitelore.pack.build import build_items
from sitelore.search import score as scoring
from sitelore.search.candidates import Candidates
from sitelore.search.features import Table, features
from sitelore.search.question import Meaning, read_question
from sitelore.search.question import Question as Asked
from sitelore.search.retrieve import Reach, retrieve
from sitelore.search.score import Fit, Weights, app_columns, confidence, score, signs
from sitelore.search.select import select
from sitelore.store.backend import Haystack

WEIGHTS = Path(scoring.__file__).with_name("weights.json")
BUDGETS = (2000, 8000)  # both retrieve the same candidates
PENALTY = 10.0
APP_PENALTY = 1.0
STRAY_EVERY = 6  # every so many questions are also put to a store that cannot answer them
# Each store is asked these too. They are about no site, yet share a word or two with most.
UNRELATED = (
    "Which planet has the longest day, according to astronomers?",
    "How long should I boil an egg for a soft yolk?",
    "Who won the final of the chess championship last year?",
    "What is the name of the river that runs through Vienna?",
    "Why do cats purr when they are ill?",
    "In what order did the Tudor monarchs reign?",
    "How do I change a flat tyre on a bicycle?",
    "What is the time signature of a waltz?",
    "Explain how enzymes speed up digestion.",
    "Is a tomato a type of berry?",
)

# The corpora have too few examples of these.
PRIORS = {"superseded": -2.0, "screenshot": 4.0}
# With so few questions, a weight of the wrong sign is an accident of these applications.
NEVER_NEGATIVE = (
    *("words", "own words", "phrases", "index score", "meaning", "mentioned"),
    *("synonyms", "title synonyms", "mean meaning"),
    *("title words", "title meaning", "page mentioned", "words beside", "meaning beside"),
    *("screen name", "screen meaning", "screen words", "screen's best meaning"),
    *("screen talked of", "screen's tasks", "succeeded"),
    *("form asked", "variant asked", "change asked", "pitfall asked", "steps asked"),
    *("setting", "tasks", "telling", "named", "best match", "evidence"),
)
NEVER_POSITIVE = ("record", "crowd", "no steps", "unnamed", "screens")

Choice = tuple[Mapping[str, np.ndarray], np.ndarray]  # columns, and the rows that are right


@dataclass(eq=False)
class Example:
    corpus: str
    question: Question
    haystack: Haystack
    asked: Asked
    candidates: Candidates
    table: Table

    @cached_property
    def holders(self) -> list[np.ndarray]:
        """For each group of evidence that was retrieved at all, the rows that hold it."""
        masks = (self._holders(group) for group in self.question["evidence"])
        return [mask for mask in masks if mask.any()]

    def is_recalled(self, weights: Weights, budget: int) -> bool:
        ranking = select(self.candidates, score(self.table, weights), self.asked)
        items = build_items(self.haystack, self.asked, ranking, [], budget, 0)
        text = "\n".join(item.text for item in items)
        return recalled(self.question["evidence"], text[: CHARS_PER_TOKEN * budget])

    def signs(self, weights: Weights, budget: int) -> dict[str, float]:
        return signs(score(self.table, weights), self.candidates.matcher, budget)

    def _holders(self, group: dict) -> np.ndarray:
        """Alone, or else with its neighbours on the page."""
        rows, passages = self.table.rows, self.candidates.passages
        words = [
            max(phrase.casefold().split(), key=len).strip(".,:!?") for phrase in group["phrases"]
        ]
        found = [sum(map(row.unit.text.casefold().__contains__, words)) for row in rows]
        texts = {(each.page, each.unit.key): each.unit.text for each in passages}
        mask = np.zeros(len(rows), bool)
        for index, row in enumerate(rows):
            if 2 * found[index] >= len(words):
                mask[index] = recalled([group], row.unit.text)
                if not mask[index] and index < len(passages):
                    near = row.showing.view.parts[max(row.position - 1, 0) : row.position + 2]
                    own = [texts.get((row.page, key), "") for key in near]
                    others = [text for text in own if text != row.unit.text]
                    mask[index] = recalled([group], "\n".join(own)) and not recalled(
                        [group], "\n".join(others)
                    )
        return mask


def examples(
    corpus: Corpus, questions: Sequence[Question], with_meaning: bool, stack: ExitStack
) -> Iterator[Example]:
    """A question from another corpus goes to the first of this one's stores."""
    by_domain = defaultdict(list)
    for question in questions:
        is_known = question["domain"] in corpus.domains
        by_domain[question["domain"] if is_known else corpus.domains[0]].append(question)
    for domain, asked_there in by_domain.items():
        engine = stack.enter_context(closing(Engine(corpus.store(domain), create=False)))
        haystack = stack.enter_context(engine.backend.read(EVERYTHING))
        embed = partial(engine.vectors.embed_question, haystack)
        for question in asked_there:
            asked, image = read_question(question["question"]), corpus.image(question)
            meaning = asked.meaning(embed) if with_meaning else Meaning()
            reach, picture = Reach.for_budget(BUDGETS[-1]), image and read_screenshot(image)
            found = retrieve(haystack, asked, meaning, reach, picture)
            yield Example(corpus.name, question, haystack, asked, found, features(found, asked))


def fit_weights(given: Sequence[Example]) -> Weights:
    ranking = fit_softmax(
        [(e.table.columns, mask) for e in given for mask in e.holders], PRIORS, PENALTY
    )
    choices = []
    for each in (each for each in given if each.holders and len(each.table.apps) > 1):
        table = each.table
        logits = sum(weight * table.columns[name] for name, weight in ranking.items())
        totals = np.bincount(table.app_numbers, np.exp(logits - logits.max()))
        is_right = np.bincount(table.app_numbers, each.holders[0]) > 0
        choices.append((app_columns(table, totals / totals.sum()), is_right))
    return Weights(ranking, fit_softmax(choices, {}, APP_PENALTY), {})


def fit_softmax(
    lists: Sequence[Choice], fixed: Mapping[str, float], penalty: float
) -> dict[str, float]:
    """By maximum likelihood, with a penalty on large weights."""
    names = [name for name in lists[0][0] if name not in fixed]
    tables = [np.column_stack([columns[name] for name in names]) for columns, _ in lists]
    rows = np.concatenate([table - table.mean(axis=0) for table in tables]).astype(np.float32)
    spread = np.maximum(rows.std(axis=0), 0.03)
    rows /= spread
    priors = np.concatenate(
        [sum((w * own[name] for name, w in fixed.items()), 0 * mask) for own, mask in lists]
    )
    is_right = np.concatenate([mask for _, mask in lists])
    sizes = [len(table) for table in tables]
    starts = np.cumsum([0, *sizes[:-1]])
    low = np.array([0 if name in NEVER_NEGATIVE else -np.inf for name in names])
    high = np.array([0 if name in NEVER_POSITIVE else np.inf for name in names])

    def shares(odds: np.ndarray) -> np.ndarray:
        return odds / np.repeat(np.add.reduceat(odds, starts), sizes)

    weights, velocity = np.zeros(len(names)), np.zeros(len(names))
    for _ in range(120):
        odds = np.exp(rows @ weights.astype(np.float32) + priors)
        error = (shares(odds * is_right) - shares(odds)).astype(np.float32)
        velocity = 0.85 * velocity + 0.08 * (error @ rows - penalty * weights) / len(lists)
        weights = np.clip(weights + velocity, low, high)
    return dict(zip(names, np.round(weights / spread, 2).tolist(), strict=True)) | dict(fixed)


def fit_confidence(cases: Sequence[tuple[Mapping[str, float], bool]]) -> dict[str, float]:
    """Logistic regression, by Newton's method."""
    names = list(cases[0][0])
    rows = np.array([[found[name] for name in names] for found, _ in cases])
    outcomes = np.array([outcome for _, outcome in cases])
    weights, ridge = np.zeros(len(names)), 0.05 * np.eye(len(names))
    for _ in range(12):
        chances = 1 / (1 + np.exp(-rows @ weights))
        curvature = (rows.T * chances * (1 - chances)) @ rows + ridge
        weights += np.linalg.solve(curvature, rows.T @ (outcomes - chances) - ridge @ weights)
    return dict(zip(names, np.round(weights, 2).tolist(), strict=True))


def left_out(given: Sequence[Example]) -> dict[Example, Weights]:
    """For each example, weights that were fitted without its application."""
    apps = {each: application(each.question) for each in given}
    without = {
        app: fit_weights([each for each in given if apps[each] != app])
        for app in set(apps.values())
    }
    return {each: without[app] for each, app in apps.items()}


def fit(corpora: Sequence[Corpus], with_meaning: bool) -> Weights:
    with ExitStack() as stack:
        given = [e for c in corpora for e in examples(c, c.training, with_meaning, stack)]
        unseen = left_out(given)
        hits = {(e, budget): e.is_recalled(unseen[e], budget) for e in given for budget in BUDGETS}
        print_recall(hits)
        ranking = fit_weights(given)
        cases = [(e.signs(unseen[e], budget), hit) for (e, budget), hit in hits.items()]
        for corpus in corpora:
            strays = examples(corpus, _strays(corpus, corpora), with_meaning, stack)
            cases += [(e.signs(ranking, budget), False) for e in strays for budget in BUDGETS]
    weights = Weights(ranking.ranking, ranking.apps, fit_confidence(cases))
    print_calibration([(confidence(found, weights), hit) for found, hit in cases])
    return weights


def _strays(corpus: Corpus, corpora: Sequence[Corpus]) -> list[Question]:
    """Questions on applications of which this corpus has no run, or on none."""
    own = set(map(application, corpus.questions))
    others = (q for other in corpora for q in other.training if application(q) not in own)
    strays = [question | {"image": None} for question in others][::STRAY_EVERY]
    return strays + [{"question": text, "domain": corpus.domains[0]} for text in UNRELATED]


def print_recall(hits: Mapping[tuple[Example, int], bool]) -> None:
    groups = defaultdict(lambda: defaultdict(list))
    for (each, budget), hit in hits.items():
        for name in (each.corpus, f"  {application(each.question)}"):
            groups[name][budget].append(hit)
    for name, by_budget in sorted(groups.items(), reverse=True):
        figures = (f"{100 * np.mean(found):5.1f}" for found in by_budget.values())
        print(f"{name:<24}{len(by_budget[BUDGETS[0]]):>4}", *figures, flush=True)


def print_calibration(cases: Sequence[tuple[float, bool]]) -> None:
    for fifth in range(5):
        if found := [case for case in cases if int(5 * case[0]) == fifth]:
            said, was = np.mean(found, axis=0)
            print(f"confidence {said:.2f}: recalled {was:.2f} of {len(found)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path, nargs="+")
    parser.add_argument("--dry-run", action="store_true", help="print, and write nothing")
    arguments = parser.parse_args()
    corpora = [Corpus(folder) for folder in arguments.corpora]
    fitted = Fit(
        command=f"python -m benchmarks.fit {' '.join(corpus.name for corpus in corpora)}",
        questions={corpus.name: len(corpus.training) for corpus in corpora},
        with_meaning=fit(corpora, with_meaning=True),
        by_words=fit(corpora, with_meaning=False),
    )
    text = json.dumps(msgspec.to_builtins(fitted), indent=2) + "\n"
    sys.stdout.write(text) if arguments.dry_run else WEIGHTS.write_text(text)


if __name__ == "__main__":
    main()
