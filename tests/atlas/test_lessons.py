"""What a run teaches must be true. Each case stands for a kind of false or missing lesson."""

import pytest

from benchmarks.lessons import draw
from sitelore.atlas.facts import Change, Pitfall, Workflow
from sitelore.atlas.learn import learn
from sitelore.atlas.screens import see
from sitelore.atlas.turns import read_moves, settle
from sitelore.trajectory import Trajectory
from tests.retrieval.sites import (
    button,
    click,
    dropdown,
    field,
    fill,
    link,
    node,
    of_kind,
    page,
    run,
    table,
    text,
)

STALE = 'ValueError: Could not find element with bid "a325"'
SLOW = "TimeoutError: Locator.click: Timeout 500ms exceeded.\nCall log:\n - performing click action"
COVERED = "TimeoutError: Timeout 500ms exceeded.\n - <div>Header</div> intercepts pointer events"
HOME = page("/", "Home", link("Issues"), link("News"))
ISSUES = page("/issues", "Issues", link("New issue"))
STATUS = page("/status", "Order status", text("Thank you."))
CREATED = page("/issues/7", "Issue #7", text("Reported just now."))


def taught(kind, *steps, **labels):
    units = learn(Trajectory.from_dict(run("a", *steps, **labels)), {}).units
    return [unit.text for unit in units if unit.kind == kind.kind()]


def commits(*steps):
    states = Trajectory.from_dict(run("a", *steps)).states
    sights = [see(state.url, state.text) for state in states]
    return [m.action.name for m in read_moves(states, sights, settle(states, sights)) if m.commits]


def alert(words):
    return node("alert", "", "", text(words))


def laptop(*more, size="250 GB"):
    radios = (node("radio", s, f", checked='{s == size}'".lower()) for s in ("250 GB", "500 GB"))
    buttons = button("Order Now"), button("Add to Cart")
    return page("/laptop", "Laptop", *radios, node("LabelText", "Large"), *buttons, *more)


def form(title="", above=(), below=(), path="/issues/new"):
    fields = field("Titel", title), *below, field("Notiz"), field("Frist")
    return page(path, "Neues Ticket", *above, *fields, button("Anlegen"))


@pytest.mark.parametrize(
    "late", [(click("Add to Cart"), STATUS, STALE), ("take_note('sent')", STATUS)]
)
def test_a_late_page_belongs_to_the_action_that_caused_it(late):
    steps = laptop(), (click("Order Now"), laptop(text("Sending"))), late

    assert taught(Change, *steps) == ['click button "Order Now"\nled to "Order status"']
    assert taught(Workflow, *steps, goal="Order") == [
        'Order\non "Laptop": click button "Order Now"\nended on "Order status"'
    ]
    assert not taught(Pitfall, *steps)


def test_a_remedy_must_reach_what_the_failed_action_was_after():
    blocked = click("500 GB"), laptop(), COVERED
    ordered = click("Order Now"), laptop(text("Sending 250 GB, not 500 GB"))

    (stuck,) = taught(Pitfall, laptop(), blocked, blocked, ordered)
    (mended,) = taught(Pitfall, laptop(), blocked, (click("Large"), laptop(size="500 GB")))

    assert stuck.endswith("nothing that the run tried next worked")
    assert "Header intercepts pointer events" in mended
    assert 'what worked: click label "Large"' in mended


def test_a_fill_that_fails_on_a_dropdown_stays_a_pitfall():
    def sizes(*options):
        return page("/shirt", "Shirt", dropdown("Size", *options))

    failed = fill("Size", "L"), sizes("S", "L"), "Error: Element is not an <input>"
    picked = "select_option('Size', 'L')", sizes("L", "S")

    (pitfall,) = taught(Pitfall, sizes("S", "L"), failed, picked)

    assert 'what worked: select "L" in combobox "Size"' in pitfall


