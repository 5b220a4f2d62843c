"""Turns Chromium's raw accessibility tree into BrowserGym's tree text."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sitelore.page.tree import MAX_DEPTH

CdpNode = Mapping[str, Any]

_LAYOUT_ROLES = frozenset({"LineBreak", "InlineTextBox"})
_ID_PROPERTY = "browsergym_id"
_OMITTED_PROPERTIES = frozenset(
    {"editable", "focusable", "invalid", "level", "multiline", "readonly", "settable", _ID_PROPERTY}
)
_BARE_PROPERTIES = frozenset({"atomic", "focused", "required"})


@dataclass(frozen=True)
class Node:
    """One line of the text."""

    depth: int
    bid: str | None
    role: str
    name: str
    value: object | None
    properties: tuple[str, ...]

    def __str__(self) -> str:
        bid = f"[{self.bid}] " if self.bid else ""
        name = "" if self.role == "generic" and not self.name else f" {self.name!r}"
        value = "" if self.value is None else f" value={self.value!r}"
        head = f"{bid}{self.role}{name}{value}"
        return "\t" * min(self.depth, MAX_DEPTH) + ", ".join((head, *self.properties))


def flatten(cdp_nodes: Sequence[CdpNode], bids: Mapping[int, str] | None = None) -> list[Node]:
    """The nodes worth reading, in page order. A dropped node's children take its place.

    `cdp_nodes` is the reply to `Accessibility.getFullAXTree`, root first. `bids` maps a backend
    DOM node id to the id that actions use; without it, those that BrowserGym left are read.
    """
    unvisited = {node["nodeId"]: node for node in cdp_nodes[1:]}
    kept: list[Node] = []
    pending = [(root, 0, "") for root in cdp_nodes[:1]]
    while pending:
        cdp_node, depth, parent_name = pending.pop()
        node = _convert(cdp_node, depth, bids)
        if node and not _adds_nothing(node, parent_name):
            kept.append(node)
            depth, parent_name = depth + 1, node.name
        children = [unvisited.pop(i) for i in cdp_node.get("childIds", ()) if i in unvisited]
        pending.extend((child, depth, parent_name) for child in reversed(children))
    return kept


def render(nodes: Iterable[Node]) -> str:
    return "\n".join(map(str, nodes))


def _convert(cdp_node: CdpNode, depth: int, bids: Mapping[int, str] | None) -> Node | None:
    if cdp_node.get("ignored") or "name" not in cdp_node:
        return None
    backend_id = cdp_node.get("backendDOMNodeId", -1)
    return Node(
        depth=depth,
        bid=_browsergym_id(cdp_node) if bids is None else bids.get(backend_id),
        role=cdp_node["role"]["value"],
        name=cdp_node["name"].get("value", "").strip(),
        value=cdp_node.get("value", {}).get("value"),
        properties=tuple(_properties(cdp_node)),
    )


def _browsergym_id(cdp_node: CdpNode) -> str | None:
    """Until September 2024 it stood among the properties."""
    entries = cdp_node.get("properties", ())
    older = (entry["value"].get("value") for entry in entries if entry["name"] == _ID_PROPERTY)
    return cdp_node.get(_ID_PROPERTY) or next(older, None)


def _properties(cdp_node: CdpNode) -> Iterator[str]:
    for entry in cdp_node.get("properties", ()):
        name, value = entry["name"], entry.get("value", {}).get("value")
        if value is None or name in _OMITTED_PROPERTIES:
            continue
        if name not in _BARE_PROPERTIES:
            yield f"{name}={value!r}"
        elif value:
            yield name


def _adds_nothing(node: Node, parent_name: str) -> bool:
    if node.role == "StaticText":
        return node.name in parent_name
    if node.role == "generic":
        return not (node.name or node.properties)
    return node.role in _LAYOUT_ROLES
