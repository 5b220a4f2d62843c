"""How often a screenshot from a run that is left out puts its own screen first.

    python -m benchmarks.screenshots [CORPUS]

Each run is left out in turn by a filter, and each of its distinct screenshots is asked about in
words that name no page. A screenshot counts if its page (title and URL pattern) is in another run.
Run `benchmarks.recall` on the corpus first, which builds its stores.
"""

import argparse
import io
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from PIL import Image

from benchmarks.corpus import Corpus
from sitelore import Memory
from sitelore.atlas.facts import Place
from sitelore.atlas.screens import see

QUESTION = "What should I do here?"
SCALES = (1, 0.5)


def rescaled(path: Path, scale: float) -> bytes:
    if scale == 1:
        return path.read_bytes()
    with Image.open(path) as image, io.BytesIO() as file:
        size = round(image.width * scale), round(image.height * scale)
        image.convert("RGB").resize(size).save(file, "JPEG", quality=75)
        return file.getvalue()


def trials(
    corpus: Corpus, places: dict[str, list[Place]]
) -> Iterator[tuple[str, Path, Place, bool]]:
    """Run, screenshot, its screen, and whether another run has a screenshot of that screen."""
    seen, pictured = defaultdict(set), defaultdict(set)
    for run in corpus.trajectories.values():
        for state, place in zip(run.states, places[run.id], strict=True):
            seen[place].add(run.id)
            pictured[place] |= {run.id} if state.screenshot else set()
    for run in corpus.trajectories.values():
        paths = (state.screenshot and corpus.folder / state.screenshot for state in run.states)
        distinct = {
            p.read_bytes(): (p, place) for p, place in zip(paths, places[run.id], strict=True) if p
        }
        for path, place in distinct.values():
            if seen[place] - {run.id}:
                yield run.id, path, place, bool(pictured[place] - {run.id})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, nargs="?", default=Path("benchmarks/trackers"))
    corpus = Corpus(parser.parse_args().corpus)
    runs = corpus.trajectories
    places = {key: [see(s.url, s.text).place for s in run.states] for key, run in runs.items()}
    domains = {key: run.to_dict()["domain"] for key, run in runs.items()}
    asked: Counter[tuple[float, bool]] = Counter()
    right: Counter[tuple[float, bool]] = Counter()
    with ExitStack() as stack:
        memories = {d: stack.enter_context(Memory(corpus.store(d))) for d in set(domains.values())}
        for run, path, place, is_pictured in trials(corpus, places):
            for scale in SCALES:
                image, others = rescaled(path, scale), runs.keys() - {run}
                pack = memories[domains[run]].query(QUESTION, image, 1000, ids=others)
                first = pack.items[0].citations[0]
                asked[scale, is_pictured] += 1
                right[scale, is_pictured] += places[first.trajectory][first.state] == place
    for scale in SCALES:
        total, found = (counts[scale, True] + counts[scale, False] for counts in (asked, right))
        print(
            f"scale {scale}: {found / total:.1%} of {total}; where another run has a screenshot of "
            f"the page, {right[scale, True] / asked[scale, True]:.1%} of {asked[scale, True]}"
        )


if __name__ == "__main__":
    main()
