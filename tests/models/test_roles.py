"""Where each role's settings come from, and where its key goes."""

import json
from pathlib import Path

import click
import pytest

from sitelore.cli.options import model_options
from sitelore.errors import InvalidInput, ModelUnavailable
from sitelore.models.messages import user
from sitelore.models.roles import Models
from sitelore.models.settings import OPENAI_URL
from tests.chat_server import ChatServer
from tests.commands import python
from tests.endpoint import Endpoint


def from_flags(*flags: str) -> Models:
    given = []

    @click.command()
    @model_options("reader", "judge")
    def command(models: Models) -> None:
        given.append(models)

    command(flags, standalone_mode=False)
    return given[0]


def test_nothing_is_loaded_and_nothing_fails_before_use(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("SITELORE_MODELS", "absent.toml")
    code = "import sys, sitelore.cli.options as m; m.Models(); print('openai' in sys.modules)"
    assert python(code).out.strip() == "False"
    with pytest.raises(InvalidInput, match=r"absent\.toml"):
        Models().chat("reader")


def test_flags_beat_the_file_which_beats_the_preset(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("SITELORE_MODEL", "from-environment")
    assert from_flags().role("controller").model == "from-environment"
    text = 'top-k = 5\ntemperature = 1\n[reader]\ntop_k = 7\n[judge]\nmodel = "from-file"\n'
    Path("models.toml").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    models = from_flags(
        *("--preset=paper", "--models=models.toml", "--reader-model=from-flag"),
        *("--model-option=temperature=0", "--model-option=reader.top_p="),
        '--model-option=controller.extra_body={"seed": 1}',
    )
    reader = {"model": "from-flag", "temperature": 0, "top_k": 7, "max_tokens": 20_000}
    assert models.describe("reader") == reader
    assert (models.role("judge").model, models.role("judge").top_k) == ("from-file", 5)
    assert models.role("controller").extra_body == {"seed": 1}
    assert models.role("embedder").temperature is None


def test_a_key_goes_only_to_the_url_beside_it(
    chat_server: ChatServer, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setenv("OPENAI_API_KEY", "home-key")
    monkeypatch.setenv("SITELORE_CONTROLLER_KEY", "own-key")
    with ChatServer("ok") as other:
        chat_server.default = "ok"
        models = Models({"base_url": other.url, "reader": {"base_url": f"{chat_server.url}/"}})
        for role in ("reader", "judge", "controller"):
            models.chat(role).complete([user("hello")])
    assert [each.key for each in chat_server.requests] == ["home-key"]
    assert [each.key for each in other.requests] == ["none", "own-key"]


def test_a_files_key_does_not_follow_a_flags_url() -> None:
    Path("models.toml").write_text('[judge]\nbase_url = "http://a.test/v1"\napi_key = "secret"')
    assert from_flags("--models=models.toml").role("judge").api_key == "secret"
    moved = from_flags("--models=models.toml", "--base-url=http://b.test/v1")
    assert moved.role("judge").api_key is None


def test_openai_is_the_endpoint_only_with_its_key(monkeypatch: pytest.MonkeyPatch) -> None:
    assert Models().role("reader").base_url is None
    monkeypatch.setenv("OPENAI_API_KEY", "secret")
    assert Models().role("reader").base_url == OPENAI_URL


@pytest.mark.parametrize("url", ["https://me:secret@a.test/v1?key=secret", "me:secret@a.test/v1"])
def test_a_description_holds_no_secret(url: str) -> None:
    models = Models({"model": "m", "base_url": url, "api_key": "secret"})
    assert "secret" not in json.dumps(models.describe("reader"))


@pytest.mark.parametrize(
    ("settings", "remedy"),
    [
        ({}, "set SITELORE_MODEL"),
        ({"model": "m"}, "set OPENAI_BASE_URL"),
        ({"model": "m", "base_url": "a.test:8000"}, "write it as http://HOST/v1"),
        ({"model": "m", "base_url": "http://a.test", "api_key_env": "UNSET"}, "api_key_env"),
    ],
)
def test_a_role_that_is_not_ready_says_what_to_set(settings: dict[str, str], remedy: str) -> None:
    with pytest.raises(ModelUnavailable, match=remedy):
        Models(settings).chat("judge")


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("[raeder]\nmodel = 'm'", "'raeder' is not known"),
        ("[reader]\ntemprature = 0", "reader: 'temprature' is not known"),
        ("reader = 3", "must be a model's name or a table"),
        ("concurrency = 0", "concurrency"),
        ("timeout = nan", "timeout"),
        ("model = ", "not TOML"),
    ],
)
def test_a_wrong_file_is_refused(text: str, complaint: str) -> None:
    Path("models.toml").write_text(text)
    with pytest.raises(InvalidInput, match=complaint):
        Models(file="models.toml")


@pytest.mark.parametrize("option", ["temperature", "critic.top_k=1", "reader=m", "top_k=many"])
def test_a_wrong_flag_is_refused(option: str) -> None:
    with pytest.raises(InvalidInput):
        from_flags(f"--model-option={option}")


def test_the_embedder_has_an_endpoint_of_its_own(
    endpoint: Endpoint, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.delenv("SITELORE_EMBEDDINGS_URL")
    monkeypatch.setenv("ITS_KEY", "secret")
    settings = {"model": "wide", "base_url": endpoint.url, "api_key_env": "ITS_KEY"}
    assert Models({"embedder": settings}).embedder().embed(["a", "b"]).shape == (2, 64)
    assert [(each["model"], each["key"]) for each in endpoint.requests] == [
        ("wide", "Bearer secret")
    ]
