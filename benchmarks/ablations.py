"""The fast method with one part taken out. The product itself has no such switches."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any
from unittest.mock import patch

from sitelore.page.text import text_of
from sitelore.search import retrieve
from sitelore.search.site_names import Naming


def _replacing(name: str, stand_in: object) -> Callable[[], AbstractContextManager[Any]]:
    return lambda: patch(f"sitelore.{name}", stand_in)


def _without_stories(kind: str) -> Callable[[], AbstractContextManager[Any]]:
    whole = retrieve._best_stories
    return _replacing(
        "search.retrieve._best_stories",
        lambda *arguments: [unit for unit in whole(*arguments) if unit.kind != kind],
    )


def _nothing(*arguments: object) -> None:
    return None


ABLATIONS = {
    "dense search": _replacing("memory.vectors.Vectors.embed_question", _nothing),
    "removal of framing": _replacing("search.question._without_framing", lambda text: ("", text)),
    "shares for compared pages": _replacing("search.question._subjects", lambda core: []),
    "site names": _replacing("search.rank.namings", lambda ss, _: {s.site: Naming() for s in ss}),
    "pooling by site": _replacing("search.rank._favour_likely_sites", _nothing),
    "a cap on one topic": _replacing("search.retrieve._FURTHER_OF_A_TOPIC", 1),
    "the question's screenshot": _replacing("methods.fast.find_pictures", lambda *_: []),
    "merging of siblings": _replacing("search.rank.group_siblings", lambda ss: [[s] for s in ss]),
    "marking of chrome": _replacing("search.rank.mark_chrome", _nothing),
    "variants as differences": _replacing("search.variants._pair_variants", _nothing),
    "share for neighbours": _replacing("search.rank._share_with_neighbours", _nothing),
    "trimming": _replacing(
        "pack.screens.brief", lambda lines, _: [text_of(line) for line in lines]
    ),
    "changes": _without_stories("change"),
    "pitfalls": _without_stories("pitfall"),
    "workflows": _without_stories("workflow"),
    "joined paths": _replacing("methods.fast.find_path", _nothing),
}
