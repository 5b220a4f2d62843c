"""`sitelore bench`: LongMemEval-V2, from its data to a score."""

import click

from sitelore.cli.lazy import LazyGroup

COMMANDS = {
    "download": "bench.data:download",
    "validate": "bench.data:validate",
    "run": "bench.run:run",
    "grade": "bench.results:grade",
    "report": "bench.results:report",
    "official": "bench.run:official",
    "package": "bench.results:package",
    "build": "bench.data:build",
    "goals": "bench.drafts:goals",
    "bearers": "bench.drafts:bearers",
    "twins": "bench.drafts:twins",
    "distractors": "bench.drafts:distractors",
}


@click.group(cls=LazyGroup, commands=COMMANDS)
@click.pass_context
def bench(context: click.Context) -> None:
    """Run LongMemEval-V2, or a benchmark of your own in its layout."""
    context.default_map = {context.invoked_subcommand or "": dict(context.default_map or {})}
