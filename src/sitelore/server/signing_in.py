"""Trades the token for a cookie, since a browser cannot be told to send a header."""

import re
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import RedirectResponse

from sitelore.server.guard import COOKIE, SIGN_IN, Rules
from sitelore.server.viewer import sign_in_page

_LOCAL_PATH = re.compile(r"/(?![/\\])[!-~]*")


def signing_in(rules: Rules) -> APIRouter:
    router = APIRouter(include_in_schema=False)

    @router.get(SIGN_IN)
    def show_form(request: Request) -> Response:
        return sign_in_page(request, failed=False) if rules.token else RedirectResponse("/", 303)

    @router.post(SIGN_IN)
    def sign_in(
        request: Request, token: Annotated[str, Form()] = "", next: Annotated[str, Form()] = "/"
    ) -> Response:
        if not rules.is_token(token.strip()):
            return sign_in_page(request, failed=True)
        response = RedirectResponse(next if _LOCAL_PATH.fullmatch(next) else "/", 303)
        secure = request.headers.get("origin", "").startswith("https:")  # even behind a proxy
        response.set_cookie(COOKIE, rules.session, httponly=True, samesite="lax", secure=secure)
        return response

    return router
