"""Baselines: raw three-state slices, ranked by BM25 or by the default embedding model."""

import sqlite3
from collections.abc import Callable

import numpy as np

from benchmarks import peer
from benchmarks.corpus import Corpus, Question
from sitelore.models.embedding import load_embedder
from sitelore.models.settings import DEFAULT_EMBEDDER

Baseline = Callable[[Question], str]

_RETURNED = 50


def by_bm25(corpus: Corpus) -> Baseline:
    slices = _slices(corpus)
    databases = {domain: sqlite3.connect(":memory:") for domain in slices}
    for domain, db in databases.items():
        db.execute("CREATE VIRTUAL TABLE state USING fts5(text)")
        db.executemany("INSERT INTO state VALUES (?)", ((text,) for text in slices[domain]))

    def retrieve(question: Question) -> str:
        rows = peer.search(databases[question["domain"]], question["question"])
        return "\n".join(slices[question["domain"]][row - 1] for row in rows)

    return retrieve


def by_embedding(corpus: Corpus) -> Baseline:
    slices = _slices(corpus)
    model = load_embedder(DEFAULT_EMBEDDER)
    vectors = {domain: model.embed(texts) for domain, texts in slices.items()}

    def retrieve(question: Question) -> str:
        cosines = vectors[question["domain"]] @ model.embed([question["question"]])[0]
        return "\n".join(slices[question["domain"]][i] for i in np.argsort(-cosines)[:_RETURNED])

    return retrieve


def _slices(corpus: Corpus) -> dict[str, list[str]]:
    slices: dict[str, list[str]] = {}
    for trajectory in corpus.trajectories.values():
        texts = [state.text for state in trajectory.states]
        around = ("\n".join(texts[max(i - 1, 0) : i + 2]) for i in range(len(texts)))
        slices.setdefault(trajectory.to_dict()["domain"], []).extend(around)
    return slices
