"""BrowserGym's and AgentLab's result folders."""

import gzip
import json
import os
import pickle
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pytest

from sitelore import InvalidInput
from sitelore.formats.files import read_paths
from sitelore.formats.importers import pickles
from tests.commands import sitelore, stored_ids
from tests.importers.traces import (
    EPISODE,
    instance,
    order_steps,
    pickled,
    problem_with,
    raw_tree,
    read_one,
    step,
    steps_of,
    write_episode,
)
from tests.serving import serving

TWINS = {"laptop_12": "3fc7a996", "210_29": "7eb8e81e", "seed50": "2b49bb73"}


@pytest.mark.parametrize("protocol", [2, 4, 5])
def test_an_action_and_its_error_are_on_the_state_that_it_led_to(protocol):
    run = read_one(write_episode(EPISODE, order_steps(), protocol=protocol)).trajectory
    assert (run.id, run.goal, run.outcome) == (EPISODE, "Make an order", "success")
    assert run.time.isoformat() == "2025-03-01T10:00:00.500000+00:00"
    assert steps_of(run) == ['fill textbox "Customer" with "Ada"', 'click button "Save"']
    assert [s.thought for s in run.states] == ["The customer comes first.", "Now save.", None]
    assert [s.error for s in run.states] == [None, None, "TimeoutError: 500ms exceeded"]
    assert run.states[2].screenshot == "screenshot_step_2.png"
    assert run.to_dict()["task"] == "shop.order"
    assert "kept-out-of-the-store" not in json.dumps(run.to_dict())


def test_the_samples_match_their_twins(realsites):
    sources = read_paths([realsites / "trajectories.jsonl"])
    twins = {s.trajectory.id: s.trajectory for s in sources if s.trajectory.id in TWINS.values()}
    for ending, twin in ((ending, twins[name]) for ending, name in TWINS.items()):
        (folder,) = realsites.parent.glob(f"samples/browsergym/*{ending}")
        run = read_one(folder, is_masked=False).trajectory
        assert (run.goal, run.outcome) == (twin.goal, twin.outcome)
        for ours, theirs in zip(run.states, twin.states, strict=True):
            for name in ("url", "text", "action", "thought", "error"):
                assert getattr(ours, name) == getattr(theirs, name), (ending, name)
            assert ours.screenshot


@pytest.mark.parametrize("is_old", [False, True])
def test_a_raw_tree_becomes_text(is_old):
    steps = [step(None, axtree_txt=None, axtree_object=raw_tree(id_among_properties=is_old))]
    assert read_one(write_episode(EPISODE, steps)).trajectory.states[0].text == (
        "RootWebArea 'New order'\n"
        "\t[a3] textbox 'Customer' value='Ada', required\n"
        "\t[a4] button 'Save'"
    )


def test_a_whole_reply_is_split_into_thought_and_calls():
    reply = "Both at once.\n```python\nfill('10', 'Ada')\nclick('4')\n```"
    run = read_one(write_episode(EPISODE, [step(reply), step(None, last_action=reply)])).trajectory
    assert run.states[0].thought == "Both at once."
    assert run.states[1].action == "fill('10', 'Ada')\nclick('4')"


def test_a_fork_that_stores_actions_a_step_late_gives_the_same_run():
    steps = [
        step(None),
        *(step(a, t, last_action=a) for a, t in [("hover('4')", "Look."), ("click('4')", "Save.")]),
    ]
    run = read_one(write_episode(EPISODE, steps)).trajectory
    assert [s.action for s in run.states] == [None, "hover('4')", "click('4')"]
    assert [s.thought for s in run.states] == ["Look.", "Save.", None]


def test_the_goal_object_is_preferred_and_its_images_are_left_out():
    folder = write_episode(EPISODE, order_steps())
    parts = ({"type": "text", "text": "Buy this"}, {"type": "image_url", "image_url": {"url": "x"}})
    (folder / "goal_object.pkl.gz").write_bytes(gzip.compress(pickle.dumps(parts)))
    assert read_one(folder).trajectory.goal == "Buy this"


@pytest.mark.parametrize("protocol", [4, 5])
def test_the_address_is_that_of_the_active_tab(protocol):
    tabs = {"open_pages_urls": ("http://a/", "http://b/"), "active_page_index": np.array([1])}
    folder = write_episode(EPISODE, [step(None, url=None, **tabs)], protocol=protocol)
    assert read_one(folder).trajectory.states[0].url == "http://b/"


@pytest.mark.parametrize(("reward", "outcome"), [(1, "success"), (0.5, "failure"), (0, "failure")])
def test_the_reward_decides_the_outcome(reward, outcome):
    assert read_one(write_episode(EPISODE, order_steps(), reward)).trajectory.outcome == outcome


def test_without_a_summary_the_last_step_tells_whether_the_run_ended():
    steps = order_steps()
    steps[-1]["reward"] = np.float32(1)
    assert read_one(write_episode("ended", steps, None)).trajectory.outcome == "success"
    unfinished = read_one(write_episode("running", steps[:2], None))
    assert unfinished.trajectory.outcome is None
    assert "unfinished" in unfinished.gaps[0]


