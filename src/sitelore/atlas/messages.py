"""What a page says in answer to an action. A message is known by being new, and by its place."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sitelore.atlas.screens import Sight
from sitelore.page.actions import clip
from sitelore.page.address import WORD
from sitelore.page.diff import Difference
from sitelore.page.lines import Control, Field, Heading, Kind, Line, Text
from sitelore.page.sections import Zone
from sitelore.page.text import text_of
from sitelore.page.tree import TICK_FIELDS

MAX_MESSAGE = 240
NOTHING_FOUND = re.compile(r"\bno (?:\w+ ){0,2}(?:results?|records?|data|matches)\b", re.IGNORECASE)
# These never make a line a message. They tell a message's tone where nothing else does.
COMPLAINT = re.compile(
    r"\b(?:can ?not|can[’']t|could ?n[o’']t|unable|invalid"
    r"|(?<!\b0 )(?<!no )(?<!out )(?:errors?|failed)"
    r"|must|denied|incorrect"
    r"|forbidden|required|mandatory|already|too (?:short|long|many)|does ?n[o’']t (?:exist|match)"
    r"|not (?:a |be )?(?:found|allowed|valid|permitted|authori[sz]ed|filled)"
    r"|needs? to|please (?:fill|enter|select|match|choose|check|lengthen|apply|provide|correct)"
    rf"|{NOTHING_FOUND.pattern})\b(?![-_/]\w)",
    re.IGNORECASE,
)

_STATUS = re.compile(r"(?<![\w#.,$])(?:40[0-5]|41[03]|42[29]|50[0-4])(?![\w.,])")
_ASIDE = re.compile(r"\[[^\[\]]*\]|\([^()]*\)")  # a link holds a record's words, not the site's
_SENTENCE = re.compile(r"[^\W\d].*[^.][.!。]")
_NOTICE = 80
_REMARKS = 12  # more new prose than this is content
_BARE = 8  # lines of content on a page that is there only to say one thing


class Message(NamedTuple):
    text: str
    field: Field | None = None  # that it names, or stands under
    has_links: bool = False

    @property
    def sounds_bad(self) -> bool:
        return len(self.text) <= MAX_MESSAGE and bool(COMPLAINT.search(_ASIDE.sub("", self.text)))

    def __str__(self) -> str:
        text = clip(self.text, MAX_MESSAGE)
        if self.field and self.field.name and not _names(self.text, self.field):
            return f'{text} (at "{self.field.name}")'
        return text


def alerts(page: Sight) -> set[Line]:
    """The prose in its alerts and status lines."""
    said = (line for s in page.page.sections if s.zone is Zone.MESSAGE for line in s.lines)
    return set(filter(_is_prose, said))


def remarks(before: Sight, after: Sight, difference: Difference) -> list[Line]:
    """The new prose on a page that otherwise stayed. Many forms mark their messages in no way."""
    new = [line for line, _ in difference.now]
    prose = list(filter(_is_prose, new))
    has_grown = len(fields_of(after)) > len(fields_of(before))
    if has_grown or len(prose) > _REMARKS or any(line.kind is Kind.ROW for line in new):
        return []
    known = {text for field in fields_of(before) for text in (field.name, field.value)}
    gone = [text_of(line) for line in difference.vanished if _is_prose(line)]
    return [
        line
        for line in prose
        if 0 not in _links(line)  # an entry of a list opens with the link to its record
        if (text := text_of(line)) not in known and not any(old.startswith(text) for old in gone)
    ]


def is_busy(line: Line) -> bool:
    """Whether a status line says that the page is still at work: "Loading...", in any language."""
    return _is_prose(line) and text_of(line).endswith(("...", "…"))


def is_a_sentence(line: Line) -> bool:
    """Such as "Saved.", with nothing after it but links."""
    text = _ASIDE.split(text_of(line))[0].strip()
    return line.kind is Kind.TEXT and len(text) <= _NOTICE and bool(_SENTENCE.fullmatch(text))


def placed(lines: Sequence[Line], page: Sight) -> Iterator[Message]:
    """Each line with the field that it is about."""
    fields = sorted(fields_of(page), key=lambda field: -len(field.label))
    wanted = set(lines)
    shown = [line for line in page.lines if line.kind is not Kind.OPEN]
    for above, line in zip([None, *shown], shown, strict=False):
        if line in wanted:
            text = text_of(line)
            named = (field for field in fields if _names(text, field))
            under = above if isinstance(above, Field) and _can_be_wrong(above) else None
            yield Message(text, next(named, under), bool(_links(line)))


def invalid_fields(difference: Difference) -> list[Field]:
    """Those that the page has just marked."""
    return [
        line
        for line, old in difference.now
        if isinstance(line, Field) and isinstance(old, Field)
        if "invalid" in line.states and "invalid" not in old.states
    ]


def error_page(page: Sight, link: str) -> list[Message]:
    """What a page says that has nothing but an error on it. `link` led there."""
    content = [line for s in page.page.sections if s.zone is Zone.CONTENT for line in s.lines]
    if len(content) > _BARE or page.place.is_record or (link and link.rstrip("…") in page.title):
        return []
    said = (line for s in page.page.sections if s.zone is Zone.MESSAGE for line in s.lines)
    messages = [Message(text_of(line)) for line in said if _is_prose(line)]
    if _STATUS.search(page.title) or COMPLAINT.search(page.title):
        return [Message(page.title), *messages]
    is_all = not any(line.kind in (Kind.TEXT, Kind.ROW, Kind.FIELD) for line in content)
    return [message for message in messages if message.sounds_bad] if is_all else []


def fields_of(page: Sight) -> list[Field]:
    return [field for line in page.lines for field in line.fields()]


def _names(text: str, field: Field) -> bool:
    label, words = (" ".join(WORD.findall(each.casefold())) for each in (field.name, text))
    if label.isascii():
        return len(label) > 2 and f" {label} " in f" {words} "
    return label in words  # not every script puts spaces between words


def _is_prose(line: Line) -> bool:
    return line.kind in (Kind.TEXT, Kind.HEADING)


def _can_be_wrong(field: Field) -> bool:
    return field.role not in TICK_FIELDS or not {"required", "invalid"}.isdisjoint(field.states)


def _links(line: Line) -> list[int]:
    """Their positions among the line's spans."""
    spans = line.spans if isinstance(line, Text | Heading) else ()
    return [position for position, span in enumerate(spans) if isinstance(span, Control)]
