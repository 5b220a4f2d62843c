"""Finds in a new goal the values for a known one's blanks, however it is worded.

Each stretch of the goal is scored for each blank, by its shape and by the words around it.
"""

import json
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import chain
from operator import attrgetter

from sitelore.atlas.goals import Token, errands, is_name, tokens
from sitelore.methods.advice.scripts import Script
from sitelore.methods.advice.wording import (
    ARTICLES,
    DENIALS,
    IDLE,
    NAMING,
    PREPOSITIONS,
    Senses,
    senses,
    senses_in,
    senses_of,
)

_MAX_TOKENS = 200
_MAX_WORDS = 12  # of a value without quotes
_SPARE_WORDS = 4  # by which it may outgrow the known one
_BEAM = 12
_CUE_WORDS = 3
_START, _END = attrgetter("start"), attrgetter("end")

_LITERAL = re.compile(
    r"(?<!\S)(?:\w+://|[~.]{0,2}/|[#$€£@](?=\w)|\S+?[/\\=](?=\w))(?:[.,;:!?]*+[^\s.,;:!?])*+"
)
_SHAPES = {
    "date": r"\d{1,4}([-/.])\d{1,2}\1\d{2,4}",
    "number": r"[$€£]?\d+(?:[.,]\d+)?%?",
    "url": r"\w+://\S+",
    "path": r"[~.]{0,2}/\S*",
    "json": r"\{.*\}|\[.*\]",
    "email": r"[^\s@]+@[^\s@]+\.\w+",
    "colour": r"#(?=.*[a-f])[0-9a-f]{6}",
}


@lru_cache(maxsize=4096)
def shape_of(value: str) -> str:
    fitting = (shape for shape, form in _SHAPES.items() if re.fullmatch(form, value, re.I | re.S))
    return next(fitting, "")


@dataclass(frozen=True)
class Stretch:
    """Some tokens of a goal as a value, with what stands around them."""

    text: str
    covers: range
    is_quoted: bool
    is_evident: bool  # a quotation, a literal, a number or a name, which can only be a value
    is_plain: bool  # none of its words is any of those
    before: tuple[str, ...]  # nearest first, without articles; "" is the edge of the clause
    after: tuple[str, ...]
    sign: str  # as in #12

    @property
    def is_denied(self) -> bool:
        return self.after[0] in DENIALS

    @cached_property
    def near(self) -> Senses:
        """The words that may say what it is: "due on …", "the … label", "… as its name"."""
        following = self.after if self.after[0] == "as" else self.after[:1]
        said = (
            [word for word in side if word not in IDLE][:1] for side in (self.before, following)
        )
        return senses_in(" ".join(chain.from_iterable(said)))


class Goal:
    def __init__(self, text: str) -> None:
        self.text = text
        self.tokens = tokens(text)
        firsts = sorted({bisect_left(self.tokens, at, key=_START) for at, _ in errands(text)})
        self.errands = list(map(range, firsts, [*firsts[1:], len(self.tokens)]))

    def said(self, covers: range) -> str:
        return self.text[self.tokens[covers[0]].outer[0] : self.tokens[covers[-1]].outer[1]]

    def is_evident(self, index: int) -> bool:
        """A sentence's first word has its capital anyway."""
        word = self.tokens[index]
        if word.is_quoted or word.is_mark or word.text == "I":
            return word.is_quoted
        opens = not index or self.tokens[index - 1].text in ".!?"
        return is_name(word.folded if opens else word.text)

    @cached_property
    def stretches(self) -> list[Stretch]:
        found = [self.stretch(*span, is_literal=True) for span in self._literals()]
        words = self.tokens[:_MAX_TOKENS]
        for first, word in enumerate(words):
            if word.is_quoted:
                found.append(self.stretch(word.start, word.end))
            for last in words[first : first + _MAX_WORDS]:
                if last.is_quoted or last.text in ".!?;{}。" or word.is_mark:
                    break
                if not last.is_mark:
                    found.append(self.stretch(word.start, last.end))
        return found

    def stretch(self, start: int, end: int, is_literal: bool = False) -> Stretch:
        first = bisect_right(self.tokens, start, key=_END)
        covers = range(first, bisect_left(self.tokens, end, key=_START)) or range(0)
        evident = [self.is_evident(index) for index in covers]
        return Stretch(
            self.text[start:end],
            covers,
            is_quoted=len(covers) == 1 and self.tokens[covers[0]].is_quoted,
            is_evident=is_literal or all(evident),
            is_plain=not is_literal and not any(evident),
            before=_cues(self.tokens[: covers.start][: -2 * _CUE_WORDS : -1]),
            after=_cues(self.tokens[covers.stop : covers.stop + 2 * _CUE_WORDS]),
            sign="#" * self.text.endswith("#", 0, start),
        )

    def _literals(self) -> Iterator[tuple[int, int]]:
        """URLs, paths and JSON, whose marks and quotes are their own."""
        head = self.text[: self.tokens[:_MAX_TOKENS][-1].outer[1] + 9] if self.tokens else ""
        quotes = [range(*word.outer) for word in self.tokens if word.is_quoted]
        spans = [m.span() for m in _LITERAL.finditer(head) if not re.fullmatch(r"#\d{,5}", m[0])]
        for opening in re.finditer(r"(?<!\S)[{\[]", head):
            with suppress(ValueError, RecursionError):
                end = json.JSONDecoder().raw_decode(self.text, opening.start())[1]
                spans.append((opening.start(), end))
        return (span for span in spans if not any(span[0] in quote for quote in quotes))


