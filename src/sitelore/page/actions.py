"""Reads an agent's action, and names the element that it acted on."""

import ast
import re
import warnings
from collections.abc import Iterable, Mapping

from msgspec import Struct

from sitelore.page.tree import Node, text_within, tidy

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
MISSING_ELEMENT = "an element that the snapshot lacks"


class Action(Struct, frozen=True, array_like=True):
    verb: str
    role: str = ""
    name: str = ""
    value: str = ""

    def __str__(self) -> str:
        return '"'.join(self.wording)

    @property
    def wording(self) -> list[str]:
        """Plain and quoted stretches in turn, with a plain one at each end."""
        element = [f"{self.role} ", self.name, ""] if self.name else [self.role]
        value = ["", self.value, ""] if self.value else [""]
        if not (self.value and self.element):
            first, *rest = element if self.element else value
            return [f"{self.verb} {first}", *rest] if first or rest else [self.verb]
        joint = {"fill": "with", "press": "on"}.get(self.verb, "in")
        before, after = (element, value) if joint == "with" else (value, element)
        words = [*before[:-1], f"{before[-1]} {joint} {after[0]}", *after[1:]]
        return [f"{self.verb} {words[0]}", *words[1:]]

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


Actions = tuple[Action, ...]  # what an agent did in one turn


def told(actions: Iterable[Action]) -> str:
    return ", ".join(map(str, actions))


class Call(Struct, frozen=True):
    """One call, as written. `role=` and `name=` describe an element that the page may lack."""

    name: str
    arguments: list[str]
    element_role: str = ""
    element_name: str = ""


def read_actions(text: str, elements: Mapping[str, Node]) -> list[Action]:
    calls = read_calls(text)
    if not calls:
        return [Action(UNREADABLE, value=clip(tidy(text[-_MAX_ACTION:]), _MAX_NAME))]
    return [_action(call, elements) for call in calls]


def read_calls(text: str) -> list[Call]:
    """The calls in an action, which may be a model's whole reply. Nothing is evaluated."""
    text = text[-_MAX_ACTION:]
    code = "\n".join(_FENCED.findall(text)) or text
    return _calls(code) or [call for line in _CALL_LINE.findall(code) for call in _calls(line)]


def write_call(verb: str, /, *arguments: object, role: str = "", name: str = "") -> str:
    """The text of a call, which `read_calls` reads back."""
    described = (f"{key}={value!r}" for key, value in (("role", role), ("name", name)) if value)
    return f"{verb}({', '.join((*map(repr, arguments), *described))})"


def clip(text: str, limit: int) -> str:
    """At most about `limit` characters, cut between words."""
    if len(text) <= limit:
        return text
    return (text[:limit].rpartition(" ")[0] or text[:limit]) + "…"


def _calls(code: str) -> list[Call]:
    try:
        with warnings.catch_warnings(action="ignore"):  # about odd escapes in the agent's strings
            statements = ast.parse(code.strip()).body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return []
    calls = (s.value for s in statements if isinstance(s, ast.Expr))
    return [
        _call(call.func.id, call)
        for call in calls
        if isinstance(call, ast.Call) and isinstance(call.func, ast.Name)
    ]


def _call(verb: str, call: ast.Call) -> Call:
    keywords = {keyword.arg: _literal(keyword.value) for keyword in call.keywords}
    role, name = (keywords.pop(key, "") if call.args else "" for key in ("role", "name"))
    return Call(verb, [*map(_literal, call.args), *keywords.values()], tidy(role), tidy(name))


def _literal(node: ast.expr) -> str:
    if isinstance(node, ast.List | ast.Tuple):
        return ", ".join(map(_literal, node.elts))
    return str(node.value) if isinstance(node, ast.Constant) else ""


def _action(call: Call, elements: Mapping[str, Node]) -> Action:
    verb = _VERBS.get(call.name, call.name.replace("_", " "))
    blank = "Space" if verb == "press" else ""
    arguments = [blank if argument == " " else tidy(argument) for argument in call.arguments]
    if not arguments or verb.startswith(_LOOKING):
        return Action(verb)
    node = elements.get(arguments[0])
    if node is None and (call.element_role or call.element_name):
        node = Node(call.element_role or "element", call.element_name)
    if call.name not in _ON_ELEMENT and (node is None or call.name in _VERBS):
        return Action(verb, value=clip(", ".join(filter(None, arguments)), _MAX_VALUE))
    value = "" if "click" in call.name or len(arguments) < 2 else arguments[1]
    if call.name == "drag_and_drop" and value in elements:
        value = f"to {elements[value].name}"
    if node is None:
        return Action(verb, MISSING_ELEMENT, value=clip(value, _MAX_VALUE))
    name = node.name or text_within(node) or call.element_name
    return Action(verb, node.role, clip(name, _MAX_NAME), clip(value, _MAX_VALUE))
