"""Screens the questions, chooses both tiers, and writes the benchmark's folder."""

import logging
import re
from collections import Counter, defaultdict, deque
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from random import Random
from typing import Any

from msgspec import structs

from sitelore.bench import files
from sitelore.bench.dataset import EvidenceGroup, Question, read_questions
from sitelore.bench.folder import Journal
from sitelore.bench.judges import Grader
from sitelore.bench.metrics import is_found, normalise
from sitelore.bench.reader import logged_messages
from sitelore.bench.records import Result
from sitelore.bench.run import Ledger
from sitelore.bench.validate import check_question
from sitelore.bench.work import Watch, unseen
from sitelore.errors import Conflict, InvalidInput, ModelUnavailable
from sitelore.formats.files import read_paths
from sitelore.formats.sources import Problem, Source, find_screenshot, with_screenshots
from sitelore.methods.method import Progress, do_each
from sitelore.models.images import read_screenshot
from sitelore.models.roles import Models
from sitelore.sites import default_site, host_of
from sitelore.store.screenshots import ScreenshotFolder
from sitelore.trajectory import Outcome, Trajectory

_VALUE = re.compile(r"""["“][^"”]*["”]|(?<!\w)'[^']*'(?!\w)|\S*\d\S*""")
_TASK_WORDS = 4

SCREENING = "screening.jsonl"


log = logging.getLogger(__name__)

REPORT = "build.json"
DEFAULT_DOMAIN = "web"

Haystacks = dict[str, list[str]]


@dataclass(frozen=True)
class Candidate:
    id: str
    domain: str
    outcome: Outcome | None
    task: tuple[str, ...]  # its site and how its goal opens; runs of one task look alike
    holds: frozenset[EvidenceGroup]


@dataclass(frozen=True)
class Needs:
    """A haystack must have one run of each of the `parts`. No filler may be among `bearers`."""

    parts: list[frozenset[str]]
    bearers: frozenset[str]


def read_sources(paths: Iterable[Path]) -> Iterator[Source]:
    """A run that is left out might be the one that bears an answer, so a bad one stops the work."""
    for source in read_paths(paths):
        if isinstance(source, Problem):
            raise InvalidInput(str(source))
        yield source


def survey(
    paths: Sequence[Path], questions: Sequence[Question], progress: Progress
) -> dict[str, Candidate]:
    domains = {question.domain for question in questions}
    groups = {group for question in questions for group in question.evidence}
    candidates: dict[str, Candidate] = {}
    for source in read_sources(paths):
        run = source.trajectory
        if run.id in candidates:
            raise InvalidInput(f"{source.place}: the id {run.id} is used twice; change one")
        domain = run.to_dict().get("domain")
        if domain is None and len(domains) > 1:
            raise InvalidInput(f'{source.place}: the questions have several domains; add "domain"')
        holds = _held(run, groups)
        domain = str(min(domains) if domain is None else domain)
        candidates[run.id] = Candidate(run.id, domain, run.outcome, _task(run), holds)
        progress(1, 0)
    return candidates


def needs_of(question: Question, candidates: Mapping[str, Candidate]) -> Needs:
    """The parts come from the surest label that it has: `bearers`, `sources` or `evidence`."""
    own = {key: each for key, each in candidates.items() if each.domain == question.domain}
    listed = [frozenset(runs) for runs in question.bearers]
    sourced = [frozenset([run]) for run in question.source_runs]
    found = [
        frozenset(key for key, each in own.items() if group in each.holds)
        for group in question.evidence
    ]
    if unknown := frozenset[str]().union(*listed, *sourced) - own.keys():
        raise InvalidInput(
            f"question {question.id} names {min(unknown)}, which is no trajectory of the domain "
            f"{question.domain}; correct its label"
        )
    parts = listed or sourced or found
    if not (parts and all(parts)):
        raise InvalidInput(
            f"no trajectory is known to answer question {question.id}; give it `sources`, "
            "`bearers`, or `evidence` that stands on a recorded page"
        )
    return Needs(parts, frozenset[str]().union(*listed, *sourced, *found))


def _held(run: Trajectory, groups: set[EvidenceGroup]) -> frozenset[EvidenceGroup]:
    if not groups:
        return frozenset()
    steps = [f"{state.action or ''} {state.thought or ''}" for state in run.states]
    texts = {" ".join([run.goal, *steps]), *(state.text for state in run.states)}
    pages = list(map(normalise, texts))
    return frozenset(group for group in groups if any(is_found(group, page) for page in pages))


def _task(run: Trajectory) -> tuple[str, ...]:
    site = run.site or default_site(host_of(run.states[0].url))
    return site, *_VALUE.sub(" ", run.goal).casefold().split()[:_TASK_WORDS]


