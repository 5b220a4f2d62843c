"""`sitelore ask`."""

from pathlib import Path

import click

from sitelore.cli import options
from sitelore.cli.model_options import model_options
from sitelore.cli.output import printable, say, say_json, warn
from sitelore.evidence import DEFAULT_BUDGET
from sitelore.filters import Filter
from sitelore.memory.asking import Answer
from sitelore.methods.registry import Choice
from sitelore.models.roles import Models
from sitelore.pack.markdown import count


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
