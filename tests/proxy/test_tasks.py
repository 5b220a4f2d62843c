"""Where one task ends and the next begins, and what is on disk meanwhile."""

import pytest

from sitelore import Memory
from sitelore.formats.importers.browser_tools import read_reply
from sitelore.formats.redaction import Redaction
from sitelore.memory.journal import journals_of
from sitelore.recording import tasks as module
from sitelore.recording.tasks import Tasks
from tests.proxy.helpdesk import (
    CLOSE,
    PASSWORD,
    SIGN_IN,
    click,
    creation,
    form,
    go,
    look,
    page,
    tickets,
)


class Agent:
    def __init__(self, store):
        self.saved, self.now, self.journals = {}, 0, journals_of(store)
        self.tasks = Tasks(self.journals, Redaction(True), self._save)

    def _save(self, run, journal):
        self.saved[run.id] = run
        journal.discard()

    def do(self, *calls, after=0):
        self.now += after
        for tool, arguments, result in calls:
            self.tasks.step(tool, arguments, read_reply(result["content"][0]["text"]))

    @property
    def runs(self):
        return [(run.goal, run.outcome, len(run.states)) for run in self.saved.values()]


@pytest.fixture
def agent(store, monkeypatch):
    monkeypatch.setattr(module, "time", lambda: 0)
    agent = Agent(store)
    monkeypatch.setattr(module, "time", lambda: agent.now)
    return agent


ELSEWHERE = "https://wiki.example"


@pytest.mark.parametrize(
    ("call", "pause", "lengths"),
    [
        (go("/reports", page("/reports", "Reports")), 5, [4]),
        (go("/reports", page("/reports", "Reports")), 90, [3, 1]),
        (go("/", page("/", "Wiki", origin=ELSEWHERE), ELSEWHERE), 5, [3, 1]),
        (go("/tickets", tickets()), 5, [3, 1]),
        (click("e3", form()), 90, [4]),
        (click("e3", form()), 400, [3, 2]),
        (look(tickets("Jam")), 400, [3]),
    ],
)
def test_unnamed_work_is_split_where_a_new_task_is_likely(agent, call, pause, lengths):
    agent.do(*creation("Jam"))
    agent.do(call, after=pause)
    agent.tasks.end()
    assert agent.runs == [("", None, length) for length in lengths]


def test_a_named_task_is_not_split_until_it_is_abandoned(agent):
    agent.tasks.start("Both")
    agent.do(*creation("Jam"), CLOSE)
    agent.do(*creation("Leak"), after=400)
    assert not agent.runs
    agent.now += 3600
    agent.tasks.end_if_idle()
    assert (agent.runs, agent.tasks.goal) == ([("Both", None, 6)], "")


def test_a_task_may_be_named_after_its_first_page_or_at_its_end(agent):
    first, *rest = creation("Jam")
    agent.do(first)
    agent.tasks.start("Early")
    agent.do(*rest)
    agent.tasks.finish("", "success")
    agent.do(*creation("Leak"), CLOSE)
    assert agent.runs[1] == ("", None, 3)
    agent.tasks.finish("Late", "failure")
    assert agent.runs == [("Early", "success", 3), ("Late", "failure", 3)]


def test_a_task_goes_on_from_the_page_where_the_last_one_ended(agent):
    agent.tasks.start("One")
    agent.do(*creation("Jam"))
    agent.tasks.start("Two")
    agent.do(click("e3", form()))
    run = agent.tasks.finish("", "success")
    assert agent.runs == [("One", None, 3), ("Two", "success", 2)]
    assert 'link "Jam"' in run.states[0].text


def test_a_task_with_no_page_saves_nothing(agent):
    agent.tasks.start("Nothing")
    assert agent.tasks.finish("", "success") is None
    assert (agent.runs, agent.tasks.goal) == ([], "")


def test_a_long_task_is_saved_in_parts(agent, monkeypatch):
    monkeypatch.setattr(module, "_MAX_STATES", 3)
    agent.tasks.start("Long")
    agent.do(*creation("Jam"), click("e3", form()))
    agent.tasks.end()
    parts = list(agent.saved.values())
    assert {run.goal for run in parts} == {"Long"}
    assert sum(len(run.states) - 1 for run in parts) >= 3 > len(parts) > 1


def test_a_typed_password_is_never_on_disk_nor_in_a_later_task(agent):
    agent.tasks.start(f"Get in with {PASSWORD}")
    agent.do(SIGN_IN[0])
    for call in (*SIGN_IN[1:], look(page("/me", "Me", f"text: Yours is {PASSWORD}"))):
        agent.do(call)
        [journal] = agent.journals.glob("*.jsonl")
        assert "REDACTED" in journal.read_text()
        assert PASSWORD not in journal.read_text()
    agent.tasks.start("Next")
    agent.do(go("/mail", page("/mail", "Mail", f"text: It was {PASSWORD}")))
    agent.tasks.end()
    assert len(agent.runs) == 2
    assert PASSWORD not in str(agent.saved)
    assert not list(agent.journals.iterdir())


def test_a_journal_is_left_to_its_writer_and_then_read_up_to_a_torn_line(agent, memory, store):
    agent.tasks.start("Jam")
    agent.do(*creation("Jam"))
    with Memory(store) as other:
        assert not other.stats()["trajectories"]
    [journal] = agent.journals.glob("*.jsonl")
    (store / "journals/dead.jsonl").write_text(journal.read_text() + '[3, {"id": "a')
    with Memory(store) as other:
        recovered = other.get(journal.stem)
    assert recovered.states == tuple(agent.tasks.finish("", None).states)
    assert recovered.goal == "Jam"
    assert not list(agent.journals.iterdir())


def test_a_damaged_journal_is_named_and_kept(memory, store, caplog):
    journals_of(store).mkdir()
    (damaged := journals_of(store) / "a.jsonl").write_text("[0, 1\n")
    Memory(store).close()
    assert str(damaged) in caplog.text
    assert damaged.exists()
