"""A coding agent explores the runs as files, and names the states that a reader should see."""

from sitelore.methods.paper.coding.methods import Codex, RunbookC

__all__ = ["Codex", "RunbookC"]
