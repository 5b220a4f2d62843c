"""Splits a goal into what it asks for, the details of that, and any further task."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from sitelore.atlas.goals import FILLER, Token

_JOINTS = {"and", "then", "with"}
_FURTHER_TASK = {"and", "then", ".", ";", "!", "?", "。"}
_SETTINGS = {"in", "on", "at", "from", "for", "as", "under", "using", "after", "before", "when"}
_DETAIL_WORDS = 2

Piece: TypeAlias = Token | int  # a word, or in a known goal the number of a blank


@dataclass
class Clause:
    is_further: bool = False
    is_listed: bool = False  # after "with"
    pieces: list[Piece] = field(default_factory=list)

    @property
    def words(self) -> list[Token]:
        return [piece for piece in self.pieces if isinstance(piece, Token)]

    @property
    def is_detail(self) -> bool:
        """Such as "priority High". A lone word, as in "with options {…}", only opens a list."""
        has_value = any(isinstance(piece, int) or piece.is_quoted for piece in self.pieces)
        if self.is_listed:
            return has_value or len(self.pieces) == 1
        return has_value and not self.is_further and len(self.words) <= _DETAIL_WORDS

    @property
    def is_empty(self) -> bool:
        return all(isinstance(piece, Token) and is_filler(piece) for piece in self.pieces)


def clauses(pieces: Sequence[Piece]) -> list[Clause]:
    found = [Clause()]
    for piece in pieces:
        last = found[-1]
        if isinstance(piece, int) or not is_joint(piece):
            last.pieces.append(piece)
            continue
        joint = piece.text.casefold()
        is_further = joint in _FURTHER_TASK and not (joint == "and" and last.is_listed)
        is_listed = joint == "with" or (last.is_listed and not is_further)
        found.append(Clause(is_further or (last.is_further and last.is_empty), is_listed))
    found = [clause for clause in found if not clause.is_empty]
    # "In Storefront, …" only says where. What to do comes next.
    if len(found) > 1 and any(word.text.casefold() in _SETTINGS for word in found[0].words[:1]):
        found[:2] = [Clause(pieces=found[0].pieces + found[1].pieces)]
    return found


def is_filler(word: Token) -> bool:
    return not word.is_quoted and word.text.casefold() in FILLER


def is_idle(word: Token) -> bool:
    return word.is_mark or is_filler(word)


def is_joint(word: Token) -> bool:
    return word.is_mark or (not word.is_quoted and word.text.casefold() in _JOINTS)
