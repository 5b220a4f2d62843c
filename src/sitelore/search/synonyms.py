"""What an interface may call the things that a question names: a "basket" is a "cart".

A small embedding model knows few of these, and no word index does. `synonyms.txt` is English.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from importlib.resources import files
from typing import NamedTuple, TypeAlias

from sitelore.models.text import terms

_LONGEST = 3  # words of a phrase
_AMBIGUITY = 0.25  # how much a phrase's other meanings take from each

Phrase: TypeAlias = tuple[str, ...]


class Synonym(NamedTuple):
    said: Phrase
    meant: Phrase
    weight: float


def synonyms(words: Sequence[str], weights: Mapping[str, float]) -> Iterator[Synonym]:
    """For a question's terms in order, with their weights. None that it already has."""
    sizes = range(1, _LONGEST + 1)
    for said in dict.fromkeys(tuple(words[n : n + s]) for s in sizes for n in range(len(words))):
        weight, meanings = max(weights.get(term, 0) for term in said), _meanings().get(said, ())
        for meant in meanings if weight else ():
            if not weights.keys() >= set(meant):
                yield Synonym(said, meant, weight / len(meanings) ** _AMBIGUITY)


@cache
def _meanings() -> Mapping[Phrase, Mapping[Phrase, None]]:
    meanings: dict[Phrase, dict[Phrase, None]] = defaultdict(dict)
    for line in files(__package__).joinpath("synonyms.txt").read_text("utf-8").splitlines():
        if line and not line.startswith("#"):
            labels, others = (
                [tuple(terms(p)) for p in side.split(",")] for side in line.split(":")
            )
            for said in (*labels, *others):
                meanings[said].update((label, None) for label in labels if label != said)
    return meanings
