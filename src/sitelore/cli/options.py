"""Options that several commands share."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Annotated, TypeAlias

from typer import Argument, Option

from sitelore.errors import InvalidInput
from sitelore.filters import Filter
from sitelore.memory.engine import Engine

DEFAULT_STORE = ".sitelore"

Store: TypeAlias = Annotated[
    str | None,
    Option(metavar="DIR", help=f"The store.  [default: $SITELORE_STORE, else {DEFAULT_STORE}]"),
]
Json: TypeAlias = Annotated[bool, Option("--json", help="Print JSON.")]
Embedder: TypeAlias = Annotated[
    str | None,
    Option(
        metavar="NAME",
        envvar="SITELORE_EMBEDDER",
        help="A Hugging Face repository or folder with ONNX weights, openai:MODEL, or none.  "
        "[default: the store's]",
    ),
]
IdArguments: TypeAlias = Annotated[list[str] | None, Argument(metavar="[ID]...")]
Ids: TypeAlias = Annotated[
    list[str] | None, Option("--id", metavar="ID", help="Only this run. Repeatable.")
]
Site: TypeAlias = Annotated[
    str | None, Option("--site", metavar="SITE", help="Only runs on this site or host.")
]
Tags: TypeAlias = Annotated[
    list[str] | None, Option("--tag", metavar="TAG", help="Only runs with this tag. Repeatable.")
]
Outcome: TypeAlias = Annotated[
    str | None, Option(metavar="WORD", help="Only runs that ended so: success, failure or unknown.")
]
Since: TypeAlias = Annotated[
    str | None, Option(metavar="TIME", help="Only runs from this time on.")
]
Until: TypeAlias = Annotated[str | None, Option(metavar="TIME", help="Only runs up to this time.")]


@contextmanager
def opened(
    store: str | None, embedder: str | None = None, create: bool = False
) -> Iterator[Engine]:
    if store == "":
        raise InvalidInput("--store is empty; name a folder, or leave it out")
    path = Path(store or os.environ.get("SITELORE_STORE") or DEFAULT_STORE)
    with closing(Engine(path, create=create, embedder=embedder)) as engine:
        yield engine


def to_filter(
    ids: list[str] | None,
    site: str | None,
    tags: list[str] | None,
    outcome: str | None,
    since: str | None,
    until: str | None,
) -> Filter:
    return Filter.of(ids or None, site=site, tag=tags, outcome=outcome, since=since, until=until)
