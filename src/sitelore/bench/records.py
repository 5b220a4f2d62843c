"""What a run writes down. Fields have their official names; ours come last, with defaults."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeAlias, TypedDict

from msgspec import Meta, Struct, field, structs

from sitelore.bench.dataset import Question, split_source
from sitelore.bench.files import now
from sitelore.evidence import Pack, Usage

MAX_CONTEXT_TOKENS = 200_000
OFFICIAL_TOKENIZER = "Qwen/Qwen3.5-9B"  # the harness counts with it, whatever the reader

Stage: TypeAlias = Literal["memory", "reader", "judge"]
Seconds: TypeAlias = Annotated[float, Meta(ge=0, le=1e9)]  # so neither NaN nor infinite


class ContextItem(TypedDict):
    type: Literal["text", "image"]
    value: str  # an image's is its path


class Cited(Struct, frozen=True):
    """The kind of a context's item, and the states that it cites, as RUN/STATE."""

    kind: str
    states: tuple[str, ...]

    @classmethod
    def of(cls, pack: Pack) -> list[Self]:
        """In step with `Pack.to_context`, where a screenshot is an item of its own."""
        cited = []
        for item in pack.items:
            states = tuple(f"{each.trajectory}/{each.state}" for each in item.citations)
            cited += [cls(item.kind, states)] * (2 if item.screenshot else 1)
        return cited

    @property
    def runs(self) -> set[str]:
        return {split_source(state)[0] for state in self.states}


class Tokens(Struct, frozen=True):
    prompt_tokens: int = 0
    completion_tokens: int = 0
    total_tokens: int = 0

    @classmethod
    def of(cls, usage: Usage) -> Self:
        total = usage.input_tokens + usage.output_tokens
        return cls(usage.input_tokens, usage.output_tokens, total)


class Retrieved(Struct, frozen=True, kw_only=True, tag="pack", tag_field="entry"):
    """What the memory returned, before it is cut to the reader's limit."""

    question_id: str
    memory_context: list[ContextItem]
    memory_query_duration_seconds: float
    memory_usage: Usage = Usage()
    memory_details: dict[str, Any] = {}
    memory_warnings: tuple[str, ...] = ()
    memory_citations: tuple[Cited, ...] = ()


class Answer(Struct, frozen=True, kw_only=True, tag="answer", tag_field="entry"):
    question_id: str
    response_raw: str
    usage: Tokens
    timestamp_utc: str = field(default_factory=now)


class Verdict(Struct, frozen=True, kw_only=True, tag="verdict", tag_field="entry"):
    """`judge` tells one judge from another: a hash of its settings and prompt. None for a rule."""

    question_id: str
    score_bool: bool
    response_parsed_boxed: str
    is_unknown: bool
    judge: str | None = None
    judge_reason: str | None = None
    judge_usage: Tokens | None = None


class Failure(Struct, frozen=True, kw_only=True, tag="error", tag_field="entry"):
    question_id: str
    stage: Stage
    message: str
    details: dict[str, Any] = {}


Entry: TypeAlias = Retrieved | Answer | Verdict | Failure


