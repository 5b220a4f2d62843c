"""The chat layer against a scripted server."""

import base64
import io
import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from PIL import Image

from sitelore.errors import InvalidInput, ModelUnavailable
from sitelore.models.messages import RequestRefused, Tool, find_json, system, user
from sitelore.models.roles import Models
from tests.chat_server import ChatServer, Say
from tests.commands import PATIENCE

HELLO = [user("hello there")]
SEARCH = Tool("search", "Finds pages.", {"type": "object"})


def test_a_reply_has_its_text_and_usage(chat_server: ChatServer) -> None:
    chat_server.script(Say(" one two three\n", reasoning="hm"))
    reply = Models().chat("reader").complete([system("be brief"), *HELLO])
    assert (reply.text, reply.reasoning, reply.finish_reason) == ("one two three", "hm", "stop")
    assert (reply.usage.calls, reply.usage.input_tokens, reply.usage.output_tokens) == (1, 4, 3)
    assert chat_server.requests[0].keys() == {"model", "messages"}


def test_the_papers_settings_reach_the_server(chat_server: ChatServer) -> None:
    chat_server.default = "ok"
    models = Models(preset="paper")
    models.chat("reader").complete(HELLO)
    models.chat("judge").complete(HELLO)
    models.chat("controller").complete(HELLO, thinking=False, temperature=None)
    qwen = {"model": "Qwen/Qwen3.5-9B", "messages": HELLO, "top_p": 0.95, "top_k": 20}
    judge = {"model": "gpt-5.2", "messages": HELLO, "reasoning_effort": "medium"}
    assert chat_server.requests == [
        qwen | {"temperature": 0.6, "max_tokens": 20_000},
        judge | {"max_completion_tokens": 4096},
        qwen | {"max_tokens": 8192, "chat_template_kwargs": {"enable_thinking": False}},
    ]


def test_images_go_as_png_or_jpeg_which_every_server_decodes(chat_server: ChatServer) -> None:
    chat_server.script("ok")
    png = io.BytesIO()
    Image.new("RGB", (4, 4)).save(png, "PNG")
    Image.new("RGB", (4, 4)).save("misnamed.png", "WEBP")
    Models().chat("reader").complete([user("half \ud83d", png.getvalue(), Path("misnamed.png"))])
    [request] = chat_server.requests
    assert request.text == "half \ufffd"
    assert request.images[0] == f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"
    kind, _, content = request.images[1].partition(";base64,")
    converted = Image.open(io.BytesIO(base64.b64decode(content)))
    assert (kind, converted.format, converted.size) == ("data:image/png", "PNG", (4, 4))


@pytest.mark.parametrize("image", [Path("absent.png"), b"a secret, and no image"])
def test_what_is_no_image_is_not_sent(image: Path | bytes) -> None:
    with pytest.raises(InvalidInput, match="check the file"):
        user("look", image)


@pytest.mark.parametrize("streamed", [False, True])
def test_tool_calls_make_a_round_trip(chat_server: ChatServer, streamed: bool) -> None:
    chat_server.script(Say("let me see", calls=[("search", {"q": "a"}), ("search", "{broken")]), "")
    chat, pieces = Models().chat("controller"), []
    reply = chat.complete(HELLO, tools=[SEARCH], on_text=pieces.append if streamed else None)
    assert [call.arguments for call in reply.tool_calls] == ['{"q": "a"}', "{broken"]
    assert pieces == (["let", " me", " see"] if streamed else [])
    assert reply.usage.output_tokens == 5
    chat.complete([*HELLO, reply.message, *(call.answer("none") for call in reply.tool_calls)])
    _, asked, *answers = chat_server.requests[1]["messages"]
    assert [call["id"] for call in asked["tool_calls"]] == [a["tool_call_id"] for a in answers]


