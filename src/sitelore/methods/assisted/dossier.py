"""The evidence that a model has been shown, numbered so that it can say what it quotes."""

from collections.abc import Iterable, Sequence

from sitelore.evidence import Item
from sitelore.models.messages import Part
from sitelore.pack.build import pack_tokens
from sitelore.pack.markdown import fenced

_FRAME_TOKENS = 12  # an item's number and fence
_NEWS = 0.1  # the least share of an item's text that must be new


class Dossier:
    def __init__(self) -> None:
        self.items: list[Item] = []

    def numbered(self, number: int) -> Item | None:
        return self.items[number - 1] if 0 < number <= len(self.items) else None

    def show(self, items: Iterable[Item]) -> list[Part]:
        """Each item is fenced whole, since even its heading is a page's text."""
        parts: list[Part] = []
        for item in items:
            if item not in self.items:
                self.items.append(item)
            parts.append(f"Item {self.items.index(item) + 1}:\n{fenced([item.text])}")
            parts += [item.screenshot] if item.screenshot else []
        return parts


def shown_tokens(items: Sequence[Item]) -> int:
    return pack_tokens(items) + _FRAME_TOKENS * len(items)


def fitting(items: Iterable[Item], tokens: int, beside: Sequence[Item] = ()) -> list[Item]:
    """In order, those that fit, and that add to each other and to the items `beside` them.

    A note that a label is on none of the screens shown holds only in the pack that it came from.
    """
    kept = []
    known = {line for item in beside for line in _body(item)}
    for item in (item for item in items if item.kind != "absence"):
        lines = _body(item)
        news = sum(len(line) for line in lines if line not in known)
        is_news = news > _NEWS * sum(map(len, lines)) or bool(item.screenshot)
        if is_news and (cost := shown_tokens([item])) <= tokens:
            kept.append(item)
            known.update(lines)
            tokens -= cost
    return kept


def _body(item: Item) -> list[str]:
    """Its lines, each with its heading: two screens that have the same form are two facts."""
    heading, *lines = item.text.split("\n")
    return [f"{heading}\n{line}" for line in lines[1:] or lines if not line.startswith(("`", "[…"))]
