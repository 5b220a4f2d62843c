"""Servers that behave as vLLM, Azure, OpenAI, Ollama and llama.cpp are known to."""

import json
import ssl
from email.utils import formatdate

import pytest
import trustme

from sitelore.errors import ModelUnavailable
from sitelore.models.messages import RequestRefused, Tool, TryLater, user
from sitelore.models.roles import Models
from tests.chat_server import ChatServer, Say

HELLO = [user("hello there")]
SEARCH = Tool("search", "Finds pages.", {"type": "object"})
MUSING = 'Perhaps {"label": 1}. No.'


@pytest.mark.parametrize(
    ("model", "say", "text"),
    [
        ("Qwen/Qwen3.5-9B", Say(f"{MUSING}\n</think>\n\nIt is red."), "It is red."),
        ("Qwen/Qwen3.5-9B", Say("It is red."), "It is red."),
        ("Qwen/Qwen3.5-9B", Say("It is </think> red.", reasoning=MUSING), "It is </think> red."),
        ("any", Say(f"<think> {MUSING} </think> It is red."), "It is red."),
        ("any", Say(f"<think> {MUSING}", finish="length"), ""),
        ("any", Say('{"quote": "</think>"}'), '{"quote": "</think>"}'),
    ],
)
def test_a_thought_is_no_part_of_the_answer(chat_server, model, say, text):
    chat_server.default, pieces = say, []
    chat = chat_server.models(model=model).chat("reader")
    whole, streamed = chat.complete(HELLO), chat.complete(HELLO, on_text=pieces.append)
    assert whole.text == streamed.text == "".join(pieces) == text


def test_a_parsed_thought_does_not_hold_the_stream_back(chat_server):
    chat_server.default, pieces = Say("It is red.", reasoning=MUSING), []
    chat = chat_server.models(model="Qwen/Qwen3.5-9B").chat("reader")
    chat.complete(HELLO, on_text=pieces.append)
    assert pieces == ["It", " is", " red."]


def test_json_is_read_after_a_thought_and_never_from_one(chat_server):
    chat_server.script(
        f'A page has </think>. {MUSING}</think>{{"label": 0}}', Say(MUSING, finish="length")
    )
    chat = Models().chat("controller")
    assert [chat.complete(HELLO).json() for _ in range(2)] == [{"label": 0}, None]


def azure(request):
    if "chat_template_kwargs" in request:
        said = "Unrecognized request argument supplied: chat_template_kwargs"
    elif "max_tokens" in request:
        said = (
            "Unsupported parameter: 'max_tokens' is not supported with this model. "
            "Use 'max_completion_tokens' instead."
        )
    else:
        return "ok"
    return Say(raw=json.dumps({"error": {"message": said, "param": None}}).encode(), status=400)


def test_a_field_that_the_server_names_is_renamed_or_dropped_for_good(chat_server):
    chat_server.default = azure
    chat = chat_server.models(max_tokens=9, thinking=False).chat("controller")
    assert [chat.complete(HELLO).text for _ in range(2)] == ["ok", "ok"]
    assert len(chat_server.requests) == 4
    assert chat_server.requests[-1]["max_completion_tokens"] == 9


@pytest.mark.parametrize(
    ("said", "calls"),
    [
        ("'max_tokens' or 'max_completion_tokens' is too large: 9.", 1),
        ("Unsupported value: 'temperature' does not support 0.6 with this model.", 1),
        ("Neither max_tokens nor max_completion_tokens is supported.", 3),
    ],
)
def test_another_refusal_stands(chat_server, said, calls):
    chat_server.default = Say(said, status=400)
    with pytest.raises(RequestRefused, match=said):
        chat_server.models(max_tokens=9, temperature=0.6).chat("reader").complete(HELLO)
    assert len(chat_server.requests) == calls


@pytest.mark.parametrize("effort", [None, "high"])
def test_reasoning_is_off_only_beside_tools_where_both_are_refused(chat_server, caplog, effort):
    said = "Function tools with reasoning_effort are not supported in /v1/chat/completions."
    chat_server.default = lambda request: (
        Say(said, status=400)
        if "tools" in request and request.get("reasoning_effort") != "none"
        else "ok"
    )
    chat = chat_server.models(reasoning_effort=effort).chat("controller")
    for tools in ([SEARCH], [SEARCH], []):
        chat.complete(HELLO, tools=tools)
    efforts = [request.get("reasoning_effort") for request in chat_server.requests]
    assert efforts == [effort, "none", "none", effort]
    assert caplog.text.count("only without reasoning") == 1


@pytest.fixture
def private_headers(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "private-key")
    monkeypatch.setenv("OPENAI_ORG_ID", "private-org")
    monkeypatch.setenv("OPENAI_PROJECT_ID", "private-project")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Team: private\nauthorization: Bearer private")


@pytest.mark.usefixtures("private_headers")
def test_the_environments_headers_go_only_where_its_key_goes(chat_server, endpoint):
    chat_server.default = "ok"
    with ChatServer("ok") as other:
        for server in (chat_server, other):
            server.models(api_key="own").chat("reader").complete(HELLO)
    embedder = {"model": "test", "base_url": endpoint.url}
    Models({"embedder": embedder}).embedder().embed(["text"])
    at_home, elsewhere = chat_server.requests[0], other.requests[0]
    assert at_home.headers["OpenAI-Organization"] == "private-org"
    assert at_home.key == elsewhere.key == "own"
    assert "private" not in f"{elsewhere.headers}{endpoint.requests[0]['headers']}"


@pytest.mark.parametrize(
    ("text", "context", "is_cut"),
    [
        ("Subject * (text) = Leaky tap\n" * 1000, 4096, True),
        ("Subject * (text) = Leaky tap\n" * 1000, 32_768, False),
        ("新しい注文を保存する" * 1000, 6000, False),  # about its size, in Qwen's tokens
    ],
    ids=["cut", "whole", "Japanese"],
)
def test_a_prompt_that_was_cut_in_silence_is_reported(chat_server, caplog, text, context, is_cut):
    chat_server.default, chat_server.context = "ok", context
    chat = Models().chat("controller")
    assert [bool(chat.complete([user(text)]).warning) for _ in range(2)] == [is_cut] * 2
    assert caplog.text.count("OLLAMA_CONTEXT_LENGTH") == is_cut


@pytest.mark.parametrize(
    ("headers", "least", "most"),
    [
        ({"Retry-After": "5"}, 5, 5),
        ({"retry-after-ms": "1500", "Retry-After": "2"}, 1.5, 1.5),
        ({"Retry-After": formatdate(2**32, usegmt=True)}, 10**9, 2**32),
        ({"Retry-After": "soon"}, 0, 0),
    ],
)
def test_an_error_carries_the_delay_that_was_asked_for(chat_server, headers, least, most):
    chat_server.script(Say(status=429, headers=headers))
    with pytest.raises(TryLater) as caught:
        chat_server.models(retries=0).chat("reader").complete(HELLO)
    assert least <= caught.value.seconds <= most


def test_a_certificate_that_is_not_trusted_is_named():
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    trustme.CA().issue_cert("127.0.0.1").configure_cert(context)
    server = ChatServer("ok")
    server.socket = context.wrap_socket(server.socket, server_side=True)
    chat = server.models(base_url=server.url.replace("http", "https"), retries=0).chat("reader")
    with server, pytest.raises(ModelUnavailable, match=r"TLS.*issuer certificate.*SSL_CERT_FILE"):
        chat.complete(HELLO)
