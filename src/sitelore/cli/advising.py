"""The command that advises an agent in mid-task."""

from typing import BinaryIO

import click

from sitelore.advice import DEFAULT_ADVICE_BUDGET
from sitelore.cli import options
from sitelore.cli.output import say, say_json, warn
from sitelore.errors import InvalidInput, NotFound
from sitelore.filters import Filter
from sitelore.limits import MAX_PAGE_CHARS
from sitelore.memory.service import Service
from sitelore.trajectory import State, well_formed


@click.command
@click.argument("goal")
@click.argument("page", metavar="[FILE]", type=click.File("rb"), required=False)
@click.option("--url", metavar="URL", default="", help="The page's address.")
@click.option("--at", metavar="ID:STATE", help="Take the page from a stored run.")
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
        seen = _read(page) if page else stored_state(service, at or "")
        advice = service.advise(goal, State(seen.text, well_formed(url) or seen.url), budget, where)
    if as_json:
        say_json(advice.to_dict())
        return
    if advice:
        say(str(advice))
    if advice.reason:
        warn(f"No {'route' if advice else 'advice'}: {advice.reason}.")


def stored_state(service: Service, citation: str) -> State:
    trajectory, _, number = citation.rpartition(":")
    if not trajectory or not number.isdecimal() or len(number) > 9:
        raise InvalidInput(f"{citation!r} names no state; write it as ID:STATE, as packs cite it")
    states = service.get(trajectory).states
    if int(number) >= len(states):
        raise NotFound(f"{trajectory} has no state {number}; its last is {len(states) - 1}")
    return states[int(number)]


def _read(file: BinaryIO) -> State:
    content = file.read(4 * MAX_PAGE_CHARS + 1)
    is_utf16 = content.startswith((b"\xff\xfe", b"\xfe\xff"))  # as Windows PowerShell writes
    text = content.decode("utf-16" if is_utf16 else "utf-8-sig", errors="replace")
    if not text.strip() or "\0" in text:
        raise InvalidInput(f"{file.name} holds no page; give its accessibility tree as text")
    return State(text.replace("\r\n", "\n").replace("\r", "\n"))
