"""Reads the folder that BrowserGym or AgentLab writes for one episode."""

import json
import re
import struct
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any

from sitelore.errors import InvalidInput
from sitelore.formats import axtree
from sitelore.formats.importers import NO_GOAL, Imported, assemble, time_of, with_fingerprint
from sitelore.formats.importers.pickles import Instance, fields_of, read_pickle
from sitelore.limits import MAX_PAGE_CHARS, MAX_RECORD_CHARS, TOO_LARGE
from sitelore.page.actions import read_calls
from sitelore.trajectory import Outcome, State

EARLIER_ATTEMPT = "earlier-attempt"

_STEP = re.compile(r"step_(\d{1,9})\.pkl(?:\.gz)?")
_BESIDE_STEPS = {
    *("goal_object", "summary_info", "task_info", "steps_info", "package_versions", "tape"),
    *("pw_traces", "task_video", "chat_video"),
}
_DATED = re.compile(r"\d{4}-\d\d-\d\d_\d\d-\d\d-\d\d")
_CODE = re.compile(r"```(?:\w++\n)?((?:(?!```).)++)```|<action>([^<]*+)</action>", re.DOTALL)
_NUMPY_NUMBERS = {"f8": "<d", "f4": "<f", "i8": "<q", "i4": "<i", "b1": "?"}


@dataclass(frozen=True)
class _Step:
    """What is kept of a step, whose raw trees may take up much memory."""

    state: State  # with the action that led to it, as the environment saw it
    reply: str  # the action as the agent gave it
    goal: str
    time: datetime | None
    reward: float
    is_last: bool


def is_episode(names: Iterable[str]) -> bool:
    return any(name == "exp_args.pkl" or _STEP.fullmatch(name) for name in names)


def is_of_episode(name: str) -> bool:
    """Whether BrowserGym or AgentLab writes a file or folder of this name for an episode."""
    return is_episode([name]) or name.partition(".")[0] in _BESIDE_STEPS


def is_earlier_attempt(folder: Path) -> bool:
    """AgentLab renames an episode so when it runs the task again."""
    return folder.resolve().name.startswith("_")


def read_episode(folder: Path) -> Imported:
    summary = _read_summary(folder)
    error = _text(summary.get("err_msg"))
    steps, gaps = _read_steps(folder)
    if not steps:
        cause = f" ({' '.join(error.split())[:200]})" if error else ""
        raise InvalidInput(f"the run ended before its first page{cause}; it has nothing to add")
    states = _states(steps)
    goal = _read_goal(folder) or steps[0].goal
    outcome = _outcome(summary, steps[-1], sum(step.reward for step in steps))
    gaps += [] if goal else [NO_GOAL]
    gaps += [] if outcome else ["the run is unfinished, so it has no outcome"]
    gaps += [] if all(state.text for state in states) else ["some steps have no accessibility tree"]
    written = folder.resolve().name
    name = written.lstrip("_") or "episode"
    name = written if (folder.resolve().parent / name).exists() else name  # a retry took the name
    trajectory = assemble(
        name, states, goal=goal, outcome=outcome, time=steps[0].time,
        tags=[EARLIER_ATTEMPT] * is_earlier_attempt(folder),
        reward=_number(summary.get("cum_reward")), error=error, **_read_setting(folder),
    )  # fmt: skip
    # Studies whose folders are named by task and seed alone would share their names.
    return Imported(
        trajectory if _DATED.match(name) else with_fingerprint(trajectory), (), (*gaps,)
    )


def _read_steps(folder: Path) -> tuple[list[_Step], list[str]]:
    files = {int(m[1]): path for path in folder.iterdir() if (m := _STEP.fullmatch(path.name))}
    steps: list[_Step] = []
    gaps = [] if len(files) > max(files, default=-1) else ["some of its step files are missing"]
    size = 0
    for number, path in sorted(files.items()):
        try:
            step = _read_step(path, number)
        except InvalidInput:
            if not steps or number != max(files):
                raise
            gaps.append("its last step was cut short, and is left out")  # killed while writing
            break
        if step:
            steps.append(step)
            if (size := size + len(step.state.text)) > MAX_RECORD_CHARS:
                raise InvalidInput(TOO_LARGE)
    return steps, gaps


def _read_step(path: Path, number: int) -> _Step | None:
    step = fields_of(read_pickle(path))
    if "obs" not in step:
        raise InvalidInput(f"{path.name} is not a step of BrowserGym or AgentLab; remove it")
    if not (seen := fields_of(step["obs"])):
        return None
    reply = _text(step.get("action"))
    thought = _text(fields_of(step.get("agent_info")).get("think")) or _split(reply)[1]
    screenshots = (f"screenshot_step_{number}.{kind}" for kind in ("png", "jpg"))
    state = State(
        text=_text(seen.get("axtree_txt")) or _raw_tree(seen, path),
        url=_url(seen),
        action=_split(_text(seen["last_action"]))[0] if "last_action" in seen else None,
        thought=thought or None,
        error=_text(seen.get("last_action_error")) or None,
        screenshot=next((name for name in screenshots if (path.parent / name).is_file()), None),
    )
    goal = _text_parts(seen.get("goal_object")) or _text(seen.get("goal"))
    is_last = bool(_number(step.get("terminated")) or _number(step.get("truncated")))
    return _Step(state, reply, goal, _time(step, seen), _number(step.get("reward")), is_last)


