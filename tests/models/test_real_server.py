"""The chat layer against llama.cpp."""

import io
import json

import pytest
from PIL import Image

from sitelore.errors import ModelUnavailable
from sitelore.models.messages import RequestRefused, Tool, user
from tests.llama import CONTEXT, Llama

pytestmark = [pytest.mark.heavy, pytest.mark.xdist_group("llama")]

QUESTION = [user("What is the capital of France?")]
CITY = {
    "type": "object",
    "properties": {"city": {"enum": ["Paris", "Rome"]}},
    "required": ["city"],
    "additionalProperties": False,
}


def test_a_reply_is_the_same_whole_or_streamed(llama: Llama) -> None:
    chat, pieces = llama.models(max_tokens=12).chat("reader"), []
    whole, streamed = chat.complete(QUESTION), chat.complete(QUESTION, on_text=pieces.append)
    assert "Paris" in whole.text
    assert len(pieces) > 1
    assert "".join(pieces).strip() == streamed.text == whole.text
    assert streamed.usage.input_tokens == whole.usage.input_tokens > 7
    assert 0 < streamed.usage.output_tokens <= 12


def test_a_schema_shapes_the_reply(llama: Llama) -> None:
    reply = llama.models().chat("controller").complete(QUESTION, schema=CITY)
    assert reply.json() in ({"city": "Paris"}, {"city": "Rome"})


def test_a_tool_is_called_and_its_result_is_taken(llama: Llama) -> None:
    chat, tools = llama.models().chat("controller"), [Tool("weather", "A city's weather.", CITY)]
    asked = [user("Call the weather tool for Paris.")]
    reply = chat.complete(asked, tools=tools, tool_choice="required")
    call = reply.tool_calls[0]
    assert (call.name, list(json.loads(call.arguments))) == ("weather", ["city"])
    turns = [*asked, reply.message, call.answer("Rain.")]
    after = chat.complete(turns, tools=tools, tool_choice="none", max_tokens=4)
    assert after.usage.input_tokens > reply.usage.input_tokens


def test_too_much_text_is_refused_in_the_servers_words(llama: Llama) -> None:
    with pytest.raises(RequestRefused, match="context"):
        llama.models().chat("reader").complete([user("word " * 2 * CONTEXT)])


def test_an_image_for_a_blind_model_is_refused(llama: Llama) -> None:
    image = io.BytesIO()
    Image.new("RGB", (8, 8)).save(image, "PNG")
    with pytest.raises(ModelUnavailable, match="image"):
        llama.models(retries=0).chat("reader").complete([user("What is it?", image.getvalue())])
