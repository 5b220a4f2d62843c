"""Transport only: real llama.cpp takes each kind of request.

Its model is too small to write a brief, so nothing here shows that a method works.
"""

from pathlib import Path

import pytest

from sitelore import Memory
from sitelore.methods.assisted.brief import BRIEF_SCHEMA
from sitelore.methods.assisted.controller import Controller
from sitelore.models.messages import user
from tests.assisted.tracker import PRIORITIES
from tests.commands import sitelore
from tests.runs import png

pytestmark = [pytest.mark.heavy, pytest.mark.xdist_group("llama")]

QUESTION = "Which priorities can a new issue have?"
PATIENCE = 1800  # seconds; the server has one thread
PATIENT = {"seconds": PATIENCE}


@pytest.mark.may_fall_back
@pytest.mark.parametrize(("method", "options"), [("guided", {}), ("deep", {"turns": 2})])
def test_a_methods_requests_are_taken_and_counted(tracker, store, llama, method, options):
    with Memory(store, models=llama.models(max_tokens=24, timeout=PATIENCE)) as memory:
        pack = memory.query(QUESTION, method=method, ids=["r1"], options=options | PATIENT)
    assert pack.usage.calls >= 1
    assert pack.usage.input_tokens > 200
    assert pack.failure is None or "the controller's" in pack.failure  # no fault of the server's
    assert PRIORITIES in str(pack)


def test_the_server_enforces_the_schema_of_a_brief(llama):
    reply = Controller(llama.models(max_tokens=12), PATIENCE).ask([user("Hi")], schema=BRIEF_SCHEMA)
    assert reply.text.lstrip("{ \n").startswith('"claims"')


def test_ask_goes_on_without_an_image_that_the_model_cannot_see(tracker, llama):
    Path("stuck.png").write_bytes(png(2))
    flags = "--image", "stuck.png", "--budget", 200, "--model-option=retries=0", *llama.flags
    result = sitelore("ask", QUESTION, "--json", *flags).json
    assert any("refused images" in warning for warning in result["warnings"])
    assert result["failure"] is None
    assert result["usage"]["output_tokens"] > 0
    assert result["text"].strip()
