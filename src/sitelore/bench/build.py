"""Screens the questions, chooses both tiers, and writes the benchmark's folder."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any

from sitelore.bench import files
from sitelore.bench.dataset import Question, read_questions
from sitelore.bench.haystacks import (
    Candidate,
    Domain,
    Haystacks,
    Needs,
    anchor_of,
    needs_of,
    read_sources,
    survey,
)
from sitelore.bench.screening import Screen
from sitelore.bench.validate import check_question
from sitelore.bench.work import Watch, unseen
from sitelore.errors import Conflict, InvalidInput
from sitelore.formats.sources import Source, find_screenshot, with_screenshots
from sitelore.models.images import read_screenshot
from sitelore.pack.markdown import count
from sitelore.store.screenshots import ScreenshotFolder

log = logging.getLogger(__name__)

REPORT = "build.json"
DEFAULT_DOMAIN = "web"
REVIEW = "review"  # a drafted question's field: what a person should check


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
    questions, out = checked_questions(recipe.questions), recipe.out
    with watch("Reading", " runs") as progress:
        candidates = survey(recipe.trajectories, questions, progress)
    by_id = {question.id: question for question in questions}
    anchors = {question.id: anchor_of(question, by_id).id for question in questions}
    needs = {key: needs_of(by_id[key], candidates) for key in dict.fromkeys(anchors.values())}
    if unread := [question.id for question in questions if question.row.get(REVIEW)]:
        log.warning(
            "%s still marked for review, such as %s.", count(len(unread), "question"), unread[0]
        )
    with files.locked(out), files.writing(out):
        if not (out / REPORT).exists():
            files.write_json(out / REPORT, {})  # marks the folder as ours
        dropped = _too_easy(recipe, questions, watch)
        if not (kept := [question for question in questions if question.id not in dropped]):
            raise InvalidInput("models answer every question with no history; write harder ones")
        tiers = _tiers(recipe, kept, anchors, needs, candidates)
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


def checked_questions(path: Path) -> list[Question]:
    questions = read_questions(path, domain=DEFAULT_DOMAIN)
    for question in questions:
        with files.placed(f"question {question.id}"):
            check_question(question, path.parent / question.image if question.image else None)
    return questions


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
    anchors: Mapping[str, str],
    needs: Mapping[str, Needs],
    candidates: Mapping[str, Candidate],
) -> dict[str, Haystacks]:
    """An anchor chooses runs even if the screening has dropped it."""
    small: Haystacks = {}
    medium: Haystacks = {}
    for name in dict.fromkeys(question.domain for question in questions):
        keys = [question.id for question in questions if question.domain == name]
        own = {anchors[key]: needs[anchors[key]] for key in keys}
        random = Random(f"{recipe.seed} small {name}")
        runs = (each for each in candidates.values() if each.domain == name)
        domain = Domain(runs, list(own.values()), random)
        small |= dict.fromkeys(keys, domain.small(recipe.small, random))
        chosen = {
            key: domain.medium(each, recipe.medium, Random(f"{recipe.seed} medium {key}"))
            for key, each in own.items()
        }
        medium |= {key: chosen[anchors[key]] for key in keys}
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
