"""Commands that ask the memory something."""

from dataclasses import asdict
from pathlib import Path

import click

from sitelore.cli import options
from sitelore.cli.output import say, say_json, warn
from sitelore.evidence import preface
from sitelore.filters import Filter
from sitelore.pack.markdown import count, inert


@click.command
@click.argument("question")
@click.option("--image", metavar="FILE", type=Path, help="A screenshot of the page in question.")
@click.option(
    "--budget", metavar="TOKENS", default=8000, show_default=True, help="The most to return."
)
@click.option(
    "--screenshots", metavar="N", default=0, help="Attach the N best screens' screenshots."
)
@click.option("--explain", is_flag=True, help="Say why each item was chosen.")
@options.filters
@options.embedder
@options.store
@options.as_json
def query(
    question: str,
    image: Path | None,
    budget: int,
    screenshots: int,
    explain: bool,
    where: Filter,
    embedder: str | None,
    store: str | None,
    as_json: bool,
) -> None:
    """Print cited evidence for a question."""
    with options.opened(store, embedder) as service:
        pack = service.query(question, image, budget, screenshots, where)
        if not pack.items:
            remedy = "try other words or a larger --budget"
            if not service.runs(where):
                remedy = "no stored run passes the filter; `sitelore list` shows what there is"
            warn("\n".join([*pack.warnings, f"No evidence found: {remedy}."]))
    if as_json:
        say_json(pack.to_dict())
    elif explain:
        explained = (f"{item}\n> why: {inert(item.why)}" for item in pack.items)
        total = f"> {count(len(pack.items), 'item')}, {pack.tokens} of {budget} tokens"
        say("\n\n".join([*preface(pack.warnings), *explained, total]))
    elif pack.items:
        say(str(pack))


@click.command
@click.argument("text")
@click.option(
    "--limit", metavar="N", type=click.IntRange(1, 1000), default=10, help="How many hits."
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
