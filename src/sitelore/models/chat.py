"""Calls a chat model at any OpenAI-compatible endpoint."""

import json
import logging
import re
import time
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from dataclasses import asdict, replace
from typing import Any

import msgspec
import openai
from msgspec import Struct, ValidationError

from sitelore.errors import ModelUnavailable
from sitelore.evidence import Usage
from sitelore.models.connection import Connection
from sitelore.models.messages import Message, Reply, RequestRefused, Tool, ToolCall, encodable
from sitelore.models.settings import OPENAI_URL, Role, public_url

log = logging.getLogger(__name__)

_THOUGHT, _END_OF_THOUGHT = "<think>", "</think>"
# Their templates open the thought in the prompt, so that nothing in a stream announces it.
_THINKS_UNANNOUNCED = re.compile(r"qwen-?3\.|qwq|thinking|deepseek-r1", re.IGNORECASE)

_LIMITS = ("max_tokens", "max_completion_tokens")
_SWITCH = "chat_template_kwargs"
_EFFORT = "reasoning_effort"
_UNSUPPORTED = re.compile(r"support|unrecogni|unknown|not (permitted|allowed)", re.IGNORECASE)

# A tokenizer cuts text into about these pieces first, so it counts at least as many tokens.
_PIECE = re.compile(r"[^\w\s]?[^\W\d]+|\d{1,3}|[^\w\s]+")
_SMALLEST_CONTEXT = 2048
_LEAST_READ = 0.8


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

    def __init__(self, may_be_thinking: bool = False) -> None:
        self._may_be_thinking = may_be_thinking
        self._held: str | None = ""  # None once the answer has begun
        self._started = time.perf_counter()
        self._turns: list[_Turn] = []
        self._calls: dict[int, ToolCall] = {}
        self._tokens = _Tokens()
        self._finish_reason: str | None = None

    def add(self, piece: Completion) -> str:
        """Returns the text of the answer that the piece adds."""
        self._tokens = piece.usage or self._tokens
        for choice in piece.choices[:1]:
            self._finish_reason = choice.finish_reason or self._finish_reason
            if turn := choice.message or choice.delta:
                self._turns.append(turn)
                for position, call in enumerate(turn.tool_calls or ()):
                    streamed = choice.message is None and call.index is not None
                    self._add_call(call.index or 0 if streamed else position, call)
                return self._past_thought(turn)
        return ""

    @property
    def is_holding(self) -> bool:
        return self._held is not None

    def reply(self) -> Reply:
        if not self._turns:
            raise ValidationError("there is no message")
        text = "".join(map(_text, self._turns))
        reasoning = "".join(t.reasoning or t.reasoning_content or "" for t in self._turns)
        if not reasoning:
            reasoning, text = _thought_and_answer(text)
        usage = Usage(
            calls=1,
            input_tokens=self._tokens.prompt_tokens or 0,
            output_tokens=self._tokens.completion_tokens or 0,
            seconds=time.perf_counter() - self._started,
        )
        calls = tuple(self._calls.values())
        return Reply(text.strip(), reasoning.strip(), calls, self._finish_reason, usage)

    def _past_thought(self, turn: _Turn) -> str:
        if self._held is None:
            return _text(turn)
        if turn.reasoning or turn.reasoning_content:  # this server keeps the two apart
            self._held = None
            return _text(turn)
        self._held += _text(turn)
        start = self._held.lstrip()
        if _END_OF_THOUGHT in start:
            start = _thought_and_answer(start)[1].lstrip()
        elif self._may_be_thinking or _THOUGHT.startswith(start[: len(_THOUGHT)]):
            return ""
        self._held = None if start else self._held
        return start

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


def _thought_and_answer(text: str) -> tuple[str, str]:
    """From a server that does not parse reasoning. The opening tag may have been in the prompt."""
    text = text.lstrip()
    if _END_OF_THOUGHT in text and not text.startswith("{"):  # JSON may quote the tag from a page
        thought, _, answer = text.rpartition(_END_OF_THOUGHT)
        return thought.removeprefix(_THOUGHT), answer
    return (text.removeprefix(_THOUGHT), "") if text.startswith(_THOUGHT) else ("", text)


