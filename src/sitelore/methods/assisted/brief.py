"""The note that leads an assisted pack: as a model drafts it, and as it stands once checked.

A reader believes a correction, so a loose one loses more than a right one gains. A list is checked
against the stored page, since the item that quotes it may be an excerpt.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, TypeAlias

from msgspec import Meta, Struct

from sitelore.errors import SiteloreError
from sitelore.evidence import Citation, Item
from sitelore.methods.assisted.controller import Dossier, Nonsense
from sitelore.methods.tools.runs import find_moment
from sitelore.methods.tools.tool import schema_of
from sitelore.models.text import terms
from sitelore.pack.markdown import count, item_text
from sitelore.page.actions import clip
from sitelore.page.lines import Field, Kind, Line
from sitelore.page.read import Page
from sitelore.page.text import OPTIONS, SEPARATOR, members, text_of
from sitelore.page.tree import tidy
from sitelore.search.question import read_question
from sitelore.store.backend import Haystack

# Each stands for one character, so that a place in the folded text is a place in the item's.
_FOLDED = str.maketrans("‘’“”–—\u00a0", "''\"\"-- ")
_WORD = re.compile(r"\w")
_GAP = re.compile(r"\[…[^\]]*\]?")

_MEMBERS = (Kind.FIELD, Kind.CONTROLS, Kind.LINKS, Kind.ROW)

Verdict: TypeAlias = Literal["supported", "premise contradicted", "near match only", "not found"]
ItemNumber = Annotated[int, Meta(description="The number of the item that is quoted.")]
Quoted = Annotated[str, Meta(description="Text copied from that item, letter for letter.")]

_MAX_CLAIMS = 8
_MAX_QUOTES = 4  # of one claim
_STATEMENT_CHARS = 500
_QUOTE_CHARS = 1200

_MEANINGS: dict[Verdict, str] = {
    "supported": "",
    "premise contradicted": "The question assumes something that the recorded pages contradict.",
    "near match only": "What was found is close to what was asked, and does not settle it.",
    "not found": "The evidence that was read does not answer this. That proves no absence.",
}
# That a site's users cannot reach a page is a finding. That the writer or reader cannot is a plea.
_PLEA = re.compile(
    r"\bas an ai\b|\baccess (?:to )?(?:your|the user|the live|live|real.time)\b"
    r"|(?:\bi|\bwe|\b(?:say|state|answer|reply|respond|explain|tell|claim)\b[^.]{0,20}?"
    r"\b(?:that|you))\b[^.]{0,40}?"
    r"(?:\b(?:not|cannot|no|lacks?|unable|without)\b|n[’']t)[^.]{0,20}?\baccess(?:ible)?\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Verified:
    item: Item
    text: str  # as the item has it
    citation: Citation | None  # a person's note cites no state
    is_superseded: bool


def verify(quote: str, item: Item | None) -> Verified | None:
    """Only case, spacing and the style of quotation marks and dashes may differ."""
    words = quote.translate(_FOLDED).split()
    if item is None or not _WORD.search(_GAP.sub("", quote)):
        return None
    # Half a word is no quote: "3" is not in "30", nor "checked" in "unchecked".
    opening = r"(?<!\w)" if _WORD.match(words[0]) else ""
    closing = r"(?!\w)" if _WORD.match(words[-1][-1]) else ""
    pattern = opening + r"\s+".join(map(re.escape, words)) + closing
    found = re.search(pattern, item.text.translate(_FOLDED), re.IGNORECASE)
    if found is None:
        return None
    *above, line = item.text[: found.start()].split("\n")
    line += item.text[found.start() :].partition("\n")[0]
    caption = next((text for text in reversed([*above, line]) if text.startswith("-- ")), "")
    provenance = "".join(item.text.split("\n")[1:2])
    return Verified(
        item,
        item.text[found.start() : found.end()],
        _cited_in(line, item) or _cited_in(caption, item) or next(iter(item.citations), None),
        caption.startswith("-- superseded") or "; superseded" in provenance,
    )


def _cited_in(line: str, item: Item) -> Citation | None:
    """An item may join several states, and then its lines and captions say which is which."""
    places = {
        match.start(): citation
        for citation in item.citations
        if (match := re.search(rf"(?<!\w){re.escape(str(citation))}(?!\d)", line))
    }
    return places[min(places)] if places else None


def doubt_about_absence(
    haystack: Haystack, question: str, assumed: str, quote: Verified, evidence: Iterable[str]
) -> str | None:
    """Why the quote does not prove that `assumed` is missing from a list; None if it does."""
    if doubt := _doubt_about_either(question, assumed, quote):
        return doubt
    try:
        page = find_moment(haystack, str(quote.citation)).sight.page
    except SiteloreError:
        return "its page cannot be read"
    if line := _whole_line(page, quote.text):
        # Only a field's options and a table's columns end where their line does.
        is_closed = line.kind in (Kind.FIELD, Kind.HEADER)
        scope = text_of(line) if is_closed else page.text
        elsewhere = [text for text in evidence if line.label and text.startswith(f"{line.label} (")]
    elif _has_whole_section(page, quote.text):
        scope, elsewhere = page.text, [quote.item.text]
    else:
        return "its quote is not a complete list"
    if any(_has(text, assumed) for text in (scope, *elsewhere)):
        return "what it calls missing was recorded there"
    return None


def doubt_about_conflict(question: str, assumed: str, observed: str, quote: Verified) -> str | None:
    """Why the quote does not show `observed` in place of `assumed`; None if it does."""
    if doubt := _doubt_about_either(question, assumed, quote):
        return doubt
    if not _has(quote.text, observed) or _has(assumed, observed):
        return "its quote shows nothing in place of what was assumed"
    if _has(quote.text, assumed):
        return "its quote has what it calls false"
    lists = (line for line in quote.text.split("\n") if SEPARATOR in line and line[0] != "|")
    if any(_has(line.rpartition(OPTIONS)[2], observed) for line in lists):
        return "one member of a list does not rule out another"
    subject = read_question(question).weights.keys() - set(terms(assumed))
    if subject.isdisjoint(terms(quote.text)):
        return "its quote names nothing that the question asks about"
    return None


def _doubt_about_either(question: str, assumed: str, quote: Verified) -> str | None:
    if not terms(assumed) or not set(terms(assumed)) <= set(terms(question)):
        return "the question does not assume that"
    if quote.is_superseded:
        return "later runs have superseded its quote"
    return None


def _whole_line(page: Page, quote: str) -> Line | None:
    """The list on one line of the page that the quote has every member of, and no more than it."""
    for line in (line for section in page.sections for line in section.lines):
        is_list = isinstance(line, Field) or line.kind in (Kind.CONTROLS, Kind.LINKS, Kind.HEADER)
        listed = SEPARATOR.join(members(line)).strip("| ") if is_list else ""
        if listed and listed in quote and quote.strip() in text_of(line):
            return line
    return None


def _has_whole_section(page: Page, quote: str) -> bool:
    """Whether it has all of a form's fields, a table's rows or a menu's entries."""
    for section in page.sections:
        quoted = [
            line for line in section.lines if line.kind in _MEMBERS and text_of(line) in quote
        ]
        kinds = {line.kind for line in quoted}
        if len(quoted) > 1 and quoted == [line for line in section.lines if line.kind in kinds]:
            return True
    return False


