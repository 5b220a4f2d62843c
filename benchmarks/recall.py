"""Evidence recall of the fast method, with one store for each domain.

    python -m benchmarks.recall [CORPUS] [--budgets ...] [--ablate] [--plot FILE] [--packs DIR]

A pack is scored on its first four characters for each token of the budget.
"""

import argparse
import json
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from benchmarks import slices
from benchmarks.ablations import ABLATIONS
from benchmarks.corpus import Corpus, Question
from benchmarks.evidence_recall import recalled, report, score
from sitelore import Memory

Ask = Callable[[int], list[dict]]

CHARS_PER_TOKEN = 4
PLOT_BUDGETS = (500, 1000, 2000, 4000, 8000, 16_000, 32_000)


def asker(corpus: Corpus, stack: ExitStack) -> Ask:
    """Gives every question's pack at a budget, in the form that the scorer reads."""
    domains = {question["domain"] for question in corpus.questions}
    memories = {domain: stack.enter_context(Memory(corpus.store(domain))) for domain in domains}

    def pack(question: Question, budget: int) -> dict:
        memory = memories[question["domain"]]
        found = memory.query(question["question"], corpus.image(question), budget)
        return {"question_id": question["id"], "memory_context": found.to_context()}

    return lambda budget: [pack(question, budget) for question in corpus.questions]


def percent(corpus: Corpus, ask: Ask, budget: int) -> float:
    hits = score(corpus.questions, ask(budget), CHARS_PER_TOKEN * budget)
    return 100 * sum(hits.values()) / len(hits)


def print_recall(corpus: Corpus, ask: Ask, budget: int, packs_folder: Path | None) -> None:
    packs = ask(budget)
    hits = score(corpus.questions, packs, CHARS_PER_TOKEN * budget)
    parts = {"all": corpus.questions, "tuning": corpus.tuning, "set aside": corpus.set_aside}
    for name, questions in parts.items():
        print(f"{budget:>6} {name:<10} {report(questions, hits)}", flush=True)
    if packs_folder:
        packs_folder.mkdir(parents=True, exist_ok=True)
        lines = "".join(json.dumps(pack) + "\n" for pack in packs)
        (packs_folder / f"{corpus.name}-{budget}.jsonl").write_text(lines)


def print_ablations(corpus: Corpus, ask: Ask, budgets: list[int]) -> None:
    whole = [percent(corpus, ask, budget) for budget in budgets]
    for part, taken_out in ABLATIONS.items():
        with taken_out():
            changes = [percent(corpus, ask, b) - w for b, w in zip(budgets, whole, strict=True)]
        print(f"without {part:<28}", *(f"{change:+6.1f}" for change in changes), flush=True)


def plot(corpus: Corpus, ask: Ask, path: Path) -> None:
    from matplotlib.figure import Figure

    curves = {"sitelore, fast": [percent(corpus, ask, budget) for budget in PLOT_BUDGETS]}
    for name, baseline in (("BM25", slices.by_bm25), ("MiniLM", slices.by_embedding)):
        retrieve = baseline(corpus)
        texts = [
            (q["evidence"], retrieve(q)[: CHARS_PER_TOKEN * PLOT_BUDGETS[-1]])
            for q in corpus.questions
        ]
        curves[f"raw slices, {name}"] = [
            100
            * sum(recalled(e, text[: CHARS_PER_TOKEN * budget]) for e, text in texts)
            / len(texts)
            for budget in PLOT_BUDGETS
        ]
    figure = Figure(figsize=(7, 3.8), layout="constrained")
    axes = figure.subplots()
    for name, values in curves.items():
        print(name, *(f"{value:.1f}" for value in values))
        axes.semilogx(PLOT_BUDGETS, values, marker="o", label=name)
    axes.set(xlabel="budget, tokens", ylabel="evidence recall, %", ylim=(0, 100))
    axes.set_title(f"{corpus.name}, all {len(corpus.questions)} questions")
    axes.set_xticks(PLOT_BUDGETS, [f"{budget:,}" for budget in PLOT_BUDGETS])
    axes.minorticks_off()
    axes.grid(alpha=0.3)
    axes.legend(loc="center right")
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, nargs="?", default=Path("benchmarks/trackers"))
    parser.add_argument("--budgets", type=int, nargs="+", default=[2000, 8000, 32_000])
    parser.add_argument("--ablate", action="store_true", help="take out each part in turn")
    parser.add_argument("--plot", type=Path, help="draw recall against budget, with baselines")
    parser.add_argument("--packs", type=Path, help="save the packs in this folder")
    parser.add_argument("--reuse", action="store_true", help="take the stores as they are")
    arguments = parser.parse_args()
    corpus = Corpus(arguments.corpus)
    if not arguments.reuse:
        corpus.build_stores()
    with ExitStack() as stack:
        ask = asker(corpus, stack)
        if arguments.ablate:
            print_ablations(corpus, ask, arguments.budgets)
        elif arguments.plot:
            plot(corpus, ask, arguments.plot)
        else:
            for budget in arguments.budgets:
                print_recall(corpus, ask, budget, arguments.packs)


if __name__ == "__main__":
    main()
