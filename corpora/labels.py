"""Check that each question's evidence is in its sources, and not in the question itself.

This reads the raw recordings and imports nothing from sitelore, so that the labels owe nothing
to the system that they test.
"""

import gzip
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from corpora.publish import TRAJECTORIES

Record = dict[str, Any]

_QUOTED = r"""('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
_NAME_AND_VALUE = re.compile(rf"^\t*(?:\[\w+\] )?[\w-]+ {_QUOTED}(?: value={_QUOTED})?", re.M)
_ESCAPES = re.compile(r"\\(?:u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|[nrt])")
_NON_WORD = re.compile(r"[\W_]+")


def check(folder: Path) -> Iterator[str]:
    """Yield a complaint for each faulty label."""
    texts = source_texts(folder)
    for line in (folder / "questions.jsonl").read_text(encoding="utf-8").splitlines():
        question = json.loads(line)
        for fault in _faults(question, texts, folder):
            yield f"{question['id']}: {fault}"


def source_texts(folder: Path) -> dict[str, str]:
    """The words of each page (`<id>/<state>`), and of each run's goal and steps (`<id>/trace`)."""
    texts = {}
    with gzip.open(folder / TRAJECTORIES, "rt", encoding="utf-8") as lines:
        for run in map(json.loads, lines):
            texts[f"{run['id']}/trace"] = _trace(run)
            for state in run["states"]:
                texts[f"{run['id']}/{state['state_index']}"] = _words(state["accessibility_tree"])
    return texts


def shortest_span(phrases: list[str], text: str) -> int | None:
    """The length of the tightest stretch of `text` that holds the phrases in order."""
    text, needles = _normalise(text), [_normalise(phrase) for phrase in phrases]
    spans: list[int] = []
    for first in re.finditer(f"(?={re.escape(needles[0])})", text):
        end = first.start()
        for needle in needles:
            if (found := text.find(needle, end)) < 0:
                return min(spans, default=None)
            end = found + len(needle) - 1  # Neighbouring phrases share the space between them.
        spans.append(end - first.start())
    return min(spans, default=None)


def _faults(question: Record, texts: dict[str, str], folder: Path) -> Iterator[str]:
    if question["image"] and not (folder / question["image"]).exists():
        yield f"{question['image']} is missing"
    if unknown := set(question["sources"]) - texts.keys():
        yield f"no such sources: {sorted(unknown)}"
        return
    for group in question["evidence"]:
        if not any(_holds(texts[source], group) for source in question["sources"]):
            yield f"no source holds {group}"
    if all(_holds(question["question"], group) for group in question["evidence"]):
        yield "the question holds its own evidence"


def _holds(text: str, group: Record) -> bool:
    span = shortest_span(group["phrases"], text)
    return span is not None and span <= group["within"]


def _words(tree: str) -> str:
    """Names and values alone: a label must not lean on roles, ids or URLs."""
    return " ".join(" ".join(pair) for pair in _NAME_AND_VALUE.findall(tree))


def _trace(run: Record) -> str:
    parts = [run["goal"]]
    for before, after in zip(run["states"], run["states"][1:], strict=False):
        if bid := re.match(r"\w+\('(\d+)'", after["action"]):
            element = re.findall(rf"\[{bid[1]}\] .*", before["accessibility_tree"])[0]
            parts.append(_words(element))
        parts += [after["action"], after["action_error"] or ""]
    return " ".join(parts)


def _normalise(text: str) -> str:
    return f" {_NON_WORD.sub(' ', _ESCAPES.sub(' ', text).casefold()).strip()} "
