"""What the tools share: their form, their scope, and results cut into pages of about one size.

Patterns that models write run in RE2, which takes linear time and bounded memory.
"""

import inspect
import re
import textwrap
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain
from typing import Annotated, Any, Generic, TypeAlias, TypeVar

import msgspec
import re2
from msgspec import Meta, Struct

from sitelore.atlas.facts import Place
from sitelore.atlas.sitemap import Screen, site_map
from sitelore.errors import InvalidInput, NotFound
from sitelore.evidence import Citation, Item
from sitelore.models.text import text_tokens
from sitelore.models.vectors import Vector
from sitelore.pack.markdown import count, inert, item_text
from sitelore.page.actions import clip
from sitelore.sites import site_key, site_of
from sitelore.store.backend import Haystack
from sitelore.trajectory import well_formed

Embed: TypeAlias = Callable[[str], Vector | None]
Call = TypeVar("Call", bound=Struct, covariant=True)

PageNumber = Annotated[int, Meta(ge=1, description="Which page of the results.")]
StateName = Annotated[str, Meta(description="A citation as results print it: RUN:STATE.")]

T = TypeVar("T")

NOTICE = "notice"
PAGE_TOKENS = 2000

_LINE_CHARS = 2400
_NAME_CHARS = 70

Finder: TypeAlias = Callable[[str], int | None]  # where in a line the first match starts

SiteName = Annotated[str, Meta(description="Only on this site: part of its name, or a URL.")]
ScreenPattern = Annotated[
    str,
    Meta(
        max_length=1000,
        description="Only screens whose title or path matches this pattern, such as `user|group`.",
    ),
]

_SITES_NAMED = 30


@dataclass(frozen=True)
class Explorer:
    haystack: Haystack
    embed: Embed


class Exploration(Struct, frozen=True):
    def run(self, explorer: Explorer) -> list[Item]:
        raise NotImplementedError


class Tool(Generic[Call]):
    def __init__(self, call: type[Call]) -> None:
        self._call = call
        self.name = re.sub(r"(?<!^)(?=[A-Z])", "_", call.__name__).lower()
        self.description = " ".join(inspect.cleandoc(call.__doc__ or "").split())
        self.schema = schema_of(call)

    def read(self, arguments: object) -> Call:
        """Null stands for an argument that is not given."""
        takes = f"it takes {', '.join(self._call.__struct_fields__)}"
        if not isinstance(arguments, Mapping):
            raise InvalidInput(f"the arguments of {self.name} are not a JSON object; {takes}")
        if unknown := [key for key in arguments if key not in self._call.__struct_fields__]:
            raise InvalidInput(f"{self.name} has no argument {unknown[0]!r:.80}; {takes}")
        given = {key: self._meant(key, v) for key, v in arguments.items() if v is not None}
        try:
            return msgspec.convert(given, self._call, strict=False)
        except ValueError as error:
            raise InvalidInput(f"an argument of {self.name} is wrong ({error}); {takes}") from None

    def _meant(self, key: str, value: object) -> object:
        """Forgives a number for a text, and one text for a list."""
        field = self.schema["properties"][key]
        if value not in field.get("enum", [value]):
            choices = ", ".join(field["enum"])
            raise InvalidInput(f"the {key} of {self.name} is {value!r:.80}; choose from {choices}")
        if type(value) is int and field.get("type") == "string":
            return str(value)
        if not isinstance(value, str):
            return value
        return [well_formed(value)] if field.get("type") == "array" else well_formed(value)


def by_name(*calls: type[Call]) -> dict[str, Tool[Call]]:
    return {tool.name: tool for tool in map(Tool, calls)}


def tool_named(tools: Mapping[str, Tool[Call]], name: str) -> Tool[Call]:
    if name not in tools:
        raise InvalidInput(f"there is no tool {name!r:.80}; choose from {', '.join(tools)}")
    return tools[name]


def schema_of(shape: type[Struct]) -> dict[str, Any]:
    """A JSON schema with no references, which not every server or client can follow."""
    whole = msgspec.json.schema(shape)

    def inlined(node: Any) -> Any:
        if isinstance(node, list):
            return [inlined(member) for member in node]
        if not isinstance(node, dict):
            return node
        if "$ref" in node:
            named = whole["$defs"][node["$ref"].rpartition("/")[2]]
            node = {key: named[key] for key in ("type", "properties", "required")}
            node["additionalProperties"] = False
        elif "enum" in node:
            node = {"type": "string", **node}
        return {key: inlined(value) for key, value in node.items()}

    schema: dict[str, Any] = inlined(whole)
    return schema


def notice(text: str) -> Item:
    """What the tool itself has to say. It is no evidence."""
    return Item(kind=NOTICE, text=inert(text), citations=())


def page_of_items(items: Sequence[Item], page: int) -> list[Item]:
    pages = _pages(items, lambda item: text_tokens(item.text))
    return [*_pick(pages, page), *_more(page, len(pages))]


def page_of_lines(
    kind: str,
    heading: str,
    provenance: str,
    lines: Iterable[str],
    citations: Sequence[Citation],
    page: int,
) -> list[Item]:
    return page_of_items(in_parts(kind, heading, provenance, lines, citations), page)


