"""The options that `bench run` and `bench official` share, which come to one plan a domain."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click
from click import Choice as OneOf
from click import IntRange, option

from sitelore.bench.dataset import SAMPLE, TIERS, Dataset, Masks
from sitelore.bench.judges import Prompts
from sitelore.bench.memories.contender import Entrant
from sitelore.bench.memories.oracles import DIRECT_ORACLE
from sitelore.bench.plan import Plan
from sitelore.bench.records import MAX_CONTEXT_TOKENS
from sitelore.cli import options
from sitelore.cli.options import model_options
from sitelore.formats.redaction import compile_patterns
from sitelore.methods.method import DEFAULT_METHOD, Choice
from sitelore.models.roles import Models
from sitelore.models.settings import ROLES

Command = Callable[..., None]

data_argument = click.argument(
    "dataset", metavar="DATA", callback=lambda context, parameter, given: _dataset(given)
)
prompts_option = option(
    "--prompts",
    metavar="DIR",
    type=Path,
    callback=lambda context, parameter, given: Prompts.load(given),
    help="Prompts to use in place of ours.",
)

_OPTIONS = (
    option("--out", metavar="DIR", type=Path, required=True, help="The folder of the runs."),
    option(
        "--method",
        metavar="NAME",
        default=DEFAULT_METHOD,
        show_default=True,
        help="The memory to benchmark.",
    ),
    options.method_options,
    option("--name", help="The run's name.  [default: the method's]"),
    option("--tier", type=OneOf(TIERS), default=TIERS[0], show_default=True, help="The haystacks."),
    option("--domain", metavar="NAME", help="Only this domain.  [default: each in turn]"),
    option(
        "--question", "ids", metavar="ID", multiple=True, help="Only this question. Repeatable."
    ),
    option("--limit", metavar="N", type=IntRange(1), help="Only a domain's first N questions."),
    option(
        "--budget",
        metavar="TOKENS",
        type=IntRange(1),
        help="The size of a pack.  [default: the method's]",
    ),
    option(
        "--screenshots",
        metavar="N",
        type=IntRange(0),
        help="The most screenshots in a pack.  [default: the method's]",
    ),
    option(
        "--max-context-tokens",
        metavar="TOKENS",
        type=IntRange(1),
        default=MAX_CONTEXT_TOKENS,
        show_default=True,
        help="Where a pack is cut for the reader.",
    ),
    option(
        "--workers",
        metavar="N",
        type=IntRange(1, 256),
        default=1,
        show_default=True,
        help="Queries at once. More than one may raise their latency.",
    ),
    option(
        "--embedder",
        metavar="NAME",
        help="The store's embedder, or none.  [default: $SITELORE_EMBEDDER, else a local model]",
    ),
    option("--redact", is_flag=True, help="Mask the runs' secrets before the memory gets them."),
    option(
        "--redact-pattern",
        "patterns",
        metavar="REGEX",
        multiple=True,
        help="Do that, and also mask what this matches. Repeatable.",
    ),
    option(
        "--stores",
        metavar="DIR",
        type=Path,
        help="Where runs keep and share their stores.  [default: stores, in --out]",
    ),
)


def planned(command: Command) -> Command:
    """Adds the options. The command gets them, with its `data_argument`, as `plans`."""

    @wraps(command)
    def with_plans(dataset: Dataset, out: Path, models: Models, **given: Any) -> None:
        def take(*names: str) -> dict[str, Any]:
            return {name: given.pop(name) for name in names}

        choice = Choice(given.pop("method"), given.pop("method_options"), models)
        if choice.name == DIRECT_ORACLE:
            dataset = dataset.without_false_premises(given["ids"])
        stores = (given.pop("stores") or out / "stores").absolute()
        masks = _masks(**take("redact", "patterns"))
        entrant = Entrant(choice, stores, masks=masks, **take("budget", "screenshots", "embedder"))
        settings = take("name", "max_context_tokens", "workers")
        plans = [
            Plan(
                dataset=dataset, selection=each, entrant=entrant, out=out, models=models, **settings
            )
            for each in dataset.selections(**take("tier", "domain", "ids", "limit"))
        ]
        command(plans=plans, **given)

    decorated = model_options(*ROLES)(with_plans)
    for add_option in reversed(_OPTIONS):
        decorated = add_option(decorated)
    return decorated


def _masks(redact: bool, patterns: tuple[str, ...]) -> Masks:
    return patterns if compile_patterns(patterns) or redact else None


def _dataset(given: str) -> Dataset:
    return Dataset(SAMPLE if given == "sample" and not Path(given).exists() else Path(given))
