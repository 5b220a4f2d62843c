"""Evidence recall on a real OpenSearch node, beside the embedded store's.

    python -m benchmarks.cluster_recall [CORPUS] [--budgets ...] [--reuse] [--node HOST:PORT]

The stores of `benchmarks.recall` are copied to the node, so both sides have the same vectors.
"""

import argparse
import uuid
from contextlib import ExitStack, closing
from pathlib import Path

from benchmarks.corpus import Corpus
from benchmarks.recall import score
from sitelore import Memory
from sitelore.filters import EVERYTHING
from sitelore.memory.copy import copy, runs_to_copy
from sitelore.memory.engine import Engine
from tests.contract.nodes import running_nodes


def copy_store(folder: Path, url: str) -> None:
    with (
        closing(Engine(folder, create=False)) as source,
        closing(Engine(url, create=True)) as target,
    ):
        report = copy(source.backend, target, runs_to_copy(source.backend, EVERYTHING))
    if report.problems:
        raise SystemExit("\n".join(report.problems))


def recalled(corpus: Corpus, memories: dict[str, Memory], budget: int) -> set[str]:
    packs = {
        q["id"]: memories[q["domain"]].query(q["question"], corpus.image(q), budget, screenshots=0)
        for q in corpus.questions
    }
    return {id for id, is_recalled in score(corpus, packs, budget).items() if is_recalled}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, nargs="?", default=Path("benchmarks/trackers"))
    parser.add_argument("--budgets", type=int, nargs="+", default=[2000, 8000, 32_000])
    parser.add_argument("--reuse", action="store_true", help="take the embedded stores as they are")
    parser.add_argument("--node", help="a running node, on which the copies are then left")
    arguments = parser.parse_args()
    corpus = Corpus(arguments.corpus)
    if not arguments.reuse:
        corpus.build_stores()
    with ExitStack() as stack:
        node = arguments.node or stack.enter_context(running_nodes(1, "-Xms1g -Xmx1g"))[0].address
        embedded, cluster = {}, {}
        for domain in {question["domain"] for question in corpus.questions}:
            url = f"opensearch://{node}/recall-{uuid.uuid4().hex[:8]}"
            copy_store(corpus.store(domain), url)
            embedded[domain] = stack.enter_context(Memory(corpus.store(domain)))
            cluster[domain] = stack.enter_context(Memory(url))
        for budget in arguments.budgets:
            here, there = (recalled(corpus, side, budget) for side in (embedded, cluster))
            total = len(corpus.questions)
            print(
                f"{budget:>6}  embedded {len(here) / total:.1%}  cluster {len(there) / total:.1%}"
                f"  ({len(here - there)} lost and {len(there - here)} gained, of {total})",
                flush=True,
            )


if __name__ == "__main__":
    main()
