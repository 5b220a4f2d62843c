"""`sitelore bench goals`, `distractors`, `twins` and `bearers`: aids for writing questions."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import cast

import click

from sitelore.bench.drafts.bearers import Search
from sitelore.bench.drafts.desk import Desk, Outcome
from sitelore.bench.drafts.goals import draft_goals
from sitelore.bench.drafts.questions import draft_distractors, draft_twins
from sitelore.bench.judges import Prompts
from sitelore.cli import options
from sitelore.cli.bench.data import filter_models, make_screen
from sitelore.cli.bench.plan import prompts_option
from sitelore.cli.options import model_options
from sitelore.cli.output import progress_bar, say, say_json, warn
from sitelore.errors import InvalidInput
from sitelore.methods.method import read_options
from sitelore.methods.paper.coding.output import AgentOptions
from sitelore.models.roles import Models
from sitelore.pack.markdown import count

_REMARKS_SHOWN = 10

_questions = click.argument("questions", type=Path)
_trajectories = click.argument("trajectories", nargs=-1, required=True, type=Path)
_out = click.option(
    "--out",
    "desk",
    metavar="FILE",
    type=click.Path(dir_okay=False, path_type=Path),
    required=True,
    callback=lambda context, parameter, given: Desk(given, progress_bar),
    help="A new file to write.",
)


@click.command
@_trajectories
@_out
@model_options("controller")
@options.as_json
def goals(trajectories: Sequence[Path], desk: Desk, models: Models, as_json: bool) -> None:
    """Take the routes out of the goals of TRAJECTORIES, and out of their copies on pages."""
    _say(draft_goals(trajectories, models, desk), "rewritten goal", desk, as_json)


@click.command
@_questions
@_out
@filter_models
@click.option(
    "--most",
    metavar="N",
    type=click.IntRange(2, 25),
    default=3,
    show_default=True,
    help="The most wrong options for a question.",
)
@prompts_option
@model_options("reader")
@options.as_json
def distractors(
    questions: Path,
    desk: Desk,
    names: Sequence[str],
    most: int,
    prompts: Prompts,
    models: Models,
    as_json: bool,
) -> None:
    """Make QUESTIONS multiple choices, from the wrong answers of models with no history."""
    if len(set(names)) < 2:
        raise InvalidInput("each model gives one wrong answer; pass --filter-model twice or more")
    outcome = draft_distractors(questions, make_screen(names, models, prompts), most, desk)
    _say(outcome, "multiple choice", desk, as_json)


@click.command
@_questions
@_trajectories
@_out
@model_options("controller")
@options.as_json
def twins(
    questions: Path, trajectories: Sequence[Path], desk: Desk, models: Models, as_json: bool
) -> None:
    """Give each of QUESTIONS a twin with a false premise, from its pages in TRAJECTORIES."""
    _say(draft_twins(questions, trajectories, models, desk), "new twin", desk, as_json)


@click.command
@_questions
@_trajectories
@_out
@click.option(
    "--batch",
    metavar="N",
    type=click.IntRange(1),
    default=4,
    show_default=True,
    help="Questions that the agent gets at once.",
)
@click.option("--no-screenshots", is_flag=True, help="Accept evidence that has no screenshot.")
@options.method_options
@options.as_json
def bearers(
    questions: Path,
    trajectories: Sequence[Path],
    desk: Desk,
    batch: int,
    no_screenshots: bool,
    method_options: Mapping[str, str],
    as_json: bool,
) -> None:
    """Have a coding agent find the TRAJECTORIES that bear the answers to QUESTIONS."""
    settings = cast(AgentOptions, read_options("the agent", AgentOptions, method_options))
    outcome = Search(settings, batch, not no_screenshots).draft(questions, trajectories, desk)
    _say(outcome, "newly labelled question", desk, as_json)


def _say(outcome: Outcome, noun: str, desk: Desk, as_json: bool) -> None:
    if as_json:
        say_json(asdict(outcome))
        return
    for key, reason in list(outcome.left.items())[:_REMARKS_SHOWN]:
        warn(f"{key} is left as it was: {reason}.")
    if len(outcome.left) > _REMARKS_SHOWN:
        warn(f"So are {len(outcome.left) - _REMARKS_SHOWN} more; --json lists all.")
    say(f"Wrote {desk.out}, with {count(outcome.drafted, noun)}.")
    if outcome.review:
        say(f"Read the field `review` of {count(len(outcome.review), 'question')}, and remove it.")