@pytest.mark.parametrize(
    "step",
    [
        (click("Issues"), page("/issues/15", "Bug #15: App crashes when the camera is denied")),
        (click("Issues"), page("/issues", "Issues", alert("You can't push yet"), text("None."))),
        (click("Issues"), ISSUES, SLOW),
        (click("Issues"), HOME, STALE),
        ("click(", HOME, "ValueError: Received an empty action."),
        ("take_note('7 issues')", HOME),
        ("keyboard_press('Control+c')", HOME),
    ],
    ids=["title", "banner", "timeout", "stale id", "malformed", "own tool", "copying"],
)
def test_what_is_no_trap_of_the_site_is_no_pitfall(step):
    assert not taught(Pitfall, HOME, step)


def test_reading_a_record_and_coming_back_is_no_pitfall():
    assert not taught(Pitfall, HOME, (click("Issues"), ISSUES), ("go_back()", HOME))


def test_an_error_page_is_a_refusal():
    (pitfall,) = taught(Pitfall, HOME, (click("Issues"), page("/issues", "403 Verboten")))

    assert "the page objected: 403 Verboten" in pitfall


def test_a_refusal_is_known_in_any_language_by_the_field_that_it_names():
    refused = form(above=[text("Titel muss ausgefüllt werden")], path="/issues")

    (pitfall,) = taught(Pitfall, form(), (click("Anlegen"), refused))

    assert "the page objected: Titel muss ausgefüllt werden" in pitfall


def test_a_refusal_keeps_the_field_that_it_stands_under():
    refused = click("Anlegen"), form(below=[text("入力してください")])
    mended = (fill("Titel", "Absturz"), form("Absturz")), (click("Anlegen"), CREATED)

    (pitfall,) = taught(Pitfall, form(), refused, *mended)

    assert 'the page objected: 入力してください (at "Titel")' in pitfall
    assert "what worked: fill" in pitfall


def test_good_news_on_a_form_that_stays_is_a_commit():
    saved = form("Neu", above=[alert("Der Titel wurde gespeichert.")])
    steps = form(), (fill("Titel", "Neu"), form("Neu")), (click("Anlegen"), saved)

    assert not taught(Pitfall, *steps)
    assert commits(*steps) == ["Anlegen"]


def test_a_search_and_a_mere_button_are_no_commits():
    def finder(words=""):
        return page("/", "Start", field("Begriff", words), button("Los"), button("Weiter"))

    results = page("/treffer?q=maus", "Treffer")

    assert not commits(finder(), (fill("Begriff", "Maus"), finder("Maus")), (click("Los"), results))
    assert not commits(finder(), (click("Weiter"), ISSUES))


def test_a_run_counts_once_for_a_pitfall_that_it_met_twice(memory):
    blocked = click("500 GB"), laptop(), COVERED
    elsewhere = click("Add to Cart"), laptop(text("One in the cart"))
    memory.insert(run("a", laptop(), blocked, elsewhere, (*blocked[:1], elsewhere[1], COVERED)))

    (pitfall,) = of_kind(memory.query("Why does clicking 500 GB fail?"), "pitfall")

    assert "2 runs" not in pitfall.text


def test_a_route_keeps_the_step_that_opens_a_menu():
    home = page("/", "Home", button("More"), node("menuitem", "Issues"))

    (workflow,) = taught(Workflow, home, (click("More"), home), (click("Issues"), ISSUES))

    assert 'click button "More"; click menuitem "Issues"' in workflow


def test_a_route_survives_a_form_that_saves_itself(memory):
    def draft(path, note=""):
        fields = field("Titel", "Absturz"), field("Notiz", note), field("Frist")
        return page(path, "Neues Ticket", *fields, button("Anlegen"))

    steps = [
        (fill("Titel", "Absturz"), draft("/issues/7/edit")),
        (fill("Notiz", "Dringend"), draft("/issues/7/edit", "Dringend")),
        (click("Anlegen"), CREATED),
    ]
    goal = 'Report "Absturz" with the note "Dringend"'
    memory.insert(run("a", form(), *steps, goal=goal, outcome="success"))
    unsaved = draft("/issues/new")

    advice = memory.advise(goal, url=unsaved["url"], page=unsaved["accessibility_tree"])

    assert "Notiz" in str(advice.steps[0])


