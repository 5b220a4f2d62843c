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
from msgspec import Struct, ValidationError

from sitelore.errors import ModelUnavailable
from sitelore.evidence import Usage
from sitelore.models.messages import Message, Reply, RequestRefused, Tool, ToolCall, encodable
from sitelore.models.settings import OPENAI_URL, Role, public_url

_END_OF_THOUGHT = "</think>"

_CONNECT_SECONDS = 15
_REFUSALS = (400, 413, 422)


class _Function(Struct):
    name: str | None = None
    arguments: str | dict[str, Any] | None = None


class _Call(Struct):
    function: _Function | None = None
    id: str | None = None
    index: int | None = None


class _Part(Struct):
    text: str = ""


class _Turn(Struct):
    content: str | list[_Part] | None = None
    refusal: str | None = None
    reasoning: str | None = None
    reasoning_content: str | None = None
    tool_calls: list[_Call] | None = None


class _Choice(Struct):
    message: _Turn | None = None
    delta: _Turn | None = None
    finish_reason: str | None = None


class _Tokens(Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class Completion(Struct):
    choices: list[_Choice] = []
    usage: _Tokens | None = None


class Gatherer:
    """Joins pieces into a reply. A completion that was not streamed is one piece."""

    def __init__(self) -> None:
        self._started = time.perf_counter()
        self._turns: list[_Turn] = []
        self._calls: dict[int, ToolCall] = {}
        self._tokens = _Tokens()
        self._finish_reason: str | None = None

    def add(self, piece: Completion) -> str:
        """Returns the text that the piece adds."""
        self._tokens = piece.usage or self._tokens
        for choice in piece.choices[:1]:
            self._finish_reason = choice.finish_reason or self._finish_reason
            if turn := choice.message or choice.delta:
                self._turns.append(turn)
                for position, call in enumerate(turn.tool_calls or ()):
                    streamed = choice.message is None and call.index is not None
                    self._add_call(call.index or 0 if streamed else position, call)
                return _text(turn)
        return ""

    def reply(self) -> Reply:
        if not self._turns:
            raise ValidationError("there is no message")
        text = "".join(map(_text, self._turns))
        reasoning = "".join(t.reasoning or t.reasoning_content or "" for t in self._turns)
        if text.lstrip().startswith("<think>"):  # a server that does not parse reasoning
            reasoning, _, text = text.lstrip().removeprefix("<think>").partition(_END_OF_THOUGHT)
        usage = Usage(
            calls=1,
            input_tokens=self._tokens.prompt_tokens or 0,
            output_tokens=self._tokens.completion_tokens or 0,
            seconds=time.perf_counter() - self._started,
        )
        calls = tuple(self._calls.values())
        return Reply(text.strip(), reasoning.strip(), calls, self._finish_reason, usage)

    def _add_call(self, index: int, call: _Call) -> None:
        known = self._calls.get(index, ToolCall(f"call_{index}", "", ""))
        function = call.function or _Function()
        more = function.arguments
        arguments = known.arguments + (json.dumps(more) if isinstance(more, dict) else more or "")
        self._calls[index] = ToolCall(call.id or known.id, function.name or known.name, arguments)


def _text(turn: _Turn) -> str:
    if isinstance(turn.content, list):
        return "".join(part.text for part in turn.content)
    return turn.content or turn.refusal or ""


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
