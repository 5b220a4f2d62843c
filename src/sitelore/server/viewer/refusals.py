"""The pages that may be shown before sign-in. No file can be fetched then, so style is inline."""

import base64
import hashlib
from http import HTTPStatus

from fastapi import Request, Response
from markupsafe import Markup

from sitelore.server.viewer.assets import FILES
from sitelore.server.viewer.rendering import render

_STYLE = Markup(FILES["theme.css"] + FILES["card.css"])
SIGN_IN_STYLE_HASH = (
    f"'sha256-{base64.b64encode(hashlib.sha256(_STYLE.encode()).digest()).decode()}'"
)


def error_page(request: Request, status: int, message: str) -> Response:
    return render(
        "error.html",
        status,
        style=_STYLE,
        title=HTTPStatus(status).phrase.capitalize(),
        code=status,
        message=message,
    )


def sign_in_page(request: Request, failed: bool) -> Response:
    """The form leads back to the page that was asked for, even after a wrong token."""
    path, query = request.scope["raw_path"].decode("latin-1"), request.url.query
    if path == "/sign-in":
        wanted = request.query_params.get("next", "/")
    else:
        wanted = f"{path}?{query}" if query else path
    return render("sign_in.html", 401, style=_STYLE, failed=failed, wanted=wanted)
