"""Recorded text as Markdown that shows it, and does nothing else."""

import re
import unicodedata
from collections.abc import Iterable

from sitelore.pack import markdown
from sitelore.pack.survey.site import Activity
from sitelore.store.records import Tally, key_of

_NAME_CHARS = 48
_MARKUP = re.compile(r"[\\`*_\[\]<>|&~$]|\{(?=[:{%])|^#(?=#*$)")
# Renderers link a bare address, some of them even when it is escaped.
_ADDRESS = re.compile(r"@|//|\w\.[^\W\d]{2}|\w:[^\s\d]")
# Commands to a terminal, and marks that reorder what a reviewer reads.
_UNSEEN = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def page(*paragraphs: str) -> str:
    return _UNSEEN.sub("\ufffd", "\n\n".join(filter(None, paragraphs))) + "\n"


def plain(text: str) -> str:
    """For use inside a line, never at its start."""
    words = text.split()
    return " ".join(code(w) if _ADDRESS.search(w) else _MARKUP.sub(r"\\\g<0>", w) for w in words)


def code(text: str) -> str:
    text = " ".join(text.split())
    ticks = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{ticks} {text} {ticks}" if "`" in text or not text else f"`{text}`"


def link(text: str, target: str) -> str:
    # A bracket in a code span would end the label of a link for the simpler renderers.
    return f"[{plain(text.replace('[', '(').replace(']', ')'))}]({target})"


def bullets(entries: Iterable[str]) -> str:
    return "\n".join(f"- {entry}" for entry in entries)


def cited(seen: Tally) -> str:
    return code(str(markdown.cite(seen)))


def runs(seen: Tally | Activity) -> str:
    return f"{markdown.count(seen.runs, 'run')} ({outcomes(seen)})"


def outcomes(seen: Tally | Activity) -> str:
    unknown = seen.runs - seen.successes - seen.failures
    if unknown == seen.runs:
        return "outcome unknown"
    ends = ((seen.successes, "succeeded"), (seen.failures, "failed"), (unknown, "unknown"))
    return ", ".join(f"{number} {word}" for number, word in ends if number)


def file_name(words: str, identity: str | int) -> str:
    """Safe on every file system. Its hash keeps it apart from others whatever they are named."""
    letters = unicodedata.normalize("NFKD", words).encode("ascii", "ignore").decode().lower()
    stem = "-".join(re.findall("[a-z0-9]+", letters))[:_NAME_CHARS].rstrip("-")
    return f"{stem or 'page'}-{key_of(identity) % 16**8:08x}"
