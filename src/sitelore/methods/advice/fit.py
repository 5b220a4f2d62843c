"""Whether a goal is a known one with other values, and what those values are.

The wording must agree word for word, less articles and a few synonyms. One changed word, as from
"close" to "reopen", makes another task, and no measure of likeness can tell it from a harmless one.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from sitelore.atlas.facts import Recipe
from sitelore.atlas.goals import FILLER, Phrases, Token, is_name, tokens
from sitelore.models.text import terms

_JOINTS = {"and", "then", "with"}
_FURTHER_TASK = {"and", "then", ".", ";", "!", "?", "。"}
_SETTINGS = {"in", "on", "at", "from", "for", "as", "under", "using", "after", "before", "when"}
_DETAIL_WORDS = 2

Piece: TypeAlias = Token | int  # a word, or in a known goal the number of a blank

_SYNONYMS = {
    word: group[0]
    for group in map(terms, ("create add make", "delete remove", "change edit update modify"))
    for word in group
}
_NAMING = {"called", "named", "titled"}
_NEGATIONS = {"not", "no", "never", "don't", "don’t", "without", "except", "unless", "if"}
_SPARE_WORDS = 4  # by which a value without quotes may outgrow the known one

Values: TypeAlias = dict[int, str]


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
        if not any(isinstance(piece, Token) and not is_joint(piece) for piece in pieces):
            return None  # it would fit every goal
        values = self._bind(pieces, self._words, recipe.values)
        return self._fit_clauses(recipe, pieces) if values is None else Fit(recipe, values)

    def _fit_clauses(self, recipe: Recipe, pieces: list[Piece]) -> Fit | None:
        """The first clauses must agree. Either goal may then add details that the other lacks."""
        known, wanted = clauses(pieces), clauses(self._words)
        values = self._bind(known[0].pieces, wanted[0].pieces, recipe.values) if wanted else None
        if values is None:
            return None
        spare, unmet = known[1:], []
        for clause in wanted[1:]:
            bound = ((old, self._bind(old.pieces, clause.pieces, recipe.values)) for old in spare)
            if found := [(old, more) for old, more in bound if more is not None]:
                old, more = max(found, key=lambda pair: _unchanged(recipe, pair[1]))
                spare.remove(old)
                values |= more
            else:
                unmet.append(clause)
        if not _can_differ(recipe, spare, unmet):
            return None
        said = (self.text[each.words[0].outer[0] : each.words[-1].outer[1]] for each in unmet)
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
        may_join = any(map(is_joint, parts))
        for start in _starts(words, at, opens_with_filler=any(map(is_filler, parts[:1]))):
            if words[start].is_quoted:
                yield start + 1, words[start].text
            for end in range(start, min(len(words), start + len(parts) + _SPARE_WORDS)):
                value = self.text[words[start].outer[0] : words[end].outer[1]]
                is_same = value.casefold() == known.casefold()
                if words[end].is_quoted and not any(part.is_quoted for part in parts):
                    break
                if is_joint(words[end]) and not may_join:
                    break
                if is_same or (not words[end].is_mark and _is_like(value, known)):
                    yield end + 1, value


def _starts(words: Sequence[Token], at: int, opens_with_filler: bool) -> Iterator[int]:
    """An article belongs to the value if it has a capital, or if the known value has one too."""
    for start in range(at, len(words)):
        word = words[start]
        if not is_idle(word):
            yield start
            return
        if (
            is_filler(word)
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
        elif not is_filler(word):
            pieces.append(word)
    return pieces


def _can_differ(recipe: Recipe, spare: Sequence[Clause], unmet: Sequence[Clause]) -> bool:
    """Whether the route holds though the one goal has `spare` clauses, and the other `unmet`."""
    if any(word.text.casefold() in _NEGATIONS for clause in unmet for word in clause.words):
        return False
    if unmet and not all(clause.is_listed for clause in spare):
        return False  # the one may stand in place of the other
    # Nothing shows which steps a further task took, so they could not be left out.
    pressed = (s.action.name for s in recipe.stops if s.action and s.action.role == "button")
    verbs = {term for name in pressed for term in terms(name)[:1]}
    return all(
        clause.is_detail and verbs.isdisjoint(terms(" ".join(w.text for w in clause.words[:1])))
        for clause in spare
    )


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
    while at < len(words) and is_idle(words[at]):
        at += 1
    return at
