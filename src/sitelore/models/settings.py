"""The settings of one role, and the layers that they are read from."""

import os
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Annotated, Any, TypeAlias
from urllib.parse import urlsplit

import msgspec
from msgspec import Meta

from sitelore.errors import InvalidInput

OPENAI_URL = "https://api.openai.com/v1"
DEFAULT_EMBEDDER = "Xenova/all-MiniLM-L6-v2"
NO_EMBEDDER = "none"
ENDPOINT_PREFIX = "openai:"

CHAT_ROLES = ("reader", "judge", "controller")
ROLES = (*CHAT_ROLES, "embedder")

Layer: TypeAlias = dict[str, dict[str, Any]]  # role -> setting -> value


@dataclass(frozen=True, kw_only=True)
class Role:
    """A model and how to call it. What is None is left to the server."""

    model: str | None = None
    base_url: str | None = None
    api_key: str | None = field(default=None, repr=False)
    api_key_env: str | None = None
    temperature: Annotated[float, Meta(ge=0, le=100)] | None = None
    top_p: Annotated[float, Meta(ge=0, le=1)] | None = None
    top_k: int | None = None
    max_tokens: Annotated[int, Meta(gt=0)] | None = None
    reasoning_effort: str | None = None
    thinking: bool | None = None
    extra_body: dict[str, Any] | None = field(default=None, hash=False)
    tokenizer: str | None = None
    timeout: Annotated[float, Meta(gt=0, le=1e6)] = 600
    retries: Annotated[int, Meta(ge=0, le=100)] = 3
    concurrency: Annotated[int, Meta(gt=0)] = 8


SETTINGS = tuple(each.name for each in fields(Role))

_QWEN = {"model": "Qwen/Qwen3.5-9B", "temperature": 0.6, "top_p": 0.95, "top_k": 20}
_PATIENT = {"timeout": 43_200, "retries": 10, "concurrency": 16}
PRESETS: dict[str, Layer] = {
    "paper": {
        "reader": _QWEN | _PATIENT | {"max_tokens": 20_000},
        "judge": _PATIENT | {"model": "gpt-5.2", "reasoning_effort": "medium", "max_tokens": 4096},
        "controller": _QWEN | {"max_tokens": 8192, "concurrency": 16},
        "embedder": {"model": "openai:Qwen/Qwen3-Embedding-8B", "timeout": 1200},
    }
}


def preset_layer(name: str) -> Layer:
    if name not in PRESETS:
        raise InvalidInput(f"there is no preset {name!r:.80}; choose from {', '.join(PRESETS)}")
    return PRESETS[name]


def file_layer(path: Path) -> Layer:
    try:
        given = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InvalidInput(f"cannot read {path}: {error.strerror}; check the name") from None
    except (ValueError, RecursionError) as error:
        raise InvalidInput(f"{path} is not TOML in UTF-8 ({error}); correct it") from None
    return read_layer(given, str(path))


def read_layer(given: Mapping[str, Any], source: str) -> Layer:
    """Settings outside any role's table apply to every chat role."""
    shared = _checked({key: value for key, value in given.items() if key not in ROLES}, source)
    layer = {}
    for role in ROLES:
        own = given.get(role, {})
        if isinstance(own, str):
            own = {"model": own}
        if not isinstance(own, Mapping):
            raise InvalidInput(f"{source}: {role} must be a model's name or a table of settings")
        layer[role] = (shared if role in CHAT_ROLES else {}) | _checked(own, f"{source}, {role}")
    return layer


def _checked(given: Mapping[str, Any], source: str) -> dict[str, Any]:
    settings = {str(key).replace("-", "_"): value for key, value in given.items()}
    if unknown := sorted(settings.keys() - SETTINGS):
        raise InvalidInput(
            f"{source}: {unknown[0]!r:.80} is not known; the roles are {', '.join(ROLES)}, "
            f"and their settings {', '.join(SETTINGS)}"
        )
    try:
        if isinstance(settings.get("extra_body"), str):  # as a flag gives it
            settings["extra_body"] = msgspec.json.decode(settings["extra_body"])
        role = msgspec.convert(settings, Role, strict=False)
    except msgspec.MsgspecError as error:
        raise InvalidInput(f"{source}: a setting is wrong ({error}); correct it") from None
    return {key: getattr(role, key) for key in settings}


def public_url(url: str) -> str:
    """Without the parts that may hold a secret: user, password and query."""
    if not is_url(url):
        return "an invalid URL"
    parts = urlsplit(url)
    host = parts.netloc.rpartition("@")[2]
    return parts._replace(netloc=host, query="", fragment="").geturl().rstrip("/")


def is_url(url: str) -> bool:
    try:
        parts = urlsplit(url)
    except ValueError:
        return False
    return parts.scheme in ("http", "https") and bool(parts.hostname)


def is_home(url: str | None) -> bool:
    """Whether it is the URL that OPENAI_API_KEY was set for, which alone may get it."""
    return (url or "").rstrip("/") == (_variable("OPENAI_BASE_URL") or OPENAI_URL).rstrip("/")


def chat_role(name: str, role: Role) -> Role:
    usual = _variable("OPENAI_API_KEY")
    url = role.base_url or _variable("OPENAI_BASE_URL") or (OPENAI_URL if usual else None)
    key = _variable(f"SITELORE_{name.upper()}_KEY") or (usual if is_home(url) else None)
    key = _own_key(role, key)
    return replace(role, model=role.model or _variable("SITELORE_MODEL"), base_url=url, api_key=key)


def embedder_role(role: Role) -> Role:
    model = role.model or _variable("SITELORE_EMBEDDER") or DEFAULT_EMBEDDER
    if role.base_url and role.model:
        model = ENDPOINT_PREFIX + model.removeprefix(ENDPOINT_PREFIX)
    if not model.startswith(ENDPOINT_PREFIX):
        return replace(role, model=model)
    url, key = role.base_url or _variable("SITELORE_EMBEDDINGS_URL"), None
    if not url:
        url, key = _variable("OPENAI_BASE_URL"), _variable("OPENAI_API_KEY")
    key = _own_key(role, _variable("SITELORE_EMBEDDINGS_KEY") or key)
    return replace(role, model=model, base_url=url, api_key=key)


def _own_key(role: Role, default: str | None) -> str | None:
    return role.api_key or (_variable(role.api_key_env) if role.api_key_env else default)


def _variable(name: str) -> str | None:
    return os.environ.get(name, "").strip() or None
