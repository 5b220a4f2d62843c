"""Turns the DOM snapshots of a Playwright trace into BrowserGym's tree text.

A snapshot has no roles, names or computed styles, so these are worked out from its markup.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import count, groupby
from typing import Any, TypeAlias

from sitelore.errors import InvalidInput
from sitelore.formats import axtree
from sitelore.page.browser_use import role_of
from sitelore.page.tree import FIELDS, TICK_FIELDS, tidy

_MAX_DEPTH = 200
_MAX_NAME = 300
_NODE_SIZE = 40  # what an element costs, in characters

_UNSEEN = {"HEAD", "SCRIPT", "STYLE", "NOSCRIPT", "TEMPLATE", "TITLE", "DATALIST"}
_INLINE = {
    *("A", "ABBR", "B", "BDI", "CITE", "CODE", "DEL", "EM", "FONT", "I", "INS", "KBD", "MARK"),
    *("Q", "S", "SMALL", "SPAN", "STRONG", "SUB", "SUP", "TIME", "U", "TBODY", "THEAD", "TFOOT"),
}
_ROLES = {
    "ASIDE": "complementary",
    "FIELDSET": "group",
    "OPTGROUP": "group",
    "OUTPUT": "status",
    "P": "paragraph",
    "UL": "list",
    "OL": "list",
}
_OF_THE_PAGE = {"HEADER": "banner", "FOOTER": "contentinfo"}  # unless inside one of its parts
_PARTS = {"MAIN", "ARTICLE", "SECTION", "ASIDE", "NAV", "DIALOG"}
_CONTROLS = {"link", "button", "tab", "menuitem", "option", "treeitem"} | FIELDS
_NAMED_BY_TEXT = _CONTROLS - FIELDS | TICK_FIELDS | {"heading", "cell", "columnheader", "label"}
_FLAGS = ("required", "disabled", "readonly")
_TOGGLES = (*_FLAGS, "checked", "selected", "expanded", "pressed", "invalid", "modal")

_HIDING = re.compile(r"display: ?+none|visibility: ?+hidden")
_HIDING_CLASSES = {"hidden", "hide", "d-none", "is-hidden", "tw-hidden"}
_SHOWN_WHEN_WIDE = re.compile(r"\b(?:sm|md|lg|xl)[:-](?:block|flex|grid|inline|table)")
_CSS_PIECE = re.compile(r"([^{}]*+)([{}]|\Z)")


@dataclass(frozen=True, eq=False)
class Element:
    """Snapshots share what has not changed between them."""

    tag: str
    attributes: Mapping[str, str]
    children: tuple["Element | str", ...]
    size: int  # with all that it holds, however often that is shared

    def get(self, name: str) -> str:
        return self.attributes.get(name, "")


Content: TypeAlias = Element | str


class Frame:
    """One frame's snapshots. Each may refer to the nodes of those before it."""

    def __init__(self) -> None:
        self._snapshots: list[list[Content]] = []

    def add(self, html: Any) -> Element | None:
        self._snapshots.append([])
        try:
            root = self._read(html)
        except RecursionError:
            raise InvalidInput("a page in the trace nests too deep; leave the trace out") from None
        return root if isinstance(root, Element) else None

    def _read(self, written: Any) -> Content:
        node: Content
        match written:
            case [[int(back), int(index)]] if 0 < back < len(self._snapshots):
                earlier = self._snapshots[-1 - back]
                return earlier[index] if 0 <= index < len(earlier) else ""
            case [str(tag), *rest]:
                given = rest[0] if rest and isinstance(rest[0], dict) else {}
                attributes = {key: text for key, text in given.items() if isinstance(text, str)}
                children = tuple(map(self._read, rest[1:]))
                sizes = (len(c) + 1 if isinstance(c, str) else c.size for c in children)
                size = _NODE_SIZE + sum(map(len, attributes.values())) + sum(sizes)
                node = Element(tag.upper(), attributes, children, size)
            case str():
                node = written
            case _:
                return ""
        self._snapshots[-1].append(node)
        return node


@dataclass
class Item:
    """A node of the accessibility tree."""

    role: str
    name: str = ""
    value: str = ""
    properties: tuple[str, ...] = ()
    children: list["Item"] = field(default_factory=list)
    id: str = ""
    element: Element | None = None


@dataclass(frozen=True)
class _Within:
    depth: int = 0
    label: str = ""
    is_in_part: bool = False


