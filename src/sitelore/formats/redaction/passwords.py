"""Finds what a run typed into password fields, what such fields show, and what its goal gives."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import takewhile

from sitelore.page.actions import Call, read_calls
from sitelore.page.controls import FIELDS, shown_value
from sitelore.page.read import parse_tree
from sitelore.page.tree import Node, Tree
from sitelore.trajectory import State

_PASSWORD = (
    r"pass(?:word|wd|phrase|code|wort)|kennwort|mot de passe|contraseña|senha|wachtwoord|lösenord"
    r"|hasło|пароль|密码|密碼|パスワード|비밀번호"
)
_SECRET_NAME = re.compile(
    rf"{_PASSWORD}|\b(?:pwd|cvv|cvc|otp)\b|\bpin\b(?! ?code)|(?:security|one-time) code"
    r"|(?:secret|token|(?:api|secret|private|access)[ _-]?key)\W*$",
    re.IGNORECASE,
)
_ONLY_ABOUT_SECRETS = re.compile(
    r"\b(?:hint|name(?![=:] ?\S)|length|policy|search|filter|expir\w+|days|age|url|question"
    r"|e-?mail(?! (?:account )?password))\b",
    re.IGNORECASE,
)
_ASIDE = re.compile(r" \([^()]*+\)")  # as in "Password (minimum length 8)"
_DOTS = re.compile(r"[•●∙·*]+")
_STATED = re.compile(
    rf"(?:{_PASSWORD})(?: is| to)?(?: ?[:=] ?| )"
    r"""(?:"([^"\n]{4,200})"|'([^'\n]{4,200})'|`([^`\n]{4,200})`|(?=\S{0,200}\d)(\S{6,200}))""",
    re.IGNORECASE,
)
# Playwright's own code, as in getByLabel('Password').fill('…') or page.fill('#password', '…').
_TYPING = r"\.(?:fill|type|press_?[sS]equentially)\("
_STRING = r"""(?:"(?:[^"\\\n]|\\.){1,200}+"|'(?:[^'\\\n]|\\.){1,200}+')"""
_IN_CODE = re.compile(
    rf"(?:\(([^;\n]{{1,200}}?)\){_TYPING}|{_TYPING}({_STRING}), ?)({_STRING})(?:\)|, ?[{{\w])"
)
_AWAITED = re.compile(r"waiting for (?:locator|get_?[bB]y\w++)\((.{1,200})")
_INTO_ELEMENT = {"fill", "type", "press"}
_INTO_FOCUS = {"keyboard_type", "keyboard_insert_text", "keyboard_press"}


def stated_passwords(goal: str) -> Iterator[str]:
    """A run may end before it types the password that it was given."""
    for match in _STATED.finditer(goal):
        yield match[4].rstrip(".,;)") if match[4] else match[match.lastindex or 0]


def shown_passwords(page: str) -> Iterator[str]:
    """Chromium shows dots in a password field, but Playwright's snapshots show the text."""
    if not any(_may_be_secret_field(line) for line in page.split("\n")):
        return
    for node in _in_order(parse_tree(page)):
        if node.role == "textbox" and (_is_secret_field(node.name) or "password" in node.states):
            value = shown_value(node, [])
            if value and not _DOTS.fullmatch(value):
                yield value


def typed_passwords(states: Sequence[State]) -> Iterator[tuple[int, str]]:
    """Each with the index of the state whose action typed it."""
    parse = lru_cache(maxsize=4)(parse_tree)  # one action may hold many calls
    focus: tuple[int, Call] | None = None
    for index, state in enumerate(states):
        calls = read_calls(state.action or "")
        for code in (state.action or "", *(given for call in calls for given in call.arguments)):
            yield from ((index, typed) for typed in _typed_in_code(code))
        for call in calls:
            if call.arguments and not call.name.startswith(("keyboard", "scroll", "noop")):
                focus = index, call
            if (typed := _typed(call)) and not _DOTS.fullmatch(typed):
                before = states[max(focus[0] - 1, 0)] if focus else state
                is_focused = call.name in _INTO_FOCUS and _secret_has_focus(states[index - 1].text)
                if is_focused or (focus and _is_on_secret(focus[1], before.text, state, parse)):
                    yield index, typed


def _typed_in_code(code: str) -> Iterator[str]:
    for locator, selector, typed in _IN_CODE.findall(code) if re.search(_TYPING, code) else ():
        if _is_secret_field(selector or locator.rpartition("(")[2]):
            yield re.sub(r"\\(.)", r"\1", typed[1:-1])


def _is_secret_field(name: str) -> bool:
    if len(name) >= 200 or not _SECRET_NAME.search(name):
        return False
    return not _ONLY_ABOUT_SECRETS.search(_ASIDE.sub("", name))


def _may_be_secret_field(line: str) -> bool:
    is_field = "textbox" in line or "<input" in line
    return is_field and any(map(_SECRET_NAME.search, re.split("['\"]", line[:1000])))


def _typed(call: Call) -> str:
    position = 1 if call.name in _INTO_ELEMENT else 0 if call.name in _INTO_FOCUS else None
    text = "" if position is None else "".join(call.arguments[position : position + 1])
    return "" if call.name.endswith("press") and len(text) > 1 else text.strip()


def _is_on_secret(call: Call, before: str, after: State, parse: Callable[[str], Tree]) -> bool:
    """By what the page or the agent calls the field, or in any language by its dots."""
    target = call.arguments[0]
    tree = parse(before)
    field = tree.elements.get(target)
    if field is None:  # the action, or its error, may name the element or give a selector
        names = (call.element_name, target, *_AWAITED.findall(after.error or ""))
        return any(map(_is_secret_field, names))
    names = (field.name or _text_before(field, tree), call.element_name)
    if any(map(_is_secret_field, names)) or "password" in field.states:
        return True
    return bool(_DOTS.fullmatch(field.name)) or _shows_dots(parse(after.text).elements, target)


def _text_before(field: Node, tree: Tree) -> str:
    """A label that the page shows, but has not tied to its field."""
    text = ""
    for node in takewhile(lambda node: node is not field, _in_order(tree)):
        if node.role in FIELDS or node.name:
            text = node.name if node.role in ("text", "paragraph", "label") else ""
    return text


def _in_order(tree: Tree) -> Iterator[Node]:
    pending = [tree.root]
    while pending:
        yield (node := pending.pop())
        pending.extend(reversed(node.children))


def _shows_dots(elements: Mapping[str, Node], target: str) -> bool:
    return target in elements and bool(_DOTS.fullmatch(shown_value(elements[target], [])))


def _secret_has_focus(page: str) -> bool:
    lines = (line for line in page.split("\n") if "focused" in line or "[active]" in line)
    return any(map(_may_be_secret_field, lines))
