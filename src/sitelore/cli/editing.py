"""Commands that change what is stored."""

import os
from dataclasses import asdict
from itertools import chain
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from sitelore.cli import options
from sitelore.cli.output import embedding_progress, say, say_json, table, tracked, warn
from sitelore.errors import InvalidInput
from sitelore.filters import EVERYTHING, Filter
from sitelore.formats.files import Problem, read_paths
from sitelore.memory.adding import AddReport, add_all
from sitelore.memory.labels import relabelling
from sitelore.pack.markdown import count
from sitelore.sites import host_of, site_of
from sitelore.store.records import Verdict
from sitelore.trajectory import well_formed

_WORTH_WORKERS = 4_000_000  # bytes; below this, starting processes takes longer than the work
_MAX_WORKERS = 8


def add(
    paths: Annotated[
        list[Path], Argument(metavar="PATH...", help="Files, folders, or - for standard input.")
    ],
    replace: Annotated[
        bool, Option("--replace", help="Overwrite a stored run that has the same id.")
    ] = False,
    no_screenshots: Annotated[
        bool, Option("--no-screenshots", help="Do not copy screenshots into the store.")
    ] = False,
    embedder: options.Embedder = None,
    store: options.Store = None,
    as_json: options.Json = False,
) -> None:
    """Add trajectories from JSON or JSON Lines files. Bad records are reported and skipped."""
    report = add_paths(paths, store, embedder, replace=replace, screenshots=not no_screenshots)
    counts = {v.value: report.verdicts[v] for v in Verdict if v is not Verdict.REFUSED}
    for problem in report.problems:
        warn(str(problem))
    if report.unreadable_screenshots:
        missing = count(report.unreadable_screenshots, "screenshot")
        warn(f"{missing} could not be read; their runs are stored without them.")
    if as_json:
        say_json(counts | {"problems": [asdict(problem) for problem in report.problems]})
    else:
        others = {**counts, "not added": len(report.problems)}
        rest = "".join(f", {n} {name}" for name, n in others.items() if n and name != "added")
        say(f"Added {count(counts['added'], 'run')}{rest}.")
    if report.problems:
        raise Exit(1)


def add_paths(
    paths: list[Path], store: str | None, embedder: str | None, *, replace: bool, screenshots: bool
) -> AddReport:
    sources = read_paths(paths)
    problems = []
    for first in sources:
        if not isinstance(first, Problem):
            break
        problems.append(first)
    else:  # nothing to add, so no store is made
        return AddReport(problems=problems)
    with options.opened(store, embedder, create=True) as engine:
        engine.vectors.adopt()
        report = add_all(
            engine.backend,
            tracked(chain(problems, [first], sources), "Adding"),
            replace=replace,
            screenshots=screenshots,
            workers=_workers(paths),
        )
        with embedding_progress() as progress:
            engine.vectors.catch_up(progress)
    return report


def label(
    ids: Annotated[list[str], Argument(metavar="ID...")],
    outcome: Annotated[
        str | None, Option(metavar="WORD", help="success, failure or unknown.")
    ] = None,
    tags: Annotated[
        list[str] | None,
        Option("--tag", metavar="TAG", help='Repeatable. Replaces the tags; "" clears them.'),
    ] = None,
    site: Annotated[
        str | None,
        Option("--site", metavar="NAME", help='The site of all its pages; "" clears it.'),
    ] = None,
    store: options.Store = None,
    as_json: options.Json = False,
) -> None:
    """Set the outcome, tags or site of runs."""
    with options.opened(store) as engine:
        labelled = engine.label(Filter.of(ids), relabelling(outcome, tags or None, site))
    if as_json:
        say_json({"labelled": labelled})
    else:
        say(f"Labelled {count(len(labelled), 'run')}.")


def site(
    hosts: Annotated[list[str] | None, Argument(metavar="[HOST]...")] = None,
    name: Annotated[
        str | None, Option("--name", metavar="NAME", help="Make the hosts one site of this name.")
    ] = None,
    apart: Annotated[bool, Option("--apart", help="Make each host a site of its own.")] = False,
    reset: Annotated[bool, Option("--reset", help="Go back to the default for the hosts.")] = False,
    store: options.Store = None,
    as_json: options.Json = False,
) -> None:
    """Show which site each host belongs to, or change it."""
    if bool(name) + apart + reset != bool(hosts):
        raise InvalidInput("give hosts together with one of --name, --apart and --reset")
    given = [well_formed(host_of(host) or host.lower()) for host in hosts or []]
    with options.opened(store) as engine:
        if given:
            engine.backend.declare_sites(
                {h: h if apart else name and well_formed(name) for h in given}
            )
        with engine.backend.read(EVERYTHING) as haystack:
            declared = haystack.declared_sites()
            seen = {host for run in haystack.runs() for host in run.hosts if host}
    for host in sorted(set(given) - seen):
        warn(f"No stored run has visited {host}; this will hold once one has.")
    sites = {host: site_of(host, declared) for host in sorted({*seen, *declared})}
    if as_json:
        say_json(sites)
    else:
        say(table([("HOST", "SITE"), *sites.items()]))


def forget(
    id_arguments: options.IdArguments = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Only list what would go.")] = False,
    ids: options.Ids = None,
    site: options.Site = None,
    tags: options.Tags = None,
    outcome: options.Outcome = None,
    since: options.Since = None,
    until: options.Until = None,
    store: options.Store = None,
    as_json: options.Json = False,
) -> None:
    """Erase runs, and all that only they taught, down to their bytes on disk."""
    where = options.to_filter(
        [*(id_arguments or []), *(ids or [])], site, tags, outcome, since, until
    )
    with options.opened(store) as engine:
        forgotten = engine.forget(where, dry_run)
    if as_json:
        say_json({"ids": forgotten, "dry_run": dry_run})
    else:
        verb = "Would forget" if dry_run else "Forgot"
        say("\n".join([*forgotten, f"{verb} {count(len(forgotten), 'run')}."]))


def _workers(paths: list[Path]) -> int:
    sizes = (p.stat().st_size * (10 if p.suffix == ".gz" else 1) for p in paths if p.is_file())
    if sum(sizes) < _WORTH_WORKERS and not any(path.is_dir() for path in paths):
        return 1
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, _MAX_WORKERS)
