"""A pack's item as spans of text: the question's words marked, and the citations linked."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from sitelore.evidence import Item
from sitelore.models.words import terms
from sitelore.search.question import read_question
from sitelore.server.viewer.links import state_url

_TELLING = 0.5  # the weight of a word that is more than framing, or a name for any page's parts
_ITEM = re.compile(
    r"(?:## (?P<heading>[^\n]*)\n?)?(?P<note>.*?)(?:\n(?P<fence>`{3,})\n(?P<body>.*)\n(?P=fence))?",
    re.DOTALL,
)
_PLACED = re.compile(r"(.*) \(([^()]*)\)")
_ESCAPE = re.compile(r"\\([\\`<\]])")
_WORD = r"[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]|[^\W_\u0e00-\u0e7f\u3040-\ud7af]+"


@dataclass(frozen=True)
class Span:
    text: str
    is_match: bool = False
    link: str = ""


@dataclass(frozen=True)
class Marked:
    item: Item
    heading: list[Span]
    site: str
    note: list[Span]
    body: list[Span]


def telling_terms(question: str) -> set[str]:
    weights = read_question(question).weights
    return {term for term, weight in weights.items() if weight >= _TELLING} or set(weights)


def marked(item: Item, wanted: Collection[str]) -> Marked:
    match = _ITEM.fullmatch(item.text)
    parts = match.groupdict("") if match else {"heading": "", "note": "", "body": item.text}
    links = {str(citation): state_url(citation) for citation in item.citations}
    heading, note = (_ESCAPE.sub(r"\1", parts[name]) for name in ("heading", "note"))
    heading = heading.removeprefix(f"{item.kind.capitalize()}: ")
    placed = _PLACED.fullmatch(heading)
    subject, site = placed.groups() if placed else (heading, "")
    return Marked(
        item,
        heading=list(_spans("" if subject.lower() == item.kind else subject, wanted, {})),
        site=site,
        note=list(_spans(note, (), links)),
        body=list(_spans(parts["body"], wanted, links)),
    )


def _spans(text: str, wanted: Collection[str], links: dict[str, str]) -> Iterator[Span]:
    citations = (rf"(?<!\w){re.escape(each)}(?!\d)" for each in sorted(links, key=len)[::-1])
    done = 0
    for found in re.finditer("|".join([*citations, _WORD]), text):
        word = found[0]
        if word in links or any(term in wanted for term in terms(word)):
            yield Span(text[done : found.start()])
            yield Span(word, word not in links, links.get(word, ""))
            done = found.end()
    if text[done:]:
        yield Span(text[done:])
