"""No request that the OpenAPI document suggests, valid or not, makes the server fail."""

import json
import re
import sys
from pathlib import Path
from urllib.parse import urlsplit

import httpx2
import pytest

from tests.commands import process
from tests.runs import many_runs, pictured
from tests.serving import serving, serving_apart

CHECKS = "not_a_server_error,status_code_conformance,response_schema_conformance"
# Random text names nothing in the store, so these stand in for most of it.
KNOWN = {
    "path.id": ["r0"],
    "body.ids[*]": ["r1", "r2"],
    "body.lesson": ["r0:0"],
    "body.site": ["shop.example"],
    "body.question": ["How is an order saved?", "Which fields has a new order?"],
    "body.goal": ["Make an order with Coupon"],
    "body.text": ["order", "Customer"],
    "body.arguments.text": ["order", "Sa.e"],
    "body.arguments.run_id": ["r0"],
    "body.arguments.states[*]": ["r0:0", "r0:1"],
    "body.arguments.state": ["r0:0", "r0:1"],
    "body.arguments.before": ["r0:0"],
    "body.arguments.after": ["r0:1"],
}


def write_config(path, known):
    dictionaries = [f"d{n}.values = {json.dumps(each)}" for n, each in enumerate(known.values())]
    bindings = [
        f'"{field}" = {{ dictionary = "d{n}", probability = 0.8 }}' for n, field in enumerate(known)
    ]
    path.write_text("\n".join(["[dictionaries]", *dictionaries, "[parameters]", *bindings]))
    return path


def routes_of(url):
    paths = httpx2.get(f"{url}/openapi.json").json()["paths"]
    return [(verb.upper(), path, paths[path][verb]) for path in paths for verb in paths[path]]


@pytest.mark.heavy
def test_schemathesis_gets_into_every_route_and_finds_no_fault(memory, tmp_path):
    for record in many_runs("r", 3):
        memory.insert(pictured(record, tmp_path, 1))
    known = KNOWN | {"path.name": [memory.get("r0").states[0].screenshot.name]}
    program = Path(sys.executable).with_name("schemathesis")
    command = [program, "--config-file", write_config(tmp_path / "st.toml", known), "run"]
    flags = ["--checks", CHECKS, "--max-examples", 25, "--seed", 1, "--no-color"]
    flags += ["--phases", "examples,coverage,fuzzing"]
    flags += ["--report-har-path", har := tmp_path / "requests.har"]
    with serving_apart("--embedder", "none") as url:
        routes = routes_of(url)
        # Last, since it leaves the others no runs to work on.
        for choice in ("--exclude-path", "--include-path"):
            asked = [f"{url}/openapi.json", choice, "/api/v1/forget", *flags]
            report = process(*command, *asked, status=None)
            assert report.status == 0, report.out
            routes = [route for route in routes if not has_worked(har, *route[:2])]
    assert not routes


def has_worked(har, verb, path):
    return any(
        entry["response"]["status"] < 300
        and entry["request"]["method"] == verb
        and re.fullmatch(re.sub("{.*}", ".+", path), urlsplit(entry["request"]["url"]).path)
        for entry in json.loads(har.read_text())["log"]["entries"]
    )


def test_the_documents_examples_work(store):
    with serving(store) as url:
        bodies = {
            path: route["requestBody"]["content"]["application/json"]
            for _, path, route in routes_of(url)
            if "requestBody" in route
        }
        examples = {path: body["example"] for path, body in bodies.items() if "example" in body}
        httpx2.post(f"{url}/api/v1/runs", json=examples["/api/v1/runs"])
        replies = {path: httpx2.post(url + path, json=body) for path, body in examples.items()}
    assert all(reply.is_success for reply in replies.values())
    for route in ("query", "search", "explore"):
        assert "Refund policy" in replies[f"/api/v1/{route}"].text
