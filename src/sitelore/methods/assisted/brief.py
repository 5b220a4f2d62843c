"""The note that leads an assisted pack: as a model drafts it, and as it stands once checked."""

import re
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, TypeAlias

from msgspec import Meta, Struct

from sitelore.evidence import Item
from sitelore.methods.assisted.controller import Nonsense
from sitelore.methods.assisted.dossier import Dossier
from sitelore.methods.assisted.premise import doubt_about_absence, doubt_about_conflict
from sitelore.methods.assisted.quotes import Verified, verify
from sitelore.methods.tools.tool import schema_of
from sitelore.pack.markdown import count, item_text
from sitelore.page.actions import clip
from sitelore.page.tree import tidy
from sitelore.store.backend import Haystack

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
