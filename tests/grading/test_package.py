"""`sitelore bench package`."""

import json
import tarfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest

from tests.commands import Outcome, sitelore
from tests.grading.stored_runs import failed, rows, write_run

WEB, ENTERPRISE = "runs/m_web_small", "runs/m_enterprise_small"
DATA = {"trajectories_path": "trajectories.jsonl"}
OFFICIAL = {"name": "m", "harness": "official", "tokenizer": "Qwen/Qwen3.5-9B"}
WEB_ROWS = rows("+" * 20 + "-" * 10, "w")


@pytest.fixture(autouse=True)
def runs(isolated: None) -> None:
    """62% in 15 s, over two domains of unlike size and accuracy."""
    Path("about.md").write_text("About.")
    Path("method.py").write_text("pass")
    domains = ["web"] * 30 + ["enterprise"] * 20
    Path("questions.jsonl").write_text("".join(f'{{"domain": "{each}"}}\n' for each in domains))
    web()
    write_run(ENTERPRISE, rows("+" * 11 + "-" * 9, "e"), **DATA)


def web(results: list[dict] = WEB_ROWS, **arguments: Any) -> None:
    write_run(WEB, results, **DATA | arguments)


def package(*arguments: str, status: int = 0) -> Outcome:
    usual = ("--name=entry", "--description=about.md", "--code=method.py")
    return sitelore("bench", "package", *usual, *arguments, status=status)


def edit(name: str, old: str, new: str) -> None:
    path = Path(WEB, name)
    path.write_text(path.read_text().replace(old, new, 1))


def packed() -> dict[str, bytes]:
    with tarfile.open("entry.tar.gz") as tar:
        return {each.name.removeprefix("entry/"): tar.extractfile(each).read() for each in tar}


def test_the_archive_has_the_official_layout() -> None:
    Path(WEB, "prompt_rows.jsonl").write_text("not for the leaderboard")
    done = package("runs")
    assert "LAFS gain on the small tier: 2.11" in done.out
    assert "50 questions; the leaderboard's has 451" in done.err
    members, point = packed(), "operating_points/m"
    run_files = ["aggregated_metrics.json", "per_question.jsonl", "run_args.json"]
    run_files += ["runtime_inputs/haystack.json", "runtime_inputs/questions.json"]
    assert members.keys() == {
        *("SYSTEM_DESCRIPTION.md", "method.py", "submission_overview.json"),
        *(f"{point}/metric_overview.json", f"{point}/operating_point_metadata.json"),
        *(f"{point}/{domain}/{name}" for domain in ("web", "enterprise") for name in run_files),
    }
    assert json.loads(members[f"{point}/metric_overview.json"]) == {
        "overall_full_set": 0.62,
        "gotchas_accuracy": 0.6,
        "static_accuracy": 0.65,
        "dynamic_accuracy": 0.6,
        "procedure_accuracy": 0.6,
        "memory_query_avg_seconds": 15,
    }
    metadata = json.loads(members[f"{point}/operating_point_metadata.json"])
    assert metadata["runs"]["web"]["question_type_counts"]["procedure"] == 6
    overview = json.loads(members["submission_overview.json"])
    assert (overview["method"], overview["tier"]) == ("m", "small")
    assert overview["lafs"]["lafs_gain"] == pytest.approx(2.106383)
    assert [each["accuracy"] for each in overview["lafs"]["submission_frontier"]] == [51, 62, 74.9]


def test_several_runs_become_named_operating_points() -> None:
    quick = {"memory_query_duration_seconds": 0.5}
    write_run("quick/m_web_small", rows("+" * 20 + "-" * 10, "w", **quick), **DATA)
    write_run("quick/m_enterprise_small", rows("+" * 8 + "-" * 12, "e", **quick), **DATA)
    overview = package("careful=runs", "hasty=quick", "--json").json
    assert [each["name"] for each in overview["operating_points"]] == ["careful", "hasty"]
    assert overview["lafs"]["lafs_gain"] == pytest.approx(4.6619, abs=1e-4)
    assert "one web run and one enterprise run" in package("runs", "quick", status=1).err
    edit("runtime_inputs/haystack.json", "t1", "t2")
    assert "questions or haystacks" in package("a=runs", "b=quick", status=1).err


def test_named_runs_of_one_method_need_no_point_names() -> None:
    for name in ("m-4k", "m-8k"):
        recorded = DATA | {"method": "m", "sitelore": OFFICIAL | {"name": name}}
        write_run(f"ours/{name}_web_small", WEB_ROWS, **recorded)
        write_run(f"ours/{name}_enterprise_small", rows("+" * 20, "e"), **recorded)
    overview = package("ours", "--json").json
    assert [each["name"] for each in overview["operating_points"]] == ["m-4k", "m-8k"]
    assert overview["method"] == "m"


def instantaneous() -> None:
    web(rows("+" * 30, memory_query_duration_seconds=0))
    write_run(ENTERPRISE, rows("+" * 20, "e", memory_query_duration_seconds=0), **DATA)


