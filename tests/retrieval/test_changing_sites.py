import json
from datetime import date, timedelta

import pytest

from tests.commands import sitelore
from tests.retrieval.sites import button, click, dropdown, field, link, of_kind, page, run, text

QUESTION = "Which priorities does a new ticket have, and is there a fax number field?"


def old_form(number):
    fields = (field("Number", f"T{number:04}"), field("Fax number"), field("Title"))
    return page("/new", "New ticket", *fields, dropdown("Priority", "Low", "High"), button("Save"))


def new_form(number):
    fields = (field("Number", f"T{number:04}"), field("Title"))
    return page(
        "/new", "New ticket", *fields, dropdown("Priority", "Minor", "Major"), button("Save")
    )


def on_day(number, state, *steps):
    return run(f"r{number}", state, *steps, time=str(date(2026, 1, 1) + timedelta(number)))


def add(runs, tmp_path):
    (tmp_path / "runs.jsonl").write_text("".join(json.dumps(each) + "\n" for each in runs))
    sitelore("add", "runs.jsonl")


@pytest.mark.parametrize("order", [1, -1])
def test_three_new_runs_lead_two_hundred_old_ones(memory, tmp_path, order):
    runs = [on_day(n, old_form(n) if n < 200 else new_form(n)) for n in range(203)]
    add(runs[::order], tmp_path)

    current, marker, old = memory.query(QUESTION).items[0].text.partition("-- superseded")

    assert "Minor | Major" in current
    assert "Fax number" not in current
    assert "changed 2026-07-20, last seen 2026-07-22" in current
    assert marker
    assert "Fax number" in old
    assert "Low | High" in old


def test_a_filter_that_ends_before_the_change_knows_nothing_of_it(memory, tmp_path):
    add([on_day(n, old_form(n) if n < 5 else new_form(n)) for n in range(8)], tmp_path)

    pack = str(memory.query(QUESTION, until="2026-01-05"))

    assert "Low | High" in pack
    assert "Minor" not in pack
    assert "superseded" not in pack


@pytest.mark.parametrize("is_new", [lambda n: n == 9, lambda n: n % 2], ids=["once", "in turn"])
def test_a_passing_or_alternating_variant_supersedes_nothing(memory, tmp_path, is_new):
    add([on_day(n, new_form(n) if is_new(n) else old_form(n)) for n in range(10)], tmp_path)

    pack = str(memory.query(QUESTION))

    assert "Minor | Major" in pack
    assert "Low | High" in pack
    assert "superseded" not in pack


def test_changed_wording_leads_too(memory, tmp_path):
    def terms(days):
        return page(
            "/returns", "Returns", text("Send it back unused."), text(f"Refunds take {days} days.")
        )

    add([on_day(n, terms(30 if n < 20 else 14)) for n in range(23)], tmp_path)

    current, _, old = (
        memory.query("How long do refunds take?").items[0].text.partition("-- superseded")
    )

    assert "14 days" in current
    assert "30 days" not in current
    assert "30 days" in old


def test_what_was_learnt_on_the_old_form_is_marked(memory, tmp_path):
    refusal = page("/new", "New ticket", text("Fax number is required"), button("Save"))
    old = [on_day(n, old_form(n), (click("Save"), refusal)) for n in range(5)]
    add(old + [on_day(n, new_form(n)) for n in range(5, 8)], tmp_path)

    (pitfall,) = of_kind(memory.query("Why does saving a new ticket fail?"), "pitfall")

    assert "superseded" in pitfall.text


def test_a_renamed_link_supersedes_the_old_way(memory, tmp_path):
    def opening(number, name):
        home = page("/", "Home", link(name))
        return on_day(number, home, (click(name), new_form(0))) | {"goal": "Open a ticket"}

    add([opening(n, "Report" if n < 20 else "Get help") for n in range(23)], tmp_path)

    pack = memory.query("How do I open a new ticket?")

    new, old = of_kind(pack, "workflow")
    assert "Get help" in new.text
    assert "superseded" in old.text
    assert "Get help" in of_kind(pack, "path")[0].text


def test_users_can_join_hosts_or_keep_them_apart(memory, tmp_path):
    hosts = ["app1.desk.example", "app2.desk.example", "staging.example"]
    add(
        [run(host, page("/new", "New ticket", field("Title"), host=host)) for host in hosts],
        tmp_path,
    )

    def screens():
        return [item.text for item in of_kind(memory.query("new ticket title"), "screen")]

    assert len(screens()) == 2
    sitelore("site", *hosts, "--name", "helpdesk")
    (joined,) = screens()
    assert "helpdesk" in joined
    assert "3 runs" in joined
    sitelore("site", *hosts, "--apart")
    assert len(screens()) == 3


@pytest.mark.parametrize("order", [1, -1])
def test_one_off_layouts_do_not_displace_the_usual_one(memory, tmp_path, order):
    usual = [on_day(n, old_form(0)) for n in (0, 1, 2, 3, 4, 40)]
    odd = [on_day(10 + n, page("/new", "New ticket", button(f"Try {'x' * n}"))) for n in range(15)]
    add((usual + odd)[::order], tmp_path)

    screen = memory.query(QUESTION).items[0]

    assert str(screen.citations[0]) == "r40:0"
    assert "changed" not in screen.text


def test_later_records_with_other_controls_are_no_change_of_the_site(memory, tmp_path):
    def issue(number):
        return page(
            f"/issues/{number}", f"Issue #{number}", button("Close" if number < 3 else "Reopen")
        )

    add([on_day(n, issue(n)) for n in range(6)], tmp_path)

    pack = str(memory.query("Can an issue be closed or reopened?"))

    assert "Close" in pack
    assert "superseded" not in pack


@pytest.mark.parametrize(
    ("latest", "is_doubted"),
    [(new_form(3), True), (old_form(3), False), (page("/new", "New ticket"), False)],
    ids=["other controls", "the same", "still loading"],
)
def test_one_run_that_contradicts_the_old_ones_raises_a_doubt(memory, tmp_path, latest, is_doubted):
    add([*(on_day(n, old_form(n)) for n in range(3)), on_day(3, latest)], tmp_path)

    assert ("may have changed (r3:0 differs)" in str(memory.query(QUESTION))) is is_doubted


def test_one_run_that_ends_elsewhere_raises_a_doubt_of_the_old_way(memory, tmp_path):
    home, moved = page("/", "Home", link("Report")), page("/help", "Help desk", text("Call us."))
    ends = [old_form(0), old_form(0), moved]
    add([on_day(n, home, (click("Report"), end)) for n, end in enumerate(ends)], tmp_path)

    changes = of_kind(memory.query("Where does a click on Report lead?"), "change")

    assert {"New ticket" in c.text: "may have changed" in c.text for c in changes} == {
        True: True,
        False: False,
    }
