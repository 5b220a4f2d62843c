"""A tiny benchmark in the official layout, and a reader and judge that can be told apart."""

import json
import re
from pathlib import Path
from typing import Any

from tests.chat_server import ChatServer, Seen
from tests.commands import Outcome, sitelore
from tests.runs import png, run, word_for, write_lines

RULE = "norm_phrase_set_match|lower=true|separators=,;"
PREMISE = "llm_abstention_checker|require_non_empty=true"
GOTCHA = "llm_gotchas_checker|require_non_empty=true"
WORDS = {key: word_for(key) for key in ("w0", "w1", "w2", "w3", "e0")}  # each run's own field


def question(id: str, source: str, **fields: Any) -> dict[str, Any]:
    return {
        "id": id,
        "domain": "enterprise" if source.startswith("e") else "web",
        "question_type": "static-environment",
        "question": f"Which fields does the form for a new order have? ({id})",
        "image": None,
        "answer": WORDS.get(source, "Coupon"),
        "eval_function": RULE,
        "evidence": [{"phrases": ["Customer", WORDS.get(source, "Coupon")], "within": 200}],
        "sources": [f"{source}/0"],
    } | fields


QUESTIONS = [
    question("plain", "w0"),
    question("premise", "w1", question_type="procedure-abs", eval_function=PREMISE),
    question("gotcha", "w2", question_type="errors-gotchas", eval_function=GOTCHA, image="q.png"),
    question("other", "e0", environment="workarena"),
]
SMALL = {q["id"]: ["w0", "w1", "w2", "w3"] for q in QUESTIONS} | {"other": ["e0"]}
MEDIUM = {"plain": ["w3", "w0"], "premise": ["w1"], "gotcha": ["w2", "w0"], "other": ["e0"]}


def trajectory(key: str, **fields: Any) -> dict[str, Any]:
    domain = "enterprise" if key.startswith("e") else "web"
    record = run(key, word_for(key), domain=domain, outcome="success") | fields
    record["states"][0]["screenshot"] = f"screenshots/{key}/0.png"
    return record


def write_data(root: Path | str = "data", **changed: Any) -> Path:
    """`changed` replaces the questions, the trajectories, or the small or the medium tier."""
    root = Path(root)
    records = changed.get("trajectories") or list(map(trajectory, WORDS))
    (root / "haystacks").mkdir(parents=True, exist_ok=True)
    for seed, key in enumerate(WORDS):
        (root / "screenshots" / key).mkdir(parents=True, exist_ok=True)
        (root / "screenshots" / key / "0.png").write_bytes(png(seed))
    (root / "q.png").write_bytes(png(99))
    write_lines(root / "questions.jsonl", changed.get("questions", QUESTIONS))
    write_lines(root / "trajectories.jsonl", records)
    for name, tier in (("small", SMALL), ("medium", MEDIUM)):
        (root / "haystacks" / f"lme_v2_{name}.json").write_text(json.dumps(changed.get(name, tier)))
    return root


def bench_run(*flags: object, status: int = 0) -> Outcome:
    return sitelore("bench", "run", "data", "--out=out", "--domain=web", *flags, status=status)


def read(name: str, run: str = "fast_web_small") -> Any:
    text = Path("out", run, name).read_text()
    return list(map(json.loads, text.splitlines())) if name.endswith("l") else json.loads(text)


def results(run: str = "fast_web_small") -> dict[str, dict[str, Any]]:
    return {row["question_id"]: row for row in read("per_question.jsonl", run)}


def is_for_reader(request: Seen) -> bool:
    return "### Question to answer:" in request.text


def honest(request: Seen) -> Any:
    """As a reader, names the runs' own fields that it is shown. As a judge, passes anything."""
    if not is_for_reader(request):
        return {"label": 1, "reason": "It agrees."}
    seen = [word for word in WORDS.values() if word in request.text]
    return f"\\boxed{{{', '.join(seen) or 'UNKNOWN'}}}"


def asked_of_reader(server: ChatServer) -> list[str]:
    texts = (request.text for request in server.requests if is_for_reader(request))
    return sorted(re.findall(r"have\? \((\w+)\)", text)[-1] for text in texts)
