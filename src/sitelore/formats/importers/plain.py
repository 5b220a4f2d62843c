"""Reads a trajectory in LongMemEval-V2's shapes, and says what of it was not understood."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from sitelore.formats.importers import Imported
from sitelore.trajectory import Trajectory

_PAGE_KEYS = '"accessibility_tree", "text" or "observation.text"'
_OTHER_KEYS = {"url", "action", "thought", "thoughts", "action_error", "screenshot"}
_SPELLINGS = "success, passed, ok, true, 1, failure, failed, error, timeout, false or 0"


def read_record(record: Mapping[str, Any], path: Path) -> Imported:
    run = Trajectory.from_dict(record)
    written = record.get("states") or record["content"]
    blank = [each for each, state in zip(written, run.states, strict=True) if not state.text]
    unread = {key: text for state in blank for key, text in _unread(state)}
    gaps = []
    if len(blank) == len(written) or any("\n" in text for text in unread.values()):
        found = ", ".join(f'"{key}"' for key in sorted(unread)[:8])
        share = "its states" if len(blank) == len(written) else "some of its states"
        gaps.append(
            f"{share} have no page text, which is read from {_PAGE_KEYS}"
            + (f"; they have {found:.300} instead" if found else "")
        )
    outcome = record.get("outcome", record.get("success"))
    if not run.outcome and str(outcome).strip().lower() not in ("none", "", "unknown"):
        gaps.append(f"the outcome {outcome!r:.40} is taken as unknown; write {_SPELLINGS}")
    return Imported(run, gaps=tuple(gaps))


def _unread(state: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    for key, value in state.items():
        inner = value if isinstance(value, Mapping) else {}
        for name, text in ((key, value), *((f"{key}.{k}", v) for k, v in inner.items())):
            if isinstance(text, str) and text and name.rpartition(".")[2] not in _OTHER_KEYS:
                yield name, text
