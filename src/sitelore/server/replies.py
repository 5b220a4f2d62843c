"""Replies in JSON, and refusals in whichever form the caller reads."""

import json
from typing import Any

import msgspec
from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from sitelore.errors import SiteloreError
from sitelore.memory.remote.messages import API, STATUS_OF, Refusal
from sitelore.server.guard import HEALTH, MCP
from sitelore.server.viewer import error_page, sign_in_page

_FOR_PROGRAMS = (API, MCP, "/openapi.json", HEALTH)
_SEND_JSON = "send JSON as /openapi.json describes it, with `Content-Type: application/json`"


class Json(Response):
    """In ASCII, since a stored record may hold half an emoji, which UTF-8 cannot."""

    media_type = "application/json"

    def render(self, content: Any) -> bytes:
        return json.dumps(content, default=_plain, separators=(",", ":")).encode()


def _plain(value: object) -> object:
    return vars(value) if hasattr(value, "__dataclass_fields__") else msgspec.to_builtins(value)


def refuse(request: Request, error: Exception) -> Response:
    is_for_program = request.scope["path"].startswith(_FOR_PROGRAMS)
    refusal = _as_refusal(error, _SEND_JSON if is_for_program else "check the address")
    status, message = refusal.status_code, refusal.detail
    if is_for_program:
        response: Response = Json(Refusal(message), status)
    elif status == 401:
        response = sign_in_page(request, failed=False)
    else:
        response = error_page(request, status, message)
    response.headers.update(refusal.headers or {})
    return response


def _as_refusal(error: Exception, remedy_for_shape: str) -> HTTPException:
    if isinstance(error, HTTPException):
        return error
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        return HTTPException(422, f"{place:.100}: {first['msg']}; {remedy_for_shape}")
    if isinstance(error, SiteloreError):
        statuses = (status for kind, status in STATUS_OF.items() if isinstance(error, kind))
        return HTTPException(next(statuses, 400), str(error))
    return HTTPException(500, "sitelore failed; the server's log has the cause")
