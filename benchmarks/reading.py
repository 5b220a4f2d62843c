"""Writes 40 set-aside questions with their packs, one file each, for a reader to answer.

    python -m benchmarks.reading CORPUS FOLDER

The files hold no answer and no label. Run `benchmarks.recall` on the corpus first.
"""

import argparse
import random
from pathlib import Path

from benchmarks.corpus import Corpus
from sitelore import Memory
from sitelore.bench.metrics import recalled

QUESTIONS = 40


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--budget", type=int, default=8000)
    arguments = parser.parse_args()
    corpus = Corpus(arguments.corpus)
    arguments.folder.mkdir(parents=True, exist_ok=True)
    questions = random.Random(0).sample(corpus.set_aside, min(QUESTIONS, len(corpus.set_aside)))
    hits = 0
    for number, question in enumerate(questions, 1):
        with Memory(corpus.store(question["domain"]), create=False) as memory:
            pack = str(memory.query(question["question"], corpus.image(question), arguments.budget))
        hits += recalled(question["evidence"], pack)
        text = f"# Evidence\n\n{pack}\n\n# Question\n\n{question['question']}\n"
        (arguments.folder / f"{number:02}.md").write_text(text, encoding="utf-8")
    print(f"evidence recall of these packs: {hits} of {len(questions)}")


if __name__ == "__main__":
    main()
