"""Whether a run may go on in a folder: nothing that shaped its saved work may have changed."""

from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any

import msgspec
from msgspec import structs

from sitelore.bench import files
from sitelore.bench.folder import ARGUMENTS, JOURNAL, RESULTS, RunFolder, read_journal
from sitelore.bench.records import Answer, Arguments, Entry, Provenance, Retrieved, Verdict
from sitelore.errors import Conflict

_REMEDY = "repeat its settings, or give this run another --name"


def resumed(folder: RunFolder, wanted: Arguments, question_ids: Collection[str]) -> Arguments:
    """The arguments to record. A stage that has saved nothing yet may still be changed."""
    if not (folder.path / ARGUMENTS).exists():
        if folder.is_finished or next(read_journal(folder.path / JOURNAL), None):
            raise Conflict(f"{folder.path} has saved work but no {ARGUMENTS}; pass another --name")
        return wanted
    earlier = folder.arguments()
    if earlier.sitelore is None or earlier.sitelore.harness != "sitelore":
        raise Conflict(f"{folder.path} holds a run of the official harness; pass another --name")
    if (folder.path / RESULTS).exists() and not (folder.path / JOURNAL).exists():
        raise Conflict(f"{folder.path} has results but no {JOURNAL}; pass another --name")
    stages, begun = set(), set()
    for entry in read_journal(folder.path / JOURNAL):
        if stage := _stage_of(entry):
            stages.add(stage)
            begun.add(entry.question_id)
    if not begun:
        return wanted
    if changes := [
        change
        for stage in _STAGES
        if stage in stages
        for change in _changes(stage, earlier, wanted)
    ]:
        raise Conflict(f"{folder.path} was run with {', '.join(changes[:4])}; {_REMEDY}")
    if dropped := begun.difference(question_ids):
        raise Conflict(
            f"{folder.path} was run with more questions, such as {min(dropped)}; {_REMEDY}"
        )
    return structs.replace(
        wanted,
        started_at_utc=earlier.started_at_utc,
        prompt_build_max_workers=max(
            earlier.prompt_build_max_workers, wanted.prompt_build_max_workers
        ),
    )


_Stage = Callable[[Arguments, Provenance], dict[str, Any]]


def _memory(arguments: Arguments, ours: Provenance) -> dict[str, Any]:
    return {
        "method": arguments.method,
        "domain": arguments.domain,
        "option": ours.options,
        "budget": ours.budget,
        "screenshots": ours.screenshots,
        "embedder": ours.embedder,
        "the method's": ours.method_models,
        "store-wide statistics": ours.store_wide_statistics,
        "the hash of the": ours.data_hashes,
        "screenshots in the data": ours.data_has_screenshots,
        "redaction": ours.redaction,
        "sitelore": ours.versions.get("sitelore"),
    }


def _reader(arguments: Arguments, ours: Provenance) -> dict[str, Any]:
    return {
        "reader": ours.reader,
        "tokenizer": ours.tokenizer,
        "max context tokens": arguments.memory_context_max_tokens,
        "the prompt": {k: v for k, v in ours.prompts.items() if k.startswith("reader")},
    }


def _judge(arguments: Arguments, ours: Provenance) -> dict[str, Any]:
    prompts = {k: v for k, v in ours.prompts.items() if k.startswith("judge")}
    return {"judge": ours.judge, "the prompt": prompts}


_STAGES = (_memory, _reader, _judge)


def _stage_of(entry: Entry) -> _Stage | None:
    if isinstance(entry, Verdict):
        return _judge if entry.judge else None
    return {Retrieved: _memory, Answer: _reader}.get(type(entry))


def _changes(stage: _Stage, earlier: Arguments, wanted: Arguments) -> Iterator[str]:
    before, after = _settings(stage, earlier), _settings(stage, wanted)
    for name in before | after:
        if before.get(name) != after.get(name):
            yield f"{name} {_shown(before.get(name))} (now {_shown(after.get(name))})"


def _settings(stage: _Stage, arguments: Arguments) -> dict[str, Any]:
    """As they would read back from the file."""
    written = msgspec.json.decode(files.to_json(arguments), type=Arguments)
    return dict(_flat(stage(written, written.sitelore or Provenance(name=""))))


def _flat(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in settings.items():
        if isinstance(value, Mapping):
            yield from _flat(value, f"{prefix}{name} ")
        else:
            yield prefix + name, value


def _shown(value: Any) -> str:
    return "unset" if value is None else f"{value!s:.40}"
