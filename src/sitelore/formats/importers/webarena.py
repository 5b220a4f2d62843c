"""Reads the `render_N.html` that WebArena writes for a task, with its outcome from the log.

Nothing in the file is escaped and its tags do not close, so it is split on its literal markers.
Its opening lists the task's reference answers. Only the intent and the task's id are read there.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from sitelore.errors import InvalidInput
from sitelore.formats.importers import NO_GOAL, Imported, assemble, on_next_state, with_fingerprint
from sitelore.formats.stream import read_text
from sitelore.page.actions import write_call
from sitelore.trajectory import Outcome, State

_STEP = re.compile(r"<h2>New Page</h2>\s*+(?=<h3 class='url'>)")
_TASK_ID = re.compile(r"(?:^|<pre>)task_id: ([\w.-]{1,100})", re.MULTILINE)
_INTENT = re.compile(r"(?:^|<pre>)intent: (.*+(?:\n(?!\w++: |</pre>).*+)*+)", re.MULTILINE)
_RESULT = re.compile(r"\[Result\] \((PASS|FAIL)\) .*?([\w-]++)\.json")
_ACTION = re.compile(r"(\w++)(?: \[(.*)\])?", re.DOTALL)
_WHERE = re.compile(r" where \[\w*+\](?: is|\s*+$)")
_UNPARSED = "The previous prediction you issued was"
_NOT_FOUND = "but no matching element found"
_CUT_OFF = "stop [Early stop: "
_CALLS = {
    "stop": "send_msg_to_user",
    "press": "keyboard_press",
    "page_focus": "tab_focus",
    "close_tab": "tab_close",
    "none": "noop",
}
_NO_LOG = "no log gives its outcome; put merged_log.txt beside it, or use `sitelore label`"


def recognises(opening: str) -> bool:
    is_page = opening.lstrip().startswith("<") and "<pre>" in opening
    return is_page and bool(_STEP.search(opening) or _TASK_ID.search(opening))


def read_render(text: str, path: Path) -> Imported:
    config, *steps = _STEP.split(text)
    if not steps:
        raise InvalidInput("the run ended before its first page; it has nothing to add")
    task = match[1] if (match := _TASK_ID.search(config)) else path.stem.removeprefix("render_")
    goal = match[1].strip() if (match := _INTENT.search(config)) else ""
    states = [_read_step(step, after) for step, after in zip(steps, [*steps[1:], ""], strict=True)]
    outcome = _outcomes(path.parent).get(task)
    name = f"webarena-{task}"
    trajectory = assemble(name, on_next_state(states), goal=goal, outcome=outcome, task=name)
    gaps = [NO_GOAL] * (not goal) + [_NO_LOG] * (not outcome)
    return Imported(with_fingerprint(trajectory), gaps=tuple(gaps))


def _read_step(step: str, after: str) -> State:
    """The page, with the action chosen there. The next step tells what became of the action."""
    seen, _, chosen = step.partition("<div class='predict_action'>")
    page, _, rest = seen.partition("<div class='state_obv'><pre>")[2].partition("</pre><div>\n")
    image = _between(rest, "<img src='data:", "'")
    reply = _between(chosen, "<pre>", "</pre></div><div class='action_object'")
    action = _between(chosen.rpartition("<div class='parsed_action'")[2], "<pre>", "</pre></div>")
    if not chosen.startswith("<div"):  # with the playwright action set, there is only its code
        action = chosen.partition("</div>")[0]
    state = State(
        text=page,
        url=_between(seen, ">URL: ", "</a></h3>"),
        thought=reply.strip() or None,
        screenshot=f"data:{image}" if image else None,
    )
    if action.startswith(_CUT_OFF):  # the harness gave up; the agent said nothing
        return state
    return replace(state, action=_calls(action), error=_error(after))


def _calls(action: str) -> str | None:
    match = _ACTION.fullmatch(_WHERE.split(action, 1)[0].strip())
    if not match:
        return action.strip() or None
    verb, argument = match[1], match[2]
    if verb == "type" and argument:
        element, _, text = argument.partition("] [")
        submit = [write_call("press", element, "Enter")] if text.endswith((" ", "\n")) else []
        return "\n".join([write_call("fill", element, text[:-1] if submit else text), *submit])
    return write_call(_CALLS.get(verb, verb), *([] if argument is None else [argument]))


def _error(next_step: str) -> str | None:
    told = _between(next_step.partition("<div class='prev_action'")[2], ">", "</div>")
    if told.startswith(_UNPARSED):
        return "the reply held no action in the right format"
    return told if _NOT_FOUND in told else None


def _between(text: str, start: str, end: str) -> str:
    inside, found, _ = text.partition(start)[2].partition(end)
    return inside if found else ""


def _outcomes(folder: Path) -> dict[str, Outcome]:
    """A task that was run again has its last result."""
    outcomes: dict[str, Outcome] = {}
    for log in _logs(folder):
        with suppress(OSError, InvalidInput):
            outcomes |= _results(log.resolve(), log.stat().st_mtime_ns)
    return outcomes


def _logs(folder: Path) -> Iterator[Path]:
    """Those that `log_files.txt` lists, which lie in a folder that runs share, and those here."""
    with suppress(OSError, InvalidInput):
        listed = set(re.split(r"[\s/\\]", read_text(folder / "log_files.txt")))
        for base in (folder / "../..", folder / "..", folder):
            yield from sorted(log for log in base.glob("log_files/*.log") if log.name in listed)
    yield from sorted({*folder.glob("*.log"), *folder.glob("*log.txt")})


@lru_cache(maxsize=64)
def _results(log: Path, _modified: int) -> dict[str, Outcome]:
    lines = (line[-500:] for line in read_text(log).split("\n") if "[Result]" in line)
    results = filter(None, map(_RESULT.search, lines))
    return {result[2]: "success" if result[1] == "PASS" else "failure" for result in results}
