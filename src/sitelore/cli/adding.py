"""`sitelore add`. It imports the modules that write on use, so that a query starts sooner."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sitelore.cli import options
from sitelore.cli.output import embedding_progress, say, say_json, table, tracked, warn
from sitelore.filters import UNKNOWN_OUTCOME
from sitelore.formats.sources import Problem, Source
from sitelore.pack.markdown import count
from sitelore.page.actions import clip
from sitelore.page.tree import tidy
from sitelore.store.records import Verdict

if TYPE_CHECKING:
    from sitelore.memory.adding import AddReport

_GOAL_WIDTH = 60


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
    browser-use histories, Playwright MCP sessions and ARIA snapshots. Bad runs are reported and
    skipped.
    """
    from sitelore.formats.files import read_paths
    from sitelore.formats.redaction import Redaction

    gaps: dict[str, list[str]] = defaultdict(list)
    sources = _noting_gaps(read_paths(paths, Redaction(redact, patterns), goal), gaps)
    if dry_run:
        result, text, problems = _survey(sources)
    else:
        report = _add(sources, paths, store, embedder, replace, not no_screenshots)
        result, text, problems = _summarise(report)
    for gap, places in gaps.items():
        others = f" and {count(len(places) - 1, 'other run')}" if len(places) > 1 else ""
        warn(f"{places[0]}{others}: {gap}")
    for problem in problems:
        warn(str(problem))
    if as_json:
        say_json(result | {"problems": [asdict(problem) for problem in problems]})
    else:
        say(text)
    if problems:
        raise SystemExit(1)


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
    from sitelore.formats.walking import files_below
    from sitelore.memory.adding import AddReport
    from sitelore.memory.parallel import workers_for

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