def _has(text: str, words: str) -> bool:
    return bool(terms(words)) and f" {' '.join(terms(words))} " in f" {' '.join(terms(text))} "


class Quote(Struct, frozen=True):
    item: ItemNumber
    text: Quoted


class Claim(Struct, frozen=True):
    quotes: list[Quote]
    statement: Annotated[str, Meta(description="One sentence that those quotes bear out.")]


class Correction(Struct, frozen=True):
    assumed: Annotated[str, Meta(description="The false thing, in the question's own few words.")]
    basis: Literal["complete list", "conflicting observation"]
    quote: Quote
    statement: Annotated[str, Meta(description="What is false, and what is true instead.")]
    observed: Annotated[str, Meta(description="For a conflict: the quote's words instead.")] = ""


class WriteBrief(Struct, frozen=True, kw_only=True):
    """Finish, by writing the brief. Call this as soon as the items settle the question."""

    claims: Annotated[list[Claim], Meta(description="The answer first.")] = []
    correction: Correction | None = None
    verdict: Verdict


# A server that enforces a schema writes required fields first, and the verdict should come last.
BRIEF_SCHEMA = schema_of(WriteBrief) | {"required": list(WriteBrief.__struct_fields__)}


@dataclass
class Brief:
    verdict: Verdict
    drafted_verdict: Verdict
    findings: list[tuple[str, list[Verified]]] = field(default_factory=list)
    dropped: list[dict[str, str]] = field(default_factory=list)

    @property
    def cited(self) -> list[Item]:
        return list(dict.fromkeys(quote.item for _, quotes in self.findings for quote in quotes))

    @property
    def details(self) -> dict[str, Any]:
        return {
            "verdict": self.verdict,
            "drafted_verdict": self.drafted_verdict,
            "dropped": self.dropped,
            "fallbacks": {  # a benchmark's report adds these up
                "dropped claims": len(self.dropped),
                "lowered verdicts": int(self.verdict != self.drafted_verdict),
            },
        }

    def item(self) -> Item:
        body = [_MEANINGS[self.verdict]] if _MEANINGS[self.verdict] else []
        for statement, quotes in self.findings:
            body.append(statement)
            for quote in quotes:
                first, *rest = clip(quote.text, _QUOTE_CHARS).split("\n")
                source = quote.citation or "a person's note"
                body += [f"  > {first} ({source})", *(f"  > {line}" for line in rest)]
        citations = (quote.citation for _, quotes in self.findings for quote in quotes)
        provenance = "a model's reading; each quote was checked against the recorded text"
        if self.dropped:
            provenance += f"; {count(len(self.dropped), 'claim')} failed a check and went"
        return Item(
            kind="brief",
            text=item_text(f"Brief: {self.verdict}", provenance, body),
            citations=tuple(dict.fromkeys(filter(None, citations))),
            why="written by the controller model",
        )

    def drop(self, statement: str, reason: str) -> None:
        self.dropped.append({"statement": clip(statement, _STATEMENT_CHARS), "reason": reason})


