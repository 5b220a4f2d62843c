"""Tells the values in a goal from its wording, by what the run did with them."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise

from sitelore.atlas.facts import Blank
from sitelore.page.actions import Action

UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"  # a character counts as a word
LETTER = rf"[^\W{UNSPACED}]"

_letter_at = re.compile(LETTER).match

FILLER = {"a", "an", "the", "please", "new", "called", "named", "titled"}

_JOINTS = {"and", "then", ".", ";", "!", "?", "。"}
_MAX_BLANKS = 60
_MAX_NAME = 40
_ENTRIES = ("fill", "select", "type")
_CHOICES = {"option", "radio", "checkbox", "label", "menuitemradio", "menuitemcheckbox"}
# No quotation holds a mark that could open one like it, so unclosed ones are read once in all.
_TOKEN = re.compile(
    rf"""(?<!{LETTER})(?:"(?P<double>[^"]+"?)"|"""
    rf"'(?P<single>(?:[^']|(?<={LETTER})'(?={LETTER}))+)'(?!{LETTER}))"
    r"|(?P<opening>[“‘«「`])(?P<curly>(?:(?!(?P=opening))[^”’»」`]|(?<=\w)’(?=\w))+)[”’»」`]"
    rf"|(?P<word>{LETTER}+(?:(?:[@.:+-]+|['’](?!s\b)){LETTER}+)*|\w)"
    r"|(?P<mark>[,;.!?{}，。])"
)
_IDENTIFIER = re.compile(r"[\d@_/]")


class Phrases:
    def __init__(self, *texts: str) -> None:
        self._texts = {_lower(text) for text in texts if text}

    def occur_in(self, text: str) -> bool:
        return any(self._anywhere(text))

    def spans(self, text: str) -> Iterator[tuple[int, int]]:
        """In order. Of two that overlap, the first, or else the longer."""
        reached = 0
        for start, end in sorted(self._anywhere(text), key=lambda span: (span[0], -span[1])):
            if start >= reached:
                yield start, (reached := end)

    def replace(self, text: str, change: Callable[[str], str] = lambda _: "*") -> str:
        for start, end in reversed(list(self.spans(text))):
            text = text[:start] + change(text[start:end]) + text[end:]
        return text

    def _anywhere(self, text: str) -> Iterator[tuple[int, int]]:
        lower = _lower(text)
        for wanted in self._texts:
            start = -1
            while (start := lower.find(wanted, start + 1)) >= 0:
                end = start + len(wanted)
                if not (start and _letter_at(text, start - 1)) and not _letter_at(text, end):
                    yield start, end


def has_phrase(text: str, phrase: str) -> bool:
    return Phrases(phrase).occur_in(text)


def _lower(text: str) -> str:
    """Of the same length: İ is the one letter whose lower case is longer."""
    return text.replace("İ", "i").lower()


class Token:
    """A word, a quotation without its quotes, or a mark that ends a clause."""

    def __init__(self, match: re.Match[str]) -> None:
        group = match.lastgroup or 0
        self.text = match[group]
        self.folded = self.text.casefold()
        self.start, self.end = match.span(group)
        self.outer = match.span()
        self.is_mark = group == "mark"
        self.is_quoted = group not in ("mark", "word")


def tokens(goal: str) -> list[Token]:
    return [Token(match) for match in _TOKEN.finditer(goal)]


def errands(goal: str) -> list[tuple[int, int]]:
    """Where each thing that a goal asks for may start and end: at "and", "then" and full stops."""
    starts: list[int] = []
    is_open = False
    for word in tokens(goal):
        if not word.is_quoted and word.folded in _JOINTS:
            is_open = False
        elif not is_open and not word.is_mark:
            starts.append(word.outer[0] if starts else 0)
            is_open = True
    return list(pairwise([*starts, len(goal)]))


def is_name(text: str) -> bool:
    """Whether it reads as the name of one thing, like Storefront, orders-api or v2."""
    return text[:1].isupper() or "-" in text or bool(_IDENTIFIER.search(text))


def find_blanks(goal: str, actions: Sequence[Action], addresses: Iterable[str]) -> list[Blank]:
    """The goal's values, in order. `addresses` are the titles and paths of the screens passed."""
    words = tokens(goal)
    blanks: list[Blank] = []
    for start, end, name in _candidates(goal, words, actions, " ".join(addresses)):
        is_free = not any(start < blank.end and blank.start < end for blank in blanks)
        if is_free and len(blanks) < _MAX_BLANKS:
            taken = sum(blank.name.rstrip("_0123456789") == name for blank in blanks)
            blanks.append(Blank(start, end, f"{name}_{taken + 1}" if taken else name))
    return sorted(blanks, key=lambda blank: blank.start)


def typed_blank(goal: str, blanks: Sequence[Blank], action: Action) -> int | None:
    """The blank whose value the action enters."""
    if action.verb not in _ENTRIES:
        return None
    holding = [n for n, b in enumerate(blanks) if _enters(action, goal[b.start : b.end])]
    own = (n for n in holding if blanks[n].name.startswith(placeholder_for(action)))
    return next(own, holding[0] if holding else None)


