"""Commands that bring runs in: `add`, `demo` and `record`.

They import what writes on use, so that a query starts sooner.
"""

import json
import os
import signal
import sys
import tempfile
import threading
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sitelore.cli import options
from sitelore.cli.output import embedding_progress, say, say_json, table, tracked, warn
from sitelore.errors import Conflict, InvalidInput
from sitelore.filters import EVERYTHING, UNKNOWN_OUTCOME
from sitelore.formats.sources import SAMPLE, Problem, Source
from sitelore.memory.memory import Memory
from sitelore.pack.markdown import count
from sitelore.page.actions import clip
from sitelore.page.tree import tidy
from sitelore.recording.by_hand import Watcher, opened
from sitelore.recording.run import Run
from sitelore.store.records import Verdict

if TYPE_CHECKING:
    from sitelore.memory.ingest import AddReport

_GOAL_WIDTH = 60

_BUDGET = 700
_PER_KIND = 2
_KINDS = {
    "static-environment": "What is on a page",
    "dynamic-environment": "What an action changes",
    "procedure": "How a task is done",
    "errors-gotchas": "Where the traps are",
    "abs": "When a question assumes something false",
}


@click.command
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=Path)
@click.option("--dry-run", is_flag=True, help="Say what the paths hold, and store nothing.")
@click.option("--replace", is_flag=True, help="Overwrite a stored run that has the same id.")
@click.option("--goal", default="", metavar="TEXT", help="The goal of runs that have none.")
@click.option(
    "--redact/--no-redact",
    default=None,
    help="Mask passwords, tokens and keys, though not in screenshots.  "
    "[default: on, except for LongMemEval-V2 files]",
)
@click.option(
    "--redact-pattern",
    "patterns",
    metavar="REGEX",
    multiple=True,
    help="Also mask what this matches, in any format. Repeatable.",
)
@click.option("--no-screenshots", is_flag=True, help="Do not copy screenshots into the store.")
@options.embedder
@options.store
@options.as_json
def add(
    paths: Sequence[Path],
    dry_run: bool,
    replace: bool,
    goal: str,
    redact: bool | None,
    patterns: Sequence[str],
    no_screenshots: bool,
    embedder: str | None,
    store: str | None,
    as_json: bool,
) -> None:
    """Add runs from files, folders or - for standard input.

    It reads LongMemEval-V2 trajectories, AgentLab and BrowserGym results, WebArena renders,
    browser-use histories, Claude Code and Codex transcripts, Playwright traces and MCP sessions,
    Chrome Recorder files and snapshots of single pages. It ends by saying what it left out.
    """
    from sitelore.formats.files import read_paths
    from sitelore.formats.redaction import Redaction

    gaps: dict[str, list[str]] = defaultdict(list)
    passed_over: list[Problem] = []
    found = read_paths(paths, Redaction(redact, patterns), goal, pass_over=passed_over.append)
    sources = _noting_gaps(found, gaps)
    if dry_run:
        result, text, problems = _survey(sources)
    else:
        report = _add(sources, paths, store, embedder, replace, not no_screenshots)
        result, text, problems = _summarise(report)
    if as_json:
        left_out = {"problems": problems, "passed_over": passed_over}
        say_json(result | {key: list(map(asdict, each)) for key, each in left_out.items()})
    else:
        say(text)
    reasons: dict[str, list[str]] = defaultdict(list)
    for each in passed_over:
        reasons[f"passed over: {each.cause}"].append(each.place)
    _warn_once_each(gaps, "other run")
    _warn_once_each(reasons, "other file")
    for problem in problems:
        warn(str(problem))
    if problems:
        raise SystemExit(1)


def _warn_once_each(places_by_cause: dict[str, list[str]], other: str) -> None:
    for cause, places in places_by_cause.items():
        others = f" and {count(len(places) - 1, other)}" if len(places) > 1 else ""
        warn(f"{places[0]}{others}: {cause}")


