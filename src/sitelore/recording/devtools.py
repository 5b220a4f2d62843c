"""Reads a page through Chromium's DevTools protocol, whichever library holds the connection."""

from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any, TypeAlias

from sitelore.formats.axtree import CdpNode, Node, flatten

Send: TypeAlias = Callable[[str, dict[str, Any]], Awaitable[Any]]


async def read_nodes(send: Send) -> list[CdpNode]:
    """The accessibility tree, with the frames of the page's own site in their places."""
    nodes: list[dict[str, Any]] = (await send("Accessibility.getFullAXTree", {}))["nodes"]
    for frame in _frames_below((await send("Page.getFrameTree", {}))["frameTree"]):
        with suppress(Exception):  # the frame is hidden, or has just gone
            owner = (await send("DOM.getFrameOwner", {"frameId": frame}))["backendNodeId"]
            holder = next(node for node in nodes if node.get("backendDOMNodeId") == owner)
            inner = (await send("Accessibility.getFullAXTree", {"frameId": frame}))["nodes"]
            for node in inner:  # each frame numbers its own nodes
                node["nodeId"] = f"{frame}:{node['nodeId']}"
                node["childIds"] = [f"{frame}:{child}" for child in node.get("childIds", ())]
            holder["childIds"] = [inner[0]["nodeId"]]
            nodes += inner
    return list(nodes)


async def read_stamped(send: Send, attribute: str) -> list[Node]:
    """The tree, with the ids that an attribute gives to the elements.

    Where a plain element is left out, its text has its id: a `div` may be all there is to click.
    """
    document = (await send("DOM.getDocument", {"depth": -1, "pierce": True}))["root"]
    nodes = await read_nodes(send)
    ids, texts = {}, {}
    for element in _elements(document):
        flat = element.get("attributes", ())
        if stamp := dict(zip(flat[::2], flat[1::2], strict=True)).get(attribute):
            ids[element["backendNodeId"]] = stamp
            own = (child for child in element.get("children", ()) if child["nodeName"] == "#text")
            if text := next(own, None):
                texts[stamp] = text["backendNodeId"]
    shown = {node.bid for node in flatten(nodes, ids)}
    return flatten(
        nodes, ids | {text: stamp for stamp, text in texts.items() if stamp not in shown}
    )


def _frames_below(tree: Mapping[str, Any]) -> Iterator[str]:
    for child in tree.get("childFrames", ()):
        yield child["frame"]["id"]
        yield from _frames_below(child)


def _elements(document: CdpNode) -> Iterator[CdpNode]:
    pending = [document]
    while pending:
        yield (element := pending.pop())
        pending += (*element.get("children", ()), *element.get("shadowRoots", ()))
        pending += filter(None, [element.get("contentDocument")])