def check(draft: WriteBrief, question: str, dossier: Dossier, haystack: Haystack) -> Brief:
    """Keeps what the evidence bears out. A verdict can only fall."""
    brief = Brief(draft.verdict, draft.verdict)
    stands = [_add(brief, c.statement, c.quotes, dossier) for c in draft.claims[:_MAX_CLAIMS]]
    if draft.verdict == "premise contradicted":
        if not (
            draft.correction and _correct(brief, draft.correction, question, dossier, haystack)
        ):
            brief.verdict = "near match only"
    elif draft.verdict == "supported" and stands[:1] != [True]:
        brief.verdict = "near match only"
    if not brief.findings and draft.verdict != "not found":
        # "Not found" would be a claim of its own, and one that the model never made.
        raise Nonsense("no claim of the controller's rests on a true quote; try a stronger model")
    return brief


def _add(brief: Brief, statement: str, quotes: list[Quote], dossier: Dossier) -> bool:
    found = [verify(quote.text, dossier.numbered(quote.item)) for quote in quotes[:_MAX_QUOTES]]
    verified = [quote for quote in found if quote]
    statement = clip(tidy(statement), _STATEMENT_CHARS)
    if not found or len(verified) < len(found):
        brief.drop(statement, "a quote is not in the item cited" if found else "it has no quote")
    elif _PLEA.search(statement):
        brief.drop(statement, "it pleads lack of access")
    else:
        brief.findings.append((statement, verified))
        return True
    return False


def _correct(
    brief: Brief, correction: Correction, question: str, dossier: Dossier, haystack: Haystack
) -> bool:
    if not _add(brief, correction.statement, [correction.quote], dossier):
        return False
    statement, [quote] = brief.findings.pop()
    if correction.basis == "complete list":
        evidence = (line for item in dossier.items for line in item.text.split("\n"))
        doubt = doubt_about_absence(haystack, question, correction.assumed, quote, evidence)
    else:
        doubt = doubt_about_conflict(question, correction.assumed, correction.observed, quote)
    if doubt:
        brief.drop(statement, doubt)
        brief.findings.append(("The nearest thing recorded:", [quote]))
    else:
        brief.findings.insert(0, (statement, [quote]))
    return not doubt
