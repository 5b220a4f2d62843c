"""What is said to a chat model, and what it says back."""

import base64
import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

from sitelore.errors import ModelUnavailable
from sitelore.evidence import Usage
from sitelore.models.images import portable
from sitelore.trajectory import well_formed

Message: TypeAlias = dict[str, Any]  # as the chat completions API takes it
Part: TypeAlias = str | Path | bytes  # text, an image's file, or an image

_FENCED = re.compile(r"```(?:json)?(.*?)```", re.DOTALL | re.IGNORECASE)


class TimedOut(ModelUnavailable):
    """The server gave no reply in time."""


class RequestRefused(ModelUnavailable):
    """The server works, but not for this request: it is too long, say, or holds an image."""

    def __init__(self, message: str, said: str = "") -> None:
        super().__init__(message)
        self.said = said  # by the server


class TryLater(ModelUnavailable):
    """A failure that may pass."""

    def __init__(self, message: str, seconds: float = 0) -> None:
        super().__init__(message)
        self.seconds = seconds  # that the server asked for


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    parameters: Mapping[str, Any]  # a JSON schema


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    arguments: str  # JSON as the model wrote it, so perhaps not JSON

    def answer(self, text: str) -> Message:
        return {"role": "tool", "tool_call_id": self.id, "content": text}


@dataclass(frozen=True)
class Reply:
    text: str
    reasoning: str = ""
    tool_calls: tuple[ToolCall, ...] = ()
    finish_reason: str | None = None
    usage: Usage = field(default_factory=Usage)
    warning: str | None = None

    @property
    def may_be_musing(self) -> bool:
        """Of a reply that should be JSON. A thought that is cut short has no tag to show it."""
        return self.finish_reason == "length" and not self.text.startswith(("{", "```"))

    @property
    def message(self) -> Message:
        """The reply as a turn of the conversation."""
        calls = [
            {"id": c.id, "type": "function", "function": {"name": c.name, "arguments": c.arguments}}
            for c in self.tool_calls
        ]
        return assistant(self.text) | ({"tool_calls": calls} if calls else {})

    def json(self) -> dict[str, Any] | None:
        return None if self.may_be_musing else find_json(self.text)


def system(text: str) -> Message:
    return {"role": "system", "content": text}


def assistant(text: str) -> Message:
    return {"role": "assistant", "content": text}


def user(*parts: Part) -> Message:
    """One text goes as a plain string, which every server takes."""
    if len(parts) == 1 and isinstance(parts[0], str):
        return {"role": "user", "content": parts[0]}
    return {"role": "user", "content": list(map(_content_part, parts))}


def find_json(text: str) -> dict[str, Any] | None:
    """The object that is the whole text, or is in a code fence, or spans the outermost braces."""
    for candidate in (text, *_FENCED.findall(text), text[text.find("{") : text.rfind("}") + 1]):
        with suppress(ValueError, RecursionError):
            if isinstance(found := json.loads(candidate, strict=False), dict):
                return found
    return None


def encodable(value: Any) -> Any:
    """JSON, like a recorded page, can hold half of an emoji, which UTF-8 cannot."""
    return json.loads(well_formed(json.dumps(value, ensure_ascii=False)))


def _content_part(part: Part) -> dict[str, Any]:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    return {"type": "image_url", "image_url": {"url": _data_url(part)}}


def _data_url(image: Path | bytes) -> str:
    kind, content = portable(image)
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
