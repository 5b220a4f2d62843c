"""Replies in JSON, and refusals in whichever form the caller reads."""

import json
from http import HTTPStatus
from typing import Any

import msgspec
from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from sitelore.errors import SiteloreError
from sitelore.memory.remote.messages import STATUS_OF, Refusal
from sitelore.server.guard import HEALTH, MCP
from sitelore.server.viewer import error_page, sign_in_page

_FOR_PROGRAMS = ("/api/", MCP, "/openapi.json", HEALTH)
_SEND_JSON = "send JSON as /openapi.json describes it, with `Content-Type: application/json`"
_FAULTS = {  # pydantic's words for these speak of Python
    "dataclass_type": "it is not a JSON object",
    "unexpected_keyword_argument": "there is no such field",
}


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
    if message == HTTPStatus(status).phrase:  # the router's own, which says no more
        remedy = "/openapi.json lists the routes" if is_for_program else "check the address"
        message = f"there is no {request.method} {request.scope['path']:.100} here; {remedy}"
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
        place, fault = ".".join(map(str, first["loc"])), _FAULTS.get(first["type"], first["msg"])
        if first["type"] == "json_invalid":
            place, fault = "body", f"the JSON is broken at character {first['loc'][-1]}"
        return HTTPException(422, f"{place:.100}: {fault}; {remedy_for_shape}")
    if isinstance(error, SiteloreError):
        statuses = (status for kind, status in STATUS_OF.items() if isinstance(error, kind))
        return HTTPException(next(statuses, 400), str(error))
    return HTTPException(500, "sitelore failed; the server's log has the cause")
