"""Calls a chat model at any OpenAI-compatible endpoint."""

import json
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from threading import BoundedSemaphore
from typing import Any

import httpx2
import msgspec
import openai

from sitelore.errors import ModelUnavailable
from sitelore.models.completions import Completion, Gatherer
from sitelore.models.messages import Message, Reply, RequestRefused, Tool, encodable
from sitelore.models.roles import OPENAI_URL, public_url
from sitelore.models.settings import Role

_CONNECT_SECONDS = 15
_REFUSALS = (400, 413, 422)


class Chat:
    """One role's model. Threads may share it: at most `concurrency` of them call at once."""

    def __init__(self, name: str, role: Role) -> None:
        self.name = name
        self.role = role
        self._slots = BoundedSemaphore(role.concurrency)
        try:
            self._client = openai.OpenAI(base_url=role.base_url, api_key=role.api_key or "none")
        except Exception:  # the client lets its HTTP library's errors through
            raise ModelUnavailable(f"the {name}'s URL is not valid; correct it") from None

    def complete(
        self,
        messages: Sequence[Message],
        *,
        tools: Sequence[Tool] = (),
        tool_choice: str | None = None,
        schema: Mapping[str, Any] | None = None,
        on_text: Callable[[str], None] | None = None,
        **settings: Any,
    ) -> Reply:
        """Raises ModelUnavailable once the retries are spent.

        `schema` asks for JSON of that shape, which not every server enforces. `on_text` is given
        the reply piece by piece. `settings` replace the role's for this call.
        """
        role = replace(self.role, **settings)
        request: dict[str, Any] = {
            "model": role.model,
            "messages": encodable(list(messages)),
            "extra_body": _sampling(role),
        }
        if tools:
            request["tools"] = [{"type": "function", "function": asdict(tool)} for tool in tools]
            request["tool_choice"] = tool_choice or "auto"
        if schema is not None:
            shape = {"name": "reply", "schema": schema}
            request["response_format"] = {"type": "json_schema", "json_schema": shape}
        timeout = httpx2.Timeout(role.timeout, connect=min(role.timeout, _CONNECT_SECONDS))
        client = self._client.with_options(timeout=timeout, max_retries=role.retries)
        with self._slots, self._explained(role):
            gatherer = Gatherer()
            if on_text is None:
                response = client.chat.completions.with_raw_response.create(**request)
                gatherer.add(msgspec.convert(json.loads(response.content), Completion))
            else:
                for piece in _stream(client, request, role.timeout):
                    if text := gatherer.add(piece):
                        on_text(text)
            return gatherer.reply()

    @contextmanager
    def _explained(self, role: Role) -> Iterator[None]:
        who = f"the {self.name} ({role.model} at {public_url(role.base_url or '')})"
        try:
            yield
        except openai.APIStatusError as error:
            status, said = error.status_code, _servers_words(error, role)
            # llama.cpp calls it a fault of its own when a model cannot see.
            meant = 400 if "image input is not supported" in said else status
            kind = RequestRefused if meant in _REFUSALS else ModelUnavailable
            raise kind(f"{who} answered {status}{said}; {self._remedy(meant)}") from None
        except (openai.APITimeoutError, httpx2.TimeoutException):
            raise ModelUnavailable(
                f"{who} did not answer in {role.timeout:g} s; check the server, "
                f"or raise {self.name}.timeout"
            ) from None
        except (openai.APIConnectionError, httpx2.HTTPError):
            raise ModelUnavailable(
                f"{who} could not be reached, or hung up; check its URL and that it runs"
            ) from None
        except openai.APIError as error:
            said = _servers_words(error, role)
            raise ModelUnavailable(f"{who} broke off its reply{said}; try again") from None
        except (msgspec.MsgspecError, json.JSONDecodeError, UnicodeError):
            raise ModelUnavailable(
                f"{who} sent no whole chat completion; check its URL, which usually ends in /v1, "
                "and its key"
            ) from None

    def _remedy(self, status: int) -> str:
        if status in _REFUSALS:
            return "check that the model takes this much text, any images, and these settings"
        if status in (401, 403):
            return f"set its key in SITELORE_{self.name.upper()}_KEY"
        if status == 404:
            return "check the model's name, and the URL, which usually ends in /v1"
        if status == 429:
            return f"try later, or lower {self.name}.concurrency"
        return "check the server"


def _sampling(role: Role) -> dict[str, Any]:
    at_openai = public_url(role.base_url or "") == OPENAI_URL
    # OpenAI's reasoning models refuse the limit's older name; other servers may know no other.
    limit = "max_completion_tokens" if at_openai or role.reasoning_effort else "max_tokens"
    body: dict[str, Any] = {
        "temperature": role.temperature,
        "top_p": role.top_p,
        "top_k": role.top_k,
        "reasoning_effort": role.reasoning_effort,
        limit: role.max_tokens,
    }
    if role.thinking is not None and not at_openai:
        body["chat_template_kwargs"] = {"enable_thinking": role.thinking}
    body |= role.extra_body or {}
    return {key: value for key, value in body.items() if value is not None}


def _stream(client: openai.OpenAI, request: dict[str, Any], timeout: float) -> Iterator[Completion]:
    with client.chat.completions.create(
        **request, stream=True, stream_options={"include_usage": True}
    ) as chunks:
        deadline, finished = time.monotonic() + timeout, False
        for chunk in chunks:
            if time.monotonic() > deadline:
                raise httpx2.ReadTimeout("the reply goes on and on")
            piece = msgspec.convert(chunk.to_dict(warnings=False), Completion)
            finished = finished or any(choice.finish_reason for choice in piece.choices)
            yield piece
    if not finished:
        raise msgspec.ValidationError("the stream ended early")


def _servers_words(error: openai.APIError, role: Role) -> str:
    """Servers echo keys, whole or in part, and errors are written to files."""
    said = error.body.get("message") if isinstance(error.body, dict) else None
    if not isinstance(said, str) or getattr(error, "status_code", None) in (401, 403):
        return ""
    if role.api_key:
        said = said.replace(role.api_key, "[key]")
    return f" ({' '.join(said.split()):.300})"
