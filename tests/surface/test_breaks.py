"""The gate refuses what would break a caller, and lets through what would not."""

from dataclasses import field, make_dataclass

import click
import pytest
from click import Argument, Choice, IntRange, Option
from fastapi import FastAPI

from tests.surface.library import of_class
from tests.surface.servers import of_routes
from tests.surface.shapes import of_command, of_function, of_json, of_schema
from tests.surface.snapshot import breaks, dumps, loads


def assert_verdict(released, now, fault):
    """`fault` is a part of what must be reported, or None if nothing may be."""
    found = breaks(loads(dumps(released)), now)
    assert any(fault in line for line in found) if fault else not found, found


@pytest.mark.parametrize(
    ("function", "fault"),
    [
        (lambda text, image=None, *, budget=10: 0, None),
        (lambda text, image=None, limit=3, *, budget=10, site=None: 0, None),
        (lambda text="", image=None, budget=10: 0, None),
        (lambda text, *, budget=10: 0, "image is gone"),
        (lambda words, image=None, *, budget=10: 0, "text is gone"),
        (lambda text, image=None, *, budget=10, site: 0, "site is new and required"),
        (lambda text, image, *, budget=10: 0, "image had no `required`"),
        (lambda image=None, text="", *, budget=10: 0, "text had `at 1`, and has `at 2`"),
        (lambda text, limit=3, image=None, *, budget=10: 0, "image had `at 2`"),
        (lambda text, *, image=None, budget=10: 0, "image had `at 2`"),
        (lambda text, /, image=None, *, budget=10: 0, "no name"),
        (lambda text, image=None, *, budget=20: 0, "budget had `default 10`"),
    ],
)
def test_a_function(function, fault):
    released = of_function("f()", lambda text, image=None, *, budget=10: 0)
    assert_verdict(released, of_function("f()", function), fault)


def citation(*fields, **members):
    return of_class("Citation", make_dataclass("Citation", fields, namespace=members))


async def awaited(self):
    pass


@pytest.mark.parametrize(
    ("now", "fault"),
    [
        (citation("run", "state", ("why", str, field(default="")), text=lambda self: 0), None),
        (citation("state", "run", text=lambda self: 0), "run had `at 1`"),
        (citation("run", "step", text=lambda self: 0), "state is gone"),
        (citation("run", "state", "why", text=lambda self: 0), "why is new and required"),
        (citation("run", "state"), "text is gone"),
        (citation("run", "state", text=property(lambda self: 0)), "text had `is def`"),
        (citation("run", "state", text=awaited), "has `is async def`"),
        ({}, "Citation is gone"),
    ],
)
def test_a_class(now, fault):
    assert_verdict(citation("run", "state", text=lambda self: 0), now, fault)


def copy(name="copy", **changed):
    parameters = {
        "first": Argument(["source"]),
        "second": Argument(["target"]),
        "tier": Option(["--tier"], type=Choice(["small", "medium"])),
        "limit": Option(["--limit"], type=IntRange(1, 10)),
        "force": Option(["--force"], is_flag=True),
    } | changed
    command = click.Command(name, params=list(filter(None, parameters.values())))
    return of_command("sitelore", click.Group(commands=[command]))


@pytest.mark.parametrize(
    ("now", "fault"),
    [
        (copy(more=Option(["--site"])), None),
        (copy(more=Argument(["note"], required=False)), None),
        (copy(force=Option(["--force", "-f"], is_flag=True)), None),
        (copy(tier=Option(["--tier"], type=Choice(["small", "medium", "large"]))), None),
        (copy(limit=Option(["--limit"], type=IntRange(0))), None),
        (copy("clone"), "sitelore copy is gone"),
        (copy(force=None), "--force is gone"),
        (copy(force=Option(["--replace"], is_flag=True)), "--force is gone"),
        (copy(force=Option(["--force"])), "--force had `flag`"),
        (copy(more=Option(["--site"], required=True)), "--site is new and required"),
        (copy(more=Argument(["note"])), "NOTE is new and required"),
        (copy(first=Argument(["target"]), second=Argument(["source"])), "SOURCE had `at 1`"),
        (copy(tier=Option(["--tier"], type=Choice(["small"]))), "--tier had `takes"),
        (copy(limit=Option(["--limit"], type=IntRange(1, 5))), "--limit had `max 10`"),
    ],
)
def test_a_command(now, fault):
    assert_verdict(copy(), now, fault)


def tool(*required, name="search", **changed):
    properties = {"text": {"type": "string"}, "page": {"type": "integer"}} | changed
    properties = {key: value for key, value in properties.items() if value}
    schema = {"type": "object", "properties": properties, "required": ["text", *required]}
    return of_schema(f"tool {name}", schema, schema)


SPAN = {"type": "object", "properties": {"since": {"type": "string"}}, "required": ["since"]}


@pytest.mark.parametrize(
    ("now", "fault"),
    [
        (tool() | tool(name="count"), None),
        (tool(span=SPAN), None),
        (tool(page={"anyOf": [{"type": "number"}, {"type": "null"}]}), None),
        (tool(name="find"), "tool search is gone"),
        (tool(page=None), "page is gone"),
        (tool("page"), "page had no `required`"),
        (tool("span", span=SPAN), "span is new and required"),
        (tool(page={"type": "string"}), "page had `takes integer`"),
        (tool(text={"type": "string", "maxLength": 9}), "has `maxLength 9`"),
        (tool(text={"enum": ["a"]}), "text had `takes string`"),
    ],
)
def test_a_tool(now, fault):
    assert_verdict(tool(), now, fault)


def route(endpoint=lambda id, page=1: 0, verb="GET", reply=(("tokens", int),)):
    app = FastAPI()
    model = list[make_dataclass("Reply", reply)]
    app.add_api_route("/run", endpoint, methods=[verb], response_model=model)
    return of_routes(app.openapi())


@pytest.mark.parametrize(
    ("now", "fault"),
    [
        (route(lambda id, site="", page=1: 0), None),
        (route(reply=[("tokens", int), ("why", str)]), None),
        (route(verb="POST"), "GET /run is gone"),
        (route(lambda run, page=1: 0), "id is gone"),
        (route(lambda id, site, page=1: 0), "site is new and required"),
        (route(reply=[("size", int)]), "tokens is gone"),
        (route(reply=[("tokens", int | None)]), "tokens had `gives integer`"),
        (route(reply=[("tokens", int, field(default=0))]), "tokens had `always`"),
    ],
)
def test_a_route(now, fault):
    assert_verdict(route(), now, fault)


@pytest.mark.parametrize(
    ("printed", "fault"),
    [
        ({"items": [{"kind": "note", "why": ""}], "failure": "down", "new": 1}, None),
        ({"items": [{"kind": "note"}]}, "failure is gone"),
        ({"items": [{"type": "note"}], "failure": None}, "items[]: kind is gone"),
        ({"items": [{"kind": 3}], "failure": None}, "kind had `gives string`"),
        ({"items": {"kind": "note"}, "failure": None}, "items had `gives list`"),
    ],
)
def test_printed_json(printed, fault):
    released = of_json("query", {"items": [{"kind": "screen"}], "failure": None})
    assert_verdict(released, of_json("query", printed), fault)
