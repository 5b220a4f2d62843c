"""Compares the token estimate with SmolLM2's tokenizer on real packs, or fits it anew.

    python -m benchmarks.tokens CORPUS... [--fit]

Run `benchmarks.recall` on the corpora first, which builds their stores.
"""

import argparse
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

from benchmarks.corpus import Corpus, Question
from sitelore import Memory, Pack
from sitelore.models.text import WEIGHTS, byte_classes

REFERENCE = "HuggingFaceTB/SmolLM2-135M-Instruct"
BUDGETS = (2000, 8000)


def reference_counter() -> Callable[[str], int]:
    tokenizer = Tokenizer.from_file(hf_hub_download(REFERENCE, "tokenizer.json")).compile()
    return lambda text: len(tokenizer.encode(text).ids)


def packs(corpus: Corpus, questions: list[Question], budget: int) -> Iterator[Pack]:
    for domain in sorted({question["domain"] for question in questions}):
        with Memory(corpus.store(domain), create=False) as memory:
            asked = (q["question"] for q in questions if q["domain"] == domain)
            yield from (memory.query(question, budget=budget) for question in asked)


def fit(texts: list[str], count: Callable[[str], int]) -> dict[bytes, float]:
    """Least squares on the relative error."""
    classes = [byte_classes(text) for text in texts]
    counts = np.array([[each.count(pattern) for pattern in WEIGHTS] for each in classes])
    truths = np.array([count(text) for text in texts])
    solution = np.linalg.lstsq(counts / truths[:, np.newaxis], np.ones(len(texts)))[0]
    return dict(zip(WEIGHTS, solution.round(3).tolist(), strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path, nargs="+")
    parser.add_argument("--fit", action="store_true", help="on the items of the tuning questions")
    arguments = parser.parse_args()
    corpora = [Corpus(folder) for folder in arguments.corpora]
    count = reference_counter()
    if arguments.fit:
        items = {i.text for c in corpora for pack in packs(c, c.tuning, 8000) for i in pack.items}
        print(fit(sorted(items), count))
        return
    for corpus in corpora:
        for budget in BUDGETS:
            found = [pack for pack in packs(corpus, corpus.questions, budget) if pack.items]
            errors = np.array([pack.tokens / count(str(pack)) - 1 for pack in found])
            within = (abs(errors) <= 0.1).mean()
            print(f"{corpus.name} {budget}: {within:.1%} within 10%, mean {errors.mean():+.1%}")


if __name__ == "__main__":
    main()
