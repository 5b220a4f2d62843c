"""The flags that choose models."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from click import Choice, option

from sitelore.errors import InvalidInput
from sitelore.models.roles import Models
from sitelore.models.settings import PRESETS, ROLES

Command = Callable[..., None]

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