def test_a_success_whose_last_form_was_refused_is_not_the_way(memory):
    goal, refused = 'Report "Absturz"', form("Absturz", above=[alert("Frist cannot be blank")])
    steps = (fill("Titel", "Absturz"), form("Absturz")), (click("Anlegen"), refused)
    done = "send_msg_to_user('Done')", refused
    memory.insert(run("a", form(), *steps, done, goal=goal, outcome="success"))

    (workflow,) = of_kind(memory.query("How do I report Absturz?"), "workflow")

    assert "not a way to follow, as its last form was refused: Frist" in workflow.text
    assert not memory.advise(goal, url=form()["url"], page=form()["accessibility_tree"]).steps


def test_a_filter_kept_from_before_is_a_pitfall():
    kept = text("Status: offen"), button("Alle entfernen"), table(["Nr"], ["1"])
    whole = page("/issues", "Issues", table(["Nr"], ["1"], ["2"], ["3"]))
    steps = (click("Issues"), page("/issues", "Issues", *kept)), (click("Alle entfernen"), whole)

    (pitfall,) = taught(Pitfall, HOME, *steps)

    assert pitfall.endswith("opened with a filter still on: Status: offen")


def test_a_first_page_is_not_all_of_a_list():
    def listing(number):
        return page(f"/issues?page={number}", "Issues", text(f"Issue {number}"), link("Weiter"))

    turns = ((click("Weiter"), listing(number)) for number in (2, 3))

    (pitfall,) = taught(Pitfall, listing(1), *turns)

    assert "its first page is not all of the results" in pitfall


def test_a_field_that_a_button_resets_is_a_pitfall():
    def ticket(title, *more):
        return form(title, above=[button("Vorlage"), *more])

    typed = fill("Titel", "Absturz"), ticket("Absturz")

    (pitfall,) = taught(Pitfall, ticket(""), typed, (click("Vorlage"), ticket("")), typed)

    assert "reset what had been entered in: Titel" in pitfall


def test_a_route_keeps_the_trip_on_which_it_copied_what_it_pastes():
    copy = "keyboard_press('Control+c')", ISSUES
    paste = "keyboard_press('Control+v')", form("Absturz")

    (workflow,) = taught(
        Workflow, form(), ("goto('/issues')", ISSUES), copy, ("go_back()", form()), paste
    )

    assert 'on "Issues": press "Control+c"; go back' in workflow


def test_a_route_keeps_the_opening_of_a_tab_to_which_it_returns():
    steps = (click("Issues"), ISSUES), ("tab_focus(0)", HOME), ("tab_focus(1)", ISSUES)

    (workflow,) = taught(Workflow, HOME, *steps)

    assert 'click link "Issues"' in workflow
    assert len(taught(Change, HOME, *steps)) == 1


def test_a_front_page_is_not_named_after_its_first_entry():
    entries = (node("heading", name, "", link(name)) for name in ("Cats", "Dogs", "Owls"))

    assert (
        see("https://forum.example/", node("RootWebArea", "Forum", "", *entries)).title == "Forum"
    )


@pytest.mark.parametrize(
    "steps",
    [
        [(fill("Anlegen", "x"), form(), "Error: not an <input>"), (fill("Titel", "x"), form("x"))],
        [(fill("Titel", ""), form(), "ZeroDivisionError: division by zero")],
        [
            (click("Anlegen"), form(), "Timeout\n - waiting for locator"),
            (click("Anlegen"), CREATED),
        ],
        [
            (
                click("Anlegen"),
                form(above=[node("paragraph", "Re: It cannot fly", "", link("It cannot fly"))]),
            )
        ],
    ],
    ids=["wrong element", "broken tool", "slow moment", "a record's words"],
)
def test_mishaps_on_a_form_are_no_pitfalls(steps):
    assert not taught(Pitfall, form(), *steps)