@pytest.mark.parametrize(
    ("message", "text", "reasoning"),
    [
        ({"content": "<think>a</think>\nb"}, "b", "a"),
        ({"content": "<think>cut short"}, "", "cut short"),
        ({"content": None, "reasoning_content": "a"}, "", "a"),
        ({"content": [{"type": "text", "text": "b"}]}, "b", ""),
    ],
)
def test_servers_dialects_are_read(
    chat_server: ChatServer, message: dict[str, object], text: str, reasoning: str
) -> None:
    chat_server.script(Say(raw=json.dumps({"choices": [{"message": message}]}).encode()))
    reply = Models().chat("reader").complete(HELLO)
    assert (reply.text, reply.reasoning, reply.usage.calls) == (text, reasoning, 1)


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ('{"a": 1}', {"a": 1}),
        ('Use {braces}:\n```json\n{"a": 1}\n```', {"a": 1}),
        ('So: {"a": {"b": "x\ny"}}.', {"a": {"b": "x\ny"}}),
        ("[1]", None),
        pytest.param('{"a":' * 5000 + "}", None, id="deep"),
    ],
)
def test_json_is_found_in_a_reply(text: str, found: object) -> None:
    assert find_json(text) == found


def test_passing_failures_are_retried_within_bounds(chat_server: ChatServer) -> None:
    chat = chat_server.models(retries=2).chat("reader")
    chat_server.script(Say(status=429), Say(status=503), "at last")
    assert chat.complete(HELLO).text == "at last"
    chat_server.default = Say(status=429)
    with pytest.raises(ModelUnavailable, match=r"429.*lower reader\.concurrency"):
        chat.complete(HELLO)
    assert len(chat_server.requests) == 6


def test_a_refusal_is_not_retried(chat_server: ChatServer) -> None:
    chat_server.script(Say("too\nlong", status=400))
    with pytest.raises(RequestRefused, match=r"answered 400 \(too long\)"):
        Models().chat("reader").complete(HELLO)
    assert len(chat_server.requests) == 1


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize(
    ("say", "cause"),
    [
        (Say("late", delay=PATIENCE), "did not answer in 0.05 s"),
        (Say("half a reply", hang_up=True), "hung up|no whole chat completion"),
        (Say(raw=b"<html>"), "no whole chat completion"),
        (Say(raw=b'{"choices": []}'), "no whole chat completion"),
        (Say(raw=b"[1]"), "no whole chat completion"),
        (Say(raw=b"<html>", status=502), "answered 502;"),
        (Say("the key sk-secret is spent", status=402), r"the key \[key\] is spent"),
        (Say("wrong key sk-se***et", status=401), "answered 401; set its key"),
    ],
)
def test_a_failure_is_one_line_with_no_key(
    chat_server: ChatServer, say: Say, cause: str, streamed: bool
) -> None:
    chat_server.script(say)
    url = chat_server.url.replace("//", "//me:sk-secret@")
    chat = chat_server.models(api_key="sk-secret", base_url=url, retries=0).chat("judge")
    timeout = 0.05 if say.delay else PATIENCE
    with pytest.raises(ModelUnavailable, match=cause) as caught:
        chat.complete(HELLO, timeout=timeout, on_text=print if streamed else None)
    assert str(caught.value).startswith(f"the judge (scripted at {chat_server.url})")
    assert "sk-" not in str(caught.value)


def test_a_server_that_is_down_is_named() -> None:
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}/v1"
        chat = Models({"model": "m", "base_url": url, "retries": 0}).chat("reader")
        with pytest.raises(ModelUnavailable, match="could not be reached"):
            chat.complete(HELLO)


def test_the_concurrency_limit_holds_across_instances(chat_server: ChatServer) -> None:
    pair = threading.Barrier(2, timeout=PATIENCE)
    chat_server.default = lambda request: Say(str(pair.wait()), delay=0.02)

    def ask(_: int) -> None:
        chat_server.models(concurrency=2).chat("reader").complete(HELLO)

    with ThreadPoolExecutor(8) as threads:
        list(threads.map(ask, range(8)))
    assert chat_server.most_at_once == 2