class Chat:
    """One role's model. Threads may share it: at most `concurrency` of them call at once."""

    def __init__(self, name: str, role: Role) -> None:
        self.name = name
        self.role = role
        self._connection = Connection(name, role)
        self._refused: frozenset[str] = frozenset()  # fields that this server is known not to take
        self._has_warned = False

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
        request: dict[str, Any] = {"model": role.model, "messages": encodable(list(messages))}
        if tools:
            request["tools"] = [{"type": "function", "function": asdict(tool)} for tool in tools]
            request["tool_choice"] = tool_choice or "auto"
        if schema is not None:
            shape = {"name": "reply", "schema": schema}
            request["response_format"] = {"type": "json_schema", "json_schema": shape}
        reply = self._in_its_dialect(role, request, on_text)
        if not _was_cut(messages, reply.usage.input_tokens):
            return reply
        warning = (
            f"The {self.name}'s server read only {reply.usage.input_tokens:,} tokens of a longer "
            "prompt. Raise its context; Ollama's is OLLAMA_CONTEXT_LENGTH."
        )
        if not self._has_warned:
            self._has_warned = True
            log.warning(warning)
        return replace(reply, warning=warning)

    def _in_its_dialect(
        self, role: Role, request: dict[str, Any], on_text: Callable[[str], None] | None
    ) -> Reply:
        """Servers differ in the fields that they take, and name the one that they do not."""
        refused, has_tools = self._refused, "tools" in request
        while True:
            body = _sampling(role, refused, has_tools)
            try:
                reply = self._call(role, request | {"extra_body": body}, on_text)
            except RequestRefused as refusal:
                if not (named := _fields_refused(refusal.said, body, has_tools) - refused):
                    raise
                refused |= named
                continue
            if _EFFORT in refused - self._refused:
                log.warning("The %s takes tools only without reasoning, so that is off.", self.name)
            self._refused |= refused
            return reply

    def _call(
        self, role: Role, request: dict[str, Any], on_text: Callable[[str], None] | None
    ) -> Reply:
        request = request | {"extra_headers": self._connection.headers}
        thinks = role.thinking is not False and bool(_THINKS_UNANNOUNCED.search(role.model or ""))
        try:
            with self._connection.client(role) as client:
                gatherer = Gatherer(thinks)
                if on_text is None:
                    response = client.chat.completions.with_raw_response.create(**request)
                    gatherer.add(msgspec.convert(json.loads(response.content), Completion))
                    return gatherer.reply()
                for piece in _stream(client, request, role.timeout):
                    if text := gatherer.add(piece):
                        on_text(text)
                reply = gatherer.reply()
        except (msgspec.MsgspecError, json.JSONDecodeError, UnicodeError):
            raise ModelUnavailable(
                f"{self._connection.who} sent no whole chat completion; check its URL, which "
                "usually ends in /v1, and its key"
            ) from None
        if gatherer.is_holding and reply.text:  # it was no thought after all
            on_text(reply.text)
        return reply


def _sampling(role: Role, refused: Set[str], has_tools: bool) -> dict[str, Any]:
    at_openai = public_url(role.base_url or "") == OPENAI_URL
    # OpenAI's reasoning models refuse the limit's older name; other servers may know no other.
    names = _LIMITS[::-1] if at_openai or role.reasoning_effort else _LIMITS
    body: dict[str, Any] = {
        "temperature": role.temperature,
        "top_p": role.top_p,
        "top_k": role.top_k,
        _EFFORT: "none" if has_tools and _EFFORT in refused else role.reasoning_effort,
        names[names[0] in refused]: role.max_tokens,
    }
    if role.thinking is not None and not at_openai and _SWITCH not in refused:
        body[_SWITCH] = {"enable_thinking": role.thinking}
    body |= role.extra_body or {}
    return {key: value for key, value in body.items() if value is not None}


def _fields_refused(said: str, body: Mapping[str, Any], has_tools: bool) -> set[str]:
    """Only those that can be renamed or left out. A user's sampling is never changed."""
    ours = [name for name in (*_LIMITS, _SWITCH) if name in body] + [_EFFORT] * has_tools
    return {name for name in ours if name in said} if _UNSUPPORTED.search(said) else set()


def _was_cut(messages: Sequence[Message], tokens_read: int) -> bool:
    """Ollama drops what its context cannot hold, and answers as if all were well."""
    contents = (message.get("content") or "" for message in messages)
    texts = (c if isinstance(c, str) else " ".join(p.get("text", "") for p in c) for c in contents)
    sent = sum(len(_PIECE.findall(text)) for text in texts)
    return sent > _SMALLEST_CONTEXT and 0 < tokens_read < _LEAST_READ * sent


def _stream(client: openai.OpenAI, request: dict[str, Any], timeout: float) -> Iterator[Completion]:
    with client.chat.completions.create(
        **request, stream=True, stream_options={"include_usage": True}
    ) as chunks:
        deadline, finished = time.monotonic() + timeout, False
        for chunk in chunks:
            if time.monotonic() > deadline:
                raise TimeoutError("the reply goes on and on")
            piece = msgspec.convert(chunk.to_dict(warnings=False), Completion)
            finished = finished or any(choice.finish_reason for choice in piece.choices)
            yield piece
    if not finished:
        raise msgspec.ValidationError("the stream ended early")
