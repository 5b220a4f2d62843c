from tests.retrieval.sites import button, click, field, fill, link, node, of_kind, page, run, text

HOME = page("/", "Home", link("Issues"), link("News"), link("Administration"))
NEWS = page("/news", "News", text("Nothing new."))
ISSUES = page("/issues", "Issues", link("New issue"))
CREATED = page("/issues/7", "Issue #7", node("alert", "", "", text("Issue created")))
TIMEOUT = """TimeoutError: Timeout 500ms exceeded.
Call log:
 - <div class='x'>Cookies</div> intercepts pointer events
 - retrying click action"""


def form(subject="", *more):
    return page("/issues/new", "New issue", *more, field("Subject", subject), button("Create"))


def body(item):
    return item.text.split("\n")[3:-1]


def reporting(run_id, subject, *detour, outcome="success"):
    steps = [
        (click("Issues"), ISSUES),
        (click("New issue"), form()),
        (fill("Subject", subject), form(subject)),
        (click("Create"), CREATED),
    ]
    return run(run_id, HOME, *detour, *steps, goal=f"Report the bug {subject}", outcome=outcome)


def test_a_workflow_is_the_path_by_element_name_without_its_detours(memory):
    detour = [(click("News"), NEWS), ("go_back()", HOME), ("scroll(0, 200)", HOME)]
    memory.insert(reporting("a", "Crash", *detour, (click("Missing"), HOME, "no such element")))

    (workflow,) = of_kind(memory.query("How do I report a bug?"), "workflow")

    assert body(workflow) == [
        "goal: Report the bug Crash",
        'on "Home": click link "Issues"',
        'on "Issues": click link "New issue"',
        'on "New issue": fill textbox "Subject" with "Crash"; click button "Create"',
        'ended on "Issue #7"',
    ]


def test_runs_of_one_task_are_counted_together_inside_the_filter(memory):
    for run_id, outcome in (("a", "success"), ("b", "success"), ("c", "failure")):
        memory.insert(reporting(run_id, f"Crash {run_id}", outcome=outcome))

    (everywhere,) = of_kind(memory.query("How do I report a bug?"), "workflow")
    (narrowed,) = of_kind(memory.query("How do I report a bug?", ids=["a", "c"]), "workflow")

    assert "3 runs (2 succeeded, 1 failed)" in everywhere.text
    assert "2 runs (1 succeeded, 1 failed)" in narrowed.text


def test_a_path_is_joined_from_runs_of_which_none_took_it_whole(memory):
    admin = page("/admin", "Administration", link("Settings"), link("Home"))
    settings = page("/settings", "Settings", link("Email"))
    email = page("/settings/email", "Outgoing mail", field("Sender address"))
    memory.insert(run("a", HOME, (click("Administration"), admin), (click("Home"), HOME)))
    memory.insert(run("b", admin, (click("Settings"), settings)))
    memory.insert(run("c", settings, (click("Email"), email)))

    pack = memory.query("How do I get from the home page to the outgoing mail sender address?")

    assert body(of_kind(pack, "path")[0]) == [
        'on "Home": click link "Administration" (a:1)',
        'on "Administration": click link "Settings" (b:1)',
        'on "Settings": click link "Email" (c:1)',
        'arrives at "Outgoing mail"',
    ]


def test_a_change_gives_the_old_value_and_the_new(memory):
    def order(quantity, total):
        return page("/order", "Order", field("Quantity", quantity), text(f"Subtotal ${total}"))

    memory.insert(run("a", order("1", 10), (fill("Quantity", "3"), order("3", 30))))

    (change,) = of_kind(memory.query("What happens to the subtotal if I set a quantity?"), "change")

    assert body(change)[-2:] == ["now: Subtotal $30", " was: Subtotal $10"]


def test_a_refusal_is_a_pitfall_with_what_worked(memory):
    blank = text("Subject cannot be blank")
    steps = [
        (click("Create"), form("", blank)),
        (fill("Subject", "Crash"), form("Crash", blank)),
        (click("Create"), CREATED),
    ]
    memory.insert(run("a", form(), *steps))

    (pitfall,) = of_kind(memory.query("Why does creating an issue fail?"), "pitfall")

    assert body(pitfall) == [
        'click button "Create"',
        "the page objected: Subject cannot be blank",
        'what worked: fill textbox "Subject" with "Crash"; click button "Create"',
        'then it led to "Issue #7"',
    ]


def test_a_blocked_click_gives_its_cause(memory):
    memory.insert(run("blocked", form("Crash"), (click("Create"), form("Crash"), TIMEOUT)))

    (pitfall,) = of_kind(memory.query("Why does Create time out?"), "pitfall")

    assert "failed, and the page did not change" in pitfall.text
    assert "Cookies intercepts pointer events" in pitfall.text


def test_a_timeout_is_a_pitfall_if_it_makes_a_run_send_a_form_twice(memory):
    sent = form("Leak", node("alert", "", "", text("Issue created")))
    slow = click("Create"), sent, "TimeoutError: waiting for scheduled navigations to finish"
    memory.insert(run("a", form("Leak"), slow, (click("Create"), CREATED)))

    (pitfall,) = of_kind(memory.query("Why does Create time out?"), "pitfall")

    assert "yet the page showed" in pitfall.text


def test_a_click_that_does_nothing_is_a_pitfall(memory):
    memory.insert(run("a", form("Crash"), (click("Create"), form("Crash"))))

    (pitfall,) = of_kind(memory.query("Why does nothing happen on Create?"), "pitfall")

    assert "did nothing" in pitfall.text


def test_a_page_caught_in_mid_load_gives_way_to_the_settled_one(memory):
    loading, loaded = (page("/issues", "Issues", text(f"{n} records found")) for n in (0, 308))
    memory.insert(run("a", HOME, (click("Issues"), loading), ("noop()", loaded)))

    screen = memory.query("How many records are found under issues?").items[0]

    assert str(screen.citations[0]) == "a:2"
    assert "308 records found" in screen.text.partition("-- variant")[0]


def test_giving_up_is_not_what_worked(memory):
    refused = form("", text("Subject cannot be blank"), button("Cancel"))
    memory.insert(run("a", form(), (click("Create"), refused), (click("Cancel"), ISSUES)))

    (pitfall,) = of_kind(memory.query("Why does creating an issue fail?"), "pitfall")

    assert 'the run went on with: click button "Cancel"' in pitfall.text


def test_a_report_of_no_errors_is_no_refusal(memory):
    memory.insert(run("a", form(), (click("Create"), form("", text("Finished with 0 errors")))))

    assert not of_kind(memory.query("Why does creating an issue fail?"), "pitfall")


def test_an_element_that_only_the_next_snapshot_has_is_named(memory):
    loading = page("/tools", "Tools", text("Loading"))
    opened = page("/tools", "Tools", button("Export"), text("Choose a format for the file."))
    memory.insert(run("a", loading, (click("Export"), opened), goal="Export the data"))

    assert 'click button "Export"' in str(memory.query("How do I export the data?"))
