"""`sitelore demo`: the packaged sample, added and asked."""

import json
import tempfile
from pathlib import Path

import click

from sitelore.cli import options
from sitelore.cli.adding import add_paths
from sitelore.cli.output import say, say_json, warn
from sitelore.errors import Conflict
from sitelore.filters import EVERYTHING

SAMPLE = Path(__file__).parent.parent / "sample"

_BUDGET = 700
_PER_KIND = 2
_KINDS = {
    "static-environment": "What is on a page",
    "dynamic-environment": "What an action changes",
    "procedure": "How a task is done",
    "errors-gotchas": "Where the traps are",
    "abs": "When a question assumes something false",
}


@click.command
@click.option("--store", metavar="DIR", help="Keep the sample here.  [default: a temporary store]")
@options.embedder
@options.as_json
def demo(store: str | None, embedder: str | None, as_json: bool) -> None:
    """Add a small recorded sample and answer a few questions of each kind."""
    with tempfile.TemporaryDirectory() as scratch:
        report = add_paths([SAMPLE], store or scratch, embedder)
        if report.problems:
            raise Conflict(f"{report.problems[0]}, or give the demo another --store")
        with options.opened(store or scratch, embedder) as service:
            packs = [
                (kind, service.query(question, None, _BUDGET, 0, EVERYTHING))
                for kind, question in _questions()
            ]
    if as_json:
        say_json([pack.to_dict() for _, pack in packs])
        return
    for kind, pack in packs:
        say(f"# {kind}: {pack.question}\n\n{pack}\n")
    if not store:
        warn("To ask your own questions: sitelore demo --store DIR; sitelore query --store DIR '…'")


def _questions() -> list[tuple[str, str]]:
    lines = (SAMPLE / "questions.jsonl").read_text(encoding="utf-8").splitlines()
    questions = [json.loads(line) for line in lines]
    chosen = []
    for kind, heading in _KINDS.items():
        of_kind = [each["question"] for each in questions if each["question_type"].endswith(kind)]
        chosen += [(heading, question) for question in of_kind[:_PER_KIND]]
    return chosen
