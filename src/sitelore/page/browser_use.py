"""Parser for the page that browser-use shows its model.

Interactive elements stand as tags, one tab a level, among plain text: `[12]<input type=search />`.
Attribute values are not quoted. A first line may give the page's title.
"""

import re
from collections.abc import Mapping

from sitelore.page.browsergym import state_of
from sitelore.page.text import RUNS
from sitelore.page.tree import FIELDS, TICK_FIELDS, Builder, Node, Tree, text_within, tidy, titled

_TAGS = {
    **dict.fromkeys(("h1", "h2", "h3", "h4", "h5", "h6"), "heading"),
    **dict.fromkeys(("button", "summary"), "button"),
    **{tag: tag for tag in ("dialog", "form", "label", "main", "option", "table")},
    "a": "link",
    "img": "image",
    "li": "listitem",
    "nav": "navigation",
    "select": "combobox",
    "svg": "image",
    "td": "cell",
    "textarea": "textbox",
    "th": "columnheader",
    "tr": "row",
}
_INPUT_TYPES = {
    **dict.fromkeys(("button", "submit", "reset", "image", "file"), "button"),
    **{kind: kind for kind in ("checkbox", "radio", "date")},
    "number": "spinbutton",
    "range": "slider",
    "search": "searchbox",
}

_TITLE = "Page title: "
_ENDS = ("[Start of page]", "[End of page]")
_PARTLY_SEEN = "[… only the part of this page near the viewport was recorded]"

_MARKS = r"(?:\|[A-Za-z() ]{5,15}\|)*+\*?"
_ELEMENT = re.compile(
    rf"{_MARKS}(?:(?:\[|\|scroll element\[|\|SCROLL\+)(\d++)\]\*?)?<([a-z][\w-]*+)(?>(.*) />).*"
)
_SIGNATURE = re.compile(
    rf"^(?:\[Start of page\]$|\t*+{_MARKS}\[\d++\]\*?<[a-z].* />)", re.MULTILINE
)
_FURNITURE = re.compile(r"\[(?:Start|End) of page\]|(?:Open|Closed) Shadow|Shadow End|empty page")
_ATTRIBUTE = re.compile(r" ([a-z][a-z_-]*+)=")
_OPTIONS = re.compile(r"count=(\d{1,9}),options=(.*?)(?:,format=[^()]*+)?\)$")
_NAMING = ("aria-label", "ax_name", "placeholder", "title", "alt")
_LONGEST_LABEL = 60


def role_of(tag: str, input_type: str = "") -> str:
    if tag.lower() == "input":
        return _INPUT_TYPES.get(input_type.lower(), "textbox")
    return _TAGS.get(tag.lower(), "generic")


def page_text(url: str, title: str, elements: str) -> str:
    """Some releases give the address as the title. Only its path names the screen."""
    title, address = tidy(title), url.partition("://")[2].partition("?")[0]
    if address and title.partition("?")[0].rstrip("/") == address.rstrip("/"):
        title = "/" + address.partition("/")[2]
    return f"{_TITLE}{title}\n{elements}".rstrip("\n")


def with_names(elements: str, names: Mapping[int, str]) -> str:
    """Names, by index, for elements that show none: a button with only an icon."""
    shown = tidy(elements)

    def named(line: str) -> str:
        match = _ELEMENT.fullmatch(line.strip())
        name = tidy(names.get(int(match[1][:18]), "")) if match and match[1] else ""
        if not match or not name or name in shown or role_of(match[2]) not in RUNS:
            return line
        return line.replace(f"<{match[2]}", f"<{match[2]} ax_name={name.replace('>', ' ')}", 1)

    return "\n".join(map(named, elements.split("\n"))) if names else elements


def recognises(text: str) -> bool:
    return bool(_SIGNATURE.search(text, 0, 4000)) or text.startswith(_TITLE)


def parse(text: str) -> Tree:
    """Never fails: a line that is not an element is text."""
    first, _, rest = text.partition("\n")
    title, text = (
        (tidy(first.removeprefix(_TITLE)), rest) if first.startswith(_TITLE) else ("", text)
    )
    builder = Builder()
    fallbacks: dict[int, Mapping[str, str]] = {}
    for line in text.split("\n"):
        content = line.strip()
        depth = len(line) - len(line.lstrip("\t"))
        if match := _ELEMENT.fullmatch(content):
            node, attributes = _read_element(match[2], match[3])
            fallbacks[id(node)] = attributes
            builder.add(depth, node, match[1] or "")
        elif content and not _FURNITURE.fullmatch(content):
            builder.add(depth, Node("text" if depth else "paragraph", tidy(content)))
    # A history marks each end of the page that was in view. A bare list of elements cannot tell.
    if first.startswith(_TITLE) and fallbacks and not all(end in text for end in _ENDS):
        builder.add(0, Node("paragraph", _PARTLY_SEEN))
    _name_controls(builder.tree.root, fallbacks)
    return titled(builder.tree, title)


def _read_element(tag: str, written: str) -> tuple[Node, dict[str, str]]:
    written, _, parts = written.partition(" compound_components=")
    written, _, caption = written.partition(">")  # before 0.6, an element's text stood in its tag
    _, *pairs = _ATTRIBUTE.split(written)
    attributes = dict(zip(pairs[::2], (tidy(v).strip("'") for v in pairs[1::2]), strict=True))
    role = attributes.get("role") or role_of(tag, attributes.get("type", ""))
    name = next(filter(None, map(attributes.get, _NAMING)), "")
    value = attributes.get("value", "")
    if role in TICK_FIELDS:
        attributes.setdefault("checked", "false")
    states = [state_of(key, each) for key, each in attributes.items() if key != "invalid"]
    states.append("password" if attributes.get("type") == "password" else None)
    node = Node(role, name, states=tuple(filter(None, states)), children=_options(parts))
    if role in FIELDS - TICK_FIELDS:
        node.value = value
    elif role == "button":
        node.name = name or value
    if caption.strip():
        node.children.append(Node("text", tidy(caption)))
    return node, attributes


def _options(parts: str) -> list[Node]:
    """Only a dropdown's first few are given, so the list must not pass for whole."""
    match = _OPTIONS.search(parts[:4000])
    if not match:
        return []
    names = [tidy(name) for name in match[2].split("|")]
    more = int(match[1]) - len(names)
    return [Node("option", name) for name in names + [f"… {more} more not recorded"] * (more > 0)]


def _name_controls(parent: Node, attributes: Mapping[int, Mapping[str, str]]) -> None:
    """The snapshot gives no accessible names, so they are taken from the text around."""
    before = None
    for node in parent.children:
        _name_controls(node, attributes)
        if node.role in FIELDS:
            node.name = _label(node, parent, before, attributes.get(id(node), {}))
        elif node.role in RUNS and not node.name:
            node.name = text_within(node)
        before = node


def _label(field: Node, parent: Node, before: Node | None, attributes: Mapping[str, str]) -> str:
    if "aria-label" in attributes:
        return field.name
    if parent.role == "label" and len(parent.children) < 10:
        label = " ".join(child.name for child in parent.children if child.role == "text")
    elif before and "id" in attributes and field.role not in TICK_FIELDS and not field.name:
        is_text = before.role in ("text", "paragraph", "label")
        label = (before.name or text_within(before)) if is_text else ""
    else:
        label = ""
    label = label if len(label) <= _LONGEST_LABEL else ""
    return label or field.name or attributes.get("name") or attributes.get("id", "")
