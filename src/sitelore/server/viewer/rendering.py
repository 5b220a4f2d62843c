"""Fills templates. Every value is escaped, and no template marks one as safe."""

from pathlib import Path

from fastapi.responses import HTMLResponse
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from sitelore.pack.markdown import day
from sitelore.pack.survey.tallies import times
from sitelore.page.actions import clip
from sitelore.server.viewer import links, typesetting
from sitelore.server.viewer.assets import asset_url


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


_TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).parent / "templates"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.globals |= {
    "asset_url": asset_url,
    "screen_key": links.screen_key,
    "screen_url": links.screen_url,
    "screenshot_url": links.screenshot_url,
    "state_url": links.state_url,
    "url": links.url,
}
_TEMPLATES.filters |= {
    "blocks": typesetting.blocks,
    "clip": clip,
    "counted": _count,
    "day": day,
    "split_quotes": typesetting.split_quotes,
    "split_step": typesetting.split_step,
    "times": times,
}


def render(template: str, status: int = 200, /, **values: object) -> HTMLResponse:
    html = _TEMPLATES.get_template(template).render(values)
    return HTMLResponse(html.encode(errors="replace"), status)