@dataclass(frozen=True)
class Screen:
    """The `names` are models at the reader's endpoint, called with the reader's settings."""

    names: Sequence[str]
    grader: Grader

    def passed(
        self, questions: Sequence[Question], root: Path, out: Path, watch: Watch
    ) -> dict[str, list[str]]:
        """For each question, the models that got it right. No call is paid for twice."""
        readers = {name: self._reader(name) for name in self.names}
        trials = {
            (question.id, name): self._trial(question, readers[name], root)
            for question in questions
            for name in self.names
        }
        chats = {name: models.chat("reader") for name, models in readers.items()}
        if any(map(self.grader.calls_judge, trials.values())):
            self.grader.models.chat("judge")
        ledger = Ledger(trials.values(), Journal(out / SCREENING))

        def attempt(trial: tuple[str, str]) -> None:
            ledger.answer_and_grade(trials[trial].question_id, chats[trial[1]], self.grader)

        with watch("Screening", " answers") as progress:
            do_each(attempt, list(trials), self.grader.models.role("reader").concurrency, progress)
        results = {trial: ledger.results[each.question_id] for trial, each in trials.items()}
        if errors := [result.error for result in results.values() if result.error]:
            raise ModelUnavailable(
                f"{len(errors)} of {len(results)} trials failed, and repeating the command tries "
                f"those again: {errors[0]}"
            )
        return {q.id: [name for name in self.names if results[q.id, name].score] for q in questions}

    def _reader(self, name: str) -> Models:
        return Models({"reader": asdict(self.grader.models.role("reader")) | {"model": name}})

    def _trial(self, question: Question, reader: Models, root: Path) -> Result:
        """Its id changes with all that could change its outcome."""
        image = root / question.image if question.image else None
        instructions = self.grader.prompts["closed-book"]
        asked = (instructions, question.question, image and files.file_hash(image))
        gold = (question.answer, question.eval_function)
        digest = files.value_hash([asked, gold, reader.describe("reader")])
        result = Result.unanswered(0, question, image, [])
        return structs.replace(
            result,
            question_id=f"{question.id} {reader.role('reader').model} {digest[:12]}",
            prompt_messages=logged_messages(instructions, result),
        )


def haystack(
    needs: Sequence[Needs], candidates: Mapping[str, Candidate], size: int, random: Random
) -> list[str]:
    """Shuffled. It is larger than `size` if the core is, and smaller if the fillers run out."""
    chosen = core([part for each in needs for part in each.parts], random)
    bearers = frozenset[str]().union(*(each.bearers for each in needs))
    others = [candidates[key] for key in sorted(candidates) if key not in bearers]
    chosen += _fillers([candidates[key] for key in chosen], others, size - len(chosen), random)
    random.shuffle(chosen)
    return chosen


def core(parts: Collection[frozenset[str]], random: Random) -> list[str]:
    """A run of each part, chosen greedily, with none that the others make needless."""
    chosen, unmet = [], list(parts)
    while unmet:
        covers = Counter(run for part in unmet for run in part)
        most = max(covers.values())
        chosen.append(best := random.choice(sorted(run for run in covers if covers[run] == most)))
        unmet = [part for part in unmet if best not in part]
    for run in list(chosen):
        rest = set(chosen) - {run}
        if all(part & rest for part in parts):
            chosen.remove(run)
    return chosen


def _fillers(
    present: Sequence[Candidate], others: Sequence[Candidate], wanted: int, random: Random
) -> list[str]:
    """Each has whichever outcome the haystack has less of. Runs with none come in last."""
    queues = {
        outcome: deque(_varied((each for each in others if each.outcome == outcome), random))
        for outcome in ("success", "failure", None)
    }
    counts, chosen = Counter[str | None](each.outcome for each in present), list[str]()
    while len(chosen) < wanted and (left := [outcome for outcome in queues if queues[outcome]]):
        outcome = min(left, key=lambda outcome: (outcome is None, counts[outcome]))
        chosen.append(queues[outcome].popleft())
        counts[outcome] += 1
    return chosen


def _varied(candidates: Iterable[Candidate], random: Random) -> list[str]:
    """In random order, except that no task has a second turn before each has had one."""
    shuffled = list(candidates)
    random.shuffle(shuffled)
    turns = defaultdict[int, list[str]](list)
    seen = Counter[tuple[str, ...]]()
    for each in shuffled:
        turns[seen[each.task]].append(each.id)
        seen[each.task] += 1
    for turn in turns.values():  # else the commonest tasks would lead each turn
        random.shuffle(turn)
    return [key for turn in turns.values() for key in turn]


@dataclass(frozen=True, kw_only=True)
class Recipe:
    questions: Path
    trajectories: Sequence[Path]
    out: Path
    small: int
    medium: int
    seed: int
    screen: Screen | None


