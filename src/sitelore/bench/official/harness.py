"""Prepares a run's inputs, and starts the official harness on them."""

import os
import secrets
import shutil
import subprocess
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from socketserver import StreamRequestHandler, ThreadingTCPServer
from typing import Any

from msgspec import Struct

from sitelore.bench import files, folder
from sitelore.bench.memories.contender import Asked, Context, Ids
from sitelore.bench.official import adapter
from sitelore.bench.official.adapter import PORT, TOKEN
from sitelore.bench.plan import Plan, judge_arguments, reader_arguments
from sitelore.bench.records import OFFICIAL_TOKENIZER
from sitelore.bench.run import add_build, by_haystack, read_build, write_inputs
from sitelore.bench.work import Watch, unseen
from sitelore.errors import Conflict, InvalidInput, SiteloreError
from sitelore.methods.method import METHODS
from sitelore.models.settings import OPENAI_URL, Role

_TOKEN_BYTES = 32

_KEYS = {"reader": "api_key_env", "judge": "evaluator_api_key_env"}
_STANDARD_ERROR = 2


class _Query(Struct):
    haystack: Ids
    text: str
    image: str | None


@contextmanager
def bridge(answer: Callable[[Ids, Asked], Context]) -> Iterator[dict[str, str]]:
    """Gives the variables by which the adapter finds it."""
    token = secrets.token_hex(_TOKEN_BYTES)

    class Handler(StreamRequestHandler):
        def handle(self) -> None:
            if secrets.compare_digest(self.rfile.readline(len(token) + 1).strip(), token.encode()):
                self.wfile.write(
                    f"{files.to_json(_reply(self.rfile.readline(), answer))}\n".encode()
                )

    with _Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield {PORT: str(server.server_address[1]), TOKEN: token}
        finally:
            server.shutdown()


class _Server(ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 256


def _reply(line: bytes, answer: Callable[[Ids, Asked], Context]) -> dict[str, Any]:
    """A method's fallback pack is passed on and noted, since an error would end the whole run."""
    try:
        query = files.parse(line, _Query, "the query")
        context = answer(
            query.haystack, Asked(query.text, Path(query.image) if query.image else None)
        )
    except SiteloreError as error:
        return {"error": str(error)}
    noted = ("usage", "details", "warnings", "failure", "citations")
    return {"items": context.items, "metadata": {name: getattr(context, name) for name in noted}}


class HarnessFailed(SiteloreError):
    pass


@dataclass(frozen=True)
class Harness:
    checkout: Path
    python: str
    extra_arguments: Sequence[str] = ()

    def check(self, plan: Plan) -> None:
        if not (self.checkout / adapter.HARNESS).is_file():
            raise InvalidInput(
                f"{self.checkout} has no {adapter.HARNESS}; name your clone of LongMemEval-V2"
            )
        if not shutil.which(self.python):
            raise InvalidInput(f"there is no program {self.python}; name the harness's Python")
        if (method := plan.entrant.choice.name) not in METHODS:
            raise InvalidInput(
                f"{method!r:.80} cannot go through the harness; choose from {', '.join(METHODS)}"
            )
        if plan.workers > 1 and plan.selection.shared_haystack is None:
            raise InvalidInput("the harness takes --workers only for a shared haystack; drop it")
        if plan.models.role("reader").thinking is False and not self.extra_arguments:
            raise InvalidInput("to turn thinking off, pass the harness's own flag after --")
        if any((plan.folder.path / name).exists() for name in (folder.METRICS, folder.JOURNAL)):
            raise Conflict(
                f"{plan.folder.path} holds a run, which the harness would overwrite; "
                "pass another --name or --domain"
            )
        plan.check_questions()
        plan.check_models()

    def run(self, plan: Plan, watch: Watch = unseen) -> None:
        traits, run = plan.contender.traits, plan.folder
        method = plan.entrant.choice.name
        limits = {"budget": traits.budget, "screenshots": traits.screenshots}
        parameters: dict[str, Any] = {"method": method, "options": traits.options, **limits}
        haystacks = list(by_haystack(plan, plan.selection.questions))
        with (
            files.locked(run.path),
            plan.contender.prepared(haystacks, watch, lambda built: add_build(run, built)) as hold,
            _plain_trajectories(plan) as trajectories,
        ):

            def answer(ids: Ids, asked: Asked) -> Context:
                with hold(ids) as ask:
                    return ask(asked)

            write_inputs(plan, adapter.MEMORY_TYPE, parameters)
            with bridge(answer) as variables:
                self._start(plan, trajectories, variables)
            ours = plan.provenance(harness="official", tokenizer=OFFICIAL_TOKENIZER)
            run.amend_arguments(method=method, tier=plan.selection.tier, sitelore=ours)
            run.write_metrics(run.metrics() | {"memory_build": read_build(run)})

    def _start(self, plan: Plan, trajectories: Path, variables: dict[str, str]) -> None:
        """Keys go by the environment, so that they are in no process list and no file."""
        arguments = _arguments(plan, trajectories)
        for role, name in _KEYS.items():
            arguments[name] = f"SITELORE_{role.upper()}_KEY"
            variables = variables | {arguments[name]: plan.models.role(role).api_key or "none"}
        flags = [f"--{k.replace('_', '-')}={v}" for k, v in arguments.items() if v is not None]
        command = [self.python, adapter.__file__, self.checkout.absolute(), *flags]
        status = subprocess.run(
            [*map(str, command), *self.extra_arguments],
            env=os.environ | variables,
            stdout=_STANDARD_ERROR,
        ).returncode
        if status or not (plan.folder.path / folder.METRICS).is_file():
            raise HarnessFailed(
                f"the harness ended with status {status} and no result; its own words are above. "
                "If it lacks a package, name its environment with --python"
            )


def _arguments(plan: Plan, trajectories: Path) -> dict[str, Any]:
    """By their names in `run_args.json`, which are those of the harness's flags."""
    run = plan.folder.path
    models = reader_arguments(plan.models) | judge_arguments(plan.models)
    del models["reader_enable_thinking"]  # a switch, and on by default
    for name in ("base_url", "evaluator_base_url"):
        if models[name] == OPENAI_URL:  # with a URL, the harness speaks to it as to vLLM
            del models[name]
    for name in ("timeout_seconds", "evaluator_timeout_seconds"):
        if models[name] == Role.timeout:  # the harness's own is far longer, as it cannot resume
            del models[name]
    return models | {
        "domain": plan.selection.domain,
        "questions_path": run / folder.QUESTIONS,
        "haystack_path": run / folder.HAYSTACKS,
        "trajectories_path": trajectories,
        "memory_config_path": run / folder.MEMORY_CONFIG,
        "output_dir": run,
        "memory_context_max_tokens": plan.max_context_tokens,
        "prompt_build_max_workers": plan.workers,
    }


@contextmanager
def _plain_trajectories(plan: Plan) -> Iterator[Path]:
    """The harness reads no gzip."""
    dataset, plain = plan.dataset, plan.folder.path / "trajectories.jsonl"
    if dataset.trajectories_path.suffix != ".gz":
        yield dataset.trajectories_path
        return
    files.write_lines(plain, (raw.record for raw in dataset.records_of(plan.selection.tier_ids)))
    try:
        yield plain
    finally:
        plain.unlink()
