"""Each question's result so far, kept in step with the journal."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from msgspec import structs

from sitelore.bench.folder import Journal
from sitelore.bench.judges import Grader
from sitelore.bench.records import Entry, Result
from sitelore.bench.running.reader import read

if TYPE_CHECKING:
    from sitelore.models.chat import Chat


class Ledger:
    """Threads may share it, each with its own questions."""

    def __init__(self, unanswered: Iterable[Result], journal: Journal) -> None:
        self._journal = journal
        self.results = replayed(unanswered, journal)

    def save(self, entry: Entry) -> None:
        self._journal.append(entry)
        self.results[entry.question_id] = self.results[entry.question_id].after(entry)

    def answer_and_grade(self, key: str, reader: "Chat", grader: Grader) -> None:
        """Pays only for what is missing."""
        if self.results[key].response_raw is None:
            self.save(read(reader, self.results[key]))
        result = self.results[key]
        if result.response_raw is not None and not is_graded(result, grader):
            self.save(grader.verdict(result))


def replayed(unanswered: Iterable[Result], entries: Iterable[Entry]) -> dict[str, Result]:
    """Without their errors, which are to be tried again."""
    results = {result.question_id: result for result in unanswered}
    for entry in entries:
        if entry.question_id in results:
            results[entry.question_id] = results[entry.question_id].after(entry)
    return {
        key: structs.replace(result, error=None, error_stage=None)
        for key, result in results.items()
    }


def is_graded(result: Result, grader: Grader) -> bool:
    """A `bench grade` that was stopped may have left another judge's verdict."""
    return result.score is not None and result.judge == grader.identity(result)
