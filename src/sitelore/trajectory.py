"""A run of an agent, and its two LongMemEval-V2 dictionary shapes."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Any, Literal, Self, TypeAlias

from sitelore.errors import InvalidInput

Outcome: TypeAlias = Literal["success", "failure"]
Record: TypeAlias = Mapping[str, Any]

MAX_ID_CHARS = 512
MAX_STATES = 10_000
MAX_PAGE_CHARS = 16_000_000

_SUCCESS = {"success", "successful", "succeeded", "pass", "passed", "ok", "true", "yes", "1", "1.0"}
_FAILURE = {"failure", "fail", "failed", "error", "false", "no", "0", "0.0"}
_SURROGATE = re.compile("[\ud800-\udfff]")


@dataclass(frozen=True)
class State:
    """One page. `action` and `error` belong to the step that led here; `thought` plans the next."""

    text: str = ""
    url: str = ""
    action: str | None = None
    thought: str | None = None
    error: str | None = None
    screenshot: str | Path | None = None
    _source: Record = field(default_factory=dict, repr=False, compare=False, kw_only=True)

    @classmethod
    def _read(cls, record: Any) -> Self:
        if not isinstance(record, Mapping):
            raise InvalidInput(f"a state must be an object, not {_kind(record)}")
        seen = record.get("observation")
        seen = seen if isinstance(seen, Mapping) else {"text": seen}
        text = _text(record, "accessibility_tree", "text") or _text(seen, "text") or ""
        if len(text) > MAX_PAGE_CHARS:
            raise InvalidInput(f"the page is over {MAX_PAGE_CHARS:,} characters; shorten it")
        return cls(
            text=text,
            url=_text(record, "url") or "",
            action=_text(record, "action"),
            thought=_text(record, "thought", "thoughts"),
            error=_text(record, "action_error"),
            screenshot=_text(record, "screenshot") or _text(seen, "screenshot"),
            _source=record,
        )

    def _write(self, nested: bool) -> dict[str, Any]:
        record = dict(self._source or {"url": self.url, "action": self.action})
        was = self._read(record)
        keys = {"url": "url", "action": "action", "error": "action_error"}
        keys["thought"] = "thoughts" if nested or "thoughts" in record else "thought"
        record |= {
            key: getattr(self, name) for name, key in keys.items() if _differ(self, was, name)
        }
        page: dict[str, Any] = {}
        if self.text != was.text or not self._source:
            page["text" if nested or "text" in record else "accessibility_tree"] = self.text
        if self.screenshot != was.screenshot:
            page["screenshot"] = self.screenshot and str(self.screenshot)
        if page and nested:
            seen = record.get("observation")
            seen = seen if isinstance(seen, Mapping) else {"text": self.text}
            return record | {"observation": {**seen, **page}}
        return record | page


@dataclass(frozen=True)
class Trajectory:
    """One run: a goal, the states it passed through, and how it ended."""

    id: str
    states: Sequence[State]
    goal: str = ""
    outcome: Outcome | None = None
    time: datetime | None = None
    tags: Sequence[str] = ()
    site: str | None = None
    _source: Record = field(default_factory=dict, repr=False, compare=False, kw_only=True)

    @classmethod
    def from_dict(cls, record: Record) -> Self:
        """Read either shape. Fields that sitelore does not know come back from `to_dict`."""
        if not isinstance(record, Mapping):
            raise InvalidInput(f"a trajectory must be an object, not {_kind(record)}")
        return cls(
            id=parse_id(record.get("id")),
            states=_read_states(record),
            _source=record,
            **_read_labels(record),
        )

    def to_dict(self) -> dict[str, Any]:
        """The dictionary that this was read from, with any changes; else the public shape."""
        record = dict(self._source) or {"id": self.id, "goal": self.goal, "outcome": self.outcome}
        if parse_id(record["id"]) != self.id:
            record["id"] = self.id
        was = _read_labels(record)
        now = {name: getattr(self, name) for name in was} | {"tags": parse_tags(self.tags)}
        for name, value in now.items():
            if value != was[name]:
                record[name] = _to_json(value)
        if not self._source and self.states:
            record["start_url"] = self.states[0].url
        key = _states_key(record)
        record[key] = [state._write(nested=key == "content") for state in self.states]
        return record


def parse_id(value: Any) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int | float) or value == "":
        raise InvalidInput('the trajectory has no "id"; give it a unique string or number')
    text = str(value)
    if len(text) > MAX_ID_CHARS or not text.isprintable() or text.isspace():
        raise InvalidInput(f"an id must be 1 to {MAX_ID_CHARS} printable characters; rename it")
    return text


def parse_outcome(value: Any) -> Outcome | None:
    """Success or failure in any usual spelling; anything else is unknown."""
    word = str(value).strip().lower()
    return "success" if word in _SUCCESS else "failure" if word in _FAILURE else None


def parse_time(value: Any) -> datetime:
    """ISO 8601, or seconds or milliseconds since 1970. A time with no zone is UTC."""
    try:
        if isinstance(value, int | float) and not isinstance(value, bool):
            return datetime.fromtimestamp(value / 1000 if value > 1e11 else value, UTC)
        moment = datetime.fromisoformat(value.isoformat() if isinstance(value, date) else value)
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (TypeError, ValueError, OverflowError, OSError):
        raise InvalidInput(
            f"cannot read the time {value!r:.60}; write it as 2026-01-31 or 2026-01-31T09:30:00Z"
        ) from None


def parse_tags(value: Any) -> tuple[str, ...]:
    if value is None:
        return ()
    tags = [value] if isinstance(value, str) or not isinstance(value, Iterable) else value
    return tuple(dict.fromkeys(well_formed(str(tag)) for tag in tags if tag != ""))


def well_formed(text: str) -> str:
    """The text with any half of an emoji replaced, since UTF-8 cannot hold one."""
    if text.isascii():
        return text
    try:
        text.encode()
    except UnicodeEncodeError:
        return _SURROGATE.sub("\ufffd", text)
    return text


def _read_labels(record: Record) -> dict[str, Any]:
    metadata = record.get("metadata")
    metadata = metadata if isinstance(metadata, Mapping) else {}
    time = record.get("time") or record.get("timestamp")
    return {
        "goal": _text(record, "goal") or _text(metadata, "original_goal") or "",
        "outcome": parse_outcome(record.get("outcome")),
        "time": parse_time(time) if time else None,
        "tags": parse_tags(record.get("tags")),
        "site": _text(record, "site"),
    }


def _states_key(record: Record) -> str:
    return "content" if not record.get("states") and record.get("content") else "states"


def _read_states(record: Record) -> tuple[State, ...]:
    records = record.get(_states_key(record))
    if not records or not isinstance(records, list | tuple):
        raise InvalidInput('the trajectory has no states; list them under "states" or "content"')
    if len(records) > MAX_STATES:
        raise InvalidInput(f"the trajectory has over {MAX_STATES:,} states; split it")
    states = []
    for index, state in enumerate(records):
        try:
            states.append(State._read(state))
        except InvalidInput as error:
            raise InvalidInput(f"state {index}: {error}") from None
    return tuple(states)


def _text(record: Record, *keys: str) -> str | None:
    """The first of the keys that holds any text."""
    for key in keys:
        value = record.get(key)
        if isinstance(value, list | tuple) and all(isinstance(part, str) for part in value):
            value = " ".join(value)
        if value is not None and not isinstance(value, str | int | float):
            raise InvalidInput(f'"{key}" must be text, not {_kind(value)}')
        if value not in (None, ""):
            return well_formed(str(value))
    return None


def _differ(one: State, other: State, name: str) -> bool:
    return bool(getattr(one, name) != getattr(other, name))


def _to_json(value: Any) -> Any:
    if isinstance(value, date):
        return value.isoformat()
    return list(value) if isinstance(value, tuple) else value


def _kind(value: Any) -> str:
    names = {dict: "an object", list: "a list", str: "a string", type(None): "null"}
    return names.get(type(value), f"a value of type {type(value).__name__}")