def add_paths(paths: Sequence[Path], store: str | None, embedder: str | None) -> "AddReport":
    from sitelore.formats.files import read_paths

    return _add(read_paths(paths), paths, store, embedder, replace=False, screenshots=True)


def _add(
    sources: Iterator[Source | Problem],
    paths: Sequence[Path],
    store: str | None,
    embedder: str | None,
    replace: bool,
    screenshots: bool,
) -> "AddReport":
    from sitelore.formats.folders import files_below
    from sitelore.memory.ingest import AddReport, workers_for

    problems = []
    for first in sources:
        if not isinstance(first, Problem):
            break
        problems.append(first)
    else:  # nothing to add, so no store is made
        return AddReport(problems=problems)
    with options.opened(store, embedder, create=True) as service, embedding_progress() as progress:
        return service.add(
            tracked(chain(problems, [first], sources), "Adding"),
            replace=replace,
            screenshots=screenshots,
            workers=workers_for(files_below(paths)),
            progress=progress,
        )


def _noting_gaps(
    sources: Iterable[Source | Problem], gaps: dict[str, list[str]]
) -> Iterator[Source | Problem]:
    for source in sources:
        for gap in source.gaps if isinstance(source, Source) else ():
            gaps[gap].append(source.place)
        yield source


def _summarise(report: "AddReport") -> tuple[dict[str, Any], str, list[Problem]]:
    if report.unreadable_screenshots:
        missing = count(report.unreadable_screenshots, "screenshot")
        warn(f"{missing} could not be read; their runs are stored without them.")
    counts = {v.value: report.verdicts[v] for v in Verdict if v is not Verdict.REFUSED}
    others = {**counts, "not added": len(report.problems)}
    rest = "".join(f", {n} {name}" for name, n in others.items() if n and name != "added")
    return counts, f"Added {count(counts['added'], 'run')}{rest}.", report.problems


def _survey(sources: Iterable[Source | Problem]) -> tuple[dict[str, Any], str, list[Problem]]:
    runs, problems = [], []
    for source in tracked(sources, "Reading"):
        if isinstance(source, Problem):
            problems.append(source)
        else:
            runs.append(_describe(source))
    formats = ", ".join(f"{n} {kind}" for kind, n in Counter(r["format"] for r in runs).items())
    found = count(len(runs), "run") + (f" ({formats})" if runs else "")
    found += f" and {count(len(problems), 'problem')}" if problems else ""
    lines = (
        [table([("id", "format", "states", "outcome", "goal"), *map(_row, runs)])] if runs else []
    )
    return {"runs": runs}, "\n".join([*lines, f"Found {found}. Nothing was stored."]), problems


def _describe(source: Source) -> dict[str, Any]:
    run = source.trajectory
    return {
        "id": run.id,
        "format": source.format.value,
        "place": source.place,
        "states": len(run.states),
        "outcome": run.outcome,
        "goal": run.goal,
        "gaps": source.gaps,
    }


def _row(run: dict[str, Any]) -> tuple[str, ...]:
    goal = clip(tidy(run["goal"]), _GOAL_WIDTH)
    return run["id"], run["format"], str(run["states"]), run["outcome"] or UNKNOWN_OUTCOME, goal


@click.command
@click.option("--store", metavar="DIR", help="Keep the sample here.  [default: a temporary store]")
@options.embedder
@options.as_json
def demo(store: str | None, embedder: str | None, as_json: bool) -> None:
    """Add a small recorded sample and answer a few questions of each kind."""
    with tempfile.TemporaryDirectory() as scratch:
        report = add_paths([SAMPLE], store or scratch, embedder)
        if report.problems:
            raise Conflict(f"{report.problems[0]}, or give the demo another --store")
        with options.opened(store or scratch, embedder) as service:
            packs = [
                (kind, service.query(question, None, _BUDGET, 0, EVERYTHING))
                for kind, question in _questions()
            ]
    if as_json:
        say_json([pack.to_dict() for _, pack in packs])
        return
    for kind, pack in packs:
        say(f"# {kind}: {pack.question}\n\n{pack}\n")
    if not store:
        warn("To ask your own questions: sitelore demo --store DIR; sitelore query --store DIR '…'")


