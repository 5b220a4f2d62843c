"""What is said to a chat model, and what it says back."""

import base64
import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

from sitelore.errors import InvalidInput, ModelUnavailable
from sitelore.evidence import Usage
from sitelore.trajectory import well_formed

Message: TypeAlias = dict[str, Any]  # as the chat completions API takes it
Part: TypeAlias = str | Path | bytes  # text, an image's file, or an image

_SIGNATURES = {b"\x89PNG": "png", b"\xff\xd8": "jpeg", b"GIF8": "gif", b"RIFF": "webp"}
_FENCED = re.compile(r"```(?:json)?(.*?)```", re.DOTALL | re.IGNORECASE)


class RequestRefused(ModelUnavailable):
    """The server works, but not for this request: it is too long, say, or holds an image."""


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

    @property
    def message(self) -> Message:
        """The reply as a turn of the conversation."""
        calls = [
            {"id": c.id, "type": "function", "function": {"name": c.name, "arguments": c.arguments}}
            for c in self.tool_calls
        ]
        return assistant(self.text) | ({"tool_calls": calls} if calls else {})

    def json(self) -> dict[str, Any] | None:
        return find_json(self.text)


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
    what = "the image" if isinstance(image, bytes) else str(image)
    try:
        content = image if isinstance(image, bytes) else image.read_bytes()
    except OSError as error:
        raise InvalidInput(f"cannot read {what}: {error.strerror}; check the file") from None
    for signature, kind in _SIGNATURES.items():
        if content.startswith(signature):
            return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
    raise InvalidInput(f"{what} is not a PNG, JPEG, WebP or GIF; check the file")
