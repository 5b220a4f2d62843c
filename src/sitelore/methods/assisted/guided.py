"""Two model calls: one plans where to look, and one writes the brief."""

from collections import defaultdict
from dataclasses import replace
from itertools import chain, zip_longest
from typing import NamedTuple

from msgspec import Struct

from sitelore.atlas.facts import Place
from sitelore.atlas.sitemap import Screen
from sitelore.evidence import Item, Usage
from sitelore.methods.assisted import prompts
from sitelore.methods.assisted.brief import Brief
from sitelore.methods.assisted.controller import fitting, shown_tokens
from sitelore.methods.assisted.method import (
    Assisted,
    Inquiry,
    Limits,
    fast_beside,
    look_at,
    read_reply,
    turn,
)
from sitelore.methods.tools.search import rank_for
from sitelore.methods.tools.tool import Explorer, Scope, label_of, schema_of
from sitelore.models.messages import system
from sitelore.models.text import text_tokens
from sitelore.pack.markdown import fenced
from sitelore.page.actions import clip
from sitelore.page.tree import tidy

_PLAN_SHARE = 0.25  # of the input tokens, at most
_PLANNED_SHARE = 0.6  # of the evidence; the rest is the question's own fast pack
_MAX_SCREENS = 3
_MAX_SEARCHES = 5
_SEARCH_CHARS = 300
_USUAL_OUTPUT = 500  # tokens


class Plan(Struct, frozen=True):
    screens: list[int]
    searches: list[str]


class Guided(Assisted[Limits]):
    Options = Limits

    def estimate_query(self, budget: int) -> Usage:
        return Usage(2, self.options.input_tokens, _USUAL_OUTPUT)

    def consult(self, inquiry: Inquiry) -> Brief:
        share = int(_PLAN_SHARE * self.options.input_tokens)
        room = inquiry.room(share, prompts.PLAN)
        outline = _outline(inquiry, room)
        screens, searches = _plan(inquiry, outline)
        tokens = self.options.input_tokens - (share - room) - text_tokens(_written(outline))
        evidence = _gather(inquiry, screens, searches, inquiry.room(tokens, prompts.BRIEF))
        return inquiry.write_brief(evidence, tokens)


class Known(NamedTuple):
    screen: Screen
    place: Place  # the one to look at

    @property
    def name(self) -> str:
        return label_of(self.screen)


def _outline(inquiry: Inquiry, tokens: int) -> list[Known]:
    """Site by site. If not all fit, the likeliest screens and sites are kept."""
    explorer = Explorer(inquiry.haystack, inquiry.request.embed)
    likely = rank_for(explorer, inquiry.request.question).screens
    scope = Scope(inquiry.haystack)
    best = {
        each.passage.page.screen: each.passage.page.place
        for screen in likely
        for each in reversed(screen.passages)
    }
    chances: dict[str, float] = defaultdict(float)
    for screen in likely:
        chances[screen.lead.screen.site] += screen.chance
    known = [Known(screen, best.get(screen, place)) for screen, place in scope.screens().items()]
    known.sort(key=lambda k: (k.screen not in best, -chances[k.screen.site]))
    sites: dict[str, list[Known]] = defaultdict(list)
    for each in known:
        site = each.screen.site
        tokens -= text_tokens(f"{site}:\n" * (site not in sites) + f"100 {each.name}\n")
        if tokens < 0:
            break
        sites[site].append(each)
    return [each for screens in sites.values() for each in screens]


def _written(outline: list[Known]) -> str:
    lines = []
    for number, (known, before) in enumerate(zip(outline, [None, *outline], strict=False), 1):
        if before is None or before.screen.site != known.screen.site:
            lines.append(f"{known.screen.site}:")
        lines.append(f"{number} {known.name}")
    return f"The known screens:\n{fenced(lines)}"


def _plan(inquiry: Inquiry, outline: list[Known]) -> tuple[list[Known], list[str]]:
    messages = [system(prompts.PLAN), turn([_written(outline), *inquiry.question()])]
    plan = read_reply(inquiry.controller.ask(messages, schema=schema_of(Plan)), Plan, "plan")
    numbers = [number for number in dict.fromkeys(plan.screens) if 0 < number <= len(outline)]
    screens = [outline[number - 1] for number in numbers[:_MAX_SCREENS]]
    texts = (clip(tidy(search), _SEARCH_CHARS) for search in plan.searches)
    searches = list(dict.fromkeys(filter(None, texts)))[:_MAX_SEARCHES]
    inquiry.details["plan"] = {"screens": [known.name for known in screens], "searches": searches}
    return screens, searches


def _gather(inquiry: Inquiry, screens: list[Known], searches: list[str], tokens: int) -> list[Item]:
    """Each screen and search gets an equal share, and the best of each comes first."""
    share = max(int(_PLANNED_SHARE * tokens) // max(len(screens) + len(searches), 1), 1)
    asked = " ".join([inquiry.request.question, *searches])
    request = replace(inquiry.request, question=asked, budget=share)
    found = [look_at(inquiry.haystack, request, place, screen.site) for screen, place in screens]
    found += [inquiry.search(search, share) for search in searches]
    planned = fitting(filter(None, chain.from_iterable(zip_longest(*found))), tokens)
    inquiry.leads += planned
    rest = replace(inquiry.request, budget=tokens - shown_tokens(planned), screenshots=0)
    own = fast_beside(inquiry.haystack, rest, planned)
    return [*own[:1], *planned, *own[1:]]