def test_a_run_killed_while_writing_keeps_its_earlier_steps():
    last = write_episode(EPISODE, order_steps(), None) / "step_2.pkl.gz"
    last.write_bytes(last.read_bytes()[:40])
    source = read_one(EPISODE)
    assert len(source.trajectory.states) == 2
    assert "cut short" in source.gaps[0]


def test_a_run_that_crashed_before_its_first_page_says_why():
    folder = write_episode(EPISODE, [{"obs": None}])
    (folder / "summary_info.json").write_text('{"cum_reward": 0, "err_msg": "No\\ninstance"}')
    assert "before its first page (No instance)" in problem_with(folder)


def test_a_study_is_added_around_its_broken_runs():
    for name in ("a", "b", "c"):
        write_episode(f"study/{EPISODE} {name}", order_steps())
    write_episode(f"study/_{EPISODE} a", order_steps()[:2])
    write_episode(f"study/_{EPISODE} crashed", [{"obs": None}])
    Path(f"study/{EPISODE} b/step_1.pkl.gz").write_bytes(b"not a pickle")
    Path("study/study.pkl.gz").write_bytes(b"")
    Path("study/settings.json").write_text('{"jobs": 4}')
    Path("study/error_report.md").write_text("# Errors")
    done = sitelore("add", "study", status=1)
    assert done.out == "Added 3 runs, 1 not added.\n"
    assert "b: cannot read step_1.pkl.gz" in done.err
    assert "crashed: passed over: the run ended before its first page" in done.err
    first, other, earlier = sorted(stored_ids())
    assert (first, other) == (f"{EPISODE} a", f"{EPISODE} c")
    assert earlier.startswith(f"_{EPISODE} a")
    assert sitelore("stats", "--json").json["screenshots"] == 3


def test_folders_with_one_name_and_no_date_do_not_collide():
    write_episode("first/order_seed7", order_steps())
    write_episode("second/order_seed7", order_steps()[:2])
    assert sitelore("add", "first", "second").out == "Added 2 runs.\n"


@pytest.mark.parametrize("is_served", [False, True])
def test_folders_with_one_dated_name_do_not_collide(is_served, store):
    later = [each | {"profiling": {"env_start": 1740900000.0}} for each in order_steps()]
    for folder, steps in (("a", order_steps()), ("b", order_steps()[:2]), ("c", later[:2])):
        write_episode(f"{folder}/{EPISODE}", steps)
    with serving(store) if is_served else nullcontext(store) as where:

        def add(*arguments):
            return sitelore("add", *arguments, "--store", where).out

        assert add("a", "b") == "Added 2 runs.\n"
        assert add("c") == "Added 1 run.\n"
        assert add("c", "b", "a") == "Added 0 runs, 3 unchanged.\n"
        write_episode(f"c/{EPISODE}", later)
        assert add("c", "--replace") == "Added 0 runs, 1 replaced.\n"
        assert add("a", "b") == "Added 0 runs, 2 unchanged.\n"
    assert stored_ids()[0] == EPISODE


class MakesFolder:
    def __reduce__(self):
        return os.mkdir, ("made",)


@pytest.mark.parametrize("protocol", [2, 3, 4, 5])
def test_nothing_that_a_pickle_names_is_run(protocol):
    steps = order_steps()
    steps[0]["agent_info"] = MakesFolder()
    assert len(read_one(write_episode(EPISODE, steps, protocol=protocol)).trajectory.states) == 3
    assert not Path("made").exists()


def test_nothing_that_a_pickle_names_is_imported(monkeypatch, tmp_path):
    Path("watched.py").write_text("open('imported', 'w').close()\nclass Thing: pass")
    monkeypatch.syspath_prepend(tmp_path)
    assert isinstance(pickles.load(b"\x80\x02cwatched\nThing\n)\x81."), pickles.Instance)
    assert not Path("imported").exists()


@pytest.mark.parametrize("protocol", [3, 4, 5])
def test_plain_data_reads_as_python_reads_it(protocol):
    shared = ["é\ud800", b"\0", "x" * 70_000]
    numbers = [0, 255, 256, -1, 70_000, -(2**40), 1.5, True, None]
    data = {"a": shared, "b": shared, "numbers": numbers, "many": [str(n) for n in range(300)] * 2}
    assert pickles.load(pickle.dumps(data, protocol)) == data
    made = pickles.load(pickled(instance("Thing", sizes=(1, 2), kinds={3}), 4))
    assert pickles.fields_of(made) == {"sizes": [1, 2], "kinds": [3]}


def test_pickles_that_would_exhaust_pythons_reader_are_harmless():
    assert pickles.load(b"\x80\x04Nr\xff\xff\xff\x7f.") is None  # a memo of two billion slots
    assert pickles.load(b"\x80\x04})" + b"\x85" * 200_000 + b"Ns.") == {}  # a key too deep to hash
    with pytest.raises(InvalidInput):
        pickles.load(b"\x80\x04\x8e" + b"\xff" * 7 + b"\x0f.")  # claims exabytes


def test_a_step_that_unpacks_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(pickles, "MAX_PICKLE_BYTES", 100)
    assert "it is over" in problem_with(write_episode(EPISODE, order_steps()))
