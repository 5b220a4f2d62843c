"""Checks the citations in a text while it streams."""

import re
from collections.abc import Iterable

from sitelore.evidence import Citation
from sitelore.limits import MAX_ID_CHARS

_BRACKETED = re.compile(r"( ?)\[([^\[\]\n]+)\]")
_UNCLOSED = re.compile(rf" ?\[[^\[\]\n]{{0,{2 * MAX_ID_CHARS}}}\Z| \Z")
_JOINT = re.compile(r"[,;] ?")
_CITATION = re.compile(r"(?!\d\d?:\d\d$)\S+:\d+")  # but not a time of day


class CitationFilter:
    """Takes out a citation that the evidence lacks, before anyone has seen it."""

    def __init__(self, known: Iterable[Citation]) -> None:
        self.cited: dict[Citation, None] = {}
        self.invented: dict[str, None] = {}
        self._known = {str(citation): citation for citation in known}
        self._held = ""

    def feed(self, piece: str) -> str:
        """The text so far, less an open bracket at its end, which waits for the next piece."""
        text = self._held + piece
        cut = unclosed.start() if (unclosed := _UNCLOSED.search(text)) else len(text)
        self._held = text[cut:]
        return _BRACKETED.sub(self._checked, text[:cut])

    def flush(self) -> str:
        held, self._held = self._held, ""
        return held

    def _checked(self, match: re.Match[str]) -> str:
        space, inside = match.groups()
        names = [inside] if inside in self._known else _JOINT.split(inside.strip())
        if not all(name in self._known or _CITATION.fullmatch(name) for name in names):
            return match[0]
        true = [name for name in names if name in self._known]
        self.cited |= dict.fromkeys(self._known[name] for name in true)
        self.invented |= dict.fromkeys(name for name in names if name not in true)
        return f"{space}[{', '.join(true)}]" if true else ""
