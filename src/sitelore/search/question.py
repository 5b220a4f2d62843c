"""Reads a question: what it asks about, what is only framing, and what kind of answer it needs.

Its shape does most of the work, in any language: sentences, quotes, choices and question marks.
All that is English stands in `_ENGLISH` or among the synonyms, and only sharpens the result.
"""

import re
from collections.abc import Callable
from enum import StrEnum
from heapq import nlargest
from itertools import pairwise
from typing import NamedTuple

from msgspec import Struct

from sitelore.models.text import terms
from sitelore.models.vectors import Vector
from sitelore.search.synonyms import Synonym, synonyms

# How much a word counts, by where it stands.
_ASIDE = 0.3  # in one of several choices, most of them wrong, or after the last question mark
_QUOTED = 1.3
_PAGE_WORD = 0.4
_SYNONYM = 0.6  # in a search; ranking has a weight of its own
_SETTING = 0.4  # an opening that counts for less than this only sets the scene
_MAX_TERMS = 64
_MAX_SYNONYMS = 64
_MAX_SUBJECTS = 12


class Cue(StrEnum):
    FORM = "form"
    HOW = "how"
    WHY = "why"
    AFTER = "after"
    WHOLE_LIST = "whole list"


def _any_of(words: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{words})\b", re.IGNORECASE)


class _Language(Struct, frozen=True):
    function_words: frozenset[str]
    page_words: frozenset[str]  # they say what kind of thing is wanted, and seldom which
    about_the_reply: re.Pattern[str]
    clause_end: re.Pattern[str]
    enumerations: tuple[re.Pattern[str], ...]
    enumeration_joint: re.Pattern[str]
    origin: re.Pattern[str]
    cues: dict[Cue, re.Pattern[str]]


_NAME = r"(?<![\w-])[\w-]++(?: [\w-]++){0,2}"
_ENGLISH = _Language(
    function_words=frozenset(
        terms(
            """a about after again also am among an and any are as at be because been before being
            both but by can could did do does doing during each either else for from had has have
            having he her here him his how i if in into is it its just let like m may me might more
            most much my no nor not now of on once one only or other our own please re s she should
            so some such t than that the their them then there these they this those though through
            to too until up us ve very versus vs want was we were what when where whether which
            while who whose why will with would you your true false say tell remember many"""
        )
    ),
    page_words=frozenset(
        terms(
            """page screen form field button link label click shown show display appear see look
            option value default top bottom left right first second third last two three four five
            list dropdown box tab text word exact use using get go need open name called"""
        )
    ),
    about_the_reply=re.compile(
        r"\b(?:your|the|an?|final|short) (?:\w+ )?answer\b|\byour (?:reply|response)\b"
        r"|^(?:please )?(?:answer|respond|reply|say|tell me|give|separate|wrap|use|do not)\b"
        r".{0,200}\b(?:only|single|words?|phrases?|letters?|digits|commas?|semicolons?|english|true|so)\b",
        re.IGNORECASE,
    ),
    clause_end=re.compile(r", |,? and (?=I\b|we\b)"),
    enumerations=(
        re.compile(rf"{_NAME}(?: (?:vs\.?|versus) {_NAME})+", re.IGNORECASE),
        re.compile(rf"{_NAME}(?: ?/ ?{_NAME}){{2,}}"),
        re.compile(rf"{_NAME}(?:, {_NAME})+,? (?:and|or) (?:the )?{_NAME}"),
        re.compile(
            r"(?:(?<=compare )|(?<=between )|(?<=both ))"
            r".{3,90}? (?:and|with|to) .{3,90}?(?=[.,?:]|$)",
            re.IGNORECASE,
        ),
    ),
    enumeration_joint=re.compile(r" (?:vs\.?|versus|and|or|with) |[/,]", re.IGNORECASE),
    origin=re.compile(
        r"\b(?:from|starting (?:at|on)|(?:am|[’']m) (?:\w+ )?on) (.{3,50}?)(?= to | and |[.,?]|$)",
        re.IGNORECASE,
    ),
    cues={
        Cue.FORM: _any_of("forms?|fields?|fill"),
        Cue.HOW: _any_of(
            r"how (?:do|can|should|to|would|did|are|is)|steps?|sequence|route|procedure|workflow"
            r"|path|get to|navigate|reach|(?:what|where|which \w+) (?:should|do) (?:i|we)"
            r"|how many (?:actions|clicks)|(?:have|need) to|earlier|last time|previous(?:ly)?"
            r"|in order|way to"
        ),
        Cue.WHY: _any_of(
            r"why|fail\w*|wrong|errors?|stuck|nothing|cannot|can[’']t|won[’']t|does ?n[o’']t work"
            r"|instead|times? out|timeout|missing|going on|cause|fix|explanation"
            r"|what now|trap|pitfalls?|but"
        ),
        Cue.AFTER: _any_of(
            r"after(?:wards)?|happens?|changes?|becomes?|appears?|(?:if|when|once) (?:i|we|you)"
            r"|messages?|banner|notice|toast|pops? up"
        ),
        Cue.WHOLE_LIST: _any_of(
            r"how many|number of|count|all|every|order|first|second|third|last|between|before"
            r"|after|follows?|next|not|no|none|missing|lacks?|absent|only|is there|are there|any"
            r"|exists?|available|which of|options|choices|largest|smallest|most|least|list"
        ),
    },
)

