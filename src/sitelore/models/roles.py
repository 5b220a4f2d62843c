"""Which model plays each role. Nothing is loaded or reached until a role is used."""

import os
from collections.abc import Mapping
from dataclasses import asdict, replace
from functools import cached_property, lru_cache
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING, Any

from sitelore.errors import InvalidInput, ModelUnavailable
from sitelore.models.embedding import Embedder, load_embedder
from sitelore.models.settings import (
    ENDPOINT_PREFIX,
    NO_EMBEDDER,
    ROLES,
    Layer,
    Role,
    chat_role,
    embedder_role,
    file_layer,
    is_url,
    preset_layer,
    public_url,
    read_layer,
)

if TYPE_CHECKING:
    from sitelore.models.chat import Chat


# These change how a reply is fetched, or are secret; the others change what it says.
_UNDESCRIBED = {"api_key", "api_key_env", "timeout", "retries", "concurrency"}
_making = Lock()


class Models:
    """The models of the roles `reader`, `judge`, `controller` and `embedder`.

    `settings` override `file` (else `$SITELORE_MODELS`), which overrides `preset`, which overrides
    the environment. Settings outside a role's table apply to every chat role:

        Models({"model": "small", "judge": {"model": "large", "temperature": 0}})
    """

    def __init__(
        self,
        settings: Mapping[str, Any] | None = None,
        *,
        file: str | os.PathLike[str] | None = None,
        preset: str | None = None,
    ) -> None:
        self.preset = preset
        self._preset = preset_layer(preset) if preset else {}
        self._file = file_layer(Path(file)) if file else None
        self._given = read_layer(settings, "the models' settings") if settings else {}

    def role(self, name: str) -> Role:
        if name not in ROLES:
            raise InvalidInput(f"there is no role {name!r:.80}; choose from {', '.join(ROLES)}")
        settings: dict[str, Any] = {}
        for layer in self._layers:
            own = layer.get(name, {})
            if (url := settings.get("base_url")) and own.get("base_url", url) != url:
                settings |= {"api_key": None, "api_key_env": None}  # they were for the other URL
            settings |= own
        role = Role(**settings)
        return embedder_role(role) if name == "embedder" else chat_role(name, role)

    def has(self, name: str) -> bool:
        """Whether a model has been named for the role."""
        return self.role(name).model not in (None, NO_EMBEDDER)

    def describe(self, name: str) -> dict[str, Any]:
        """All that shapes the role's replies, as plain data with no secret in it."""
        role = self.role(name)
        settings = asdict(replace(role, base_url=role.base_url and public_url(role.base_url)))
        return {k: v for k, v in settings.items() if v is not None and k not in _UNDESCRIBED}

    def chat(self, name: str) -> "Chat":
        """Equal settings give the same object, so its concurrency limit holds for the process."""
        role = self.role(name)
        if not role.model:
            raise ModelUnavailable(
                f"no model is set for the {name}; set SITELORE_MODEL and OPENAI_BASE_URL, "
                f"or pass --{name}-model and --{name}-url"
            )
        if not role.base_url:  # page text goes nowhere that the user has not named
            raise ModelUnavailable(
                f"no endpoint is set for the {name}; set OPENAI_BASE_URL or pass --{name}-url, "
                "or set OPENAI_API_KEY to use OpenAI's"
            )
        if not is_url(role.base_url):
            raise ModelUnavailable(f"the {name}'s URL is not valid; write it as http://HOST/v1")
        _require_key(name, role)
        with _making:
            return _chat(name, role)

    def embedder(self) -> Embedder:
        role = self.role("embedder")
        if not role.model or role.model == NO_EMBEDDER:
            raise ModelUnavailable("the embedder is none; name one with --embedder-model")
        _require_key("embedder", role)
        with _making:
            return _embedder(role.model, role)

    @cached_property
    def _layers(self) -> tuple[Layer, ...]:
        file = self._file
        if file is None and (named := os.environ.get("SITELORE_MODELS")):
            file = file_layer(Path(named))
        return self._preset, file or {}, self._given


def _require_key(name: str, role: Role) -> None:
    # The variable is not named: a key pasted there by mistake would be printed.
    if role.api_key_env and not role.api_key:
        raise ModelUnavailable(f"the variable in the {name}'s api_key_env is empty; set it")


@lru_cache(maxsize=32)
def _chat(name: str, role: Role) -> "Chat":
    from sitelore.models.chat import Chat

    return Chat(name, role)


@lru_cache(maxsize=4)
def _embedder(model: str, role: Role) -> Embedder:
    if not model.startswith(ENDPOINT_PREFIX):
        return load_embedder(model)
    from sitelore.models.endpoint import EndpointEmbedder

    return EndpointEmbedder(model.removeprefix(ENDPOINT_PREFIX), role)
