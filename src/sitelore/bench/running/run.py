"""Takes a plan through its stages, doing only what its journal lacks."""

from functools import partial
from pathlib import Path

from msgspec import structs

from sitelore.bench import files
from sitelore.bench.folder import ARGUMENTS, METRICS, RESULTS
from sitelore.bench.recall import recalled, text_of
from sitelore.bench.records import ContextItem, Result
from sitelore.bench.running import outputs
from sitelore.bench.running.ledger import Ledger, is_graded
from sitelore.bench.running.plan import Plan
from sitelore.bench.running.reader import logged_messages, system_prompt, truncated
from sitelore.bench.running.resuming import resumed
from sitelore.bench.running.retrieval import retrieve
from sitelore.bench.work import Watch, unseen
from sitelore.methods.threads import do_each


def check(plan: Plan) -> None:
    """Raises whatever can be known to stop the run, before any work is done."""
    plan.check_questions()
    plan.check_models()
    resumed(plan.folder, plan.arguments(), plan.questions)


def run(plan: Plan, watch: Watch = unseen) -> list[Result]:
    """Every pack is made before the reader starts, so that the reader's load is in no timing."""
    with plan.folder.journal() as journal:
        _begin(plan)
        ledger = Ledger(plan.unanswered(), journal)
        results = ledger.results
        if unasked := [plan.questions[key] for key, each in results.items() if not each.has_pack]:
            retrieve(plan, unasked, ledger.save, watch)
        packed = [key for key, each in results.items() if each.has_pack]
        with watch("Counting", " packs") as progress:
            for done, key in enumerate(packed, 1):
                results[key] = with_prompt(plan, results[key])
                progress(1, len(packed) - done)
        outputs.write_prompts(plan, list(results.values()))
        if plan.has_reader:
            reader = plan.models.chat("reader")
            finish = partial(ledger.answer_and_grade, reader=reader, grader=plan.grader)
            ungraded = [key for key in packed if not is_graded(results[key], plan.grader)]
            with watch("Answering", " questions") as progress:
                do_each(finish, ungraded, reader.role.concurrency, progress)
        outputs.write_results(plan, list(results.values()))
    return list(results.values())


def with_prompt(plan: Plan, result: Result) -> Result:
    """The result as the reader is to see it, and whether that holds the labelled evidence."""
    question = plan.questions[result.question_id]
    result = structs.replace(result, memory_context=[_here(plan, i) for i in result.memory_context])
    with files.reading(plan.folder.path / "images"):
        result = truncated(result, plan.counter, plan.max_context_tokens)
    text = text_of(result.memory_context)[: outputs.recall_window(plan)]
    return structs.replace(
        result,
        prompt_messages=logged_messages(system_prompt(plan.prompts, question), result),
        evidence_recalled=recalled(question.evidence, text) if question.evidence else None,
    )


def _here(plan: Plan, item: ContextItem) -> ContextItem:
    """The folder may have been moved since the pack was saved."""
    if item["type"] == "text":
        return item
    return {"type": "image", "value": str(plan.images.path(Path(item["value"]).name))}


def _begin(plan: Plan) -> None:
    arguments = resumed(plan.folder, plan.arguments(), plan.questions)
    for stale in (METRICS, RESULTS):  # else a kill could leave them beside newer arguments
        (plan.folder.path / stale).unlink(missing_ok=True)
    files.write_json(plan.folder.path / ARGUMENTS, arguments)
    outputs.write_inputs(plan, plan.entrant.choice.name, plan.contender.traits.options)