def _questions() -> list[tuple[str, str]]:
    lines = (SAMPLE / "questions.jsonl").read_text(encoding="utf-8").splitlines()
    questions = [json.loads(line) for line in lines]
    chosen = []
    for kind, heading in _KINDS.items():
        of_kind = [each["question"] for each in questions if each["question_type"].endswith(kind)]
        chosen += [(heading, question) for question in of_kind[:_PER_KIND]]
    return chosen


@click.command
@click.argument("url")
@click.option("--goal", metavar="TEXT", help="The task that you will show.  [default: asks]")
@click.option(
    "--outcome",
    metavar="WORD",
    default="success",
    show_default=True,
    help="success, failure or unknown.",
)
@click.option("--id", "run_id", metavar="ID", help="The run's id.  [default: from the time]")
@click.option("--tag", "tags", metavar="TAG", multiple=True, help="A tag for the run. Repeatable.")
@click.option("--site", metavar="NAME", help="The site of all its pages.")
@click.option("--browser", metavar="PATH", type=Path, help="The Chromium or Chrome to start.")
@click.option("--profile", metavar="DIR", type=Path, help="Keep cookies here, to stay signed in.")
@click.option("--no-screenshots", is_flag=True, help="Take no screenshots.")
@click.option("--redact/--no-redact", default=True, help="Mask secrets.  [default: yes]")
@click.option(
    "--redact-pattern",
    "patterns",
    metavar="REGEX",
    multiple=True,
    help="Mask this too. Repeatable.",
)
@options.embedder
@options.store
@options.as_json
def record(
    url: str,
    goal: str | None,
    outcome: str,
    run_id: str | None,
    tags: tuple[str, ...],
    site: str | None,
    browser: Path | None,
    profile: Path | None,
    no_screenshots: bool,
    redact: bool,
    patterns: tuple[str, ...],
    embedder: str | None,
    store: str | None,
    as_json: bool,
) -> None:
    """Open a browser at URL, and record a task as you do it by hand."""
    if goal is None and sys.stdin.isatty():
        goal = click.prompt("What task will you show", err=True)
    if not goal or not goal.strip():
        raise InvalidInput("the run needs a goal; give it with --goal")
    if patterns and not redact:
        raise InvalidInput("--redact-pattern and --no-redact conflict; leave one out")
    with Memory(options.location(store), embedder=embedder) as memory:
        run = Run(
            goal,
            memory,
            id=run_id,
            outcome=outcome,
            tags=tags,
            site=site,
            screenshots=not no_screenshots,
            redact=redact and (patterns or True),
        )
        with opened(url if "://" in url else f"https://{url}", browser, profile) as page:
            watcher = Watcher(page, run)
            watcher.start()
            with _stop_signal() as stop:
                warn("Recording. When the task is done, press Enter here or close the browser.")
                watcher.watch(stop.is_set)
                steps = run.steps
                if not steps:
                    raise InvalidInput("nothing was done in the browser, so nothing is stored")
                run.end()
    if as_json:
        say_json({"id": run.id, "steps": steps})
    else:
        say(f"Recorded {run.id}, with {count(steps, 'step')}.")


@contextmanager
def _stop_signal() -> Iterator[threading.Event]:
    """Set by Enter or by Ctrl-C, neither of which should lose the run."""
    stop = threading.Event()

    def await_enter() -> None:
        # Not through sys.stdin, whose lock this thread would still hold as Python exits.
        with suppress(OSError):
            if os.read(0, 1024):
                stop.set()

    threading.Thread(target=await_enter, daemon=True).start()
    earlier = signal.signal(signal.SIGINT, lambda *_: stop.set())
    try:
        yield stop
    finally:
        signal.signal(signal.SIGINT, earlier)
