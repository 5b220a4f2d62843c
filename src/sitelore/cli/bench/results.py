"""`sitelore bench grade`, `report` and `package`: what is done with a stored run."""

import shutil
import textwrap
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import click
import msgspec
from click import option

from sitelore.bench import files
from sitelore.bench.files import write_text
from sitelore.bench.folder import (
    ARGUMENTS,
    INPUTS,
    JOURNAL,
    METRICS,
    OFFICIAL_QUESTIONS,
    RESULTS,
    WHEREABOUTS,
    RunFolder,
    failed_queries,
    find_runs,
    other_settings,
    read_journal,
    read_points,
)
from sitelore.bench.judges import Prompts
from sitelore.bench.leaderboard import Submission, gather
from sitelore.bench.metrics import PUBLISHED
from sitelore.bench.records import Result
from sitelore.bench.regrade import regrade
from sitelore.bench.report.page import PACK_CHARACTERS, render
from sitelore.bench.report.summary import Figures, Rate, figures
from sitelore.bench.report.tables import Table, caveats, duration, tables
from sitelore.cli import options
from sitelore.cli.bench.plan import prompts_option
from sitelore.cli.options import model_options
from sitelore.cli.output import progress_bar, say, say_json, table, warn
from sitelore.errors import Conflict, InvalidInput
from sitelore.models.roles import Models
from sitelore.pack.markdown import count

_WIDTH = 100
_ERRORS_SHOWN = 5


def say_runs(runs: Sequence[RunFolder], results: Sequence[Result], as_json: bool) -> None:
    """How a command that ran or graded these ends: with status 1 if a question failed."""
    if as_json:
        say_json([{"run": each.path, "metrics": each.metrics()} for each in runs])
    else:
        say(as_text(figures(read_points(runs))))
        warn("\n".join(f"Wrote {each.path}" for each in runs))
    if causes := Counter(f"{each.error_stage}: {each.error}" for each in results if each.error):
        for cause, times in causes.most_common(_ERRORS_SHOWN):
            warn(f"{count(times, 'error')} in the {cause}")
        failed = count(causes.total(), "question")
        warn(f"{failed} failed, and no score counts them. Repeat the command to try them again.")
        raise SystemExit(1)


def as_text(report: Figures) -> str:
    paragraphs = list(map(_table, tables(report)))
    if notes := caveats(report.points):
        wrapped = [textwrap.fill(note, _WIDTH, subsequent_indent="  ") for note in notes]
        paragraphs.append("\n".join(["* Not comparable with the published figures", *wrapped]))
    return "\n\n".join(paragraphs)


def _table(shown: Table) -> str:
    heading = textwrap.fill(f"{shown.title}. {shown.note}" if shown.note else shown.title, _WIDTH)
    rows = [shown.header, *([_cell(cell) for cell in row] for row in shown.rows)]
    return f"{heading}\n{textwrap.indent(table(rows), '  ')}"


def _cell(cell: str | Rate) -> str:
    if isinstance(cell, str):
        return cell
    return f"{100 * cell.value:.1f} ({100 * cell.low:.0f}-{100 * cell.high:.0f})"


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
        for name in (RESULTS, METRICS, JOURNAL, WHEREABOUTS, ARGUMENTS):  # the last makes it a run
            if (run.path / name).is_file():
                shutil.copyfile(run.path / name, copy.path / name)
    return copy


def _answers(run: RunFolder) -> dict[str, str | None]:
    return {each.question_id: each.response_raw for each in run.results()}


@click.command()
@click.argument("runs", metavar="RUN...", nargs=-1, required=True, type=Path)
@click.option(
    "--out",
    metavar="FILE",
    type=click.Path(dir_okay=False, path_type=Path),
    default="report.html",
    show_default=True,
    help="Where to write the page.",
)
@click.option(
    "--baseline",
    "baselines",
    metavar="NAME",
    multiple=True,
    help="A run to compare the others with. Repeatable.  [default: the first]",
)
@click.option(
    "--whole-packs", is_flag=True, help=f"Show more of a pack than {PACK_CHARACTERS:,} characters."
)
@options.as_json
def report(
    runs: tuple[Path, ...], out: Path, baselines: tuple[str, ...], whole_packs: bool, as_json: bool
) -> None:
    """Print the figures of stored runs, and write them as one HTML page.

    RUN is a run's folder, or a folder of runs.
    """
    points = read_points(_finished(find_runs(runs)))
    found = figures(points, baselines)
    if as_json:
        say_json(msgspec.to_builtins(found))
    else:
        say(as_text(found))
    write_text(out, render(points, found, whole_packs))
    warn(f"Wrote {out}.")


def _finished(runs: list[RunFolder]) -> list[RunFolder]:
    """One run that is under way should not hide the others."""
    if not (finished := [run for run in runs if run.is_finished]):
        return runs
    for run in runs:
        if run not in finished:
            warn(f"{run.path} has no results yet, and is left out.")
    return finished


@click.command()
@click.argument("runs", metavar="[POINT=]RUN...", nargs=-1, required=True)
@option("--name", metavar="NAME", required=True, help="The submission's name.")
@option("--description", metavar="FILE", type=Path, required=True, help="The system, in Markdown.")
@option("--code", metavar="FILE", type=Path, required=True, help="The method's one code file.")
@option("--out", metavar="DIR", type=Path, default=".", help="Where to write NAME.tar.gz.")
@option("--method", metavar="NAME", help="The method's name.  [default: that of the runs]")
@option("--tier", type=click.Choice(list(PUBLISHED)), help="[default: that of the runs]")
@option("--force", is_flag=True, help="Replace an existing archive.")
@options.as_json
def package(
    runs: tuple[str, ...],
    name: str,
    description: Path,
    code: Path,
    out: Path,
    method: str | None,
    tier: str | None,
    force: bool,
    as_json: bool,
) -> None:
    """Check runs of the official harness, and write the leaderboard's archive.

    RUN is a run's folder, or a folder of runs. A web run and an enterprise run with the same
    name, or given the same POINT, make one operating point.
    """
    submission = Submission(name, gather(map(_named, runs), tier), description, code, method)
    overview = submission.write(out, force)
    if (count := len(submission.points[0].results)) != OFFICIAL_QUESTIONS:
        warn(f"The data has {count} questions; the leaderboard's has {OFFICIAL_QUESTIONS}.")
    for run in (run for point in submission.points for run in point.runs):
        for difference in (*other_settings(run), *failed_queries(run)):
            warn(f"{run.path}: {difference}.")
    if as_json:
        say_json(overview)
        return
    rows = [
        [each["name"], f"{each['overall_full_set']:.1%}", duration(each["lafs_latency_seconds"])]
        for each in overview["operating_points"]
    ]
    say(table([["Operating point", "Accuracy", "Query"], *rows]))
    say(f"LAFS gain on the {overview['tier']} tier: {overview['lafs']['lafs_gain']:.2f}")
    say(f"Wrote {out / submission.archive_name}.")


def _named(argument: str) -> tuple[str | None, Path]:
    name, _, path = argument.partition("=")
    return (name, Path(path)) if path and not Path(argument).exists() else (None, Path(argument))
