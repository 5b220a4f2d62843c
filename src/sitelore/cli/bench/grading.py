"""`sitelore bench grade`."""

import shutil
from pathlib import Path

import click

from sitelore.bench import files
from sitelore.bench.folder import (
    ARGUMENTS,
    INPUTS,
    JOURNAL,
    METRICS,
    RESULTS,
    RunFolder,
    read_journal,
)
from sitelore.bench.points import find_runs
from sitelore.bench.prompts import Prompts
from sitelore.bench.records import Result
from sitelore.bench.regrading import regrade
from sitelore.cli import options
from sitelore.cli.bench.planning import prompts_option
from sitelore.cli.bench.tables import say_runs
from sitelore.cli.model_options import model_options
from sitelore.cli.output import progress_bar, warn
from sitelore.errors import Conflict, InvalidInput
from sitelore.models.roles import Models


@click.command()
@click.argument("runs", metavar="RUN...", nargs=-1, required=True, type=Path)
@click.option("--out", metavar="DIR", type=Path, help="Grade copies of the runs, made here.")
@prompts_option
@click.option("--again", is_flag=True, help="Ask the judge even where it has already ruled.")
@model_options("judge")
@options.as_json
def grade(
    runs: tuple[Path, ...],
    out: Path | None,
    prompts: Prompts,
    again: bool,
    models: Models,
    as_json: bool,
) -> None:
    """Grade stored runs again, without repeating their packs or answers.

    RUN is a run's folder, or a folder of runs.
    """
    folders = [_copy(run, out) if out else _in_place(run) for run in find_runs(runs)]
    results: list[Result] = []
    for folder in folders:
        before = {each.question_id: each.score for each in folder.results()}
        with progress_bar("Grading", " answers") as progress:
            after = regrade(folder, models, prompts, again=again, progress=progress)
        changed = sum(each.score != before[each.question_id] for each in after)
        warn(f"{folder.path}: {changed} of {len(after)} verdicts changed.")
        results += after
    say_runs(folders, results, as_json)


def _in_place(run: RunFolder) -> RunFolder:
    """Our verdicts stay in the journal. Those of the official harness would be lost."""
    if next(read_journal(run.path / JOURNAL), None) is None:
        raise InvalidInput(
            f"{run.path} has no journal, so grading would replace its verdicts for good; "
            "pass --out DIR to grade a copy"
        )
    return run


def _copy(run: RunFolder, out: Path) -> RunFolder:
    """An earlier copy is kept, with the verdicts that it has paid for."""
    copy = RunFolder(out / run.path.resolve().name)
    if copy.path.resolve() == run.path.resolve():
        return _in_place(run)
    answers = _answers(run)
    if (copy.path / ARGUMENTS).exists():
        if _answers(copy) != answers:
            raise Conflict(f"{copy.path} holds other answers than {run.path}; choose another --out")
        return copy
    with files.writing(copy.path):
        copy.path.mkdir(parents=True, exist_ok=True)
        if (run.path / INPUTS).is_dir():
            shutil.copytree(run.path / INPUTS, copy.path / INPUTS, dirs_exist_ok=True)
        for name in (RESULTS, METRICS, JOURNAL, ARGUMENTS):  # the last makes it a run
            if (run.path / name).is_file():
                shutil.copyfile(run.path / name, copy.path / name)
    return copy


def _answers(run: RunFolder) -> dict[str, str | None]:
    return {each.question_id: each.response_raw for each in run.results()}