class Document:
    """A page at one moment, as text, with the element acted on and the passwords in its fields.

    `frames` are its inner frames, by id. `marks` are the values that mark the element acted on.
    """

    def __init__(self, root: Element, frames: Mapping[str, Element], marks: set[str]) -> None:
        self.target: Item | None = None
        self.passwords: set[str] = set()
        self._frames, self._marks = dict(frames), marks
        self._by_id: dict[str, Element] = {}
        self._labels: dict[str, Element] = {}
        self._names: dict[Element, str] = {}
        self._hidden: set[str] = set()  # selectors
        self._shown: set[Element] = set()  # the element acted on, and those around it
        self._ids = count(1)
        self.text = axtree.render(_lines(self._page(root, _Within())))

    def _page(self, root: Element, within: _Within) -> Item:
        titles: list[str] = []
        self._survey(root, titles, 0)
        return Item("RootWebArea", "".join(titles[:1]), children=self._children(root, within))

    def _survey(self, element: Element, titles: list[str], depth: int) -> bool:
        """Notes what other elements refer to. True if the element acted on is here."""
        self._by_id.setdefault(element.get("id"), element)
        if element.tag == "LABEL":
            self._labels.setdefault(element.get("for"), element)
        elif element.tag == "STYLE":
            self._hidden.update(_hiding_selectors("".join(_words(element, 0))))
        elif element.tag == "TITLE" and depth <= 2:
            titles.append(self._text(element))
        elif element.tag == "INPUT" and element.get("type").lower() == "password":
            self.passwords.add(_value(element))
        inner = (c for c in element.children if isinstance(c, Element) and depth < _MAX_DEPTH)
        found = [self._survey(child, titles, depth + 1) for child in inner]
        if any(found) or self._is_target(element):
            self._shown.add(element)
        return element in self._shown

    def _children(self, element: Element, within: _Within) -> list[Item]:
        items: list[Item] = []
        parts = self._parts(element, within)
        for is_text, run in groupby(parts, lambda part: isinstance(part, str)):
            if not is_text:
                items += (part for part in run if isinstance(part, Item))
            elif text := tidy("".join(map(str, run))):
                items.append(Item("StaticText", text))
        return items

    def _parts(self, element: Element, within: _Within) -> Iterator[Item | str]:
        """Inline elements with no role leave only their text, which joins that beside it."""
        is_closed = element.tag == "DETAILS" and "open" not in element.attributes
        label = self._text(element) if element.tag == "LABEL" else within.label
        within = _Within(within.depth + 1, label, within.is_in_part or element.tag in _PARTS)
        for child in element.children if within.depth < _MAX_DEPTH else ():
            if isinstance(child, str):
                yield "" if is_closed else child
            elif child not in self._shown and (
                self._is_hidden(child) or (is_closed and child.tag != "SUMMARY")
            ):
                continue
            else:
                role = _role(child, within)
                if self._is_target(child):
                    self.target = Item("", self._text(child), element=child)
                if role or child.tag not in _INLINE:
                    yield from self._item(child, role or "generic", within)
                else:
                    yield from self._parts(child, within)

    def _item(self, element: Element, role: str, within: _Within) -> Iterator[Item | str]:
        if frame := self._frames.pop(element.get("src").removeprefix("/snapshot/"), None):
            yield Item("Iframe", children=[self._page(frame, _Within(within.depth + 1))])
            return
        item = Item(role, self._name(element, role, within), "", _properties(element, role))
        item.element, item.id = element, str(next(self._ids)) if role in _CONTROLS else ""
        if element.tag not in ("TEXTAREA", "SVG"):
            item.children = self._children(element, within)
        if element.tag == "SELECT":
            options = (option for child in item.children for option in (child, *child.children))
            item.value = ", ".join(o.name for o in options if "selected=True" in o.properties)
        elif role in FIELDS - TICK_FIELDS:
            is_password = element.get("type").lower() == "password"
            item.value = "••••••••" if is_password and _value(element) else _value(element)
        is_plain = all(not c.children and not c.id for c in item.children)
        if role in _NAMED_BY_TEXT and not item.name and (is_plain or item.id):
            item.name = _said(item)[:_MAX_NAME]
            if len(item.name) < _MAX_NAME:
                item.children = [child for child in item.children if child.id or child.children]
        item.name = item.name or tidy(element.get("title") if item.id else "")
        if item.id and element in self._shown and self.target and not self.target.id:
            self.target = item  # a click on a caption is one on its control
        is_wrapper = role in ("generic", "image") and not item.name and len(item.children) < 2
        if is_wrapper and not any(child.role == "StaticText" for child in item.children):
            yield " "
            yield from item.children
        else:
            yield item

    def _name(self, element: Element, role: str, within: _Within) -> str:
        labels = [self._by_id.get(each) for each in element.get("aria-labelledby").split()[:5]]
        names = [
            " ".join(self._text(label) for label in labels if label),
            element.get("aria-label"),
        ]
        if role in FIELDS:
            label = self._labels.get(element.get("id")) if element.get("id") else None
            names += self._text(label) if label else within.label, element.get("placeholder")
        elif element.tag == "INPUT":
            names += element.get("value"), element.get("alt"), element.get("type").title()
        return next(filter(None, map(tidy, (*names, element.get("alt"), element.get("label")))), "")

    def _text(self, element: Element) -> str:
        if element not in self._names:
            self._names[element] = tidy("".join(_words(element, 0)))[:_MAX_NAME]
        return self._names[element]

    def _is_target(self, element: Element) -> bool:
        return element.attributes.get("__playwright_target__") in self._marks

    def _is_hidden(self, element: Element) -> bool:
        given, classes = element.attributes, element.get("class")
        if element.tag in _UNSEEN:
            return "__playwright_shadow_root_" not in given
        selectors = {f"#{element.get('id')}", *(f".{name}" for name in classes.split())}
        is_by_class = bool(selectors & self._hidden or _HIDING_CLASSES & {*classes.split()})
        return (
            "hidden" in given
            or element.get("aria-hidden") == "true"
            or (element.tag == "INPUT" and element.get("type").lower() == "hidden")
            or (element.tag == "DIALOG" and "open" not in given)
            or bool(_HIDING.search(element.get("style")))
            or (is_by_class and not _SHOWN_WHEN_WIDE.search(classes))
        )


