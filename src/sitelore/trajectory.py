"""A run of an agent, and its two LongMemEval-V2 dictionary shapes."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Any, Literal, Self, TypeAlias

from sitelore.errors import InvalidInput
from sitelore.limits import MAX_ID_CHARS, MAX_PAGE_CHARS, MAX_STATES

Outcome: TypeAlias = Literal["success", "failure"]
Record: TypeAlias = Mapping[str, Any]

_SUCCESS = {"success", "successful", "succeeded", "pass", "passed", "ok", "true", "yes", "1", "1.0"}
_FAILURE = {
    *("failure", "fail", "failed", "unsuccessful", "error", "false", "no", "0", "0.0"),
    *("timeout", "timed out", "timed_out", "timedout"),
}
_TIMESTAMP = re.compile(r"(\d{10}|\d{13})(\.\d+)?")  # no date has that many digits
_SLASHED_DAY = re.compile(r"^(\d{4})/(\d\d)/(\d\d)")  # year first, so it is not ambiguous
_SURROGATE = re.compile("[\ud800-\udfff]")

# Where a state's record may hold each field, in order of preference.
_STATE_KEYS = {
    "url": ("url",),
    "action": ("action",),
    "thought": ("thought", "thoughts"),
    "error": ("action_error",),
    "text": ("accessibility_tree", "text"),
    "screenshot": ("screenshot",),
}
_OBSERVED = ("text", "screenshot")  # failing that, these are under "observation"


@dataclass(frozen=True)
class State:
    """One page. `action` and `error` belong to the step that led here; `thought` plans the next."""

    text: str = ""
    url: str = ""
    action: str | None = None
    thought: str | None = None
    error: str | None = None
    screenshot: str | Path | None = None
    _source: Record | None = field(default=None, repr=False, compare=False, kw_only=True)

    @classmethod
    def _read(cls, record: Any) -> Self:
        if not isinstance(record, Mapping):
            raise InvalidInput(f"a state must be an object, not {_kind(record)}")
        found = {name: _text(record, *keys) for name, keys in _STATE_KEYS.items()}
        found |= {name: _text(_observation(record), name) for name in _OBSERVED if not found[name]}
        state = cls(**{name: value for name, value in found.items() if value}, _source=record)
        if len(state.text) > MAX_PAGE_CHARS:
            raise InvalidInput(f"the page is over {MAX_PAGE_CHARS:,} characters; shorten it")
        return state

    def _write(self, nested: bool) -> dict[str, Any]:
        page = {"observation": {"text": ""}} if nested else {"accessibility_tree": ""}
        record = {"url": "", "action": None, **page} if self._source is None else {**self._source}
        was = self._read(record)
        for name, keys in _STATE_KEYS.items():
            if (value := getattr(self, name)) == getattr(was, name):
                continue
            value = _to_json(value)
            present = [key for key in keys if key in record]
            seen = _observation(record)
            if name in _OBSERVED and (name in seen or (nested and not present)):
                record["observation"] = {**seen, name: value}
            elif not present:
                present = [keys[-1] if nested else keys[0]]
            record |= dict.fromkeys(present, value)
        return record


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
    # The time that a store gave to a run with none. It is no part of the run's record.
    _added: datetime | None = field(default=None, repr=False, compare=False, kw_only=True)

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
        was["time"] = was["time"] or self._added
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
        raise InvalidInput('the "id" is missing or empty; give a unique string or number')
    text = str(value)
    if len(text) > MAX_ID_CHARS or not text.isprintable() or text.isspace():
        raise InvalidInput(f"an id must be 1 to {MAX_ID_CHARS} printable characters; rename it")
    return text


def parse_outcome(value: Any) -> Outcome | None:
    """Success or failure in any usual spelling; anything else is unknown."""
    value = value.get("success") if isinstance(value, Mapping) else value
    word = str(value).strip().lower()
    return "success" if word in _SUCCESS else "failure" if word in _FAILURE else None


def parse_time(value: Any) -> datetime:
    """ISO 8601, or seconds or milliseconds since 1970. A time with no zone is UTC."""
    try:
        if isinstance(value, str):
            value = _SLASHED_DAY.sub(r"\1-\2-\3", value.strip())
            value = float(value) if _TIMESTAMP.fullmatch(value) else value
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
    return tuple(dict.fromkeys(well_formed(str(tag)) for tag in tags if tag not in ("", None)))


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
        "outcome": parse_outcome(record.get("outcome", record.get("success"))),
        "time": parse_time(time) if time else None,
        "tags": parse_tags(record.get("tags")),
        "site": _text(record, "site"),
    }


def _observation(record: Record) -> Record:
    seen = record.get("observation")
    return seen if isinstance(seen, Mapping) else {} if seen is None else {"text": seen}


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
        if value is not None and not isinstance(value, str | int | float | Path):
            raise InvalidInput(f'"{key}" is {_kind(value)}; write it as a string')
        if value not in (None, ""):
            return well_formed(str(value))
    return None


def _to_json(value: Any) -> Any:
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, Path):
        return str(value)
    return list(value) if isinstance(value, tuple) else value


def _kind(value: Any) -> str:
    names = {dict: "an object", list: "a list", str: "a string", type(None): "null"}
    return names.get(type(value), f"a value of type {type(value).__name__}")