def named_blank(goal: str, blanks: Sequence[Blank], action: Action) -> int | None:
    """The blank whose value is in the name of the element acted on."""
    if action.verb in _ENTRIES:
        return None
    values = {goal[blank.start : blank.end]: n for n, blank in enumerate(blanks)}
    for value in sorted(values, key=len, reverse=True):
        # A bare number is more often a count than a name.
        is_count = value.isdigit() and action.role not in _CHOICES and value != action.name
        if has_phrase(action.name, f"#{value}" if is_count else value):
            return values[value]
    return None


def placeholder_for(action: Action) -> str:
    label = action.name if action.verb in _ENTRIES else action.role
    return "_".join(re.findall(r"\w+", label.lower()))[:_MAX_NAME].strip("_") or "text"


def template(goal: str, blanks: Sequence[Blank]) -> str:
    """The goal with placeholders: Log {hours} hours on issue #{number}."""
    for blank in reversed(blanks):
        goal = f"{goal[: blank.start]}{{{blank.name}}}{goal[blank.end :]}"
    return goal


def _candidates(
    goal: str, words: Sequence[Token], actions: Sequence[Action], addresses: str
) -> Iterator[tuple[int, int, str]]:
    """Surest first: what was typed, quoted or clicked, then numbers and names."""
    entries = [action for action in actions if action.verb in _ENTRIES and action.value]
    quoted = [word for word in words if word.is_quoted]
    for action in sorted(dict.fromkeys(entries), key=lambda action: -len(action.value)):
        spans = [(word.start, word.end) for word in quoted if _enters(action, word.text)]
        spans += _literally(goal, words, action.value)
        for start, end in [*spans, *_unquoted(goal, words, action.value.lstrip("#"))][:1]:
            yield start, end, placeholder_for(action)
    fields = {action.name.rstrip(" *:").casefold() for action in entries}
    for word in quoted:
        if word.text.rstrip(" *:").casefold() not in fields:
            yield word.start, word.end, "name"
    for action in actions:
        if action.verb not in _ENTRIES and action.name and action.role != "button":
            yield from _clicked(goal, words, action, addresses)
    yield from _names(goal, words, addresses)


def _clicked(
    goal: str, words: Sequence[Token], action: Action, addresses: str
) -> Iterator[tuple[int, int, str]]:
    """A link counts only if the goal has it as a name. A choice may run on into its description."""
    if action.role not in _CHOICES:
        spans = _unquoted(goal, words, action.name)
        named = (span for span in spans if is_name(goal[slice(*span)]) or _opens(action, addresses))
        yield from ((start, end, "name") for start, end in named)
        return
    parts = action.name.split()
    for opening in (" ".join(parts[:length]) for length in range(len(parts), 0, -1)):
        if opening.casefold() not in FILLER:
            yield from ((*span, "choice") for span in _unquoted(goal, words, opening))


def _opens(action: Action, addresses: str) -> bool:
    """A site writes its own links with a capital. One without is a record's, like /shop/deploy."""
    return action.name[0].islower() and has_phrase(addresses, action.name)


def _literally(goal: str, words: Sequence[Token], value: str) -> Iterator[tuple[int, int]]:
    """A path, a URL, JSON or a colour, which does not start and end as a word does."""
    if not re.fullmatch(r"#\d{,5}|\w.*[\w.!?]|\w", value, re.DOTALL):
        quotes = [range(word.start, word.end) for word in words if word.is_quoted]
        spans = Phrases(value).spans(goal)
        yield from (span for span in spans if not any(span[0] in quote for quote in quotes))


def _names(goal: str, words: Sequence[Token], addresses: str) -> Iterator[tuple[int, int, str]]:
    """Identifiers, and the names that the run met in titles and URLs, as in: in Mobile App."""
    start = None
    for before, word, after in zip([None, *words], words, [*words[1:], None], strict=False):
        if _IDENTIFIER.search(word.text) and start is None:
            yield word.start, word.end, "number" if word.text[0].isdigit() else "name"
        elif before and not before.is_mark and _is_met(word.text, addresses):
            start = word.start if start is None else start
            if not (after and is_name(after.text) and _is_met(goal[start : after.end], addresses)):
                yield start, word.end, "name"
                start = None


def _is_met(text: str, addresses: str) -> bool:
    return is_name(text) and has_phrase(addresses, text)


def _unquoted(goal: str, words: Sequence[Token], text: str) -> Iterator[tuple[int, int]]:
    """Where the text stands as whole words. The first word says what to do, and is no value."""
    spans = list(Phrases(text.rstrip(".!?") or text).spans(goal))
    if not spans:
        return
    plain = [word for word in words if not word.is_quoted and not word.is_mark]
    starts = {word.start for word in plain if word is not words[0] or word.text[0].isdigit()}
    ends = {word.end for word in plain}
    yield from ((start, end) for start, end in spans if start in starts and end in ends)


def _enters(action: Action, value: str) -> bool:
    typed, value = action.value.casefold(), value.casefold()
    if typed.endswith("…"):  # a long value is stored clipped
        return value.startswith(typed[:-1])
    return value in (typed, typed.rstrip(".!?"), typed.lstrip("#"))
