"""Commands that ask the memory something."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from sitelore.cli import options
from sitelore.cli.output import say, say_json, warn
from sitelore.evidence import preface
from sitelore.pack.markdown import count, inert


def query(
    question: Annotated[str, Argument(metavar="QUESTION")],
    image: Annotated[
        Path | None, Option(metavar="FILE", help="A screenshot of the page in question.")
    ] = None,
    budget: Annotated[int, Option(metavar="TOKENS", help="The most to return.")] = 8000,
    screenshots: Annotated[
        int, Option(metavar="N", help="Attach the screenshots of the N best screens.")
    ] = 0,
    explain: Annotated[bool, Option("--explain", help="Say why each item was chosen.")] = False,
    ids: options.Ids = None,
    site: options.Site = None,
    tags: options.Tags = None,
    outcome: options.Outcome = None,
    since: options.Since = None,
    until: options.Until = None,
    embedder: options.Embedder = None,
    store: options.Store = None,
    as_json: options.Json = False,
) -> None:
    """Print cited evidence for a question."""
    where = options.to_filter(ids, site, tags, outcome, since, until)
    with options.opened(store, embedder) as engine:
        pack = engine.query(question, image, budget, screenshots, where)
        if not pack.items:
            remedy = "try other words or a larger --budget"
            if not engine.runs(where):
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


def search(
    text: Annotated[str, Argument(metavar="TEXT")],
    limit: Annotated[int, Option(metavar="N", min=1, max=1000, help="How many hits.")] = 10,
    ids: options.Ids = None,
    site: options.Site = None,
    tags: options.Tags = None,
    outcome: options.Outcome = None,
    since: options.Since = None,
    until: options.Until = None,
    embedder: options.Embedder = None,
    store: options.Store = None,
    as_json: options.Json = False,
) -> None:
    """List the places that match some words, best first."""
    with options.opened(store, embedder) as engine:
        results = engine.search(
            text, limit, options.to_filter(ids, site, tags, outcome, since, until)
        )
    if as_json:
        say_json([asdict(result) for result in results])
        return
    for result in results:
        place = f"{result.title or 'untitled'} ({result.site}, {count(result.runs, 'run')})"
        say("\n    ".join([f"{result.citation}  {result.kind}: {place}", *result.lines]))
    if not results:
        warn("Nothing matches; try other words or fewer filters.")