_SENTENCE_END = re.compile(r"(?<=[.?!])(?<!\b\w\.\w\.)(?<!\bvs\.)\s++|(?<=[。？！])|\n++")
_QUESTION_MARK = re.compile("[?？؟]")
_CHOICE = re.compile(r"^[ \t]*+(?:\(?[^\W\d][.)]|[-•])[ \t]++(.+)$", re.MULTILINE)
_MARKUP = re.compile(r"`?\\[a-z]++\{[^{}]*+\}`?")
_QUOTE = re.compile(
    r"`([^`\n]{2,80})`|\"([^\"\n]{2,80})\"|[“«]([^”»\n]{2,80})[”»]|(?<!\w)'([^'\n]{2,80})'(?!\w)"
)
# Some questions list the agent's actions, as in click(bid: str), noop(), go_back().
_SIGNATURES = re.compile(r"(?:\b\w++\((?:[^():=]*+[:=][^()]*+)?\)[,\s]*+){3,}")


class Meaning(NamedTuple):
    """A question's vectors; None where there is no embedder, or no setting."""

    core: Vector | None = None
    setting: Vector | None = None


class Question(Struct, frozen=True):
    setting: str  # an opening that only says where the asker is
    core: str  # without framing or choices
    weights: dict[str, float]  # by term
    synonyms: list[Synonym]
    sought: dict[str, float]  # the weights, with those of the synonyms' terms
    scene: frozenset[str]  # the terms that may say which site is meant
    pairs: list[tuple[str, str]]  # terms that stand side by side
    labels: list[str]  # what it quotes
    subjects: list[frozenset[str]]  # the terms of each thing that it compares
    origin: str  # where the asker says they start from
    cues: frozenset[Cue]

    def meaning(self, embed: Callable[[str], Vector | None]) -> Meaning:
        core = embed(self.core)
        return Meaning(core, embed(self.setting) if self.setting and core is not None else None)


def read_question(text: str) -> Question:
    choices = _CHOICE.findall(text)
    if len(choices) < 2:
        choices = []
    sentences, asides = _sentences(_CHOICE.sub("", text) if choices else text)
    opening, rest = _opening(sentences)
    share = _share_of(opening, rest)
    core = (rest if share < _SETTING else " ".join(sentences)) or text
    labels = _quoted(" ".join(sentences))
    weights = _weigh(
        [
            (opening, share),
            (rest, 1.0),
            *((aside, _ASIDE) for aside in (*choices, *asides)),
            *((label, _QUOTED) for label in labels),
        ]
    )
    pairs = (pair for passage in (core, *choices) for pair in pairwise(terms(passage)))
    others = nlargest(_MAX_SYNONYMS, synonyms(terms(core), weights), key=lambda each: each.weight)
    return Question(
        setting=opening if share < _SETTING else "",
        core=core,
        weights=weights,
        synonyms=others,
        sought=_weigh_synonyms(others) | weights,
        scene=frozenset(terms(f"{opening} {rest}")).intersection(weights),
        pairs=[pair for pair in dict.fromkeys(pairs) if not weights.keys().isdisjoint(pair)],
        labels=labels,
        subjects=_subjects(core),
        origin=" ".join(_ENGLISH.origin.findall(core)),
        cues=frozenset(cue for cue, words in _ENGLISH.cues.items() if words.search(core)),
    )