@pytest.mark.parametrize("meanwhile", [laptop(text("Sending")), page("/status", "Shop")])
def test_a_second_click_on_a_form_that_was_already_sent_is_a_pitfall(meanwhile):
    sent = click("Order Now"), meanwhile

    (pitfall,) = taught(Pitfall, laptop(), sent, (click("Order Now"), STATUS, STALE))

    assert pitfall.splitlines()[1:] == [
        "had already taken effect; tried again, it reported ValueError: Could not find element",
        'yet it led to "Order status"',
    ]


@pytest.mark.parametrize("key", ["Space", " "])
def test_a_box_that_takes_a_key_but_no_click_is_a_pitfall(key):
    def extras(state):
        return laptop(node("checkbox", "Slides", f", checked='{state}'"))

    steps = (
        (click("Slides"), extras("false"), COVERED),
        (f"press('Slides', {key!r})", extras("true")),
    )

    (pitfall,) = taught(Pitfall, extras("false"), *steps)

    assert 'what worked: press "Space" on checkbox "Slides"' in pitfall


def test_a_click_under_a_menu_is_a_slip_only_if_the_run_opened_the_menu():
    closed = laptop(button("More"))
    opened = laptop(button("More"), node("menu", "", "", node("menuitem", "Reports")))
    covered = click("Order Now"), opened, COVERED

    assert not taught(Pitfall, closed, (click("More"), opened), covered)
    assert taught(Pitfall, opened, covered)


def test_a_link_that_is_switched_off_is_no_pitfall():
    first = page("/issues", "Issues", link("Prev"))
    error = 'Timeout\n - <li class="disabled">…</li> intercepts pointer events'

    assert not taught(Pitfall, first, (click("Prev"), first, error))
    assert taught(Pitfall, first, (click("Prev"), first, COVERED))


def test_a_click_on_an_option_of_a_plain_select_is_no_pitfall():
    shirt = page("/shirt", "Shirt", dropdown("Size", "Small", "Large"))

    assert not taught(Pitfall, shirt, (click("Large"), shirt, "Timeout\n - element is not visible"))


def test_enter_is_ignored_only_if_there_was_something_new_to_send():
    def results(words):
        return page("/find?q=mouse", "Results", field("Words", words))

    enter = "press('Words', 'Enter')"
    typed = fill("Words", "cat"), results("cat")

    assert not taught(Pitfall, results("mouse"), (enter, results("mouse")))
    assert taught(Pitfall, results("mouse"), typed, (enter, results("cat")))


def test_a_button_whose_list_the_run_then_used_did_something():
    home = page("/", "Home", button("Add"), node("list", "", "", node("listitem", "Bug")))
    steps = (click("Add"), home), (click("Bug"), ISSUES)

    assert not taught(Pitfall, home, *steps)
    assert 'click button "Add"' in taught(Workflow, home, *steps)[0]


def test_radio_buttons_are_named_by_the_labels_that_follow_them():
    def modes(chosen):
        pairs = (
            (f"[{m}_box] radio '', checked='{str(m == chosen).lower()}'", node("LabelText", m))
            for m in ("Car", "Bicycle", "Foot")
        )
        return page("/route", "Route", *(line for pair in pairs for line in pair))

    (change,) = taught(Change, modes("Car"), (click("Foot"), modes("Foot")))

    assert "Car | Bicycle | Foot (checked)" in change


def test_a_page_whose_tree_grew_is_not_said_to_be_unchanged():
    (pitfall,) = taught(Pitfall, laptop(), (click("500 GB"), laptop(node("generic", "")), COVERED))

    assert "did not change" not in pitfall


def test_a_form_that_is_refused_again_in_the_same_words_was_not_mended():
    def refused(title, *more):
        return form(title, above=[alert("Titel is already taken"), *more])

    steps = [
        (click("Anlegen"), refused("A")),
        (fill("Titel", "B"), refused("B")),
        (click("Anlegen"), refused("B", link("Help"))),
    ]
    mended = (fill("Titel", "C"), refused("C")), (click("Anlegen"), CREATED)

    assert "what worked" not in taught(Pitfall, form("A"), *steps)[0]
    assert (
        'what worked: fill textbox "Titel" with "C"; click button "Anlegen"\n'
        in taught(Pitfall, form("A"), *steps, *mended)[0]
    )


