"""The options of the coding agents, and the file that they write, read as evidence."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Literal, TypeAlias

import msgspec
from msgspec import Meta, Struct

from sitelore.evidence import Item
from sitelore.methods.paper.rag import run_item, state_item
from sitelore.methods.paper.recorded import Shelf
from sitelore.models.messages import encodable
from sitelore.pack.markdown import item_text
from sitelore.store.records import Run

Mode: TypeAlias = Literal["both", "axtree", "image"]

Position: TypeAlias = Annotated[int, Meta(ge=0)]

OUTPUT = "memory_module_output.json"
MAX_STATES = 20
_MAX_BYTES = 2**20


class AgentOptions(Struct, frozen=True):
    model: str = "gpt-5.4-mini"
    effort: str = "xhigh"
    base_url: str | None = None
    key_env: str = "OPENAI_API_KEY"
    evidence_mode: Mode = "both"
    attempts: Annotated[int, Meta(ge=1, le=100)] = 3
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


def read_output(folder: Path) -> Output:
    path = folder / OUTPUT
    # A link would have this process read, for the agent, what the agent may not.
    if path.is_symlink() or not path.is_file():
        raise Unusable("missing_output_file", f"{OUTPUT} was not written as a plain file")
    try:
        with path.open("rb") as file:
            content = file.read(_MAX_BYTES + 1)
        if len(content) > _MAX_BYTES:
            raise Unusable("invalid_payload", f"{OUTPUT} was over {_MAX_BYTES:,} bytes")
        output = msgspec.convert(encodable(json.loads(content)), Output)
    except msgspec.ValidationError as error:
        raise Unusable("invalid_payload", f"{OUTPUT} had the wrong form ({error})") from None
    except (OSError, ValueError, RecursionError) as error:
        raise Unusable("invalid_json", f"{OUTPUT} was not JSON ({error})") from None
    states = sum(span.states.stop - span.states.start for span in output.trajectory_spans)
    if states > MAX_STATES:
        problem = f"the spans held {states} states in all, and {MAX_STATES} is the most allowed"
        raise Unusable("invalid_payload", problem)
    return output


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
