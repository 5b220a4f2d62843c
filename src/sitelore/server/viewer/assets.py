"""The style sheets, scripts and icon. A request chooses among them, and names no path."""

from pathlib import Path

from fastapi import APIRouter, HTTPException, Response

from sitelore.store.records import key_of

# The system's own table of types may lack these, and browsers are told not to guess.
_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_FOLDER = Path(__file__).parent / "static"

FILES = {path.name: path.read_text("utf-8") for path in _FOLDER.iterdir() if path.suffix in _TYPES}

router = APIRouter()


def asset_url(name: str) -> str:
    """It changes with the file, so a browser need never ask twice."""
    return f"/static/{name}?v={key_of(FILES[name]):x}"


@router.get("/static/{name}")
def asset(name: str) -> Response:
    if name not in FILES:
        raise HTTPException(404, "the viewer has no such file")
    headers = {"Cache-Control": "private, max-age=31536000, immutable"}
    return Response(FILES[name], headers=headers, media_type=_TYPES[Path(name).suffix])