def in_parts(
    kind: str, heading: str, provenance: str, lines: Iterable[str], citations: Sequence[Citation]
) -> list[Item]:
    """Items that each fit a page. Each keeps those of the citations that it mentions."""
    parts = _pages([piece for line in lines for piece in _pieces(line)], _line_tokens)
    items = []
    for number, part in enumerate(parts, 1):
        body = [
            *["[… continued]"] * (number > 1),
            *part,
            *["[… continues]"] * (number < len(parts)),
        ]
        which = f", part {number} of {len(parts)}" if parts[1:] else ""
        text = item_text(heading, provenance + which, body)
        mentioned = tuple(c for c in dict.fromkeys(citations) if _mentions(text, str(c)))
        items.append(Item(kind=kind, text=text, citations=mentioned or tuple(citations[:1])))
    return items


def _pages(members: Sequence[T], cost: Callable[[T], int]) -> list[list[T]]:
    pages: list[list[T]] = [[]]
    room = PAGE_TOKENS
    for member in members:
        tokens = cost(member)
        if tokens > room and pages[-1]:
            pages.append([])
            room = PAGE_TOKENS
        pages[-1].append(member)
        room -= tokens
    return pages


def _pick(pages: list[list[T]], page: int) -> list[T]:
    if page > len(pages):
        raise InvalidInput(f"these results have {count(len(pages), 'page')}; ask for one of those")
    return pages[page - 1]


def _more(page: int, pages: int) -> list[Item]:
    return [notice(f"Page {page} of {pages}. For more, add page={page + 1}.")] * (page < pages)


def _line_tokens(line: str) -> int:
    return text_tokens(f"{line}\n")


def _pieces(line: str) -> Iterator[str]:
    """A line may be longer than a page, as a list of every time zone is."""
    for start in range(0, len(line) or 1, 10 * _LINE_CHARS):  # textwrap is quadratic
        stretch = line[start : start + 10 * _LINE_CHARS]
        yield from textwrap.wrap(stretch, _LINE_CHARS) if len(line) > _LINE_CHARS else [line]


def _mentions(text: str, citation: str) -> bool:
    return any(not rest[:1].isdigit() for rest in text.split(citation)[1:])


def phrase_pattern(phrase: str) -> str:
    """Rendering puts brackets and bars between words, so any punctuation may stand there."""
    words = phrase.strip().strip('"').split() or [phrase]
    return r"[^\pL\pN]+".join(map(re2.escape, words))


def finder(pattern: str) -> Finder:
    options = re2.Options()
    options.case_sensitive = options.log_errors = False
    try:
        compiled = re2.compile(pattern, options)
    except re2.error as error:
        cause = b"".join(error.args).decode(errors="replace")
        raise InvalidInput(
            f"the pattern cannot be used ({cause:.200}); escape any ( [ * + ? that is meant as "
            "text, and use no lookaround or back-reference"
        ) from None

    @cache  # variants repeat most of their lines
    def find(line: str) -> int | None:
        match = compiled.search(line)
        return match.start() if match else None

    return find


def stretches(lines: Sequence[str], find: Finder, around: int) -> list[range]:
    """The matching lines with so many on each side, joined where they touch."""
    found: list[range] = []
    for index in (index for index, line in enumerate(lines) if find(line) is not None):
        start, stop = max(index - around, 0), min(index + around + 1, len(lines))
        if around and found and start <= found[-1].stop:
            start = found.pop().start
        found.append(range(start, stop))
    return found


class Scope:
    def __init__(self, haystack: Haystack, site: str = "", screen: str = "") -> None:
        self._site, self._screen = site.strip().lower(), screen.strip()
        self._find = finder(self._screen)
        self.map = site_map(haystack)
        if self._site:  # else a misspelt site would pass for one on which nothing matches
            sites = self.map.sites
            if not any(map(self.has_site, sites)):
                self._site = site_of(site_key(site), haystack.declared_sites()).lower()
            if not any(map(self.has_site, sites)):
                raise no_site(site, sites)

    def __bool__(self) -> bool:
        return bool(self._site or self._screen)

    def __str__(self) -> str:
        return " on those screens" if self._screen else " on that site" if self._site else ""

    def has_site(self, site: str) -> bool:
        return self._site in site.lower()

    def has_place(self, place: Place) -> bool:
        """By its own title or address, or by the name of its screen."""
        names = (kind.name for kind in self.map.kinds_at(place.key))
        texts = chain((place.title, place.address), names)
        return any(self._find(text) is not None for text in texts)

    def screens(self) -> dict[Screen, Place]:
        """Site by site, the busiest first, each with the best of its places that are in scope."""
        sites = [self.map.screens(site) for site in self.map.sites if self.has_site(site)]
        sites.sort(key=lambda screens: -screens[0].visits.runs if screens else 0)
        found = {}
        for screen in chain.from_iterable(sites):
            places = self.map.usual_place(screen), *screen.places
            if place := next(filter(self.has_place, places), None):
                found[screen] = place
        return found


def no_site(name: str, sites: Iterable[str]) -> NotFound:
    known = ", ".join(sorted(set(sites))[:_SITES_NAMED]) or "none"
    return NotFound(f"there is no site {name!r:.80}; the sites are {known}")


def label_of(screen: Screen) -> str:
    """Its name, and the end of its address."""
    path, mark, route = screen.address.partition("?")
    ending = "/".join(path.split("/")[-2:]) + mark + route
    return f"{clip(screen.name, _NAME_CHARS)} ({clip(ending, _NAME_CHARS)})"