def _sentences(text: str) -> tuple[list[str], list[str]]:
    """Those of the question proper, and what little may matter of those about the reply."""
    quotes = _Mask(_QUOTE, text)
    pieces = _SENTENCE_END.split(_SIGNATURES.sub("", quotes.masked))
    sentences = [quotes.restore(piece.strip()) for piece in pieces if piece.strip()]
    kept: list[str] = []
    asides: list[str] = []
    for sentence in sentences:
        is_framing = _MARKUP.search(sentence) or _ENGLISH.about_the_reply.search(sentence)
        if is_framing and kept and not _QUESTION_MARK.search(sentence):
            asides.append(_MARKUP.sub("", sentence))
        else:
            kept.append(_MARKUP.sub("", sentence))
    if len(kept) == 1 and not _QUESTION_MARK.search(kept[0]):
        return [*kept, *asides[:1]], []  # an order, which only looked like framing
    return kept, [label for aside in asides for label in _quoted(aside)]


class _Mask:
    """Hides each match of a pattern, so that nothing cuts it or takes it out."""

    _MARK = "\0"

    def __init__(self, pattern: re.Pattern[str], text: str) -> None:
        text = text.replace(self._MARK, " ")
        self._hidden = (match[0] for match in pattern.finditer(text))
        self.masked = pattern.sub(self._MARK, text)

    def restore(self, piece: str) -> str:
        """Call with the pieces in order."""
        return re.sub(self._MARK, lambda _: next(self._hidden), piece)


def _opening(sentences: list[str]) -> tuple[str, str]:
    """The first clause, if it asks nothing and more sentences follow; and all the rest."""
    if len(sentences) < 2 or _QUESTION_MARK.search(sentences[0]):
        return "", " ".join(sentences)
    clause, *others = _ENGLISH.clause_end.split(sentences[0], maxsplit=1)
    return clause, " ".join([*others, *sentences[1:]])


def _share_of(opening: str, rest: str) -> float:
    """Before a full question, an opening says where the asker is. Before "Why?", it is all."""
    own, others = (len(set(terms(text)) - _ENGLISH.function_words) for text in (opening, rest))
    return own / max(own + 2 * others, 1)


def _quoted(text: str) -> list[str]:
    labels = ("".join(groups).strip(" .,") for groups in _QUOTE.findall(text))
    return [label for label in dict.fromkeys(labels) if terms(label)]


def _weigh(passages: list[tuple[str, float]]) -> dict[str, float]:
    weights: dict[str, float] = {}
    for passage, weight in passages:
        for term in terms(passage):
            is_plain = term in _ENGLISH.page_words and weight != _QUOTED
            weights[term] = max(weights.get(term, 0), weight * (_PAGE_WORD if is_plain else 1))
    content = {t: weight for t, weight in weights.items() if t not in _ENGLISH.function_words}
    ranked = sorted((content or weights).items(), key=lambda pair: -pair[1])
    return dict(ranked[:_MAX_TERMS])


def _weigh_synonyms(found: list[Synonym]) -> dict[str, float]:
    weights: dict[str, float] = {}
    for _, meant, weight in found:
        content = [term for term in meant if term not in _ENGLISH.function_words]
        for term in content:
            weights[term] = max(weights.get(term, 0), _SYNONYM * weight / len(content))
    return weights


def _subjects(core: str) -> list[frozenset[str]]:
    found = (m[0] for pattern in _ENGLISH.enumerations for m in pattern.finditer(core[:2000]))
    names = (name for each in found for name in _ENGLISH.enumeration_joint.split(each))
    common = _ENGLISH.function_words | _ENGLISH.page_words
    subjects = (frozenset(terms(name)) - common for name in names)
    return list(dict.fromkeys(filter(None, subjects)))[:_MAX_SUBJECTS]
