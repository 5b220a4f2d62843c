"""Commands that ask the memory something."""

from dataclasses import asdict
from pathlib import Path
from typing import BinaryIO

import click

from sitelore.cli import options
from sitelore.cli.options import model_options
from sitelore.cli.output import printable, say, say_json, warn
from sitelore.errors import InvalidInput, SiteloreError
from sitelore.evidence import DEFAULT_ADVICE_BUDGET, DEFAULT_BUDGET, Citation, preface
from sitelore.filters import Filter
from sitelore.limits import MAX_PAGE_CHARS
from sitelore.memory.answer import Answer
from sitelore.methods.method import Choice, method_named
from sitelore.models.roles import Models
from sitelore.pack.markdown import count, inert
from sitelore.search.lookup import MAX_HITS
from sitelore.trajectory import State, well_formed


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


@click.command
@click.argument("question")
@click.option("--image", metavar="FILE", type=Path, help="A screenshot of the page in question.")
@click.option(
    "--budget",
    metavar="TOKENS",
    type=int,
    help=f"The most evidence to read.  [default: {DEFAULT_BUDGET}, or the method's own]",
)
@click.option(
    "--screenshots", metavar="N", type=int, help="Show the model the N best screens' screenshots."
)
@options.method
@options.method_options
@options.filters
@model_options("reader", "controller", "embedder")
@options.embedder
@options.store
@options.as_json
def ask(
    question: str,
    image: Path | None,
    budget: int | None,
    screenshots: int | None,
    method: str,
    method_options: dict[str, str],
    where: Filter,
    models: Models,
    embedder: str | None,
    store: str | None,
    as_json: bool,
) -> None:
    """Answer a question in words, with citations. Needs a language model."""
    choice = Choice(method, method_options, models)
    with options.opened(store, embedder) as service:
        pack = service.query(question, image, budget, screenshots, where, choice)
        answer = Answer(pack, models, image)
        if as_json:
            say_json(answer.to_dict())
        else:
            for piece in answer:
                print(printable(piece), end="", flush=True)
            say("")
    for warning in answer.warnings:
        warn(warning)
    if (usage := answer.usage).calls and not as_json:
        tokens = f"{usage.input_tokens:,} tokens in, {usage.output_tokens:,} out"
        warn(f"{count(usage.calls, 'model call')}, {tokens}, {usage.seconds:.1f} s")


@click.command
@click.argument("goal")
@click.argument("page", metavar="[FILE]", type=click.File("rb"), required=False)
@click.option("--url", metavar="URL", default="", help="The page's address.")
@click.option("--at", metavar="ID:STATE", help="Take the page from a stored run.")
@click.option(
    "--after",
    "actions",
    metavar="ACTION",
    multiple=True,
    help="An action taken so far, such as 'click button \"Save\"'. Repeat it, in order.",
)
@click.option(
    "--budget",
    metavar="TOKENS",
    type=int,
    default=DEFAULT_ADVICE_BUDGET,
    show_default=True,
    help="The most that the advice may take.",
)
@options.filters
@options.store
@options.as_json
def advise(
    goal: str,
    page: BinaryIO | None,
    url: str,
    at: str | None,
    actions: tuple[str, ...],
    budget: int,
    where: Filter,
    store: str | None,
    as_json: bool,
) -> None:
    """Give the best known route from a page to a goal, and the pitfalls on it.

    FILE holds the page's accessibility tree; - is standard input.
    """
    if (page is None) == (at is None):
        raise InvalidInput("give the page either as a FILE, with - for standard input, or by --at")
    with options.opened(store) as service:
        seen = _read(page) if page else service.state(Citation.parse(at or ""))
        seen = State(seen.text, well_formed(url) or seen.url)
        advice = service.advise(goal, seen, budget, where, list(map(well_formed, actions)))
    if as_json:
        say_json(advice.to_dict())
        return
    if advice:
        say(str(advice))
    if advice.reason:
        warn(f"No {'route' if advice else 'advice'}: {advice.reason}.")


def _read(file: BinaryIO) -> State:
    content = file.read(4 * MAX_PAGE_CHARS + 1)
    is_utf16 = content.startswith((b"\xff\xfe", b"\xfe\xff"))  # as Windows PowerShell writes
    text = content.decode("utf-16" if is_utf16 else "utf-8-sig", errors="replace")
    if not text.strip() or "\0" in text:
        raise InvalidInput(f"{file.name} holds no page; give its accessibility tree as text")
    return State(text.replace("\r\n", "\n").replace("\r", "\n"))
