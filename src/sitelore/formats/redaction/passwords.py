"""Finds what a run typed into password fields, what such fields show, and what its goal gives."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from sitelore.formats.redaction.fields import DOTS, PASSWORD, Form, Sign, names_secret
from sitelore.page.actions import Call, read_calls
from sitelore.page.read import parse_tree
from sitelore.page.tree import Node, shown_value
from sitelore.trajectory import State

_STATED = re.compile(
    rf"(?:{PASSWORD})(?: is| to)?(?: ?[:=] ?| )"
    r"""(?:"([^"\n]{4,200})"|'([^'\n]{4,200})'|`([^`\n]{4,200})`|(?=\S{0,200}\d)(\S{6,200}))""",
    re.IGNORECASE,
)
# Playwright's own code, as in getByLabel('Password').fill('…') or page.fill('#password', '…').
_TYPING = r"\.(?:fill|type|press_?[sS]equentially)\("
_STRING = r"""(?:"(?:[^"\\\n]|\\.){1,200}+"|'(?:[^'\\\n]|\\.){1,200}+')"""
_IN_CODE = re.compile(
    rf"(?:\(([^;\n]{{1,200}}?(?:\)|\.first|\.last)){_TYPING}|{_TYPING}({_STRING}), ?)"
    rf"({_STRING})(?:\)|, ?[{{\w])"
)
_POSITION = re.compile(r"\)\.(?:nth\((\d{1,4})|(first|last)\(?)\)?$")
_CHAIN = re.compile(r"\.\w++\(")
_ANY_TEXTBOX = re.compile(r"""['"]textbox['"]\)?$""")
_BY_REF = re.compile(r"aria-ref=(\w++)")
_AWAITED = re.compile(r"waiting for (?:locator|get_?[bB]y\w++)\((.{1,200})")
_INTO_ELEMENT = {"fill", "type", "press"}
_INTO_FOCUS = {"keyboard_type", "keyboard_insert_text", "keyboard_press"}
_TEXTBOX_MARKS = ("textbox", "<input", "<textarea", "INPUT")  # in each grammar
_FOCUSED_LINE = re.compile(r"^.*(?:, focused\b| focused: True|\[active\]).*", re.MULTILINE)
_ID = re.compile(r"^\s*+\[([\w-]++)\]|\[ref=(\w++)\]")
_NAME = re.compile(rf"textbox ({_STRING})")


@dataclass(frozen=True)
class _Target:
    """An element as an action or a page points at it."""

    page: str
    locator: str  # an id, a selector or Playwright's code
    described: str = ""
    error: str = ""  # of the action, which may name an element that never came


def stated_passwords(goal: str) -> Iterator[str]:
    """A run may end before it types the password that it was given."""
    for match in _STATED.finditer(goal):
        yield match[4].rstrip(".,;)") if match[4] else match[match.lastindex or 0]


def shown_passwords(page: str) -> Iterator[str]:
    """Chromium shows dots in a password field, but Playwright's snapshots show the text."""
    if not any(mark in page for mark in _TEXTBOX_MARKS):
        return
    form = _read(page)
    for field in form.fields:
        value = shown_value(field, []) if field.role == "textbox" else ""
        if value and not DOTS.fullmatch(value) and form.sign(field).covers(value):
            yield value


def typed_passwords(states: Sequence[State]) -> Iterator[tuple[int, str]]:
    """Each with the index of the state whose action typed it."""
    read = lru_cache(maxsize=4)(_read)  # one action may hold many calls
    focus: _Target | None = None
    for index, state in enumerate(states):
        page = states[max(index - 1, 0)].text
        calls = read_calls(state.action or "")
        codes = (state.action or "", *(given for call in calls for given in call.arguments))
        typings = [typing for code in codes for typing in _typed_in_code(code, page)]
        if any(call.name in _INTO_FOCUS for call in calls):
            focus = _focused(page, focus)
        for call in calls:
            if call.arguments and not call.name.startswith(("keyboard", "scroll", "noop")):
                focus = _Target(page, call.arguments[0], call.element_name, state.error or "")
            if focus and (typed := _typed(call)):
                typings.append((focus, typed))
            if focus and call.name.endswith("press") and call.arguments[-1:] == ["Tab"]:
                focus = _next_field(focus, read(focus.page))
        for target, typed in typings:
            if not DOTS.fullmatch(typed) and _sign(target, state.text, read).covers(typed):
                yield index, typed


def _read(page: str) -> Form:
    return Form(parse_tree(page))


def _typed_in_code(code: str, page: str) -> Iterator[tuple[_Target, str]]:
    for locator, selector, typed in _IN_CODE.findall(code) if re.search(_TYPING, code) else ():
        yield _Target(page, selector or locator), re.sub(r"\\(.)", r"\1", typed[1:-1])


def _typed(call: Call) -> str:
    position = 1 if call.name in _INTO_ELEMENT else 0 if call.name in _INTO_FOCUS else None
    text = "" if position is None else "".join(call.arguments[position : position + 1])
    return "" if call.name.endswith("press") and len(text) > 1 else text.strip()


def _focused(page: str, expected: _Target | None) -> _Target | None:
    """The text box that the page marks as having the focus, or else the one expected."""
    marked = (line for line in _FOCUSED_LINE.findall(page) if "textbox" in line)
    if not (line := next(marked, "")):
        return expected
    found, name = _ID.search(line), _NAME.search(line)
    target = _Target(page, found[1] or found[2] if found else "", name[1] if name else "")
    return expected if expected and expected.locator == target.locator != "" else target


def _next_field(focus: _Target, form: Form) -> _Target:
    field = _find(focus.locator, form)
    pairs = zip(form.fields, form.fields[1:], strict=False)
    following = next((after for before, after in pairs if before is field), None)
    ids = (key for key, node in form.elements.items() if node is following)
    return replace(focus, locator=key, described="") if (key := next(ids, "")) else focus


def _sign(target: _Target, after: str, read: Callable[[str], Form]) -> Sign:
    """By what the agent calls the field, by its page, or in any language by its dots."""
    form = read(target.page)
    field, later = (_find(target.locator, each) for each in (form, read(after)))
    names = [target.described]
    if field is None:  # the action, or its error, may name the element or give a selector
        names += _AWAITED.findall(target.error)
        names.append(_CHAIN.split(_POSITION.sub("", target.locator))[-1])
    if any(map(names_secret, names)) or (later and DOTS.fullmatch(shown_value(later, []))):
        return Sign.CERTAIN
    if field is None:  # an earlier call of the same action may have brought it up
        return read(after).sign(later) if later else Sign.NONE
    return form.sign(field)


def _find(locator: str, form: Form) -> Node | None:
    """By its id, or as Playwright finds a field with no name: `getByRole('textbox').nth(1)`."""
    if ref := _BY_REF.search(locator):
        return form.elements.get(ref[1])
    position = _POSITION.search(locator)
    if not _ANY_TEXTBOX.search(locator, 0, position.start() if position else len(locator)):
        return form.elements.get(locator)
    boxes = [field for field in form.fields if field.role == "textbox"]
    at = 0 if not position else len(boxes) - 1 if position[2] == "last" else int(position[1] or 0)
    return boxes[at] if 0 <= at < len(boxes) else None
