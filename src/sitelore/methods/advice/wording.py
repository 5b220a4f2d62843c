"""What the words of a goal ask for. All the English that advice knows is here.

An embedder puts "close" nearer to "reopen" than to "shut", so it cannot be left to tell them apart.
"""

import re
from collections.abc import Collection, Iterable
from functools import lru_cache

from sitelore.atlas.goals import LETTER
from sitelore.models.text import terms

Senses = frozenset[str]  # a word's stem, and the first word of each group that it is in


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


ARTICLES = _words("a an the new")
NAMING = _words("called named titled entitled saying reading")
PREPOSITIONS = _words("in on at to for from of with as by into under against about using within")
IDLE = (
    ARTICLES
    | NAMING
    | PREPOSITIONS
    | _words(
        "and then also please kindly could can would will should you i we me us my our your it its "
        "s this that these those them there here is are was be been being am has have had having "
        "do does doing did like up just now so thanks thank help let d ll m whose one some first "
        "afterwards finally next"
    )
)
DENIALS = _words("false no off")  # after a value, as in {"Gift wrap": False}
NEGATIONS = _words("not never don't don’t stop")
# A goal with one of these is never the same task as a goal without it.
DECISIVE = (
    DENIALS
    | NEGATIONS
    | _words(
        "without except unless if whether all every each only before after again who what which "
        "when where why how"
    )
)

# Verbs that say little alone: "make it private", "give it a star".
_VAGUE = (
    "create add make set start open file raise report post publish submit write leave put need "
    "want register new",
    "change edit update modify set make move switch mark adjust give",
    "view go open show see visit display list browse navigate take bring look pull get find check",
)
# Verbs that say much. Neither goal may have one that the other lacks.
_EXACT = (
    "delete remove erase drop discard trash destroy",
    "close shut",
    "cancel abort",
    "enable activate",
    "disable deactivate",
    "approve accept",
    "reject decline deny",
    "increase boost",
    "decrease reduce lower",
    "rename retitle",
    "copy duplicate clone",
    *("reopen", "archive", "restore", "lock", "merge", "import", "export", "upvote", "downvote"),
)
_ALIKE = (
    "issue ticket",
    "repository repo",
    "organization organisation org",
    "comment reply remark note respond",
    "label tag",
    "news announcement announce",
    "user account",
    "folder directory",
    "image picture photo",
    "product item",
    "customer client buyer",
    "order buy purchase",
    "log record book track spent",
    "hour time",
    "assign assignee",
    "watch follow subscribe",
    "star favourite favorite",
    "due deadline",
    "colour color",
    "description describe",
    "identifier id slug",
    "status state",
    "name title subject",
    "search lookup",
)
LIGHT = _words("mark give set move")  # "mark it closed" closes it, but "edit the comment" adds none
QUESTIONS = _words("is are was were does did has")  # at the start
CREATE, CHANGE, VIEW = VAGUE = tuple(terms(group)[0] for group in _VAGUE)
EXACT = frozenset(terms(group)[0] for group in _EXACT)
_GROUPS = [terms(group) for group in (*_VAGUE, *_EXACT, *_ALIKE)]
_REVERSING = ("un", "dis", "de", "re")
_ROOT = 3  # letters at least, or "red" would undo "d"


@lru_cache(maxsize=8192)
def senses(word: str) -> Senses:
    stem = " ".join(terms(word))
    return frozenset({stem, *(group[0] for group in _GROUPS if stem in group)} - {""})


@lru_cache(maxsize=8192)
def senses_in(text: str) -> Senses:
    return frozenset().union(*map(senses, terms_as_written(text)))


def senses_of(words: Iterable[str]) -> Senses:
    return senses_in(" ".join(words))


def terms_as_written(text: str) -> list[str]:
    return re.findall(rf"{LETTER}+|\w", text.casefold().replace("_", " "))


def is_vague(word: str) -> bool:
    return not senses(word).isdisjoint(VAGUE)


def reverses(word: str, others: Collection[str]) -> bool:
    """As "unpin" does "pin". `others` are senses."""
    roots = (word[len(prefix) :].lstrip("-") for prefix in _REVERSING if word.startswith(prefix))
    verbs = (root for root in roots if len(root) >= _ROOT and not is_vague(root))  # not "review"
    return any(" ".join(terms(root)) in others for root in verbs)


def _undoes(ours: Collection[str], theirs: Collection[str], marked: Collection[str]) -> bool:
    said = senses_in(" ".join(theirs))
    unshared = (word for word in ours if senses(word).isdisjoint(said) and word not in theirs)
    return any(word in marked or senses(word) & EXACT or reverses(word, said) for word in unshared)


def opposed(ours: Collection[str], theirs: Collection[str]) -> bool:
    """Whether what the one wording asks may be wrong for the other, however alike they are."""
    return _undoes(ours, theirs, NEGATIONS) or _undoes(theirs, ours, NEGATIONS)


def at_odds(ours: Collection[str], theirs: Collection[str]) -> bool:
    """Whether two wordings are opposed, or differ in a condition."""
    return _undoes(ours, theirs, DECISIVE) or _undoes(theirs, ours, DECISIVE)


def forbids(words: Collection[str], name: str) -> bool:
    """Whether a control with this name does the opposite of what the words ask."""
    said, named = senses_in(" ".join(words)), senses_in(name)
    if said & EXACT and named & EXACT and said.isdisjoint(named & EXACT):
        return True
    ours = (word for word in words if senses(word).isdisjoint(named))
    theirs = (word for word in terms_as_written(name)[:1] if senses(word).isdisjoint(said))
    return any(reverses(w, named) for w in ours) or any(reverses(w, said) for w in theirs)