class Result(Struct, frozen=True, kw_only=True):
    """A line of `per_question.jsonl`. `score` is None until there is a verdict."""

    index: int
    stream_index: int
    question_id: str
    question_type: str
    category: str
    is_abstention_problem: bool
    eval_function: str
    question_text: str
    question_image: str | None = None
    haystack_ids: list[str] = []
    memory_context: list[ContextItem] = []
    memory_query_duration_seconds: Seconds | None = None  # None: there is no pack
    memory_post_query_duration_seconds: float | None = 0.0
    memory_post_query_metadata: dict[str, Any] | None = None
    memory_context_original_token_count: int = 0
    memory_context_token_count: int = 0
    memory_context_was_truncated: bool = False
    prompt_messages: list[dict[str, Any]] = []
    answer_gold: str
    response_raw: str | None = None
    response_parsed_boxed: str | None = None
    is_unknown: bool | None = None
    score: float | None = None
    score_bool: bool | None = None
    usage: Tokens = Tokens()
    timestamp_utc: str | None = None

    memory_usage: Usage = Usage()
    memory_details: dict[str, Any] = {}
    memory_warnings: tuple[str, ...] = ()
    memory_citations: tuple[Cited, ...] = ()  # for each item of the context before it was cut
    memory_context_tokens_estimated: bool = False
    evidence_recalled: bool | None = None  # None: the question has no label, or no pack
    judge: str | None = None
    judge_reason: str | None = None
    judge_usage: Tokens | None = None
    error_stage: Stage | None = None
    error: str | None = None

    @classmethod
    def unanswered(
        cls, index: int, question: Question, image: Path | None, haystack: list[str]
    ) -> Self:
        return cls(
            index=index,
            stream_index=index,
            question_id=question.id,
            question_type=question.question_type,
            category=question.category,
            is_abstention_problem=question.is_abstention,
            eval_function=question.eval_function,
            question_text=question.question,
            question_image=None if image is None else str(image),
            haystack_ids=haystack,
            answer_gold=question.answer,
        )

    @property
    def has_pack(self) -> bool:
        return self.memory_query_duration_seconds is not None

    def after(self, entry: Entry) -> Self:
        """An error takes any verdict away, and any other entry takes the error away."""
        changes: dict[str, Any]
        if isinstance(entry, Failure):
            changes = _NO_VERDICT | {"error_stage": entry.stage, "error": entry.message}
        else:
            changes = structs.asdict(entry) | {"error_stage": None, "error": None}
        if isinstance(entry, Verdict):
            changes["score"] = float(entry.score_bool)
        return structs.replace(self, **changes)


_NO_VERDICT: dict[str, Any] = dict.fromkeys(
    ("score", "score_bool", "judge", "judge_reason", "judge_usage")
)


class Provenance(Struct, frozen=True, kw_only=True):
    """What the official arguments leave unsaid: `sitelore` in `run_args.json`."""

    name: str  # the folder's name begins with it
    harness: Literal["sitelore", "official"] = "sitelore"
    mode: str | None = None  # the method, where the leaderboard knows several by one name
    options: dict[str, Any] = {}
    budget: int | None = None
    screenshots: int | None = None
    embedder: str | None = None
    method_models: dict[str, Any] = {}
    oracle: bool = False  # the method was shown where the answers are
    answers: bool = False  # its pack is its answer, and no reader is asked
    store_wide_statistics: bool = False  # ranking may have used words from other haystacks
    has_reader: bool = True
    reader: dict[str, Any] = {}  # all its settings; the official keys hold only some
    judge: dict[str, Any] = {}
    tokenizer: str | None = None  # None: truncation was estimated
    prompts: dict[str, str] = {}  # SHA-256 by name
    replaced_prompts: tuple[str, ...] = ()
    data_revision: str | None = None  # the hub's commit, if `bench download` fetched the data
    data_hashes: dict[str, str] = {}
    data_has_screenshots: bool = True
    redaction: str | None = None  # if it was on, a hash of its patterns, which may spell secrets
    questions_selected: int = 0
    questions_in_domain: int = 0
    versions: dict[str, str] = {}


class Arguments(Struct, frozen=True, kw_only=True):
    """`run_args.json`. The official harness writes no `method`, `tier` or `sitelore`."""

    domain: str
    questions_path: str | None = None
    haystack_path: str | None = None
    trajectories_path: str | None = None
    memory_config_path: str | None = None
    output_dir: str | None = None
    save_memory: bool = False
    skip_evaluation: bool = False
    load_memory_dir: str | None = None
    model: str | None = None
    base_url: str | None = None
    api_key_env: str | None = None
    api_key_file: str | None = None
    max_completion_tokens: int | None = None
    memory_context_max_tokens: int | None = None
    prompt_build_max_workers: int = 1
    shuffle_questions_seed: int | None = None
    reader_max_concurrent_requests: int | None = None
    timeout_seconds: float | None = None
    reasoning_effort: str | None = None
    temperature: float | None = None
    top_p: float | None = None
    presence_penalty: float | None = None
    top_k: int | None = None
    repetition_penalty: float | None = None
    reader_enable_thinking: bool | None = None
    evaluator_model: str | None = None
    evaluator_base_url: str | None = None
    evaluator_api_key_env: str | None = None
    evaluator_api_key_file: str | None = None
    evaluator_reasoning_effort: str | None = None
    evaluator_max_completion_tokens: int | None = None
    evaluator_timeout_seconds: float | None = None
    started_at_utc: str = field(default_factory=now)

    method: str | None = None
    tier: str | None = None
    sitelore: Provenance | None = None
