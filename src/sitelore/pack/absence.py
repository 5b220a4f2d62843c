"""Notes that a label which the question quotes is on none of the screens shown."""

from collections.abc import Sequence

from sitelore.evidence import Item
from sitelore.models.words import terms
from sitelore.pack.markdown import inert
from sitelore.search.candidates import Showing
from sitelore.store.backend import Haystack

_MAX_LABELS = 5
_CITED = 3


def absence_note(
    haystack: Haystack, labels: Sequence[str], items: Sequence[Item], showings: Sequence[Showing]
) -> Item | None:
    """Checks the whole of each cited page, including what the pack left out of it."""
    missing = _missing(labels, [item.text for item in items])
    if missing:
        parts = haystack.units({key for showing in showings for key in showing.view.parts})
        missing = _missing(missing, [unit.text for unit in parts.values()])
    citations = tuple(c for item in items if item.kind == "screen" for c in item.citations)
    if not missing or not citations:
        return None
    quoted = ", ".join(f'"{label}"' for label in missing[:_MAX_LABELS])
    where = ", ".join(map(str, citations[:_CITED])) + (", …" if len(citations) > _CITED else "")
    verb = "appears" if len(missing) == 1 else "appear"
    return Item(
        kind="absence",
        text="## Not seen\n"
        + inert(f"{quoted} {verb} nowhere on the screens shown here ({where})."),
        citations=citations,
        why="the question quotes it, and no screen that this pack shows has those words in a row",
    )


def _missing(labels: Sequence[str], texts: Sequence[str]) -> list[str]:
    if not labels:
        return []
    seen = " \n ".join(" ".join(terms(text)) for text in texts)
    return [label for label in labels if f" {' '.join(terms(label))} " not in f" {seen} "]
