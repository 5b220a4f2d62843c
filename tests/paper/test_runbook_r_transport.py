"""Transport only: a real server and embedder, with a model that often fails the form."""

import pytest

from sitelore import Memory
from tests.commands import sitelore
from tests.llama import Llama
from tests.runs import run

pytestmark = [pytest.mark.heavy, pytest.mark.xdist_group("llama")]


@pytest.mark.may_fall_back
def test_the_requests_of_a_build_and_a_query_are_taken_and_counted(
    memory: Memory, llama: Llama
) -> None:
    memory.insert(run("a", "Coupon"))
    flags = ("--method", "agentrunbook-r", "--json", *llama.flags)
    assert sitelore("reindex", *flags, "--dry-run").json["estimate"]["calls"] == 2

    built = sitelore("reindex", *flags).json
    repairs = built["usage"]["calls"] - 2
    assert sum(built["fallbacks"].values()) <= repairs <= 2
    assert built["usage"]["input_tokens"] > 500 and built["usage"]["output_tokens"] > 0
    again = sitelore("reindex", *flags).json
    assert (again["usage"]["calls"], again["fallbacks"]) == (0, built["fallbacks"])

    pack = sitelore("query", "What happens when I save an order?", *flags).json
    assert pack["usage"]["calls"] in (1, 2) and pack["usage"]["output_tokens"] > 0
    assert {c["trajectory"] for item in pack["items"] for c in item["citations"]} == {"a"}
    assert bool(pack["warnings"]) == bool(pack["details"]["fallbacks"])
