"""Writes a haystack as the folder of trajectories that an agent explores."""

import hashlib
import json
import os
import re
import shutil
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from sitelore.methods.paper.recorded import Recorded
from sitelore.store.backend import Haystack
from sitelore.store.records import Run

CONCISE = "TRAJECTORY_SUMMARY_CONCISE.md"
FULL = "TRAJECTORY_SUMMARY_FULL.md"

_PLAIN_NAME = re.compile(r"[A-Za-z0-9][\w.-]{0,99}", re.ASCII)
_READ_ONLY = 0o444


@dataclass(frozen=True)
class Extras:
    """What AgentRunbook-C gives the agent, and plain Codex does not."""

    workflow: bool = False
    manifests: bool = False
    helpers: bool = False


@dataclass(frozen=True, order=True)
class _Summary:
    order: tuple[str, str, str]
    row: str
    section: str


def export(haystack: Haystack, folder: Path, extras: Extras, link: bool) -> dict[str, Run]:
    """Returns the runs by the ids that the agent knows them by.

    With `link`, screenshots are the store's own files, which only a confined agent may have.
    """
    folder.mkdir()
    runs, summaries = _named(haystack.runs()), []
    for name, run in runs.items():
        recorded = Recorded.read(haystack, run)
        _write_run(folder / name, recorded, extras.helpers, link)
        if extras.manifests:
            summaries.append(_summary(name, recorded))
    if extras.manifests:
        _write_summaries(folder, sorted(summaries))
    return runs


def _named(runs: Iterable[Run]) -> dict[str, Run]:
    """An id that is no safe name for a folder, on any file system, gives way to its hash."""
    named, taken = {}, {CONCISE.lower(), FULL.lower()}
    for run in runs:
        name = run.id
        while not _PLAIN_NAME.fullmatch(name) or name.lower() in taken:
            name = f"run-{hashlib.sha256(name.encode()).hexdigest()[:12]}"
        named[name] = run
        taken.add(name.lower())
    return named


def _write_run(folder: Path, recorded: Recorded, annotated: bool, link: bool) -> None:
    (folder / "screenshots").mkdir(parents=True)
    pictures = {i: f"screenshots/{i:04}{path.suffix}" for i, path in recorded.screenshots.items()}
    for index, name in pictures.items():
        _place(recorded.screenshots[index], folder / name, link)
    states = [
        {
            "state_index": index,
            "step": recorded.steps[index],
            "url": state.url,
            "action": state.action,
            **({"annotated_action": recorded.actions[index]} if annotated else {}),
            "thoughts": state.thought,
            "text": state.text,
            "screenshot": pictures.get(index),
        }
        for index, state in enumerate(recorded.states)
    ]
    record = {
        "id": folder.name,
        "goal": recorded.run.goal,
        "outcome": recorded.outcome,
        "start_url": recorded.start_url,
        "actions": recorded.raw_actions,
        "states": states,
    }
    _write(folder / "trajectory.json", json.dumps(record, ensure_ascii=False, indent=2))


def _place(source: Path, target: Path, link: bool) -> None:
    if link:
        with suppress(OSError):  # another file system, most often
            return os.link(source, target)
    shutil.copyfile(source, target)
    return target.chmod(_READ_ONLY)


def _summary(name: str, recorded: Recorded) -> _Summary:
    goal, start = _one_line(recorded.run.goal), _one_line(recorded.start_url)
    cells = (name, goal, recorded.outcome, str(len(recorded.states)), start)
    return _Summary(
        (start.lower(), goal.lower(), name.lower()),
        " | ".join(cell.replace("|", "\\|") for cell in cells),
        f"## {name}\n\nStart URL: {start}\nGoal: {goal}\n"
        f"Actions, from state to state:\n{recorded.action_list()}\nOutcome: {recorded.outcome}\n",
    )


def _write_summaries(folder: Path, summaries: Sequence[_Summary]) -> None:
    head = ["| # | Id | Goal | Outcome | States | Start URL |", "|---|---|---|---|---|---|"]
    rows = [f"| {number} | {each.row} |" for number, each in enumerate(summaries, 1)]
    _write(folder / CONCISE, "\n".join([*head, *rows]))
    _write(folder / FULL, "\n".join(each.section for each in summaries))


def _write(path: Path, text: str) -> None:
    path.write_text(text + "\n", encoding="utf-8", errors="replace")
    path.chmod(_READ_ONLY)


def _one_line(text: str) -> str:
    return " ".join(text.split())
