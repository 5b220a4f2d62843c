"""A report's tables, for the terminal."""

import textwrap
from collections import Counter
from collections.abc import Sequence

from sitelore.bench.folder import RunFolder
from sitelore.bench.points import read_points
from sitelore.bench.records import Result
from sitelore.bench.report.figures import Figures, figures
from sitelore.bench.report.rates import Rate
from sitelore.bench.report.tables import Table, caveats, tables
from sitelore.cli.output import say, say_json, table, warn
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
