"""Options that several commands share."""

import os
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import wraps
from typing import Any

from click import argument, option

from sitelore.errors import InvalidInput
from sitelore.filters import Filter
from sitelore.memory.engine import Engine
from sitelore.memory.opening import open_service
from sitelore.memory.service import Service
from sitelore.methods.registry import DEFAULT_METHOD, METHODS

Command = Callable[..., None]

DEFAULT_STORE = ".sitelore"

store = option(
    "--store",
    metavar="DIR|URL",
    help=f"The store.  [default: $SITELORE_STORE, else {DEFAULT_STORE}]",
)
as_json = option("--json", "as_json", is_flag=True, help="Print JSON.")
embedder = option(
    "--embedder",
    metavar="NAME",
    envvar="SITELORE_EMBEDDER",
    help="A Hugging Face repository or folder with ONNX weights, openai:MODEL, or none.  "
    "[default: the store's]",
)
method = option(
    "--method",
    metavar="NAME",
    default=DEFAULT_METHOD,
    show_default=True,
    help=f"{', '.join(METHODS)}.",
)
method_options = option(
    "--option",
    "method_options",
    metavar="KEY=VALUE",
    multiple=True,
    callback=lambda context, parameter, given: _pairs(given),
    help="An option of the method. Repeatable.",
)
id_arguments = argument("named", metavar="[ID]...", nargs=-1)

_FILTERS = (
    option("--id", "ids", metavar="ID", multiple=True, help="Only this run. Repeatable."),
    option("--site", metavar="SITE", help="Only runs on this site or host."),
    option("--tag", metavar="TAG", multiple=True, help="Only runs with this tag. Repeatable."),
    option(
        "--outcome", metavar="WORD", help="Only runs that ended in success, failure or unknown."
    ),
    option("--since", metavar="TIME", help="Only runs from this time on."),
    option("--until", metavar="TIME", help="Only runs up to this time."),
)


def _pairs(given: tuple[str, ...]) -> dict[str, str]:
    if wrong := [each for each in given if "=" not in each]:
        raise InvalidInput(f"--option {wrong[0]} has no value; write it as KEY=VALUE")
    return dict(each.split("=", 1) for each in given)


def filters(command: Command) -> Command:
    """Adds the filter options. The command gets them, with any `id_arguments`, as `where`."""

    @wraps(command)
    def with_filter(ids: tuple[str, ...], named: tuple[str, ...] = (), **others: Any) -> None:
        conditions = {name: others.pop(name) for name in ("site", "outcome", "since", "until")}
        where = Filter.of((*named, *ids) or None, tag=others.pop("tag") or None, **conditions)
        command(where=where, **others)

    decorated: Command = with_filter
    for add_option in reversed(_FILTERS):
        decorated = add_option(decorated)
    return decorated


@contextmanager
def opened(
    store: str | None, embedder: str | None = None, create: bool = False
) -> Iterator[Service]:
    with closing(open_service(location(store), create=create, embedder=embedder)) as service:
        yield service


def opened_locally(
    store: str | None, embedder: str | None = None, create: bool = False
) -> closing[Engine]:
    """For work that cannot go through a server."""
    return closing(Engine(location(store), create=create, embedder=embedder))


def location(store: str | None) -> str:
    if store == "":
        raise InvalidInput("--store is empty; name a folder, or leave it out")
    return store or os.environ.get("SITELORE_STORE") or DEFAULT_STORE