def build(recipe: Recipe, watch: Watch = unseen) -> dict[str, Any]:
    """Every label is checked before a model is called. Returns what `build.json` holds."""
    _require_own_folder(recipe)
    root, out = recipe.questions.parent, recipe.out
    questions = read_questions(recipe.questions, domain=DEFAULT_DOMAIN)
    for question in questions:
        with files.placed(f"question {question.id}"):
            check_question(question, root / question.image if question.image else None)
    with watch("Reading", " runs") as progress:
        candidates = survey(recipe.trajectories, questions, progress)
    needs = {question.id: needs_of(question, candidates) for question in questions}
    with files.locked(out), files.writing(out):
        if not (out / REPORT).exists():
            files.write_json(out / REPORT, {})  # marks the folder as ours
        dropped = _too_easy(recipe, questions, watch)
        if not (kept := [question for question in questions if question.id not in dropped]):
            raise InvalidInput("models answer every question with no history; write harder ones")
        tiers = _tiers(recipe, kept, needs, candidates)
        used = {key for tier in tiers.values() for ids in tier.values() for key in ids}
        _write(recipe, kept, tiers, {key: candidates[key].domain for key in used})
        report = {
            "seed": recipe.seed,
            "filter_models": recipe.screen.names if recipe.screen else [],
            "questions": len(kept),
            "dropped": dropped,
            "trajectories": len(used),
            "tiers": {name: _describe(tier, candidates) for name, tier in tiers.items()},
        }
        files.write_json(out / REPORT, report)
    return report


def _require_own_folder(recipe: Recipe) -> None:
    out = recipe.out.resolve()
    inputs = [path.resolve() for path in (recipe.questions, *recipe.trajectories)]
    if any(path.is_relative_to(out) or out.is_relative_to(path) for path in inputs):
        raise InvalidInput(f"{recipe.out} overlaps the input; give --out a folder apart from it")
    if any(out.glob("[!.]*")) and not (out / REPORT).is_file():
        raise Conflict(f"{recipe.out} holds other files; give --out a new folder")


def _too_easy(recipe: Recipe, questions: Sequence[Question], watch: Watch) -> dict[str, list[str]]:
    """The paper kept a question if two of its four models failed it: here, at least half."""
    if recipe.screen is None:
        return {}
    passed = recipe.screen.passed(questions, recipe.questions.parent, recipe.out, watch)
    return {
        key: names for key, names in passed.items() if 2 * len(names) > len(recipe.screen.names)
    }


def _tiers(
    recipe: Recipe,
    questions: Sequence[Question],
    needs: Mapping[str, Needs],
    candidates: Mapping[str, Candidate],
) -> dict[str, Haystacks]:
    """Each haystack has its own seed, so one question's does not hang on the others."""
    small: Haystacks = {}
    medium: Haystacks = {}
    for domain in dict.fromkeys(question.domain for question in questions):
        keys = [question.id for question in questions if question.domain == domain]
        own = {key: each for key, each in candidates.items() if each.domain == domain}
        random = Random(f"{recipe.seed} small {domain}")
        small |= dict.fromkeys(keys, haystack([needs[k] for k in keys], own, recipe.small, random))
        for key in keys:
            random = Random(f"{recipe.seed} medium {key}")
            medium[key] = haystack([needs[key]], own, recipe.medium, random)
    return {"small": small, "medium": medium}


def _describe(tier: Haystacks, candidates: Mapping[str, Candidate]) -> dict[str, Any]:
    sizes = [len(ids) for ids in tier.values()]
    outcomes = [candidates[key].outcome for ids in tier.values() for key in ids]
    shares = {name: outcomes.count(name) / len(outcomes) for name in ("success", "failure")}
    return {"smallest": min(sizes), "largest": max(sizes), **shares}


def _write(
    recipe: Recipe,
    questions: Sequence[Question],
    tiers: Mapping[str, Haystacks],
    domains: Mapping[str, str],
) -> None:
    """The questions go last, since a folder without them is not taken for a benchmark."""
    root, out = recipe.questions.parent, recipe.out
    (out / "questions.jsonl").unlink(missing_ok=True)
    files.write_lines(out / "trajectories.jsonl", _records(recipe, domains))
    for name, tier in tiers.items():
        files.write_json(out / "haystacks" / f"lme_v2_{name}.json", tier)
    rows = []
    for question in questions:
        image = question.image and _copied(root / question.image, out, "question_images")
        rows.append({**question.row, "image": image})
    files.write_lines(out / "questions.jsonl", rows)


def _records(recipe: Recipe, domains: Mapping[str, str]) -> Iterator[dict[str, Any]]:
    for source in read_sources(recipe.trajectories):
        if (key := source.trajectory.id) in domains:
            run = with_screenshots(source.trajectory, _screenshots(source, recipe.out))
            yield run.to_dict() | {"id": key, "domain": domains[key]}


def _screenshots(source: Source, out: Path) -> dict[int, str | None]:
    copies: dict[int, str | None] = {}
    for index, state in enumerate(source.trajectory.states):
        if state.screenshot:
            copies[index] = None
            with suppress(InvalidInput):
                if found := find_screenshot(state.screenshot, source.folder):
                    copies[index] = _copied(found, out, "screenshots")
    if lost := sum(copy is None for copy in copies.values()):
        log.warning("%s: %d screenshots could not be read, and are left out.", source.place, lost)
    return copies


def _copied(image: Path | bytes, out: Path, folder: str) -> str:
    """Named by its content, since an id may be no name for a file."""
    screenshot, copies = read_screenshot(image), ScreenshotFolder(out / folder)
    copies.put(screenshot)
    return copies.path(screenshot.name).relative_to(out).as_posix()
