"""Reads an agent's action, and names the element that it acted on."""

import ast
import re
import warnings
from collections.abc import Mapping

from msgspec import Struct

from sitelore.page.controls import text_within
from sitelore.page.tree import Node, tidy

_FENCED = re.compile(r"```(?:\w+\n)?(.+?)```", re.DOTALL)
_CALL_LINE = re.compile(r"^[ \t]*+(\w++\(.*\))[ \t]*$", re.MULTILINE)
_MAX_ACTION = 10_000
_MAX_NAME = 80
_MAX_VALUE = 200

_VERBS = {
    "select_option": "select",
    "keyboard_press": "press",
    "keyboard_type": "type",
    "dblclick": "double-click",
    "drag_and_drop": "drag",
    "upload_file": "upload",
    "goto": "go to",
    "send_msg_to_user": "reply",
}
_ON_ELEMENT = {
    *("click", "dblclick", "fill", "select_option", "press", "hover", "focus", "clear"),
    *("check", "uncheck", "drag_and_drop", "upload_file"),
}
_LOOKING = ("scroll", "noop", "mouse move", "wait")
_SPEAKING = ("reply", "report infeasible")
UNREADABLE = "send"  # the verb for text that holds no call
MISSING_ELEMENT = "an element that was not on the page"


class Action(Struct, frozen=True, array_like=True):
    verb: str
    role: str = ""
    name: str = ""
    value: str = ""

    def __str__(self) -> str:
        value = f'"{self.value}"' if self.value else ""
        if value and self.element:
            joint = "with" if self.verb == "fill" else "on" if self.verb == "press" else "in"
            words = (
                (self.element, joint, value) if joint == "with" else (value, joint, self.element)
            )
            return " ".join((self.verb, *words))
        return f"{self.verb} {self.element or value}".rstrip()

    @property
    def element(self) -> str:
        return f'{self.role} "{self.name}"' if self.name else self.role

    @property
    def only_looks(self) -> bool:
        return self.verb.startswith(_LOOKING)

    @property
    def only_speaks(self) -> bool:
        return self.verb in _SPEAKING

    def in_general(self) -> "Action":
        """The same action whatever is typed or picked."""
        keeps_value = self.verb in ("press", "go to") or not self.value
        return self if keeps_value else Action(self.verb, self.role, self.name, "…")


def read_actions(text: str, elements: Mapping[str, Node]) -> list[Action]:
    """The calls in an action, which may be a model's whole reply. Nothing is evaluated."""
    text = text[-_MAX_ACTION:]
    code = "\n".join(_FENCED.findall(text)) or text
    calls = _calls(code) or [call for line in _CALL_LINE.findall(code) for call in _calls(line)]
    if not calls:
        return [Action(UNREADABLE, value=clip(tidy(text), _MAX_NAME))]
    return [_action(name, arguments, elements) for name, arguments in calls]


def clip(text: str, limit: int) -> str:
    """At most about `limit` characters, cut between words."""
    if len(text) <= limit:
        return text
    return (text[:limit].rpartition(" ")[0] or text[:limit]) + "…"


def _calls(code: str) -> list[tuple[str, list[str]]]:
    try:
        with warnings.catch_warnings(action="ignore"):  # about odd escapes in the agent's strings
            statements = ast.parse(code.strip()).body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return []
    calls = (s.value for s in statements if isinstance(s, ast.Expr))
    return [
        (call.func.id, [_literal(a) for a in (*call.args, *(k.value for k in call.keywords))])
        for call in calls
        if isinstance(call, ast.Call) and isinstance(call.func, ast.Name)
    ]


def _literal(node: ast.expr) -> str:
    if isinstance(node, ast.List | ast.Tuple):
        return ", ".join(map(_literal, node.elts))
    return tidy(str(node.value)) if isinstance(node, ast.Constant) else ""


def _action(call: str, arguments: list[str], elements: Mapping[str, Node]) -> Action:
    verb = _VERBS.get(call, call.replace("_", " "))
    if not arguments or verb.startswith(_LOOKING):
        return Action(verb)
    node = elements.get(arguments[0])
    if call not in _ON_ELEMENT and (node is None or call in _VERBS):
        return Action(verb, value=clip(", ".join(filter(None, arguments)), _MAX_VALUE))
    value = "" if "click" in call or len(arguments) < 2 else arguments[1]
    if call == "drag_and_drop" and value in elements:
        value = f"to {elements[value].name}"
    if node is None:
        return Action(verb, MISSING_ELEMENT, value=clip(value, _MAX_VALUE))
    name = node.name or text_within(node)
    return Action(verb, node.role, clip(name, _MAX_NAME), clip(value, _MAX_VALUE))