def _cues(words: Sequence[Token]) -> tuple[str, ...]:
    cues = []
    for word in words:
        if word.is_mark or word.is_quoted:
            break
        cues += [word.folded] * (word.folded not in ARTICLES)
    return *cues[:_CUE_WORDS], ""


@dataclass(frozen=True)
class Slot:
    """A known goal's blank, as a pattern for other values."""

    known: Stretch
    options: tuple[str, ...]  # the others that the page offered, in lower case
    cues: Senses
    wording: Senses
    vocabulary: Senses
    is_setting: bool
    is_typed: bool

    def offers(self, value: str) -> bool:
        """An entry of a menu may run on into its description."""
        return value.casefold() in self._openings

    @cached_property
    def _openings(self) -> frozenset[str]:
        options = (each.split(" ") for each in self.options)
        return frozenset(" ".join(words[: n + 1]) for words in options for n in range(len(words)))

    def score(self, new: Stretch, is_borrowed: bool) -> float:
        """Nothing unless the stretch may stand in this blank."""
        known, shape = self.known, shape_of(self.known.text)
        if new.is_denied != known.is_denied or not self._has_shape(new, shape):
            return 0
        is_same = new.text.casefold() == known.text.casefold()
        is_offered = self.offers(new.text) and new.text.casefold() not in IDLE
        left, right = _agree(new.before, known.before), _agree(new.after, known.after)
        is_cued = not self.cues.isdisjoint(new.near) or bool(new.sign and known.sign)
        is_named = new.before[0] in NAMING
        if not (new.is_evident or is_same):
            is_listed = is_offered and (new.text.casefold() in self.options or is_cued or left)
            if not (
                is_listed or self._is_set_off(new, left or (is_cued and known.is_plain), right)
            ):
                return 0
        if is_borrowed:  # from another part of the goal, for "it"
            is_placed = not self.vocabulary.isdisjoint(senses_in(new.before[0]))
            if not (is_cued or is_offered or is_same or is_placed) or new.is_plain:
                return 0
        return (
            2
            + 3 * is_offered
            + is_same
            + 2 * is_cued
            + 2 * left
            + right
            + 1.5 * (is_named and self.is_typed)
            + 1.5 * (new.is_quoted == known.is_quoted)
            + 2 * bool(shape and shape == shape_of(new.text))
            + 0.5 * (new.text[0].isupper() == known.text[0].isupper())
            + 0.5 * (new.text.endswith(".") == known.text.endswith("."))
            - 2 * bool(new.sign and not known.sign)
            - 2 * is_borrowed
            - (not left and {new.before[0], known.before[0]} <= PREPOSITIONS)
            - 1.5 * bool(self.options and not self.is_setting and not is_offered)
        )

    def _has_shape(self, new: Stretch, shape: str) -> bool:
        """A number stands for a number, though v3 may for 2.5; and so for dates, URLs and paths."""
        if not new.is_quoted and len(new.covers) > len(self.known.covers) + _SPARE_WORDS:
            return bool(shape_of(new.text))
        if shape == "number":
            return " " not in new.text and any(map(str.isdigit, new.text))
        if shape == "colour":
            return new.text.startswith("#")
        if shape:
            return shape == shape_of(new.text) or (new.is_quoted and self.known.is_quoted)
        return not new.sign or bool(self.known.sign)

    def _is_set_off(self, new: Stretch, left: bool, right: bool) -> bool:
        """Ordinary words are a value only where the wording around them leaves no doubt."""
        words, known = new.text.casefold().split(), self.known
        if words[-1] in IDLE or words[0] in NAMING | PREPOSITIONS | {"and"}:
            return False
        if words[0] in ARTICLES and new.text[0].islower():
            return False
        is_free_text = not known.is_evident and len(known.covers) > 1
        if not is_free_text and ("," in new.text or not IDLE.isdisjoint(words[1:])):
            is_title = new.text[0].isupper() and new.text.split()[-1][0].isupper()
            return is_title and left and right and "," not in new.text and "and" not in words
        if new.before[0] in NAMING:
            return self.is_typed and (not new.after[0] or new.after[0] in IDLE)
        if not new.before[0] and not known.before[0]:
            left = bool(new.after[0])
        if senses_in(new.text) & self.wording and not (left and right):
            return False
        if known.is_quoted and not new.after[0]:
            return False  # "Close the issue tracker"
        return left and (right or not new.after[0] or new.after[0] in IDLE)


