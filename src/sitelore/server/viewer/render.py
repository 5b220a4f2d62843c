"""What the viewer's pages share: templates, which escape every value, files, links and paging."""

import base64
import hashlib
import re
from collections.abc import Callable, Hashable, Iterable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from http import HTTPStatus
from itertools import groupby
from math import ceil
from pathlib import Path
from threading import Lock
from typing import Generic, NamedTuple, TypeVar
from urllib.parse import urlencode

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import HTMLResponse
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from sitelore.atlas.facts import Place
from sitelore.atlas.faults import error_cause
from sitelore.atlas.screens import Sight
from sitelore.atlas.sitemap import Screen
from sitelore.atlas.stories import effect_lines, remedy_lines, trouble_lines
from sitelore.evidence import Citation, Step
from sitelore.pack.markdown import day
from sitelore.pack.survey import Site, name_of
from sitelore.pack.tasks import stretches
from sitelore.page.actions import Action, clip
from sitelore.page.lines import Line
from sitelore.page.text import members, run_name, text_of, title_of
from sitelore.server.guard import sender
from sitelore.server.viewer.contrast import contrast
from sitelore.store.backend import Haystack
from sitelore.store.records import Tally, Witness, key_of

# The system's own table of types may lack these, and browsers are told not to guess.
_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_FOLDER = Path(__file__).parent / "static"

FILES = {path.name: path.read_text("utf-8") for path in _FOLDER.iterdir() if path.suffix in _TYPES}

router = APIRouter()

IS_SIGNED_IN = ContextVar("is_signed_in", default=False)


T = TypeVar("T")

_COMMAND = re.compile(r"; [^;]*`sitelore [^;]*$")

_STYLE = Markup(FILES["theme.css"] + FILES["card.css"])
SIGN_IN_STYLE_HASH = (
    f"'sha256-{base64.b64encode(hashlib.sha256(_STYLE.encode()).digest()).decode()}'"
)


def asset_url(name: str) -> str:
    """It changes with the file, so a browser need never ask twice."""
    return f"/static/{name}?v={key_of(FILES[name]):x}"


@router.get("/static/{name}")
def asset(name: str) -> Response:
    if name not in FILES:
        raise HTTPException(404, "the viewer has no such file")
    headers = {"Cache-Control": "private, max-age=31536000, immutable"}
    return Response(FILES[name], headers=headers, media_type=_TYPES[Path(name).suffix])


def url(path: str, /, **query: object) -> str:
    given = {name: value for name, value in query.items() if value not in (None, "")}
    return f"{path}?{urlencode(given, errors='replace')}" if given else path


def state_url(seen: Citation | Tally | Witness) -> str:
    return url("/run", id=seen.trajectory, state=seen.state)


def screen_url(site: Site, screen: Screen) -> str:
    return url("/screen", site=site.name, key=screen_key(site, screen))


def screen_key(site: Site, screen: Screen, place: Place | None = None) -> str:
    """It names one of the screen's places, so it holds when later runs join screens."""
    place = place or screen.places[0]
    nth = site.map.screens_at(site.name, place).index(screen)
    return f"{place.key:x}-{nth + 1}" if nth else f"{place.key:x}"


def sight_url(site: str, sight: Sight) -> str:
    """The address of a page's screen, which can be written without a map."""
    return url("/screen", site=site, key=f"{sight.place.key:x}", view=f"{sight.view.key:x}")


def advice_url(site: str, seen: Citation | Tally, goal: str = "") -> str:
    return url("/advice", site=site, at=f"{seen.trajectory}:{seen.state}", goal=goal)


def screenshot_url(path: Path) -> str:
    return f"/api/v1/screenshots/{path.name}"


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _as_action(step: Step) -> Action:
    value = f"{{{step.placeholder}}}" if step.placeholder and step.example else step.value
    return Action(step.verb, step.role, step.name, value)


def _blocks(lines: Iterable[Line]) -> list[tuple[str, list[Line]]]:
    """Neighbours of one type, under its name: rows make a table."""
    return [(kind.__name__, list(group)) for kind, group in groupby(lines, type)]


_TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).parent / "templates"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)

_TEMPLATES.globals |= {
    "advice_url": advice_url,
    "asset_url": asset_url,
    "contrast": contrast,
    "is_signed_in": IS_SIGNED_IN.get,
    "name_of": name_of,
    "screen_key": screen_key,
    "screen_url": screen_url,
    "screenshot_url": screenshot_url,
    "sight_url": sight_url,
    "state_url": state_url,
    "url": url,
}

_TEMPLATES.tests["screen"] = lambda where: isinstance(where, Screen)

_TEMPLATES.filters |= {
    "as_action": _as_action,
    "blocks": _blocks,
    "members": members,
    "run_name": run_name,
    "stretches": stretches,
    "text": text_of,
    "title_of": title_of,
    "clip": clip,
    "counted": _count,
    "day": day,
    "effect_lines": effect_lines,
    "error_cause": error_cause,
    "remedy_lines": remedy_lines,
    "trouble_lines": trouble_lines,
}


def render(template: str, status: int = 200, /, **values: object) -> HTMLResponse:
    html = _TEMPLATES.get_template(template).render(values)
    return HTMLResponse(html.encode(errors="replace"), status)


@dataclass(frozen=True)
class Paged(Generic[T]):
    entries: Sequence[T]
    total: int
    first: int  # counted from 1
    previous: str | None  # addresses
    next: str | None


def paged(request: Request, things: Sequence[T], number: int, size: int) -> Paged[T]:
    """A page beyond the last is the last, since a list may shrink under a link."""
    last = max(1, ceil(len(things) / size))
    number = min(max(number, 1), last)
    start = (number - 1) * size

    def link(other: int) -> str | None:
        query = {**request.query_params, "page": other}
        return url(request.url.path, **query) if 1 <= other <= last else None

    entries = things[start : start + size]
    return Paged(entries, len(things), start + 1, link(number - 1), link(number + 1))


def having(query: str, things: Iterable[T], text_of: Callable[[T], str]) -> list[T]:
    """Those whose text holds every word of the query."""
    words = query.casefold().split()
    if not words:
        return list(things)
    return [thing for thing in things if all(map(text_of(thing).casefold().__contains__, words))]


class Picture(NamedTuple):
    path: Path
    seen: Citation | Tally


def picture_of(haystack: Haystack, seen: Citation | Tally) -> Picture | None:
    path = haystack.screenshot(seen.trajectory, seen.state)
    return Picture(path, seen) if path else None


class Recent(Generic[T]):
    def __init__(self, size: int) -> None:
        self._size = size
        self._values: dict[Hashable, T] = {}  # the least recently used first
        self._lock = Lock()

    def get(self, key: Hashable, make: Callable[[], T]) -> T:
        with self._lock:  # held while making, so that two tabs do the work once
            value = self._values.pop(key) if key in self._values else make()
            self._values[key] = value
            if len(self._values) > self._size:
                del self._values[next(iter(self._values))]
            return value


def error_page(request: Request, status: int, message: str) -> Response:
    """Where a command would find what is missing, the page's links do."""
    is_malformed = status == HTTPStatus.UNPROCESSABLE_ENTITY
    return render(
        "error.html",
        status,
        style=_STYLE,
        title="That cannot be read" if is_malformed else HTTPStatus(status).phrase.capitalize(),
        code=status,
        message=_COMMAND.sub("", message) if status == HTTPStatus.NOT_FOUND else message,
    )


def sign_in_page(request: Request, failed: bool) -> Response:
    """The form leads back to the page that was asked for, even after a wrong token."""
    path, query = request.scope["raw_path"].decode("latin-1"), request.url.query
    if path == "/sign-in":
        wanted = request.query_params.get("next", "/")
    elif request.method == "POST":  # a form's own address has no page
        wanted = sender(request) or "/"
    else:
        wanted = f"{path}?{query}" if query else path
    return render("sign_in.html", 401, style=_STYLE, failed=failed, wanted=wanted)
