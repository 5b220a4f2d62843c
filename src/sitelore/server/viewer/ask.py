"""The first page, and the answer to a question."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from sitelore.atlas.samples import grouped
from sitelore.atlas.sitemap import SiteMap, site_map
from sitelore.evidence import DEFAULT_BUDGET, Item
from sitelore.filters import EVERYTHING, Filter
from sitelore.memory.engine import Engine
from sitelore.models.text import terms
from sitelore.pack.survey import Activity, activity_by_site, labels_of, product_of
from sitelore.search.question import read_question
from sitelore.server.viewer.render import Picture, paged, picture_of, render, state_url
from sitelore.store.backend import Haystack

_TELLING = 0.5  # the weight of a word that is more than framing, or a name for any page's parts
_ITEM = re.compile(
    r"(?:## (?P<heading>[^\n]*)\n?)?(?P<note>.*?)(?:\n(?P<fence>`{3,})\n(?P<body>.*)\n(?P=fence))?",
    re.DOTALL,
)
_PLACED = re.compile(r"(.*) \(([^()]*)\)")
_ESCAPE = re.compile(r"\\([\\`<\]])")
_WORD = r"[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]|[^\W_\u0e00-\u0e7f\u3040-\ud7af]+"

_TILES_A_PAGE = 24
_OPENING_CHARS = 12
_BUDGETS = (1000, 2000, 4000, DEFAULT_BUDGET, 16_000, 32_000)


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


@dataclass
class _Application:
    """Its sites, and what tells it from the others at a glance."""

    name: str
    sites: dict[str, Activity]
    picture: Path | None = None
    goals: dict[str, str] = field(default_factory=dict)  # one for each opening


def routes(engine: Engine) -> APIRouter:
    router = APIRouter()

    @router.get("/")
    def home(request: Request, page: int = 1) -> Response:
        with engine.read(EVERYTHING) as haystack:
            if not (sites := activity_by_site(haystack)):
                return render("empty.html", address=request.base_url)
            sitemap = site_map(haystack)
            shown = paged(request, _applications(sitemap, sites), page, _TILES_A_PAGE)
            _add_covers(haystack, shown.entries)
        return render("home.html", shown=shown, labels=labels_of(sitemap, sites))

    @router.get("/ask")
    def ask(q: str = "", site: str = "", budget: int = DEFAULT_BUDGET) -> Response:
        if not q.strip():
            return RedirectResponse("/", 303)
        pack = engine.query(q, None, budget, 0, Filter.of(site=site or None))
        with engine.read(EVERYTHING) as haystack:
            labels = labels_of(
                site_map(haystack), filter(None, [*activity_by_site(haystack), site])
            )
            pictures = [_picture(haystack, item) for item in pack.items]
        wanted = telling_terms(pack.question)
        items = [marked(item, wanted) for item in pack.items]
        origins = dict.fromkeys(each.site.partition("/")[0] for each in items)
        return render(
            "ask.html",
            pack=pack,
            items=list(zip(items, pictures, strict=True)),
            sources=[name for name in origins if name in labels],
            chosen_site=site,
            labels=labels,
            budget=budget,
            budgets=sorted({*_BUDGETS, budget}),
        )

    return router


def _applications(sitemap: SiteMap, sites: Mapping[str, Activity]) -> list[_Application]:
    """In the order of their busiest sites."""
    apps = grouped(sites, lambda site: sitemap.app_of(site) if site in sitemap.sites else site)
    return [
        _Application(product_of(sitemap, names[0]) or names[0], {n: sites[n] for n in names})
        for names in apps.values()
    ]


def _add_covers(haystack: Haystack, applications: Iterable[_Application]) -> None:
    declared = haystack.declared_sites()
    covers = {site: each for each in applications for site in each.sites}
    for run in haystack.runs():
        sites = run.sites(declared)
        for cover in filter(None, map(covers.get, sites)):
            cover.goals.setdefault(run.goal[:_OPENING_CHARS], run.goal)
            if run.screenshots and not sites[1:] and not cover.picture:
                # A run's first page is often caught in mid-load.
                cover.picture = haystack.screenshot(run.id, max(run.screenshots))


def _picture(haystack: Haystack, item: Item) -> Picture | None:
    """What its citation shows. The pack is asked for as text, so this costs it no tokens."""
    if item.kind == "absence" or not item.citations:
        return None
    return picture_of(haystack, item.citations[-1 if item.kind == "path" else 0])
