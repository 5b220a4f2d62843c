"""Options that several commands share, among them the flags that choose models."""

import os
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import wraps
from typing import Any

from click import Choice, argument, option

from sitelore.errors import InvalidInput
from sitelore.filters import Filter
from sitelore.memory.engine import Engine
from sitelore.memory.journal import recover
from sitelore.memory.memory import open_service
from sitelore.memory.service import Service
from sitelore.methods.method import DEFAULT_METHOD, METHODS
from sitelore.models.roles import Models
from sitelore.models.settings import PRESETS, ROLES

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

_GENERAL = (
    option("--model", metavar="NAME", help="Every chat role's model.  [default: $SITELORE_MODEL]"),
    option("--base-url", metavar="URL", help="Their endpoint.  [default: $OPENAI_BASE_URL]"),
    option(
        "--models",
        "models_file",
        metavar="FILE",
        help="The roles' settings, in TOML.  [default: $SITELORE_MODELS]",
    ),
    option("--preset", type=Choice(list(PRESETS)), help="Start from these models and settings."),
    option(
        "--model-option",
        metavar="[ROLE.]KEY=VALUE",
        multiple=True,
        help="A setting, such as temperature=0, of one role or every chat role. Repeatable.",
    ),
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
    service = open_service(location(store), create=create, embedder=embedder, may_spawn=True)
    with closing(service):
        yield service


def opened_locally(
    store: str | None, embedder: str | None = None, create: bool = False
) -> closing[Engine]:
    """For work that cannot go through a server."""
    engine = Engine(location(store), create=create, embedder=embedder, may_spawn=True)
    recover(engine, location(store))
    return closing(engine)


def location(store: str | None) -> str:
    if store == "":
        raise InvalidInput("--store is empty; name a folder, or leave it out")
    return store or os.environ.get("SITELORE_STORE") or DEFAULT_STORE


def model_options(*roles: str) -> Callable[[Command], Command]:
    """Adds the general flags, and two for each role. The command gets them as `models`."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def with_models(
            *arguments: Any,
            models_file: str | None,
            preset: str | None,
            model_option: tuple[str, ...],
            **others: Any,
        ) -> None:
            settings = _given(others.pop("model"), others.pop("base_url"))
            for role in roles:
                settings[role] = _given(others.pop(f"{role}_model"), others.pop(f"{role}_url"))
            for each in model_option:
                _set(settings, each)
            command(*arguments, models=Models(settings, file=models_file, preset=preset), **others)

        decorated: Command = with_models
        for role in reversed(roles):
            url = option(f"--{role}-url", metavar="URL", help=f"The {role}'s endpoint.")
            model = option(f"--{role}-model", metavar="NAME", help=f"The {role}'s model.")
            decorated = model(url(decorated))
        for add_option in reversed(_GENERAL):
            decorated = add_option(decorated)
        return decorated

    return decorate


def _given(model: str | None, url: str | None) -> dict[str, Any]:
    return {key: value for key, value in {"model": model, "base_url": url}.items() if value}


def _set(settings: dict[str, Any], assignment: str) -> None:
    name, equals, value = assignment.partition("=")
    role, _, key = name.rpartition(".")
    if not equals or key in ROLES or (role and role not in ROLES):
        raise InvalidInput(
            f"--model-option {name:.80} is not [ROLE.]KEY=VALUE; the roles are {', '.join(ROLES)}"
        )
    (settings.setdefault(role, {}) if role else settings)[key] = value or None