def test_a_change_of_the_frame_alone_proves_no_remedy():
    first, later = (page("/", "Home", button("Go"), menu=("Home", m)) for m in ("Inbox", "Mail"))

    (pitfall,) = taught(Pitfall, first, (click("Go"), first), (click("Go"), later))

    assert "what worked" not in pitfall


def test_a_click_on_the_label_around_a_box_that_then_goes_worked():
    box = node("radio", "Use", ", checked='false'")
    templates = page("/new", "New", f"[around] LabelText ''\n\t{box}")
    chosen = click("around"), page("/new", "New", button("Change template"))

    (pitfall,) = taught(Pitfall, templates, (click("Use"), templates, COVERED), chosen)

    assert "what worked: click label" in pitfall


def test_typing_is_not_credited_with_a_change_of_the_frame():
    before = page("/log", "Log", field("Author"))
    after = page("/log", "Log", field("Author", "Ann"), link("Ann Lee"), menu=("Home", "Wiki"))

    (change,) = taught(Change, before, (fill("Author", "Ann"), after))

    assert "Ann Lee" in change
    assert "Wiki" not in change


@pytest.mark.parametrize(
    ("use", "is_kept"),
    [
        ([(fill("Titel", "Why is the sky blue?"), form("Why is the sky blue?"))], True),
        ([("calculate('1200 / 2')", form()), ("send_msg_to_user('600')", form())], True),
        ([("send_msg_to_user('It has 1200 votes')", form())], True),
        ([(fill("Titel", "Something else"), form("Something else"))], False),
    ],
    ids=["typed", "calculated", "replied", "unused"],
)
def test_a_route_keeps_the_visit_that_supplied_a_value(use, is_kept):
    top = page("/top", "Top", text("Why is the sky blue?"), text("1,200 votes"))
    trip = (click("Issues"), ISSUES), ("goto('/top')", top), ("go_back()", ISSUES)

    (workflow,) = taught(Workflow, HOME, *trip, (click("New issue"), form()), *use)

    assert ('on "Top"' in workflow) == is_kept


def test_a_route_keeps_the_sort_that_brought_the_entry_which_it_opens():
    def projects(path, entry):
        return page(path, "Explore", link("Most stars"), link(entry))

    steps = [
        (click("Issues"), projects("/explore", "Newest")),
        (click("Most stars"), projects("/explore/starred", "Famous")),
        ("goto('/explore')", projects("/explore", "Famous")),
        (click("Famous"), CREATED),
    ]

    assert 'click link "Most stars"' in taught(Workflow, HOME, *steps)[0]


def test_an_id_that_the_page_no_longer_shows_is_a_slip():
    opened, closed = (page("/", "Home", button("Apply"), *more) for more in ([field("Town")], []))
    hidden = fill("Town", "Oslo"), closed, "Timeout\n - element is not visible"

    assert not taught(Pitfall, opened, (click("Apply"), closed), hidden)
    assert taught(Pitfall, opened, (hidden[0], opened, hidden[2]))


def test_an_id_is_not_named_after_an_element_of_another_screen():
    steps = (click("Issues"), ISSUES), (click("News"), CREATED)

    assert "News" not in taught(Workflow, HOME, *steps)[0]


def test_a_click_under_a_panel_of_the_run_is_a_pitfall_only_with_a_way_round():
    closed = laptop(button("Columns"))
    opened = laptop(button("Columns"), *map(field, ("Nr", "Town", "Date")))
    steps = closed, (click("Columns"), opened), (click("Order Now"), opened, COVERED)

    assert not taught(Pitfall, *steps)
    assert not taught(Pitfall, *steps, (click("Columns"), closed), (click("Order Now"), STATUS))
    assert "what worked" in taught(Pitfall, *steps, ("press('Order_Now', 'Enter')", STATUS))[0]


def test_enter_on_a_checkbox_is_no_pitfall():
    extras = laptop(node("checkbox", "Slides", ", checked='false'"))
    ticked = laptop(node("checkbox", "Slides", ", checked='true'"))

    steps = (click("Slides"), ticked), ("press('Slides', 'Enter')", ticked)

    assert not taught(Pitfall, extras, *steps)


