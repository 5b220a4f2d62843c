"""The fast method with one part taken out. The product itself has no such switches."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any
from unittest.mock import patch

from msgspec.structs import replace

from sitelore.pack.trim import whole
from sitelore.search import retrieve
from sitelore.search.score import Weights, fitted_weights

Ablation = Callable[[], AbstractContextManager[Any]]


def _replacing(name: str, stand_in: object) -> Ablation:
    return lambda: patch(f"sitelore.{name}", stand_in)


def _zeroing(*columns: str) -> Ablation:
    """The other weights are not fitted again."""

    def weights(has_meaning: bool) -> Weights:
        fitted = fitted_weights(has_meaning)
        ranking, apps = (
            {name: weight * (name not in columns) for name, weight in each.items()}
            for each in (fitted.ranking, fitted.apps)
        )
        return replace(fitted, ranking=ranking, apps=apps)

    return _replacing("methods.fast.fitted_weights", weights)


def _without_stories(*kinds: str) -> Ablation:
    best = retrieve._best_stories
    return _replacing(
        "search.retrieve._best_stories",
        lambda *arguments: [unit for unit in best(*arguments) if unit.kind not in kinds],
    )


ABLATIONS = {
    "dense search": _replacing("memory.vectors.Vectors.embed_question", lambda *_: None),
    "what agents said": _replacing("search.hits.Mention.kind", lambda: "none"),
    "interface before records": _zeroing("record", "crowd"),
    "synonyms": _replacing("search.question.synonyms", lambda *_: []),
    "the skipping of repeats": _replacing("search.select._STRICTNESS", 0),
    "the choice of application": _zeroing("setting", "tasks", "telling", "named", "unnamed"),
    "the question's screenshot": _replacing("search.retrieve.find_pictures", lambda *_: []),
    "shares for compared pages": _replacing("search.question._subjects", lambda core: []),
    "variants as differences": _replacing("pack.screens.original_of", lambda *_: None),
    "trimming": _replacing("pack.screens.brief", lambda lines, _: whole(lines)),
    "changes": _without_stories("change"),
    "workflows and stretches": _without_stories("workflow", "stretch"),
}
