"""What a coding agent spent its commands on, in the paper's five classes."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Self

from msgspec import Struct

from sitelore.bench.records import Result
from sitelore.methods.paper.coding.trace import TOOL_USES

_POSITIONS = 8


class ToolUse(Struct, frozen=True):
    questions: int
    means: dict[str, float]  # commands a question
    shares: list[dict[str, float]]  # among the questions' first commands, their second, and so on

    @classmethod
    def of(cls, results: Iterable[Result]) -> Self | None:
        recorded = (result.memory_details.get("tool_use") for result in results)
        traces = [each for each in recorded if _is_trace(each) and each is not None]
        if not any(traces):
            return None
        by_position = [
            [trace[at] for trace in traces if at < len(trace)] for at in range(_POSITIONS)
        ]
        return cls(
            len(traces),
            _divided([use for trace in traces for use in trace], len(traces)),
            [_divided(uses, len(uses)) for uses in by_position if uses],
        )


def _is_trace(recorded: object) -> bool:
    """Anyone's method may have written it."""
    return isinstance(recorded, list) and all(use in TOOL_USES for use in recorded)


def _divided(uses: Sequence[str], by: int) -> dict[str, float]:
    counts = Counter(uses)
    return {use: counts[use] / by for use in TOOL_USES}
