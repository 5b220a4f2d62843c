"""Signing in and out, on a server that has a token."""

from collections.abc import Awaitable, Callable
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import RedirectResponse

from sitelore.server.guard import COOKIE, SIGN_IN, Rules, local_path
from sitelore.server.viewer.render import IS_SIGNED_IN, sign_in_page


def noting_the_session(rules: Rules) -> Callable[[Request], Awaitable[None]]:
    """A dependency of every page, whose frame then offers to sign out."""

    async def note(request: Request) -> None:
        IS_SIGNED_IN.set(bool(rules.token) and COOKIE in request.cookies)

    return note


def routes(rules: Rules) -> APIRouter:
    router = APIRouter()

    @router.get(SIGN_IN)
    def show_form(request: Request) -> Response:
        return sign_in_page(request, failed=False) if rules.token else RedirectResponse("/", 303)

    @router.post(SIGN_IN)
    def sign_in(
        request: Request, token: Annotated[str, Form()] = "", next: Annotated[str, Form()] = "/"
    ) -> Response:
        if not rules.is_token(token.strip()):
            return sign_in_page(request, failed=True)
        response = RedirectResponse(local_path(next), 303)
        secure = request.headers.get("origin", "").startswith("https:")  # even behind a proxy
        response.set_cookie(COOKIE, rules.session, httponly=True, samesite="lax", secure=secure)
        return response

    @router.post("/sign-out")
    def sign_out() -> Response:
        # Or "Back" would show the pages that the browser has kept.
        response = RedirectResponse(SIGN_IN, 303, {"Clear-Site-Data": '"cache"'})
        response.delete_cookie(COOKIE, httponly=True)
        return response

    return router
