"""Fits the ranking weights on the corpora's tuning questions, and prints them.

    python -m benchmarks.fit CORPUS...

Each weighting is a softmax, fitted by maximum likelihood with a penalty on large weights. The
questions that are set aside are never read.
"""

import argparse
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from itertools import chain
from pathlib import Path

import numpy as np

from benchmarks.corpus import Corpus, Question
from sitelore.bench.metrics import recalled
from sitelore.filters import EVERYTHING
from sitelore.memory.engine import Engine
from sitelore.methods.fast import find_candidates
from sitelore.models.images import read_screenshot
from sitelore.search import weights
from sitelore.search.candidates import Candidates, Ranked, ScreenCandidate
from sitelore.search.matching import Matcher
from sitelore.search.question import read_question

# The candidates of one choice, and those of them that would be right.
Example = tuple[Sequence[Ranked], Sequence[Ranked]]

PENALTY = 4.0


def candidates_for(
    corpus: Corpus, questions: list[Question]
) -> Iterator[tuple[Question, Candidates]]:
    for domain in sorted({question["domain"] for question in questions}):
        engine = Engine(corpus.store(domain), create=False)
        with closing(engine), engine.backend.read(EVERYTHING) as haystack:
            for question in (q for q in questions if q["domain"] == domain):
                asked = read_question(question["question"])
                matcher = Matcher(asked, haystack.rarity(asked.weights))
                image = corpus.image(question)
                picture = image and read_screenshot(image)
                meaning = engine.vectors.embed_question(haystack, asked.core)
                yield question, find_candidates(haystack, asked, matcher, meaning, picture, 8000)


def holders(screen: ScreenCandidate, group: dict[str, object]) -> list[Ranked]:
    """The sections that hold the evidence alone, else the neighbours that hold it together."""
    by_key = {candidate.unit.key: candidate for candidate in screen.sections}
    for width in (1, 2, 3, 4):
        found: list[Ranked] = []
        for first in screen.sections:
            keys = first.showing.view.parts[first.position : first.position + width]
            run = [by_key[key] for key in keys if key in by_key]
            if recalled([group], "\n".join(candidate.unit.text for candidate in run)):
                found += run
        if found:
            return found
    return []


def fit(examples: list[Example], present: Mapping[str, float]) -> dict[str, float]:
    """A signal that never varies in the examples keeps its present weight."""
    names = list(present)
    tables = [
        np.array([[each.signals[n] for n in names] for each in among]) for among, _ in examples
    ]
    masks = [np.array([each in right for each in among]) for among, right in examples]
    spread = np.concatenate([table - table.mean(axis=0) for table in tables]).std(axis=0)
    varies = spread > 1e-9
    spread[~varies] = 1
    scaled = np.zeros(len(names))
    for _ in range(600):
        gradient = -PENALTY * scaled
        for table, mask in zip(tables, masks, strict=True):
            odds = np.exp(table / spread @ scaled)
            gradient += (odds * mask / odds[mask].sum() - odds / odds.sum()) @ table / spread
        scaled += 0.3 * gradient / len(examples)
    fitted = zip(names, scaled / spread, varies, strict=True)
    return {
        name: round(float(w), 1) if is_fitted else present[name] for name, w, is_fitted in fitted
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path, nargs="+")
    corpora = map(Corpus, parser.parse_args().corpora)
    screens: list[Example] = []
    sections: list[Example] = []
    stories: list[Example] = []
    for question, found in chain(*(candidates_for(c, c.tuning) for c in corpora)):
        for group in question["evidence"]:
            held = {screen: right for screen in found.screens if (right := holders(screen, group))}
            if held:
                best = next(iter(held))
                sections.append((best.sections, held[best]))
                screens.append((found.screens, list(held)))
            if right := [story for story in found.stories if recalled([group], story.unit.text)]:
                stories.append((found.stories, right))
    for name, examples in (("SCREEN", screens), ("SECTION", sections), ("STORY", stories)):
        print(f"{name} = {fit(examples, getattr(weights, name))}  # {len(examples)} examples")


if __name__ == "__main__":
    main()
