"""The command that moves a memory between stores."""

from contextlib import closing
from dataclasses import asdict

import click

from sitelore.cli import options
from sitelore.cli.output import embedding_progress, say, say_json, tracked, warn
from sitelore.errors import InvalidInput
from sitelore.filters import Filter
from sitelore.memory import copying
from sitelore.pack.markdown import count
from sitelore.store.open import open_backend


@click.command
@click.argument("source", metavar="FROM")
@click.argument("target", metavar="TO")
@click.option("--replace", is_flag=True, help="Overwrite what differs in TO.")
@options.filters
@options.as_json
def copy(source: str, target: str, replace: bool, where: Filter, as_json: bool) -> None:
    """Copy a memory to another folder or cluster, and verify it. Run it again to resume."""
    if not (source and target):
        raise InvalidInput("FROM or TO is empty; name a folder or a cluster's store")
    with closing(open_backend(source, create=False)) as backend:
        runs = copying.runs_to_copy(backend, where)
        with (
            options.opened_locally(target, create=True) as engine,
            embedding_progress() as progress,
        ):
            report = copying.copy(
                backend,
                engine,
                runs,
                replace=replace,
                track=lambda work: tracked(work, "Copying"),
                progress=progress,
            )
    for problem in report.problems:
        warn(problem)
    if as_json:
        say_json(asdict(report))
    else:
        there = f", {report.already_there} there already" * bool(report.already_there)
        ending = (
            f"Found {count(len(report.problems), 'problem')}" if report.problems else "Verified"
        )
        say(f"Copied {count(report.copied, 'run')}{there}. {ending}.")
    if report.problems:
        raise SystemExit(1)
