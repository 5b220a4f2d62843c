"""The read-only tools with which a model explores a haystack, in `deep` and over MCP."""

from collections.abc import Mapping

from sitelore.evidence import Item
from sitelore.methods.tools.runs import DiffStates, ShowRun, ShowStates, ViewScreenshot
from sitelore.methods.tools.screens import ListScreens, ShowScreen
from sitelore.methods.tools.search import Search
from sitelore.methods.tools.tool import Embed, Exploration, Explorer, Tool, by_name, tool_named
from sitelore.store.backend import Haystack

__all__ = ["TOOLS", "run_tool"]

TOOLS: Mapping[str, Tool[Exploration]] = by_name(
    Search, ListScreens, ShowScreen, ShowStates, DiffStates, ShowRun, ViewScreenshot
)


def run_tool(haystack: Haystack, embed: Embed, name: str, arguments: object) -> list[Item]:
    """One page of results. Items of the kind `notice` say what there is more, or why none."""
    return tool_named(TOOLS, name).read(arguments).run(Explorer(haystack, embed))
