"""Reads a chat completion, whole or in streamed pieces, as servers really send it."""

import json
import time
from typing import Any

from msgspec import Struct, ValidationError

from sitelore.evidence import Usage
from sitelore.models.messages import Reply, ToolCall

_END_OF_THOUGHT = "</think>"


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
