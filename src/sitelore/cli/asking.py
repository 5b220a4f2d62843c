"""Commands that ask the memory something."""

from dataclasses import asdict
from pathlib import Path

import click

from sitelore.cli import options
from sitelore.cli.model_options import model_options
from sitelore.cli.output import say, say_json, warn
from sitelore.errors import SiteloreError
from sitelore.evidence import DEFAULT_BUDGET, preface
from sitelore.filters import Filter
from sitelore.methods.registry import Choice, method_named
from sitelore.models.roles import Models
from sitelore.pack.markdown import count, inert
from sitelore.search.lookup import MAX_HITS


@click.command
@click.argument("question")
@click.option("--image", metavar="FILE", type=Path, help="A screenshot of the page in question.")
@click.option(
    "--budget",
    metavar="TOKENS",
    type=int,
    help=f"The most to return.  [default: {DEFAULT_BUDGET}, or the method's own]",
)
@click.option(
    "--screenshots", metavar="N", type=int, help="Attach the N best screens' screenshots."
)
@click.option("--explain", is_flag=True, help="Say why each item was chosen.")
@options.method
@options.method_options
@options.filters
@model_options("controller", "embedder")
@options.embedder
@options.store
@options.as_json
def query(
    question: str,
    image: Path | None,
    budget: int | None,
    screenshots: int | None,
    explain: bool,
    method: str,
    method_options: dict[str, str],
    where: Filter,
    models: Models,
    embedder: str | None,
    store: str | None,
    as_json: bool,
) -> None:
    """Print cited evidence for a question."""
    choice = Choice(method, method_options, models)
    with options.opened(store, embedder) as service:
        pack = service.query(question, image, budget, screenshots, where, choice)
        if pack.failure and method_named(method).runs_programs:  # the others fall back on `fast`
            raise SiteloreError(pack.failure)
        if not pack.items:
            remedy = "try other words or a larger --budget"
            if not service.runs(where):
                remedy = "no stored run passes the filter; `sitelore list` shows what there is"
            warn("\n".join([*pack.warnings, f"No evidence found: {remedy}."]))
    if as_json:
        say_json(pack.to_dict())
    elif explain:
        explained = (f"{item}\n> why: {inert(item.why)}" for item in pack.items)
        limit = budget or method_named(method).default_budget
        total = f"> {count(len(pack.items), 'item')}, {pack.tokens} of {limit} tokens"
        say("\n\n".join([*preface(pack.warnings), *explained, total]))
    elif pack.items:
        say(str(pack))


@click.command
@click.argument("text")
@click.option(
    "--limit", metavar="N", type=click.IntRange(1, MAX_HITS), default=10, help="How many hits."
)
@options.filters
@options.embedder
@options.store
@options.as_json
def search(
    text: str, limit: int, where: Filter, embedder: str | None, store: str | None, as_json: bool
) -> None:
    """List the places that match some words, best first."""
    with options.opened(store, embedder) as service:
        results = service.search(text, limit, where)
    if as_json:
        say_json([asdict(result) for result in results])
        return
    for result in results:
        place = f"{result.title or 'untitled'} ({result.site}, {count(result.runs, 'run')})"
        say("\n    ".join([f"{result.citation}  {result.kind}: {place}", *result.lines]))
    if not results:
        warn("Nothing matches; try other words or fewer filters.")
