"""Grades a stored run again, ours or the official harness's, without repeating its answers."""

from typing import Any

from msgspec import structs

from sitelore.bench.folder import METRICS, RunFolder
from sitelore.bench.judges import Grader, Prompts
from sitelore.bench.metrics import aggregate
from sitelore.bench.plan import judge_arguments
from sitelore.bench.records import OFFICIAL_TOKENIZER, Provenance, Result, Verdict
from sitelore.errors import InvalidInput
from sitelore.methods.method import Progress, do_each, unwatched
from sitelore.models.roles import Models


def regrade(
    folder: RunFolder,
    models: Models,
    prompts: Prompts,
    *,
    again: bool = False,
    progress: Progress = unwatched,
) -> list[Result]:
    """Rules are always applied anew. A judge is not asked the same thing twice, unless `again`."""
    grader = Grader(models, prompts)
    with folder.journal() as journal:
        results = {result.question_id: result for result in folder.results()}
        answered = [result for result in results.values() if result.response_raw is not None]
        if not answered:
            raise InvalidInput(f"{folder.path} holds no answer; run it with a reader first")
        judged = any(map(grader.calls_judge, answered))
        threads = models.chat("judge").role.concurrency if judged else 1
        verdicts = (entry for entry in journal if isinstance(entry, Verdict) and entry.judge)
        paid = {} if again else {(each.question_id, each.judge): each for each in verdicts}

        def grade(result: Result) -> None:
            key = result.question_id, grader.identity(result)
            entry = paid.get(key) or grader.verdict(result)
            journal.append(entry)
            results[result.question_id] = result.after(entry)

        do_each(grade, answered, threads, progress)
        graded = list(results.values())
        earlier = folder.metrics() if (folder.path / METRICS).is_file() else {}
        folder.write_results(graded)
        folder.write_metrics(earlier | aggregate(graded))
        if judged:
            folder.amend_arguments(**judge_arguments(models), **_provenance(folder, grader))
    return graded


def _provenance(folder: RunFolder, grader: Grader) -> dict[str, Any]:
    """In a run of the official harness, our judge's prompts count as replacing its own."""
    arguments = folder.arguments()
    name = folder.path.name.rpartition(f"_{arguments.domain}_")[0] or folder.path.name
    bare = Provenance(name=name, harness="official", tokenizer=OFFICIAL_TOKENIZER)
    ours = arguments.sitelore or bare
    hashes = {k: v for k, v in grader.prompts.hashes().items() if k.startswith("judge")}
    new = [k for k in hashes if ours.harness == "official" or k in grader.prompts.replaced]
    replaced = (*(each for each in ours.replaced_prompts if each not in hashes), *new)
    judge = grader.models.describe("judge")
    changed = structs.replace(
        ours, judge=judge, prompts=ours.prompts | hashes, replaced_prompts=replaced
    )
    return {"sitelore": changed}
