"""Evidence recall of a method, with one store for each domain.

    python -m benchmarks.recall [CORPUS] [--budgets ...] [--ablate] [--plot FILE] [--packs DIR]
    python -m benchmarks.recall [CORPUS] --method rag-slices --budgets 8000 32000 200000

A pack is scored on its first four characters for each token of the budget.
"""

import argparse
import json
from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack, closing, nullcontext
from pathlib import Path

from benchmarks import slices
from benchmarks.ablations import ABLATIONS
from benchmarks.corpus import Corpus, Question
from sitelore import Memory, Pack
from sitelore.atlas.sitemap import site_map
from sitelore.bench.dataset import CATEGORIES, ability
from sitelore.bench.metrics import CHARS_PER_TOKEN, recalled, text_of
from sitelore.filters import EVERYTHING
from sitelore.memory.engine import Engine
from sitelore.methods.method import DEFAULT_METHOD, METHODS, Choice
from sitelore.sites import default_site, host_of

Ask = Callable[[int], dict[str, Pack]]

PLOT_BUDGETS = (1000, 2000, 4000, 8000, 16_000, 32_000)


def asker(corpus: Corpus, stack: ExitStack, method: str = DEFAULT_METHOD) -> Ask:
    """Gives every question's pack at a budget, by question id."""
    domains = {question["domain"] for question in corpus.questions}
    memories = {domain: stack.enter_context(Memory(corpus.store(domain))) for domain in domains}
    for domain in domains:
        with closing(Engine(corpus.store(domain), create=False)) as engine:
            engine.build(Choice(method), EVERYTHING)
    return lambda budget: {
        q["id"]: memories[q["domain"]].query(
            q["question"], corpus.image(q), budget, screenshots=0, method=method
        )
        for q in corpus.questions
    }


def score(corpus: Corpus, packs: dict[str, Pack], budget: int) -> dict[str, bool]:
    """Whether each question was recalled, by its id."""
    texts = {id: text_of(p.to_context())[: CHARS_PER_TOKEN * budget] for id, p in packs.items()}
    return {q["id"]: recalled(q["evidence"], texts[q["id"]]) for q in corpus.questions}


def report(questions: list[Question], hits: dict[str, bool]) -> str:
    groups = defaultdict(list)
    for question in questions:
        for name in ("all", ability(CATEGORIES[question["question_type"]]), question["origin"]):
            groups[name].append(hits[question["id"]])
    overall = groups.pop("all")
    parts = ", ".join(f"{name} {sum(marks)}/{len(marks)}" for name, marks in sorted(groups.items()))
    return f"recall {sum(overall) / len(overall):.1%} of {len(overall)} ({parts})"


def percent(corpus: Corpus, packs: dict[str, Pack], budget: int) -> float:
    hits = score(corpus, packs, budget)
    return 100 * sum(hits.values()) / len(hits)


def off_site(corpus: Corpus, packs: dict[str, Pack]) -> float:
    """The percentage of the packs' text that is from an application which no source run visited."""
    apps = {}
    for domain in corpus.domains:
        engine = Engine(corpus.store(domain), create=False)
        with closing(engine), engine.backend.read(EVERYTHING) as haystack:
            apps |= {site: app for app in site_map(haystack).apps for site in app.sites}

    def sites(run: str, states: slice = slice(None)) -> set[object]:
        visited = (default_site(host_of(s.url)) for s in corpus.trajectories[run].states[states])
        return {apps.get(site) for site in visited}

    stray = total = 0
    for question in corpus.questions:
        own = set().union(*(sites(source.partition("/")[0]) for source in question["sources"]))
        for item in packs[question["id"]].items:
            run, state = item.citations[0].trajectory, item.citations[0].state
            stray += len(item.text) * own.isdisjoint(sites(run, slice(state, state + 1)))
            total += len(item.text)
    return 100 * stray / total


def print_recall(corpus: Corpus, ask: Ask, budget: int, packs_folder: Path | None) -> None:
    packs = ask(budget)
    hits = score(corpus, packs, budget)
    parts = {"all": corpus.questions, "tuning": corpus.tuning, "set aside": corpus.set_aside}
    for name, questions in parts.items():
        print(f"{budget:>6} {name:<10} {report(questions, hits)}", flush=True)
    print(f"{budget:>6} off-site   {off_site(corpus, packs):.1f}% of the text", flush=True)
    if packs_folder:
        packs_folder.mkdir(parents=True, exist_ok=True)
        rows = ({"question_id": id, "memory_context": p.to_context()} for id, p in packs.items())
        lines = "".join(json.dumps(row) + "\n" for row in rows)
        (packs_folder / f"{corpus.name}-{budget}.jsonl").write_text(lines)


def print_ablations(corpus: Corpus, ask: Ask, budgets: list[int]) -> None:
    """Recall at each budget, and then the off-site share at the last."""
    for part, taken_out in ({"nothing": nullcontext} | ABLATIONS).items():
        with taken_out():
            packs = {budget: ask(budget) for budget in budgets}
        figures = [percent(corpus, packs[budget], budget) for budget in budgets]
        figures.append(off_site(corpus, packs[budgets[-1]]))
        print(f"without {part:<28}", *(f"{figure:6.1f}" for figure in figures), flush=True)


def plot(corpus: Corpus, ask: Ask, path: Path) -> None:
    from matplotlib.figure import Figure

    curves = {"sitelore, fast": [percent(corpus, ask(budget), budget) for budget in PLOT_BUDGETS]}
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
    parser.add_argument("--method", choices=METHODS, default=DEFAULT_METHOD)
    parser.add_argument("--budgets", type=int, nargs="+", default=[2000, 8000, 32_000])
    parser.add_argument("--ablate", action="store_true", help="take out each part in turn")
    parser.add_argument("--plot", type=Path, help="draw recall against budget, with baselines")
    parser.add_argument("--packs", type=Path, help="save the packs in this folder")
    parser.add_argument("--reuse", action="store_true", help="take the stores as they are")
    arguments = parser.parse_args()
    if arguments.method != DEFAULT_METHOD and (arguments.ablate or arguments.plot):
        parser.error(f"--ablate and --plot are for {DEFAULT_METHOD} alone")
    corpus = Corpus(arguments.corpus)
    if not arguments.reuse:
        corpus.build_stores()
    with ExitStack() as stack:
        ask = asker(corpus, stack, arguments.method)
        if arguments.ablate:
            print_ablations(corpus, ask, arguments.budgets)
        elif arguments.plot:
            plot(corpus, ask, arguments.plot)
        else:
            for budget in arguments.budgets:
                print_recall(corpus, ask, budget, arguments.packs)


if __name__ == "__main__":
    main()
