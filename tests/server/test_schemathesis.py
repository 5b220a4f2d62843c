"""No request that the OpenAPI document suggests, valid or not, makes the server fail."""

import sys
from pathlib import Path

import pytest

from tests.commands import process
from tests.runs import many_runs, pictured
from tests.serving import serving_apart

CHECKS = "not_a_server_error,status_code_conformance,response_schema_conformance"


@pytest.mark.heavy
def test_schemathesis_finds_no_fault(memory, tmp_path):
    for record in many_runs("r", 3):
        memory.insert(pictured(record, tmp_path, 1))
    program = Path(sys.executable).with_name("schemathesis")
    with serving_apart("--embedder", "none") as url:
        flags = ["--checks", CHECKS, "--max-examples", 25, "--seed", 1, "--no-color"]
        report = process(program, "run", f"{url}/openapi.json", *flags, status=None)
    assert report.status == 0, report.out
