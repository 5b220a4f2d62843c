"""What the OpenAPI document says beyond types: the values that work, examples, and the token.

The engine checks the values, so that a refusal reads the same as it does with a folder.
"""

from typing import Any

from sitelore.limits import MAX_QUESTION_CHARS
from sitelore.memory.wire import API
from sitelore.methods.method import METHODS, method_named
from sitelore.methods.tools import TOOLS
from sitelore.search.lookup import MAX_HITS
from sitelore.server.guard import HEALTH

Schema = dict[str, Any]

_TEXT = {"type": "string"}
_NAME = {"type": "string", "minLength": 1}
_WORDS = _NAME | {"maxLength": MAX_QUESTION_CHARS}
_TIME = {"format": "date-time"}
_FIELDS: dict[str, Schema] = {
    "id": _NAME,
    "ids": {"items": _NAME},
    "outcome": {"enum": ["success", "failure", "unknown"]},
    "since": _TIME,
    "until": _TIME,
    "time": _TIME,
    "question": {"maxLength": MAX_QUESTION_CHARS},
    "goal": _WORDS,
    "text": _WORDS,
    "image": {"contentEncoding": "base64"},
    "budget": {"minimum": 1},
    "screenshots": {"minimum": 0},
}
_STATE = ("url", "accessibility_tree", "action", "action_error", "thought", "screenshot")
_RUN = {
    "required": ["id"],
    "properties": {
        "id": _NAME | {"type": ["string", "number"]},
        "goal": _TEXT,
        "outcome": _TEXT,
        "states": {
            "type": "array",
            "minItems": 1,
            "items": {
                "type": "object",
                "properties": {name: {"type": ["string", "null"]} for name in _STATE},
            },
        },
    },
    "anyOf": [{"required": ["states"]}, {"required": ["content"]}],
}

_GOAL, _URL = "Find the refund policy", "https://shop.example/help"
_PAGE = "RootWebArea 'Help'\n\t[7] link 'Refund policy'"
_EXAMPLES: dict[str, Schema] = {
    "/runs": {"id": "a41f", "goal": _GOAL, "states": [{"url": _URL, "accessibility_tree": _PAGE}]},
    "/query": {"question": "Where is the refund policy?", "budget": 2000},
    "/advise": {"goal": _GOAL, "page": _PAGE, "url": _URL},
    "/search": {"text": "refund policy"},
    "/explore": {"tool": "search", "arguments": {"text": "refund|return", "mode": "regex"}},
    "/label": {"ids": ["a41f"], "outcome": "success"},
    "/forget": {"outcome": "failure", "dry_run": True},
}


def completed(document: Schema) -> Schema:
    """Adds to the document that FastAPI makes from the routes."""
    paths, schemas = document["paths"], document["components"]["schemas"]
    requests = (each for each in schemas.values() if each.get("additionalProperties") is False)
    for request in requests:
        for name, field in request["properties"].items():
            _narrow(field, _FIELDS.get(name, {}))
    for operation in paths[f"{API}/runs"].values():
        for parameter in operation["parameters"]:
            _narrow(parameter["schema"], _FIELDS.get(parameter["name"], {}))
    methods = [name for name in METHODS if not method_named(name).runs_programs]
    schemas["Query"]["properties"]["method"]["enum"] = methods
    schemas["Search"]["properties"]["limit"] |= {"minimum": 1, "maximum": MAX_HITS}
    schemas["ToolCall"]["anyOf"] = [
        {"properties": {"tool": {"const": name}, "arguments": tool.schema}}
        | {"required": ["arguments"] if tool.schema["required"] else []}
        for name, tool in TOOLS.items()
    ]
    _body(paths, "/runs")["schema"] |= _RUN
    for path, example in _EXAMPLES.items():
        _body(paths, path)["example"] = example
    document["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    document["security"] = [{"token": []}, {}]  # the second is for a server that has none
    paths[HEALTH]["get"]["security"] = []
    return document


def _narrow(field: Schema, limits: Schema) -> None:
    """An optional field is its type or null, and null stays allowed."""
    field.get("anyOf", [field])[0].update(limits)


def _body(paths: Schema, path: str) -> Schema:
    body: Schema = paths[API + path]["post"]["requestBody"]["content"]["application/json"]
    return body
