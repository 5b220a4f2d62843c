"""Whether a goal is a known one with other values, and what those values are.

The wording must agree word for word, less articles and a few synonyms. One changed word, as from
"close" to "reopen", makes another task, and no measure of likeness can tell it from a harmless one.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from sitelore.atlas.facts import Recipe
from sitelore.atlas.goals import FILLER, Token, is_name, tokens
from sitelore.atlas.phrases import Phrases
from sitelore.models.words import terms

_SYNONYMS = {
    word: group[0]
    for group in map(terms, ("create add make", "delete remove", "change edit update modify"))
    for word in group
}
_NAMING = {"called", "named", "titled"}
_JOINTS = {"and", "then", "with"}
_FURTHER_STEP = {"and", "then", ".", ";", "!", "?", "。"}
_NEGATIONS = {"not", "no", "never", "don't", "don’t", "without", "except", "unless", "if"}
_SPARE_WORDS = 4  # by which a value without quotes may outgrow the known one

Piece: TypeAlias = Token | int  # of a known goal: a word, or the number of a blank
Values: TypeAlias = dict[int, str]


@dataclass(frozen=True)
class Fit:
    """`values` are by blank. One that is absent belongs to a clause that the new goal lacks."""

    recipe: Recipe
    values: Values
    unmet: tuple[str, ...] = ()  # clauses of the new goal that the known one lacks

    def adapt(self, text: str) -> str:
        """Text of the known run, with the new values in place of its own."""
        known = self.recipe.values
        swaps = {known[n].lower(): new for n, new in self.values.items() if new != known[n]}
        return Phrases(*swaps).replace(text, lambda old: swaps.get(old.lower(), old))


class Goal:
    def __init__(self, text: str) -> None:
        self.text = text
        self._words = tokens(text)

    def fit(self, recipe: Recipe) -> Fit | None:
        pieces = _pieces(recipe)
        if not any(isinstance(piece, Token) and not piece.is_mark for piece in pieces):
            return None  # it would fit every goal
        values = self._bind(pieces, self._words, recipe.values)
        return self._fit_clauses(recipe, pieces) if values is None else Fit(recipe, values)

    def _fit_clauses(self, recipe: Recipe, pieces: list[Piece]) -> Fit | None:
        """The first clauses must agree. Either goal may then add details that the other lacks."""
        known, wanted = _clauses(pieces), _clauses(self._words)
        wanted = wanted[1:] if wanted and _is_polite(wanted[0][1]) else wanted
        if not wanted or (values := self._bind(known[0][1], wanted[0][1], recipe.values)) is None:
            return None
        spare, unmet = known[1:], []
        for _, clause in wanted[1:]:
            bound = ((each, self._bind(each[1], clause, recipe.values)) for each in spare)
            found = [(each, more) for each, more in bound if more is not None]
            if found:
                each, more = max(found, key=lambda pair: _unchanged(recipe, pair[1]))
                spare.remove(each)
                values |= more
            elif not _is_polite(clause):
                unmet.append([word for word in clause if isinstance(word, Token)])
        # Nothing shows which steps a further task took, so they could not be left out.
        if any(is_further or not _has_detail(clause) for is_further, clause in spare):
            return None
        if any(word.text.casefold() in _NEGATIONS for clause in unmet for word in clause):
            return None
        said = (self.text[clause[0].outer[0] : clause[-1].outer[1]] for clause in unmet)
        return Fit(recipe, values, tuple(said))

    def _bind(
        self, pieces: Sequence[Piece], given: Sequence[Piece], known: Sequence[str]
    ) -> Values | None:
        pieces = [piece for piece in pieces if isinstance(piece, int) or not piece.is_mark]
        words = [word for word in given if isinstance(word, Token)]
        # Each way to have read the pieces so far, by the word that it has reached.
        ways: dict[int, Values] = {0: {}}
        for piece in pieces:
            onward: dict[int, Values] = {}
            for reached, values in ways.items():
                if isinstance(piece, int):
                    for end, value in self._values(words, reached, known[piece]):
                        onward.setdefault(end, values | {piece: value})
                    continue
                at = _past_idle(words, reached)
                if at < len(words) and _sense(words[at]) == _sense(piece):
                    onward.setdefault(at + 1, values)
            if not (ways := onward):
                return None
        return next((v for at, v in ways.items() if _past_idle(words, at) == len(words)), None)

    def _values(self, words: Sequence[Token], at: int, known: str) -> Iterator[tuple[int, str]]:
        """What could stand from here in place of a known value, and where it would end."""
        parts = tokens(known)
        may_join = any(map(_is_joint, parts))
        for start in _starts(words, at, opens_with_filler=any(map(_is_filler, parts[:1]))):
            if words[start].is_quoted:
                yield start + 1, words[start].text
            for end in range(start, min(len(words), start + len(parts) + _SPARE_WORDS)):
                value = self.text[words[start].outer[0] : words[end].outer[1]]
                is_same = value.casefold() == known.casefold()
                if words[end].is_quoted and not any(part.is_quoted for part in parts):
                    break
                if _is_joint(words[end]) and not may_join:
                    break
                if is_same or (not words[end].is_mark and _is_like(value, known)):
                    yield end + 1, value


def _starts(words: Sequence[Token], at: int, opens_with_filler: bool) -> Iterator[int]:
    """An article belongs to the value if it has a capital, or if the known value has one too."""
    for start in range(at, len(words)):
        word = words[start]
        if not _is_idle(word):
            yield start
            return
        if (
            _is_filler(word)
            and word.text not in _NAMING
            and (opens_with_filler or word.text.istitle())
        ):
            yield start


def _pieces(recipe: Recipe) -> list[Piece]:
    pieces: list[Piece] = []
    for word in tokens(recipe.goal):
        within = (n for n, b in enumerate(recipe.blanks) if b.start <= word.start < b.end)
        blank = next(within, None)
        if blank is not None:
            pieces += [blank] * (blank not in pieces[-1:])
        elif not _is_filler(word):
            pieces.append(word)
    return pieces


def _clauses(pieces: Sequence[Piece]) -> list[tuple[bool, list[Piece]]]:
    """Each with whether it asks for a further task, and not for a detail of the first."""
    clauses: list[tuple[bool, list[Piece]]] = [(False, [])]
    lists_details = False
    for piece in pieces:
        if isinstance(piece, int) or not _is_joint(piece):
            clauses[-1][1].append(piece)
            continue
        joint = piece.text.casefold()
        is_further = joint in _FURTHER_STEP and not (joint == "and" and lists_details)
        lists_details = joint == "with" or (lists_details and not is_further)
        clauses.append((is_further or (clauses[-1][0] and not clauses[-1][1]), []))
    return [clause for clause in clauses if clause[1]]


def _is_polite(clause: Sequence[Piece]) -> bool:
    return all(isinstance(piece, Token) and _is_filler(piece) for piece in clause)


def _has_detail(clause: Sequence[Piece]) -> bool:
    """A lone word, as in "with options {…}", only introduces details."""
    return len(clause) == 1 or any(isinstance(piece, int) or piece.is_quoted for piece in clause)


def _unchanged(recipe: Recipe, values: Values) -> int:
    return sum(recipe.values[blank] == value for blank, value in values.items())


def _is_like(value: str, known: str) -> bool:
    """A number stands for a number, and a name for a name."""
    words = value.split()
    if known[0].isdigit() and " " not in known:
        return len(words) == 1 and any(map(str.isdigit, value))
    if is_name(known):
        return is_name(value) and (len(words) == 1 or " " in known or all(map(is_name, words)))
    return " " in known or len(words) <= 2 or all(map(is_name, words))


def _sense(word: Token) -> list[str]:
    return [_SYNONYMS.get(term, term) for term in terms(word.text)]


def _past_idle(words: Sequence[Token], at: int) -> int:
    while at < len(words) and _is_idle(words[at]):
        at += 1
    return at


def _is_idle(word: Token) -> bool:
    return word.is_mark or _is_filler(word)


def _is_filler(word: Token) -> bool:
    return not word.is_quoted and word.text.casefold() in FILLER


def _is_joint(word: Token) -> bool:
    return word.is_mark or (not word.is_quoted and word.text.casefold() in _JOINTS)
