"""A benchmark's question, with its answer and labels. No method is ever handed one."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

from msgspec import Meta, Struct, structs

from sitelore.bench.files import convert
from sitelore.errors import InvalidInput
from sitelore.evidence import Citation

CATEGORIES = {
    "static-environment": "static",
    "static-environment-abs": "static-abs",
    "dynamic-environment": "dynamic",
    "dynamic-environment-abs": "dynamic-abs",
    "procedure": "procedure",
    "procedure-abs": "procedure-abs",
    "errors-gotchas": "gotchas",
}
PREMISE_CHECKER = "llm_abstention_checker"


class EvidenceGroup(Struct, frozen=True):
    """Phrases that stand in this order, inside a window of `within` characters."""

    phrases: Annotated[tuple[str, ...], Meta(min_length=1)]
    within: int


class Question(Struct, frozen=True, kw_only=True):
    """The official fields, and optional labels.

    A source is `RUN/STATE`, or for a whole run `RUN/trace` or `RUN`. `bearers` lists, for each
    part of the answer, all the runs that hold it.
    """

    id: str
    domain: str
    question_type: str
    question: str
    answer: str
    eval_function: str
    image: str | None = None  # from the data's root
    environment: str | None = None
    evidence: tuple[EvidenceGroup, ...] = ()
    sources: tuple[str, ...] = ()
    bearers: tuple[Annotated[tuple[str, ...], Meta(min_length=1)], ...] = ()
    row: Mapping[str, Any] = {}  # as it was read, with any other fields

    @classmethod
    def from_row(cls, row: Mapping[str, Any], place: str) -> Self:
        question = convert({**row, "row": {}}, cls, place)
        if question.question_type not in CATEGORIES:
            raise InvalidInput(
                f"{place}: {question.question_type!r:.80} is no question_type; "
                f"use one of {', '.join(CATEGORIES)}"
            )
        return structs.replace(question, row=row)

    @property
    def category(self) -> str:
        return CATEGORIES[self.question_type]

    @property
    def eval_name(self) -> str:
        return scorer_name(self.eval_function)

    @property
    def is_abstention(self) -> bool:
        """Officially the scorer decides this, and not the type."""
        return self.eval_name == PREMISE_CHECKER

    @property
    def source_runs(self) -> list[str]:
        return list(dict.fromkeys(split_source(source)[0] for source in self.sources))

    @property
    def source_states(self) -> list[Citation]:
        """Those sources that name a state."""
        places = map(split_source, self.sources)
        return [Citation(run, state) for run, state in places if state is not None]


def scorer_name(eval_function: str) -> str:
    return eval_function.partition("|")[0].strip()


def ability(category: str) -> str:
    """static, dynamic, procedure, gotchas or premise."""
    return "premise" if category.endswith("-abs") else category


def split_source(source: str) -> tuple[str, int | None]:
    run, _, state = source.rpartition("/")
    return (run, int(state)) if run and state.isdecimal() else (source.removesuffix("/trace"), None)
