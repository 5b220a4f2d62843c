"""Fills templates. Every value is escaped, and no template marks one as safe."""

from pathlib import Path

from fastapi.responses import HTMLResponse
from jinja2 import Environment, FileSystemLoader, StrictUndefined

TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).parent / "templates"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)


def render(template: str, status: int = 200, /, **values: object) -> HTMLResponse:
    html = TEMPLATES.get_template(template).render(values)
    return HTMLResponse(html.encode(errors="replace"), status)
