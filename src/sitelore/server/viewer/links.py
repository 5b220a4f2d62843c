"""The viewer's own addresses. A recorded name is only ever a value in the query."""

from pathlib import Path
from urllib.parse import urlencode

from sitelore.atlas.facts import Place
from sitelore.evidence import Citation
from sitelore.pack.survey.screens import screen_of
from sitelore.store.records import Tally


def url(path: str, /, **query: object) -> str:
    given = {name: value for name, value in query.items() if value not in (None, "")}
    return f"{path}?{urlencode(given, errors='replace')}" if given else path


def state_url(seen: Citation | Tally) -> str:
    return url("/run", id=seen.trajectory, state=seen.state)


def screen_url(site: str, place: Place) -> str:
    return url("/screen", site=site, key=screen_key(place))


def screen_key(place: Place) -> str:
    return f"{screen_of(place).key:x}"


def screenshot_url(path: Path) -> str:
    return f"/api/v1/screenshots/{path.name}"
