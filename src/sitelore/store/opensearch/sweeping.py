"""Deletes the units, gists, screenshots and memos that no run names any more."""

import uuid
from collections.abc import Iterator
from functools import partial
from typing import Any

from msgspec.structs import replace

from sitelore.store.opensearch.index import Index, batches, columns, one_of, pages, value
from sitelore.store.opensearch.ledger import Debt
from sitelore.store.opensearch.parts import Parts
from sitelore.store.opensearch.references import named
from sitelore.store.opensearch.turns import Turn

_BATCH = 1000


def sweep(parts: Parts) -> None:
    """Settles every debt: ours, and those of writers that failed or died."""
    if any(parts.ledger.debts()):
        parts.turns.sweep(partial(_settle_debts, parts))


def look_for_strays(parts: Parts) -> None:
    """Goes through the whole store, and records as debts whatever no run seems to name."""
    everything = {
        "units": _keys(parts.units, "key"),
        "gists": _keys(parts.gists, "key"),
        "lives": _keys(parts.memos, "life"),
        "screenshots": map(set, batches(parts.screenshots.names(), _BATCH)),
    }
    for kind, found in everything.items():
        for keys in found:
            if strays := _unnamed(parts, Debt(**{kind: keys})):
                parts.ledger.owe(uuid.uuid4().hex, strays)


def _settle_debts(parts: Parts, turn: Turn) -> None:
    for index in (parts.runs, parts.memos):
        index.refresh()
    for key, debt in parts.ledger.debts():
        if unnamed := _unnamed(parts, debt):
            # Before any delete, so that a reader can tell when one has cut through its snapshot.
            parts.ledger.change_settings(lambda held: replace(held, sweeps=held.sweeps + 1))
            _delete(parts, unnamed, turn)
        turn.confirm()
        parts.ledger.settle([key])


def _unnamed(parts: Parts, debt: Debt) -> Debt:
    search = parts.runs.search
    return Debt(
        debt.units - named(search, "units", debt.units),
        debt.gists - named(search, "gists", debt.gists),
        debt.screenshots - named(search, "screenshots", debt.screenshots),
        debt.lives - named(search, "life", debt.lives),
    )


def _delete(parts: Parts, unnamed: Debt, turn: Turn) -> None:
    memos = pages(parts.memos.search, {"query": one_of("life", unnamed.lives)} | columns("key"))
    for index, keys in (
        (parts.units, unnamed.units),
        (parts.gists, unnamed.gists),
        (parts.memos, {value(hit, "key") for hits in memos for hit in hits}),
    ):
        for batch in batches(keys, _BATCH):
            turn.confirm()
            index.delete(batch)
    for names in batches(unnamed.screenshots, _BATCH // 10):
        turn.confirm()
        parts.screenshots.remove(names)


def _keys(index: Index, field: str) -> Iterator[set[Any]]:
    index.refresh()
    return ({value(hit, field) for hit in hits} for hits in pages(index.search, columns(field)))