def link() -> None:
    Path(WEB, "runtime_inputs/extra").symlink_to(Path("about.md").resolve())


@pytest.mark.parametrize(
    ("spoil", "fault"),
    [
        (lambda: web(model="smollm2"), "not Qwen3.5-9B"),
        (lambda: web(evaluator_model=None), "not GPT-5.2"),
        (lambda: web(method="other"), "records the method other"),
        (lambda: web(tier="medium"), "the tiers differ"),
        (lambda: web(sitelore=OFFICIAL | {"harness": "sitelore"}), "prompts are not"),
        (lambda: web(sitelore=OFFICIAL | {"replaced_prompts": ["reader"]}), "prompts are not"),
        (lambda: web(sitelore=OFFICIAL | {"tokenizer": None}), "truncation was estimated"),
        (lambda: web(sitelore=OFFICIAL | {"oracle": True}), "oracle"),
        (lambda: web(sitelore=OFFICIAL | {"questions_in_domain": 40}), "50 of 60 questions"),
        (lambda: web(WEB_ROWS[1:]), "49 of 50 questions"),
        (lambda: Path("questions.jsonl").unlink(), "50 of 451 questions"),
        (lambda: web([*WEB_ROWS[1:], failed("w0")]), "1 of its questions lack a verdict"),
        (lambda: web([*WEB_ROWS[1:], WEB_ROWS[1]]), "stands twice"),
        (instantaneous, "not a positive number"),
        (lambda: edit("runtime_inputs/questions.json", '"web"', '"x"'), "domain is not web"),
        (lambda: edit("runtime_inputs/questions.json", "procedure", "x"), "question types"),
        (lambda: edit("per_question.jsonl", '"w0"', '"x"'), "hold different questions"),
        (lambda: edit("per_question.jsonl", '"score": 0.0', '"score": 1.0'), "does not follow"),
        (lambda: edit("aggregated_metrics.json", '"gotchas"', '"x"'), "lacks a figure"),
        (lambda: Path(WEB, "runtime_inputs/haystack.json").unlink(), "cannot read"),
        (lambda: Path("method.py").unlink(), "not a single file"),
        (link, "is a link"),
    ],
)
def test_a_run_that_the_leaderboard_should_not_see_is_refused(
    spoil: Callable[[], object], fault: str
) -> None:
    spoil()
    assert fault in package("runs", status=1).err
    assert not list(Path().glob("entry*"))


@pytest.mark.parametrize(
    ("arguments", "fault"),
    [
        ([WEB], "one web run and one enterprise run"),
        (["runs", "--name=.."], "submission's name"),
        (["a/b=runs"], "operating point's name"),
        (["runs", "--tier=medium"], "not medium"),
        (["runs", "--code=SYSTEM_DESCRIPTION.md"], "rename the code file"),
    ],
)
def test_wrong_arguments_are_refused(arguments: list[str], fault: str) -> None:
    assert fault in package(*arguments, status=1).err


def test_an_archive_is_replaced_only_by_force() -> None:
    package("runs")
    Path("about.md").write_text("Newer.")
    assert "--force" in package("runs", status=1).err
    assert packed()["SYSTEM_DESCRIPTION.md"] == b"About."
    package("runs", "--force")
    assert packed()["SYSTEM_DESCRIPTION.md"] == b"Newer."


def write_modes(failures: int = 0) -> None:
    """As 0.1.0 recorded them, each under its own method."""
    noted = {"usage": {}, "details": {}, "warnings": [], "failure": "it answered 404"}
    fallen = [each | {"memory_post_query_metadata": noted} for each in WEB_ROWS[:failures]]
    for mode in ("fast", "guided", "deep"):
        recorded = DATA | {"method": mode, "sitelore": OFFICIAL | {"name": mode}}
        write_run(f"ours/{mode}_web_small", fallen + WEB_ROWS[failures:], **recorded)
        write_run(f"ours/{mode}_enterprise_small", rows("+" * 20, "e"), **recorded)


@pytest.mark.parametrize(("flags", "method"), [([], "sitelore"), (["--method=mine"], "mine")])
def test_fast_guided_and_deep_are_points_of_one_method(flags: list[str], method: str) -> None:
    write_modes()
    overview = package("ours", "--json", *flags).json
    assert (overview["method"], len(overview["operating_points"])) == (method, 3)
    arguments = json.loads(packed()["operating_points/deep/web/run_args.json"])
    assert (arguments["method"], arguments["sitelore"]["mode"]) == (method, "deep")


@pytest.mark.parametrize(("failures", "status"), [(3, 0), (4, 1)])
def test_fallbacks_are_counted_and_many_are_refused(failures: int, status: int) -> None:
    write_modes(failures)
    said = package("ours", status=status).err
    assert f"{failures} of 30 queries failed or fell back (it answered 404)" in said