def _agree(ours: Sequence[str], theirs: Sequence[str]) -> bool:
    return ours[0] == theirs[0] or not senses(ours[0]).isdisjoint(senses(theirs[0]))


@lru_cache(maxsize=1024)
def slots_of(script: Script) -> dict[int, Slot]:
    goal, slots = Goal(script.run.workflow.goal), {}
    typed = {stop.typed for stop in script.stops if stop.action and stop.action.verb != "select"}
    for number in script.slots:
        blank = script.blanks[number]
        known = goal.stretch(blank.start, blank.end, bool(shape_of(script.run.values[number])))
        is_entered = number not in script.settings and any(s.typed == number for s in script.stops)
        slots[number] = Slot(
            known,
            tuple(option.casefold() for option in blank.options),
            cues=(known.near - senses_of(script.run.values))
            | senses_in(blank.name if is_entered else ""),
            wording=script.senses,
            vocabulary=script.vocabulary,
            is_setting=number in script.settings,
            is_typed=number in typed and number not in script.settings,
        )
    return slots


@lru_cache(maxsize=512)
def _scores(goal: Goal, script: Script, number: int, is_borrowed: bool) -> list[float]:
    """Of each stretch. A long goal is cut in many ways, and each asks for the same ones."""
    slot = slots_of(script)[number]
    return [slot.score(each, is_borrowed) for each in goal.stretches]


Binding = dict[int, Stretch]


def bind(goal: Goal, part: range, script: Script) -> Binding:
    """The best values in this part of the goal. Where the work is done may be said in another."""

    def worth(index: int) -> float:
        """Of accounting for a token, which would otherwise be left over."""
        word = goal.tokens[index]
        if index not in part or word.is_mark or (word.folded in IDLE and not word.is_quoted):
            return 0
        if goal.is_evident(index):
            return 3 if word.is_quoted else 2
        return 0.3 if senses(word.folded).isdisjoint(script.senses) else -1

    worths = [worth(index) for index in range(len(goal.tokens))]
    beam: list[tuple[float, frozenset[int], Binding]] = [(0.0, frozenset(), {})]
    for number, slot in slots_of(script).items():
        own = _scores(goal, script, number, False)
        scored = [
            (score + sum(worths[index] for index in each.covers), each)
            for place, each in enumerate(goal.stretches)
            if (is_own := each.covers.start in part and each.covers.stop <= part.stop)
            or (slot.is_setting and each.covers.stop - 1 not in part and each.covers)
            if (score := (own if is_own else _scores(goal, script, number, True))[place])
        ]
        best = sorted(scored, key=lambda pair: -pair[0])[:_BEAM]
        longer = [
            (total + score, taken.union(each.covers), bound | {number: each})
            for total, taken, bound in beam
            for score, each in best
            if taken.isdisjoint(each.covers)
        ]
        beam = sorted([*longer, *beam], key=lambda way: -way[0])[:_BEAM]
    return beam[0][2]
