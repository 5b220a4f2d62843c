"""The options of the coding agents, and the file that they write, read as evidence."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, TypeAlias, TypeVar

import msgspec
from msgspec import Meta, Struct

from sitelore.evidence import Item
from sitelore.methods.paper.rag import Mode, run_item, state_item
from sitelore.methods.paper.recorded import Shelf
from sitelore.models.messages import encodable
from sitelore.pack.markdown import item_text
from sitelore.store.records import Run

Position: TypeAlias = Annotated[int, Meta(ge=0)]

T = TypeVar("T")

OUTPUT = "memory_module_output.json"
ANSWER = "answer.json"
MAX_STATES = 20
_MAX_BYTES = 2**20


class AgentOptions(Struct, frozen=True):
    model: str = "gpt-5.4-mini"
    effort: str = "xhigh"
    base_url: str | None = None
    key_env: str = "OPENAI_API_KEY"
    evidence_mode: Mode = "both"
    attempts: Annotated[int, Meta(ge=1, le=100)] = 3
    feedback: bool = True
    timeout: Annotated[float, Meta(gt=0, le=1e6)] = 1800
    traces: str | None = None
    sandbox: bool = True
    codex: str = "codex"
    args: str = ""
    command: str | None = None
    pass_env: str = ""


class COptions(AgentOptions, frozen=True):
    workflow: bool = True
    manifests: bool = True
    helpers: bool = True


class Unusable(Exception):
    """The message is for the agent's next attempt."""

    def __init__(self, status: str, problem: str) -> None:
        super().__init__(problem)
        self.status = status


class Span(Struct, frozen=True):
    trajectory_id: str | int
    start_state_index: Position
    end_state_index: Position

    def __post_init__(self) -> None:
        if self.end_state_index < self.start_state_index:
            raise ValueError("the span ends before it starts")

    def __str__(self) -> str:
        return f"{self.trajectory_id}, states {self.start_state_index} to {self.end_state_index}"

    @property
    def states(self) -> range:
        return range(self.start_state_index, self.end_state_index + 1)


class Output(Struct, frozen=True):
    memory_markdown: str
    trajectory_spans: list[Span]

    def __post_init__(self) -> None:
        states = sum(span.states.stop - span.states.start for span in self.trajectory_spans)
        if states > MAX_STATES:
            raise ValueError(
                f"the spans held {states} states in all, and {MAX_STATES} is the most allowed"
            )


def read_output(path: Path, shape: type[T], blank: bytes) -> T:
    """`blank` is what the file held before the agent started, if it was there."""
    name = path.name
    # A link would have this process read, for the agent, what the agent may not.
    if path.is_symlink() or not path.is_file():
        raise Unusable("missing_output_file", f"{name} was not written as a plain file")
    try:
        with path.open("rb") as file:
            content = file.read(_MAX_BYTES + 1)
        if blank and content == blank:
            raise Unusable("missing_output_file", f"{name} was not filled in")
        if len(content) > _MAX_BYTES:
            raise Unusable("invalid_payload", f"{name} was over {_MAX_BYTES:,} bytes")
        return msgspec.convert(encodable(json.loads(content)), shape)
    except msgspec.ValidationError as error:
        raise Unusable("invalid_payload", f"{name} had the wrong form ({error})") from None
    except (OSError, ValueError, RecursionError) as error:
        raise Unusable("invalid_json", f"{name} was not JSON ({error})") from None


def sort_spans(spans: Sequence[Span], runs: Mapping[str, Run]) -> tuple[list[Span], list[Span]]:
    """Those that exist, under their runs' true ids, and those that do not."""
    kept, dropped = [], []
    for span in spans:
        run = runs.get(str(span.trajectory_id))
        if run and span.end_state_index < run.states:
            kept.append(msgspec.structs.replace(span, trajectory_id=run.id))
        else:
            dropped.append(span)
    return kept, dropped


def evidence(shelf: Shelf, markdown: str, spans: Sequence[Span], mode: Mode) -> list[Item]:
    runs = [shelf[str(span.trajectory_id)] for span in spans]
    items = []
    if markdown.strip() or spans:
        why = "written by a coding agent that read the runs"
        listed = [f"- {span}" for span in spans] or ["(none)"]
        body = [markdown.strip(), "", "Spans cited, the most important first:", *listed]
        cited = (c for run, span in zip(runs, spans, strict=True) for c in run.cite(*span.states))
        text = item_text("Analysis", why, body)
        items.append(Item(kind="analysis", text=text, citations=(*dict.fromkeys(cited),), why=why))
    for number, (run, span) in enumerate(zip(runs, spans, strict=True), 1):
        why = f"span {number} of the agent's {len(spans)}"
        items.append(run_item(run, span.states, why))
        items += [
            state_item(run, index, why, tree=mode != "image", screenshot=mode != "axtree")
            for index in span.states
        ]
    return items
