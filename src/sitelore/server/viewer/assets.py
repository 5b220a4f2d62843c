"""The style sheets, scripts and icon. A request chooses among them, and names no path."""

from pathlib import Path

from fastapi import APIRouter, HTTPException
from fastapi.responses import FileResponse

FILES = {path.name: path for path in (Path(__file__).parent / "static").iterdir()}

# The system's own table of types may lack these, and browsers are told not to guess.
_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}

router = APIRouter()


@router.get("/static/{name}")
def asset(name: str) -> FileResponse:
    if name not in FILES:
        raise HTTPException(404, "the viewer has no such file")
    return FileResponse(FILES[name], media_type=_TYPES[FILES[name].suffix])