def test_a_menu_entry_of_the_runs_routine_does_not_lead_astray():
    projects = page("/projects", "Projects", text("Two."))
    trip = (click("Projects"), projects), ("go_back()", HOME), (click("Issues"), ISSUES)

    assert "came straight back" in taught(Pitfall, HOME, *trip)[0]
    assert not taught(Pitfall, HOME, trip[0], (click("Home"), HOME), *trip)


def test_a_remedy_gives_only_the_last_try_at_a_menu():
    def ticket(*more, said="Titel is already taken"):
        return form("A", above=[alert(said), button("Gruppe"), *more])

    def pick(group):
        menu = node("menu", "", "", node("menuitem", "Rot"), node("menuitem", "Blau"))
        return (click("Gruppe"), ticket(menu)), (click(group), ticket(link(group)))

    steps = (click("Anlegen"), ticket()), *pick("Rot"), *pick("Blau"), (click("Anlegen"), CREATED)

    (pitfall,) = taught(Pitfall, form("A", above=[button("Gruppe")]), *steps)

    assert 'worked: click button "Gruppe"; click menuitem "Blau"; click button "Anlegen"' in pitfall


def test_refusals_that_quote_what_was_typed_are_one_pitfall():
    def attempt(title):
        refused = form(title, above=[alert(f"{title} is already taken")])
        return (fill("Titel", title), form(title)), (click("Anlegen"), refused)

    assert len(taught(Pitfall, form(), *attempt("Absturz"), *attempt("Stillstand"))) == 1


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ([], [text("The branch error-codes can now be deleted.")]),
        ([text("invalid is a label, Edit")], [text("invalid is a label")]),
    ],
    ids=["part of a name", "an old line"],
)
def test_a_records_words_on_a_form_that_stays_are_no_refusal(before, after):
    assert not taught(Pitfall, form(above=before), (click("Anlegen"), form(above=after)))


def test_a_field_with_no_suggestions_has_not_refused():
    typed = fill("Titel", "2"), form("2", above=[alert("No search results.")])

    assert not taught(Pitfall, form(), typed)


def test_what_comes_while_the_page_loads_is_not_the_next_actions_doing():
    loading = form("A", above=[node("status", "", "", text("Lädt..."))])
    late = form("A", above=[text("Couldn't find a route")])
    steps = (click("Anlegen"), loading), ("press('Notiz', 'Enter')", late)

    assert not taught(Pitfall, form("A"), *steps)
    assert len(taught(Change, form("A"), *steps)) == 1


def test_a_page_that_fills_in_during_a_blocked_click_belongs_to_the_link():
    half = page("/issues", "Issues", button("Sort"))
    whole = page("/issues", "Issues", button("Sort"), alert("Two issues are overdue"))

    (change,) = taught(Change, HOME, (click("Issues"), half), (click("Sort"), whole, COVERED))

    assert "Two issues are overdue" in change


def test_the_next_record_is_not_the_same_page():
    first, second = (form(f"Titel {n}", path=f"/issues/{n}/edit") for n in (1, 2))

    (change,) = taught(Change, first, (click("Anlegen"), second))

    assert "led to another page of the same kind" in change


def test_a_frame_that_folds_is_not_the_doing_of_a_click_elsewhere():
    before = page("/log", "Log", button("Sort"), menu=("Home", "Wiki"))
    after = page("/log", "Log", button("Sort"), link("Oldest"), menu=("Menu",))

    (change,) = taught(Change, before, (click("Sort"), after))

    assert "Oldest" in change
    assert "Wiki" not in change


@pytest.mark.parametrize(("path", "is_lost"), [("/find", True), ("/find?q=open+bugs", False)])
def test_a_search_that_drops_its_words_resets_its_field(path, is_lost):
    def finder(words="", at="/find"):
        return page(at, "Find", field("Words", words), button("Search"))

    typed = fill("Words", "open bugs"), finder("open bugs")

    found = taught(Pitfall, finder(), typed, (click("Search"), finder(at=path)), typed)

    assert any("reset what had been entered in: Words" in each for each in found) == is_lost


