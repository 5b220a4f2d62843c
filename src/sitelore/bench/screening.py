"""Tries each question on models that have no history."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from msgspec import structs

from sitelore.bench import files
from sitelore.bench.dataset import Question
from sitelore.bench.folder import Journal
from sitelore.bench.judges import Grader
from sitelore.bench.reader import logged_messages
from sitelore.bench.records import Result
from sitelore.bench.run import Ledger
from sitelore.bench.work import Watch
from sitelore.errors import ModelUnavailable
from sitelore.methods.method import do_each
from sitelore.models.roles import Models

SCREENING = "screening.jsonl"


@dataclass(frozen=True)
class Screen:
    """The `names` are models at the reader's endpoint, called with the reader's settings."""

    names: Sequence[str]
    grader: Grader

    def passed(
        self, questions: Sequence[Question], root: Path, out: Path, watch: Watch
    ) -> dict[str, list[str]]:
        """For each question, the models that got it right."""
        tried = self.tried(questions, root, out, watch)
        return {key: [name for name in own if own[name].score] for key, own in tried.items()}

    def tried(
        self, questions: Sequence[Question], root: Path, out: Path, watch: Watch
    ) -> dict[str, dict[str, Result]]:
        """For each question, each model's graded answer. No call is paid for twice."""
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
        return {q.id: {name: results[q.id, name] for name in self.names} for q in questions}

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
