"""Replays the tool calls with which a model worked through questions that `fast` misses.

    python -m benchmarks.misses [CORPUS] [--show] [--reuse]

It says what the calls cost today and whether their results hold the labelled evidence. It calls no
model, so it measures the tools and not `deep`.
"""

import argparse
import json
from contextlib import closing
from pathlib import Path

from benchmarks.corpus import Corpus
from sitelore import SiteloreError
from sitelore.bench.metrics import recalled
from sitelore.filters import EVERYTHING
from sitelore.memory.engine import Engine
from sitelore.models.text import text_tokens

CALLS = Path(__file__).with_suffix(".jsonl")


def result_of(engine: Engine, tool: str, arguments: dict) -> str:
    try:
        return "\n".join(item.text for item in engine.explore(tool, arguments, EVERYTHING))
    except SiteloreError as error:
        return str(error)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, nargs="?", default=Path("benchmarks/trackers"))
    parser.add_argument("--show", action="store_true", help="print each call and its result")
    parser.add_argument("--reuse", action="store_true", help="take the stores as they are")
    arguments = parser.parse_args()
    corpus = Corpus(arguments.corpus)
    if not arguments.reuse:
        corpus.build_stores()
    questions = {question["id"]: question for question in corpus.tuning}
    for miss in map(json.loads, CALLS.read_text().splitlines()):
        if miss["corpus"] != corpus.name:
            continue
        question = questions[miss["id"]]
        with closing(Engine(corpus.store(question["domain"]), create=False)) as engine:
            results = [result_of(engine, *call) for call in miss["calls"]]
        if arguments.show:
            print(question["question"])
            for call, result in zip(miss["calls"], results, strict=True):
                print(json.dumps(call), result, sep="\n")
        text = "\n".join(results)
        held = "with" if recalled(question["evidence"], text) else "without"
        print(f"{miss['id']}: {len(results)} calls, {text_tokens(text)} tokens, {held} the label")


if __name__ == "__main__":
    main()