def test_a_refusal_that_ticks_a_box_again_teaches_both():
    def ticket(state, *said):
        return form("A", above=said, below=[node("checkbox", "Readme", f", checked='{state}'")])

    taken = alert("Titel is already taken")
    steps = [
        (click("Readme"), ticket("false")),
        (click("Anlegen"), ticket("true", taken)),
        (click("Readme"), ticket("false", taken)),
    ]

    refusal, reset = taught(Pitfall, ticket("true"), *steps)

    assert "objected" in refusal
    assert "reset what had been entered in: Readme" in reset


def test_a_form_without_names_that_closes_is_a_commit():
    def editor(note):
        box = "[note] textbox ''" + f" value={note!r}" * bool(note)
        return page("/issues/7", "Issue #7", box, button("Senden"))

    shown = page("/issues/7", "Issue #7", text("Notiz"), text("Dringend"))
    typed = fill("note", "Dringend"), editor("Dringend")

    assert commits(editor(""), typed, (click("Senden"), shown)) == ["Senden"]


def test_a_notice_outside_any_alert_tells_of_a_commit():
    saved = form("Neu", above=[text("Erfolgreich aktualisiert.")])

    assert commits(form(), (fill("Titel", "Neu"), form("Neu")), (click("Anlegen"), saved))


def test_a_route_keeps_a_refused_step_that_offered_the_way_on():
    doubt = form("A", above=[alert("We are unable to verify this."), button("Keep it")])

    (workflow,) = taught(
        Workflow, form("A"), (click("Anlegen"), doubt), (click("Keep it"), CREATED)
    )

    assert 'click button "Anlegen"; click button "Keep it"' in workflow


def test_a_route_keeps_what_a_refused_turn_filled_in():
    refused = form("Absturz", above=[alert("Frist cannot be blank")])
    steps = [
        (f"{fill('Titel', 'Absturz')}\n{click('Anlegen')}", refused),
        (f"{fill('Frist', 'Montag')}\n{click('Anlegen')}", CREATED),
    ]

    (workflow,) = taught(Workflow, form(), *steps)

    assert 'with "Absturz"; fill textbox "Frist"' in workflow


def test_a_trip_that_comes_back_to_another_page_of_the_list_is_no_loop():
    second = page("/issues?page=2", "Issues", link("Old"))
    steps = (click("Old"), CREATED), ("goto('/issues')", ISSUES), (click("Projects"), STATUS)

    assert 'go to "/issues"' in taught(Workflow, second, *steps)[0]


def test_a_remedy_gives_every_key_of_a_series(tmp_path):
    def modes(chosen):
        states = ((m, str(m == chosen).lower()) for m in ("Car", "Bicycle", "Foot"))
        return page("/route", "Route", *(f"[{m}] radio '', checked='{on}'" for m, on in states))

    steps = [
        (click("Foot"), modes("Car"), COVERED),
        ("press('Car', 'ArrowRight')", modes("Bicycle")),
        ("press('Bicycle', 'ArrowRight')", modes("Foot")),
    ]

    draw([Trajectory.from_dict(run("a", modes("Car"), *steps))], 0, tmp_path)

    drawn = (tmp_path / "pitfalls.md").read_text()
    assert 'what worked: press "ArrowRight" on radio; press "ArrowRight" on radio\n' in drawn
    assert "+ [Foot] radio '', checked='true'" in drawn


def test_a_remedy_keeps_the_click_that_opens_a_dropdown():
    def shirt(size, *more, note=""):
        box = f"[Size] combobox 'Size' value={size!r}, expanded={bool(more)}"
        return page("/shirt", "Shirt", field("Note", note), box, *more)

    options = node("listbox", "", "", node("option", "Small"), node("option", "Large"))
    steps = [
        ("select_option('Size', 'Large')", shirt("Small"), "Error: Element is not a <select>"),
        (click("Size"), shirt("Small", options)),
        (fill("Note", "Gift"), shirt("Small", options, note="Gift")),
        (click("Large"), shirt("Large", note="Gift")),
    ]

    (pitfall,) = taught(Pitfall, shirt("Small"), *steps)

    assert 'what worked: click combobox "Size"; click option "Large"' in pitfall


