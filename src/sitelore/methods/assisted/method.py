"""What both assisted methods do: consult the model, and give the fast pack if it fails."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta, Struct, structs

from sitelore.atlas import facts
from sitelore.atlas.facts import Arrival, Change, Pitfall, Place
from sitelore.errors import InvalidInput, ModelUnavailable, SiteloreError
from sitelore.evidence import Item, preface
from sitelore.methods.assisted import prompts
from sitelore.methods.assisted.brief import BRIEF_SCHEMA, Brief, WriteBrief, check
from sitelore.methods.assisted.controller import (
    Controller,
    Dossier,
    Nonsense,
    fitting,
    shown_tokens,
)
from sitelore.methods.fast import fast, rank
from sitelore.methods.method import Found, Method, Request
from sitelore.methods.tools import run_tool
from sitelore.models.images import image_size
from sitelore.models.messages import Message, Part, Reply, system, user
from sitelore.models.text import image_tokens, text_tokens
from sitelore.pack.build import build_items
from sitelore.pack.markdown import cite, fenced, inert
from sitelore.search.hits import Hits, find_pictures
from sitelore.search.matching import Matcher
from sitelore.search.question import read_question
from sitelore.search.retrieve import Reach, retrieve
from sitelore.store.backend import Haystack

_READ = 200  # units of each kind
_BEST = {Arrival.kind(): 1, facts.Part.kind(): 12, Change.kind(): 4, Pitfall.kind(): 4}

Shape = TypeVar("Shape", bound=Struct)
InputTokens = Annotated[int, Meta(ge=3000, le=10_000_000)]
Seconds = Annotated[float, Meta(gt=0, le=86_400)]

_UNCITED_SHARE = 0.3  # of the room that the brief and its sources leave
_FRAMING_TOKENS = 80  # the roles of the messages, and the captions between their parts


def look_at(haystack: Haystack, request: Request, place: Place, site: str) -> list[Item]:
    """The fast pack, had this screen been the only one found."""
    question = read_question(request.question)
    matcher = Matcher(question, haystack.rarity(question.sought))
    best = []
    for kind, most in _BEST.items():
        units = sorted(haystack.anchored(kind, [place.key], _READ), key=lambda unit: unit.key)
        fits = dict(zip(units, matcher.match([unit.text for unit in units]).words, strict=True))
        best += sorted(units, key=lambda unit: -fits[unit])[:most]
    hits = Hits(best, {unit.key: 1.0 for unit in best})
    reach = Reach.for_budget(request.budget)
    found = retrieve(haystack, question, question.meaning(request.embed), reach, hits=hits)
    on_site = structs.replace(
        found,
        passages=[each for each in found.passages if each.page.screen.site == site],
        stories=[story for story in found.stories if story.seen.site == site],
    )
    return build_items(haystack, question, rank(on_site, question)[1], [], request.budget, 0)


def look_alike(haystack: Haystack, request: Request) -> list[Item]:
    """The stored screenshot most like the question's, and its screen, pitfalls first."""
    items: list[Item] = []
    for unit, _ in find_pictures(haystack, request.image)[:1]:
        for seen in haystack.tallies([unit.key]).get(unit.key, [])[:1]:
            for tool in ("view_screenshot", "show_screen"):
                with suppress(SiteloreError):  # a damaged screenshot is for `check` to report
                    items += run_tool(haystack, request.embed, tool, {"state": str(cite(seen))})[:1]
    return items


class Limits(Struct, frozen=True):
    input_tokens: InputTokens = 15_000
    seconds: Seconds = 120


Settings = TypeVar("Settings", bound=Limits)


