"""A short round of the fuzzer, and proof that it can fail."""

import sys
from pathlib import Path

import pytest

from tests.commands import process

ROOT = Path(__file__).resolve().parents[2]
FUZZ = (sys.executable, "-m", "tests.fuzzing")


def test_every_parser_gives_a_result_or_a_clear_error():
    assert process(*FUZZ, "--inputs", 25, cwd=ROOT).out.endswith(" inputs, 0 failures\n")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux caps memory")
def test_the_fuzzer_notices_a_crash_a_hang_and_a_hunger_for_memory():
    code = """
import re
import tests.fuzzing.__main__ as fuzzer
faults = [lambda: 1 / 0, lambda: re.match("(a+)+b", "a" * 99), lambda: bytearray(2 << 30)]
fuzzer.MAX_SECONDS = 0.2
fuzzer.TARGETS["actions"] = lambda random: faults.pop()()
fuzzer.main(["actions", "--inputs", "3"])
"""
    said = process(sys.executable, "-c", code, cwd=ROOT, status=1).out
    assert all(name in said for name in ("ZeroDivisionError", "TooSlow", "MemoryError"))