@pytest.mark.parametrize(
    ("second", "claim"),
    [
        ("Corn Exchange, Northampton", "what worked"),
        ("Sports Park, Northampton, UK", "the run went on with"),
    ],
)
def test_a_look_up_of_another_thing_is_no_proven_remedy(second, claim):
    def planner(place, *more, query=""):
        return page(f"/route{query}", "Route", field("To", place), *more)

    first, enter = "The Corn Exchnge, Northampton, UK", "press('To', 'Enter')"
    steps = [
        (fill("To", first), planner(first)),
        (enter, planner(first, alert("We cannot locate that place."))),
        (fill("To", second), planner(second)),
        (enter, planner(second, text("2 km"), query="?to=52.2")),
    ]

    (pitfall,) = taught(Pitfall, planner(""), *steps)

    assert f'{claim}: fill textbox "To" with "{second}"; press "Enter"' in pitfall


@pytest.mark.parametrize(
    ("start", "title", "is_a_trap"),
    [
        (HOME, "404 Not Found", False),
        (page("/", "Home", node("link", "All", ", url='/people/all'")), "404 Not Found", False),
        (page("/", "Home", node("link", "All", ", url='/people'")), "404 Not Found", True),
        (HOME, "403 Verboten", True),
    ],
    ids=["guessed", "cut short", "given by the site", "barred"],
)
def test_an_error_page_at_a_guessed_address_is_a_slip(start, title, is_a_trap):
    typed = "goto('https://tracker.example/people')", page("/people", title)

    assert bool(taught(Pitfall, start, typed)) == is_a_trap


def search_page(words="", query="", *more):
    return page(
        f"/find{query}", "Find", field("Words", words), button("Search"), link("All"), *more
    )


@pytest.mark.parametrize(("query", "is_a_trap"), [("", False), ("?q=bugs", True)])
def test_a_link_resets_only_what_had_been_applied(query, is_a_trap):
    typed = fill("Words", "bugs"), search_page("bugs", query)

    found = taught(Pitfall, search_page(), typed, (click("All"), search_page("", "?all=1")), typed)

    assert any("reset what had been entered in: Words" in each for each in found) == is_a_trap


def test_retyping_a_dropped_search_worked_only_if_it_then_applied():
    typed = fill("Words", "bugs"), search_page("bugs")
    steps = search_page(), typed, (click("Search"), search_page()), typed
    applied = click("Search"), search_page("bugs", "?q=bugs", text("Two found."))

    (retyped,) = taught(Pitfall, *steps)
    (searched,) = taught(Pitfall, *steps, applied)

    assert 'the run went on with: fill textbox "Words" with "bugs"' in retyped
    assert 'what worked: fill textbox "Words" with "bugs"; click button "Search"' in searched


def test_an_entry_that_is_repeated_much_later_is_no_proven_remedy():
    def ticket(title, note="Start"):
        return form(title, above=[button("Vorlage"), button("Tipp"), text(note)])

    typed = fill("Titel", "Absturz"), ticket("Absturz")
    tips = ((click("Tipp"), ticket("", f"Tipp {name}")) for name in "ABCD")

    (pitfall,) = taught(Pitfall, ticket(""), typed, (click("Vorlage"), ticket("")), *tips, typed)

    assert 'entered in: Titel\nthe run went on with: click button "Tipp"\n' in pitfall


def test_the_evidence_for_a_kept_filter_shows_the_filter(tmp_path):
    kept = text("Status: offen"), button("Alle entfernen"), table(["Nr"], ["1"])
    whole = page("/issues", "Issues", table(["Nr"], ["1"], ["2"], ["3"]))
    steps = page("/issues", "Issues", *kept), (click("Alle entfernen"), whole)

    draw([Trajectory.from_dict(run("a", *steps))], 0, tmp_path)

    assert "= StaticText 'Status: offen'" in (tmp_path / "pitfalls.md").read_text()