@dataclass
class Inquiry:
    """One query's work so far."""

    haystack: Haystack
    request: Request
    controller: Controller
    dossier: Dossier = field(default_factory=Dossier)
    leads: list[Item] = field(default_factory=list)  # what the model chose to read, best first
    warnings: list[str] = field(default_factory=list)
    details: dict[str, Any] = field(default_factory=dict)
    failure: str | None = None  # why a plainer method took over

    def search(self, text: str, tokens: int, with_image: bool = False) -> list[Item]:
        image = self.request.image if with_image else None
        request = Request(text, image, max(tokens, 1), 0, self.request.embed)
        return list(fast(self.haystack, request).items)

    def question(self) -> list[Part]:
        parts: list[Part] = [f"The question:\n{fenced([self.request.question])}"]
        image = self.request.image
        return [*parts, prompts.QUESTION_IMAGE, image.content] if image else parts

    def room(self, tokens: int, prompt: str) -> int:
        """What a call of so many tokens leaves after its prompt and the question."""
        if image := self.request.image:
            tokens -= image_tokens(*image_size(image.content))
        return tokens - text_tokens(prompt + self.request.question) - _FRAMING_TOKENS

    def present(self, items: Sequence[Item], tokens: int) -> Message:
        """The question, any screen that looks like its image, and as many items as fit."""
        alike = fitting(look_alike(self.haystack, self.request), tokens // 2)
        rest = fitting(items, tokens - shown_tokens(alike), beside=alike)
        self.leads += (item for item in alike if not item.screenshot)
        beside = [prompts.MATCHING_SCREEN, *self.dossier.show(alike)] if alike else []
        return turn([*self.question(), *beside, "The evidence:", *self.dossier.show(rest)])

    def write_brief(self, items: Sequence[Item], tokens: int) -> Brief:
        evidence = self.present(items, self.room(tokens, prompts.BRIEF))
        reply = self.controller.ask([system(prompts.BRIEF), evidence], schema=BRIEF_SCHEMA)
        return self.check(read_reply(reply, WriteBrief, "brief"))

    def check(self, draft: WriteBrief) -> Brief:
        return check(draft, self.request.question, self.dossier, self.haystack)


class Assisted(Method[Settings]):
    def consult(self, inquiry: Inquiry) -> Brief | None:
        """None if a limit came before the brief."""
        raise NotImplementedError

    def query(self, haystack: Haystack, request: Request) -> Found:
        if next(haystack.runs(), None) is None:
            return Found([])
        controller = Controller(self.models, self.options.seconds)
        inquiry = Inquiry(haystack, request, controller)
        try:
            brief = self.consult(inquiry)
        except (ModelUnavailable, InvalidInput) as error:  # the latter: an image that has gone
            warning = inert(f"This is the fast method's pack, because {error}.")
            items = fast(haystack, _less(request, [warning])).items
            return Found(items, (warning,), controller.usage, str(error), inquiry.details)
        warnings = (*controller.warnings, *inquiry.warnings)
        items = _pack(haystack, _less(request, warnings), brief, inquiry.leads)
        details = inquiry.details | (brief.details if brief else {})
        return Found(items, warnings, controller.usage, inquiry.failure, details)


def turn(parts: Sequence[Part]) -> Message:
    """With no image it is one string, which every server takes."""
    texts = [part for part in parts if isinstance(part, str)]
    return user("\n\n".join(texts)) if len(texts) == len(parts) else user(*parts)


def read_reply(reply: Reply, shape: type[Shape], what: str) -> Shape:
    try:
        return msgspec.convert(reply.json(), shape, strict=False)
    except ValueError:
        remedy = (
            "raise its max_tokens" if reply.finish_reason == "length" else "try a stronger model"
        )
        raise Nonsense(f"the controller's {what} is not the JSON asked for; {remedy}") from None


def _less(request: Request, warnings: Sequence[str]) -> Request:
    taken = sum(text_tokens(f"{paragraph}\n\n") for paragraph in preface(warnings))
    return replace(request, budget=max(request.budget - taken, 1))


def _pack(
    haystack: Haystack, request: Request, brief: Brief | None, leads: Sequence[Item]
) -> list[Item]:
    """The brief, its sources, what else the model chose, and the fast pack in the room left."""
    leading = [brief.item(), *brief.cited] if brief else []
    pictures = [item for item in leading if item.screenshot][: request.screenshots]
    leading = [item if item in pictures else replace(item, screenshot=None) for item in leading]
    items: list[Item] = []
    for item in leading:  # a source stays even where it repeats another
        items += fitting([item], request.budget - shown_tokens(items))
    room = int(_UNCITED_SHARE * (request.budget - shown_tokens(items)))
    items += fitting((lead for lead in leads if not lead.screenshot), room, beside=items)
    room = request.budget - shown_tokens(items)
    rest = replace(request, budget=room, screenshots=request.screenshots - len(pictures))
    return [*items, *fast_beside(haystack, rest, items)]


def fast_beside(haystack: Haystack, request: Request, chosen: Sequence[Item]) -> list[Item]:
    """The fast pack less what repeats the items chosen. A second pass uses the room so freed."""
    room = max(request.budget, 1)
    whole = fast(haystack, replace(request, budget=room)).items
    freed = shown_tokens(whole) - shown_tokens(fitting(whole, 2 * room, beside=chosen))
    larger = fast(haystack, replace(request, budget=room + freed)).items if freed else whole
    return fitting(larger, room, beside=chosen)
