"""Checks a run, prepares its inputs, and starts the official harness on them."""

import io
import logging
import os
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from msgspec import structs
from PIL import Image

from sitelore.bench import files, folder
from sitelore.bench.folder import FAMILY, MODES, RunFolder, StoredRun, departures, other_settings
from sitelore.bench.memories.contender import Asked, Context, Ids
from sitelore.bench.metrics import aggregate
from sitelore.bench.official import adapter
from sitelore.bench.official.bridge import QUERIES, REPLAYED, Queries, bridge, viewable
from sitelore.bench.plan import Plan, judge_arguments, reader_arguments, require_same_memory
from sitelore.bench.records import OFFICIAL_TOKENIZER, Arguments
from sitelore.bench.run import add_build, by_haystack, read_build, write_inputs
from sitelore.bench.work import Watch, unseen
from sitelore.errors import Conflict, InvalidInput, ModelUnavailable, SiteloreError
from sitelore.methods.method import METHODS
from sitelore.models.messages import Part, RequestRefused, user
from sitelore.models.settings import OPENAI_URL, Role, is_home

log = logging.getLogger(__name__)

PLANNED = "planned_args.json"  # ours; the harness writes its own only as it goes

_KEYS = {"reader": "api_key_env", "judge": "evaluator_api_key_env"}
_URL_FLAGS = {"reader": "--base-url", "judge": "--evaluator-base-url"}
_HEADERS = ("OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "OPENAI_CUSTOM_HEADERS")
_STANDARD_ERROR = 2
_LAST_WORDS = 3  # lines
_GREETING: dict[str, Any] = {"timeout": 120, "retries": 1}


class HarnessFailed(SiteloreError):
    pass


@dataclass(frozen=True)
class Harness:
    checkout: Path
    python: str
    extra_arguments: Sequence[str] = ()

    def check(self, plans: Sequence[Plan]) -> None:
        """Raises whatever can be known to stop the runs. The models are tried last."""
        if not (self.checkout / adapter.HARNESS).is_file():
            raise InvalidInput(
                f"{self.checkout} has no {adapter.HARNESS}; name your clone of LongMemEval-V2"
            )
        if not shutil.which(self.python):
            raise InvalidInput(f"there is no program {self.python}; name the harness's Python")
        for plan in plans:
            self._check_plan(plan)
        if not (waiting := [plan for plan in plans if not _has_ended(plan.folder)]):
            return
        self._try_harness(waiting[0])
        _try_models(waiting)
        if not self.extra_arguments:  # which may override any setting
            run = StoredRun(waiting[0].folder, _planned(waiting[0]), [])
            for departure in departures(run):
                log.warning("The leaderboard will not take this run: %s.", departure)
            for difference in other_settings(run):
                log.warning("Without --preset paper, %s.", difference)

    def run(self, plan: Plan, watch: Watch = unseen) -> None:
        """Does only what an earlier command has left undone."""
        with files.locked(plan.folder.path):
            if not _has_ended(plan.folder):
                self._go_on(plan, watch)
            if plan.folder.arguments().sitelore is None:
                _sign(plan.folder)

    def _check_plan(self, plan: Plan) -> None:
        if (method := plan.entrant.choice.name) not in METHODS:
            raise InvalidInput(
                f"{method!r:.80} cannot go through the harness; choose from {', '.join(METHODS)}"
            )
        if plan.workers > 1 and plan.selection.shared_haystack is None:
            raise InvalidInput("the harness takes --workers only for a shared haystack; drop it")
        if plan.models.role("reader").thinking is False and not self.extra_arguments:
            raise InvalidInput("to turn thinking off, pass the harness's own flag after --")
        given = [each.partition("=")[0] for each in self.extra_arguments if len(each) > len("--")]
        for role, flag in _URL_FLAGS.items():
            if any(map(flag.startswith, given)):  # the harness takes a flag's beginning too
                raise InvalidInput(f"{flag} would get the key of another URL; pass --{role}-url")
        _check_folder(plan)
        plan.check_questions()
        plan.check_models()

    def _try_harness(self, plan: Plan) -> None:
        trial = subprocess.run(
            self._command(plan, plan.dataset.trajectories_path),
            env=_environment(plan) | {adapter.TRIAL: OFFICIAL_TOKENIZER},
            capture_output=True,
            text=True,
            errors="replace",
        )
        if trial.returncode:
            said = "\n  ".join(trial.stderr.strip().splitlines()[-_LAST_WORDS:])
            raise HarnessFailed(
                f"the harness cannot start under {self.python}; correct the flag that it names, "
                f"or give --python an environment with its packages. It said:\n  {said}"
            )

    def _go_on(self, plan: Plan, watch: Watch) -> None:
        traits, run = plan.contender.traits, plan.folder
        limits = {"budget": traits.budget, "screenshots": traits.screenshots}
        parameters = {"method": plan.entrant.choice.name, "options": traits.options, **limits}
        haystacks = list(by_haystack(plan, plan.selection.questions))
        files.write_json(run.path / PLANNED, _planned(plan))
        with (
            plan.contender.prepared(haystacks, watch, lambda built: add_build(run, built)) as hold,
            _plain_trajectories(plan) as trajectories,
        ):

            def answer(ids: Ids, asked: Asked) -> Context:
                with hold(ids) as ask:
                    return ask(asked)

            write_inputs(plan, adapter.MEMORY_TYPE, parameters)
            _make_questions_viewable(run)
            queries = Queries(answer, run.path, len(plan.questions))
            with bridge(queries.reply) as variables:
                status = subprocess.run(
                    self._command(plan, trajectories),
                    env=_environment(plan) | variables,
                    stdout=_STANDARD_ERROR,
                ).returncode
        if not _has_ended(run):
            ended = f"the harness ended with status {status} and no result; its words are above"
            raise HarnessFailed(
                f"{queries.stopped_by or ended}. Repeat the command to go on: finished queries "
                "are kept"
            )

    def _command(self, plan: Plan, trajectories: Path) -> list[str]:
        arguments = _arguments(plan, trajectories)
        arguments |= {name: _key_variable(role) for role, name in _KEYS.items()}
        flags = [f"--{k.replace('_', '-')}={v}" for k, v in arguments.items() if v is not None]
        checkout = str(self.checkout.absolute())
        return [self.python, adapter.__file__, checkout, *flags, *self.extra_arguments]


def _has_ended(run: RunFolder) -> bool:
    return (run.path / folder.METRICS).is_file()


def _planned(plan: Plan) -> Arguments:
    return Arguments(
        domain=plan.selection.domain,
        memory_context_max_tokens=plan.max_context_tokens,
        **reader_arguments(plan.models) | judge_arguments(plan.models),
        method=plan.entrant.choice.name,
        tier=plan.selection.tier,
        sitelore=plan.provenance(harness="official", tokenizer=OFFICIAL_TOKENIZER),
    )


def _check_folder(plan: Plan) -> None:
    """Until the harness has ended only packs are kept, so the reader and the judge may change."""
    run, wanted = plan.folder, _planned(plan)
    earlier = None
    if (run.path / PLANNED).is_file():
        earlier = files.read_json(run.path / PLANNED, Arguments)
    if (run.path / folder.JOURNAL).exists() or (
        _has_ended(run)
        and not (
            earlier and _is_same(earlier, wanted) and run.haystacks() == plan.selection.haystacks
        )
    ):
        raise Conflict(
            f"{run.path} holds another run, which the harness would overwrite; "
            "pass another --name or --domain"
        )
    if earlier and next(folder.read_journal(run.path / QUERIES), None):
        require_same_memory(run, earlier, wanted)


def _is_same(earlier: Arguments, wanted: Arguments) -> bool:
    """In what shapes a result. A server may have moved since."""
    free = ("started_at_utc", "base_url", "evaluator_base_url")
    wanted = structs.replace(wanted, **{name: getattr(earlier, name) for name in free})
    return earlier == files.parse(files.to_json(wanted).encode(), Arguments, PLANNED)


def _try_models(plans: Sequence[Plan]) -> None:
    """A few tokens each. The harness first calls the reader and the judge after the last query."""
    models, traits = plans[0].models, plans[0].contender.traits
    questions = [result for plan in plans for result in plan.unanswered()]
    parts: list[Part] = ["Reply with OK."]
    if "embedder" in traits.method_models:
        models.embedder().embed(["OK"])
    roles = ["controller"] * ("controller" in traits.method_models)
    for role in roles + ["judge"] * any(map(plans[0].grader.calls_judge, questions)):
        # Some servers refuse to think within so few tokens.
        models.chat(role).complete([user(*parts)], max_tokens=1024, **_GREETING)
    has_screenshots = traits.screenshots and plans[0].dataset.has_screenshots
    if has_screenshots or any(each.question_image for each in questions):
        Image.new("RGB", (64, 64)).save(image := io.BytesIO(), "PNG")
        parts.append(image.getvalue())
    try:
        models.chat("reader").complete([user(*parts)], max_tokens=16, **_GREETING)
    except RequestRefused as refusal:
        raise ModelUnavailable(f"{refusal}. The harness would score each refusal as 0") from None


def _key_variable(role: str) -> str:
    return f"SITELORE_{role.upper()}_KEY"


def _environment(plan: Plan) -> dict[str, str]:
    """Keys go this way, so that they are in no process list and no file.

    The harness's client would send a key to OPENAI_BASE_URL, and headers to any URL.
    """
    roles = {name: plan.models.role(name) for name in _KEYS}
    shared = _HEADERS if all(is_home(role.base_url) for role in roles.values()) else ()
    withheld = ("OPENAI_", "SITELORE_")
    kept = {k: v for k, v in os.environ.items() if k in shared or not k.startswith(withheld)}
    return kept | {_key_variable(name): role.api_key or "none" for name, role in roles.items()}


def _make_questions_viewable(run: RunFolder) -> None:
    rows = run.questions()
    for asked in (row["question"] for row in rows if isinstance(row["question"], dict)):
        asked["image"] = viewable(Path(asked["image"]), run.path)
    files.write_json(run.path / folder.QUESTIONS, rows)


def _sign(run: RunFolder) -> None:
    """A kill may come at any point, so the arguments, which mark the run as ours, come last."""
    rows = list(files.read_lines(run.path / folder.RESULTS, dict[str, Any]))
    metrics = run.metrics() | {"memory_build": read_build(run)}
    if replayed := [row for row in rows if REPLAYED in (row["memory_post_query_metadata"] or ())]:
        for row in replayed:  # the harness timed a look-up, which would flatter the method
            row["memory_query_duration_seconds"] = row["memory_post_query_metadata"][REPLAYED]
        files.write_lines(run.path / folder.RESULTS, rows)
        metrics["memory_query"] = aggregate(run.results())["memory_query"]
    run.write_metrics(metrics)
    planned = files.read_json(run.path / PLANNED, Arguments)
    ours = planned.sitelore and structs.replace(planned.sitelore, mode=planned.method)
    method = FAMILY if planned.method in MODES else planned.method
    run.amend_arguments(method=method, tier=planned.tier, sitelore=ours)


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
