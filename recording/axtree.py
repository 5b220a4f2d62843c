"""Turn Chromium's accessibility tree into BrowserGym's AXTree text."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

CdpNode = Mapping[str, Any]

_LAYOUT_ROLES = frozenset({"LineBreak", "InlineTextBox"})
_OMITTED_PROPERTIES = frozenset(
    {"editable", "focusable", "invalid", "level", "multiline", "readonly", "settable"}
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
        return "\t" * self.depth + ", ".join((head, *self.properties))


def flatten(cdp_nodes: Sequence[CdpNode], bids: Mapping[int, str]) -> list[Node]:
    """List the nodes worth reading, in page order.

    `cdp_nodes` is the reply to `Accessibility.getFullAXTree`, root first. `bids` maps a backend
    DOM node id to the id that actions use. A dropped node's children take its place.
    """
    by_id = {node["nodeId"]: node for node in cdp_nodes}
    kept: list[Node] = []
    pending = [(root, 0, "") for root in cdp_nodes[:1]]
    while pending:
        cdp_node, depth, parent_name = pending.pop()
        node = _convert(cdp_node, depth, bids)
        if node and not _adds_nothing(node, parent_name):
            kept.append(node)
            depth, parent_name = depth + 1, node.name
        children = [by_id[child] for child in cdp_node.get("childIds", ()) if child in by_id]
        pending.extend((child, depth, parent_name) for child in reversed(children))
    return kept


def render(nodes: Iterable[Node]) -> str:
    return "\n".join(map(str, nodes))


def bids_by_backend_id(document: CdpNode) -> dict[int, str]:
    """Collect the `bid` attributes under the root that `DOM.getDocument` returned."""
    bids = {}
    pending = [document]
    while pending:
        element = pending.pop()
        flat = element.get("attributes", ())
        if bid := dict(zip(flat[::2], flat[1::2], strict=True)).get("bid"):
            bids[element["backendNodeId"]] = bid
        pending.extend(element.get("children", ()))
    return bids


def _convert(cdp_node: CdpNode, depth: int, bids: Mapping[int, str]) -> Node | None:
    if cdp_node.get("ignored") or "name" not in cdp_node:
        return None
    return Node(
        depth=depth,
        bid=bids.get(cdp_node.get("backendDOMNodeId", -1)),
        role=cdp_node["role"]["value"],
        name=cdp_node["name"].get("value", "").strip(),
        value=cdp_node.get("value", {}).get("value"),
        properties=tuple(_properties(cdp_node)),
    )


def _properties(cdp_node: CdpNode) -> Iterator[str]:
    for entry in cdp_node.get("properties", ()):
        name, value = entry["name"], entry["value"].get("value")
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