def option_labels(select: Element, depth: int = 0) -> Iterator[tuple[str, str]]:
    """Each option's value, and what it shows."""
    for child in select.children:
        if isinstance(child, Element) and child.tag == "OPTION":
            label = tidy("".join(_words(child, 0)))
            yield child.attributes.get("value", label), label
        elif isinstance(child, Element) and depth < 2:
            yield from option_labels(child, depth + 1)


def _role(element: Element, within: _Within) -> str:
    stated = "".join(element.get("role").split()[:1])
    if stated.isascii() and stated.isalpha():
        return "" if stated in ("none", "presentation") else "image" if stated == "img" else stated
    if element.attributes.get("contenteditable") in ("", "true", "plaintext-only"):
        return "textbox"
    if element.tag in _OF_THE_PAGE:
        return "" if within.is_in_part else _OF_THE_PAGE[element.tag]
    if element.tag == "A" and "href" not in element.attributes:
        return ""
    role = _ROLES.get(element.tag) or role_of(element.tag, element.get("type"))
    return "" if role == "generic" else role


def _properties(element: Element, role: str) -> tuple[str, ...]:
    settings = {"checked": "checked" in element.attributes} if role in TICK_FIELDS else {}
    settings |= {key: True for key in (*_FLAGS, "selected") if key in element.attributes}
    for key in _TOGGLES:
        if setting := element.get(f"__playwright_{key}_") or element.get(f"aria-{key}"):
            settings[key] = setting != "false"
    return tuple(f"{key}={setting}" for key, setting in settings.items())


def _value(element: Element) -> str:
    return element.attributes.get("__playwright_value_", element.get("value"))


def _words(element: Element, depth: int) -> Iterator[str]:
    """The text within, but for that of fields."""
    for child in element.children:
        if isinstance(child, str):
            yield child
        elif child.tag not in {*_UNSEEN, "SELECT", "TEXTAREA"} and depth < 10:
            yield from _words(child, depth + 1)


@lru_cache(maxsize=64)
def _hiding_selectors(css: str) -> set[str]:
    """Those of a sheet that hide their elements, unless another rule might show them again."""
    hiding: set[str] = set()
    showing: set[str] = set()
    around: list[str] = []
    for text, brace in _CSS_PIECE.findall(css):
        if brace == "{":
            around.append(text)
        elif around:
            selectors = around.pop()
            if not _HIDING.search(text) and ("display" in text or "visibility" in text):
                showing.update(re.findall(r"[.#][\w-]++", selectors))
            elif _HIDING.search(text) and not around:
                hiding.update(selector.strip() for selector in selectors.split(","))
    return hiding - showing


def _said(item: Item) -> str:
    return " ".join(filter(None, (child.name or _said(child) for child in item.children)))


def _lines(root: Item) -> Iterator[axtree.Node]:
    pending = [(root, 0)]
    while pending:
        item, depth = pending.pop()
        yield axtree.Node(depth, item.id, item.role, item.name, item.value or None, item.properties)
        pending += ((child, depth + 1) for child in reversed(item.children))
