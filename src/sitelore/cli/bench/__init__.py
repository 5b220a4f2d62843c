"""`sitelore bench`: LongMemEval-V2, from its data to a score."""

import click

from sitelore.cli.lazy import LazyGroup

COMMANDS = {
    "download": "bench.data:download",
    "validate": "bench.data:validate",
    "run": "bench.running:run",
    "grade": "bench.grading:grade",
    "report": "bench.reporting:report",
    "official": "bench.official:official",
    "package": "bench.packaging:package",
    "build": "bench.building:build",
}


@click.group(cls=LazyGroup, commands=COMMANDS)
@click.pass_context
def bench(context: click.Context) -> None:
    """Run LongMemEval-V2, or a benchmark of your own in its layout."""
    context.default_map = {context.invoked_subcommand or "": dict(context.default_map or {})}
