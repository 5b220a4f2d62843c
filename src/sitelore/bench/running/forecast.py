"""What the rest of a run would cost. It calls no model."""

from dataclasses import dataclass

from sitelore.bench.folder import JOURNAL, read_journal
from sitelore.bench.judges import TYPICAL_ANSWER_TOKENS
from sitelore.bench.records import ContextItem, Result
from sitelore.bench.running.ledger import is_graded, replayed
from sitelore.bench.running.plan import Plan
from sitelore.bench.running.reader import system_prompt
from sitelore.bench.running.resuming import resumed
from sitelore.bench.running.retrieval import by_haystack
from sitelore.bench.running.run import with_prompt
from sitelore.evidence import Usage


@dataclass(frozen=True)
class Forecast:
    """A stage is None where the memory is someone's own class, whose costs we cannot know."""

    run: str
    questions: int
    trajectories: int
    haystacks: int
    stages: dict[str, Usage | None]


def forecast(plan: Plan) -> Forecast:
    plan.check_questions()
    resumed(plan.folder, plan.arguments(), plan.questions)
    results = replayed(plan.unanswered(), read_journal(plan.folder.path / JOURNAL)).values()
    unasked = [plan.questions[each.question_id] for each in results if not each.has_pack]
    own = plan.contender.estimate(list(by_haystack(plan, unasked)), len(unasked))
    indexing, queries = own or (None, None)
    stages = {"indexing": indexing, "queries": queries}
    if plan.has_reader:
        unread = (_reading(plan, each) for each in results if each.response_raw is None)
        grader = plan.grader
        ungraded = (grader.estimate(each) for each in results if not is_graded(each, grader))
        stages |= {"reader": sum(unread, Usage()), "judge": sum(ungraded, Usage())}
    haystacks = by_haystack(plan, plan.selection.questions)
    trajectories = len(set().union(*haystacks))
    return Forecast(str(plan.folder.path), len(results), trajectories, len(haystacks), stages)


def _reading(plan: Plan, result: Result) -> Usage:
    """A pack that is still to be made is taken to fill its budget."""
    limit = plan.max_context_tokens
    if result.has_pack:
        context = with_prompt(plan, result).memory_context_token_count
    else:
        context = min(plan.contender.traits.budget or limit, limit)
    instructions = system_prompt(plan.prompts, plan.questions[result.question_id])
    rest: list[ContextItem] = [{"type": "text", "value": instructions + result.question_text}]
    if result.question_image:
        rest.append({"type": "image", "value": result.question_image})
    longest = plan.models.role("reader").max_tokens or TYPICAL_ANSWER_TOKENS
    return Usage(1, context + plan.counter.count(rest), min(longest, TYPICAL_ANSWER_TOKENS))