def _states(steps: Sequence[_Step]) -> list[State]:
    """Some forks store an action and its reasoning on the step that it led to."""
    calls = [_split(step.reply)[0] for step in steps]
    taken = [step.state.action for step in steps]
    is_late = any(calls) and calls == taken
    states = []
    for index, step in enumerate(steps):
        action = (taken[index] or calls[index - 1] or None) if index else None
        planning = steps[index + 1 : index + 2] if is_late else [step]
        thought = planning[0].state.thought if planning else None
        error = step.state.error if index else None
        states.append(replace(step.state, action=action, thought=thought, error=error))
    return states


def _split(reply: str) -> tuple[str, str]:
    """The calls in a model's whole reply, and the words around them."""
    code = "\n".join((fenced or tagged).strip() for fenced, tagged in _CODE.findall(reply))
    return (
        (code, _CODE.sub("", reply).strip()) if code and read_calls(code) else (reply.strip(), "")
    )


def _raw_tree(seen: Mapping[str, Any], path: Path) -> str:
    nodes = fields_of(seen.get("axtree_object")).get("nodes")
    lines, size = [], 0
    try:
        for node in axtree.flatten(nodes or []):
            lines.append(str(node))
            if (size := size + len(lines[-1])) > MAX_PAGE_CHARS:
                break  # enough for the page to be refused
    except (LookupError, TypeError, AttributeError):
        raise InvalidInput(f"the tree in {path.name} is damaged; fetch the run again") from None
    return "\n".join(lines)


def _url(seen: Mapping[str, Any]) -> str:
    """Some agents' preprocessors keep only the list of tabs."""
    urls, index = seen.get("open_pages_urls"), _number(seen.get("active_page_index"))
    is_listed = isinstance(urls, list) and 0 <= index < len(urls)
    return _text(seen.get("url")) or (
        _text(seen["open_pages_urls"][int(index)]) if is_listed else ""
    )


def _time(step: Mapping[str, Any], seen: Mapping[str, Any]) -> datetime | None:
    messages = seen.get("chat_messages")
    greeting = fields_of(messages[0]) if isinstance(messages, list) and messages else {}
    started = fields_of(step.get("profiling")).get("env_start")
    return time_of(_number(started)) or time_of(_number(greeting.get("timestamp")))


def _outcome(summary: Mapping[str, Any], last: _Step, reward: float) -> Outcome | None:
    """There is no flag for success. These benchmarks reward a solved task with 1."""
    if "cum_reward" in summary:
        reward = _number(summary["cum_reward"])
    elif not last.is_last:
        return None
    return "success" if reward >= 1 else "failure"


def _read_summary(folder: Path) -> Mapping[str, Any]:
    """An unfinished run has none, or half of one."""
    with suppress(OSError, ValueError, RecursionError):
        return fields_of(json.loads((folder / "summary_info.json").read_bytes()))
    return {}


def _read_goal(folder: Path) -> str:
    with suppress(InvalidInput):
        return _text_parts(read_pickle(folder / "goal_object.pkl.gz"))
    return ""


def _read_setting(folder: Path) -> dict[str, Any]:
    """Only names: the rest of an agent's arguments may hold its keys."""
    with suppress(InvalidInput):
        arguments = fields_of(read_pickle(folder / "exp_args.pkl"))
        task, agent = (fields_of(arguments.get(key)) for key in ("env_args", "agent_args"))
        return {"task": _text(task.get("task_name")), "agent": _text(agent.get("agent_name"))}
    return {}


def _text_parts(parts: Any) -> str:
    texts = (
        (_text(fields_of(part).get("text")) for part in parts) if isinstance(parts, list) else ()
    )
    return "\n".join(dict.fromkeys(filter(None, texts)))


def _text(value: Any) -> str:
    return value if isinstance(value, str) else ""


def _number(value: Any) -> float:
    """A number, also if NumPy wraps it as a scalar or an array of one; else 0."""
    if isinstance(value, Instance):
        value = _from_numpy(value)
    is_number = isinstance(value, int | float) and abs(value) < 1e300
    return float(value) if is_number else 0


def _from_numpy(value: Instance) -> Any:
    """However it was pickled, its type and its bytes stand side by side."""
    with suppress(LookupError, TypeError, StopIteration, struct.error):
        parts = (value.state or value.arguments[1])[:5]
        kind = next(part for part in parts if isinstance(part, Instance)).arguments[1][0]
        content = next(part for part in parts if isinstance(part, bytes))
        return struct.unpack_from(_NUMPY_NUMBERS[kind], content)[0]
    return None
