import json

import pytest
from playwright.sync_api import Locator, TimeoutError, expect

from sitelore import InvalidInput, NotFound
from sitelore.recording import record, tabs
from tests.recording.shop import PASSWORD
from tests.recording.steps import steps_of

pytestmark = [pytest.mark.heavy, pytest.mark.xdist_group("recording")]


def test_a_script_is_recorded_as_it_stands(page, shop, memory):
    submit = page.get_by_text("Place order")  # made before the recording, and not the button itself
    unpatched = Locator.click
    with record(page, "Order for Ada", memory, id="ada", tags="nightly") as run:
        page.goto(f"{shop.url}/orders")
        run.think("The form is behind this link.")
        page.click("text=New order")
        page.get_by_label("Customer").fill("Ada")
        page.select_option("#size", "l")
        page.query_selector("[name=gift]").check()
        submit.click()
        expect(page.get_by_role("listitem")).to_have_text("Ada")
        run.reply("It is ordered.")
        run.outcome = "success"

    stored = memory.get("ada")
    assert steps_of(stored) == [
        f'go to "{shop.url}/orders"',
        'click link "New order"',
        'fill textbox "Customer" with "Ada"',
        'select "Large" in combobox "Size"',
        'check checkbox "Gift wrap"',
        'click button "Place order"',
        'reply "It is ordered."',
    ]
    assert (stored.goal, stored.outcome, stored.tags) == ("Order for Ada", "success", ("nightly",))
    assert stored.states[1].thought == "The form is behind this link."
    assert "value='Ada'" in stored.states[3].text
    assert all(state.screenshot.is_file() for state in stored.states)
    assert shop.orders == [("Ada", "l", True)]
    assert Locator.click is unpatched


def test_a_crash_is_stored_as_a_failure_with_its_error(page, shop, memory):
    page.goto(f"{shop.url}/orders/new")
    with pytest.raises(TimeoutError), record(page, "Order", memory, id="x", outcome=True):
        page.fill("[name=customer]", "Ada")
        page.click("text=Checkout", timeout=100)

    stored = memory.get("x")
    assert stored.outcome == "failure"
    assert "Timeout 100ms exceeded" in stored.states[-1].error
    assert stored.states[-1].thought.startswith("The run crashed: TimeoutError")


@pytest.mark.parametrize("redact", [True, False])
def test_a_password_is_known_by_its_field_whatever_its_label(page, shop, redact):
    page.goto(f"{shop.url}/login")
    with record(page, "Sign in", None, redact=redact, screenshots=False) as run:
        run.think(f"I was given {PASSWORD}.")
        page.get_by_label("Magic word").focus()
        page.keyboard.type(PASSWORD)
        page.keyboard.press("Enter")

    assert (PASSWORD in json.dumps(run.trajectory.to_dict())) is not redact
    assert run.trajectory.outcome is None
    assert not any(state.screenshot for state in run.trajectory.states)


def test_frames_late_elements_and_popups_are_followed(page, shop):
    other = page.context.new_page()
    page.goto(f"{shop.url}/widgets")
    with record(page, "Look around", None, screenshots=False) as run:
        other.goto(f"{shop.url}/login")  # a page of its own is no part of the run
        page.frame_locator("iframe").get_by_label("Verdict").fill("Fine")
        page.get_by_text("Show more").click()
        page.get_by_role("button", name="Late").click()
        with page.expect_popup() as opening:
            page.get_by_role("navigation").get_by_text("Help").click()
        opening.value.get_by_text("Back to the orders").click()
        page.context.close()

    assert steps_of(run.trajectory) == [
        'fill textbox "Verdict" with "Fine"',
        'click text "Show more"',
        'click button "Late"',
        'click link "Help"',
        'click link "Back to the orders"',
    ]
    assert run.trajectory.states[-1].url == f"{shop.url}/orders"


@pytest.mark.parametrize("polling", ["", "#polling"])
def test_what_never_comes_to_rest_is_waited_for_once(page, shop, monkeypatch, polling):
    page.goto(f"{shop.url}/restless{polling}")
    with record(page, "Open the drawer", None, screenshots=False) as run:
        run.observe()
        outlasted, busy_with = [], tabs.Tabs._busy_with

        def spy(self, page, kinds):
            outlasted.extend(kinds)
            return busy_with(self, page, kinds)

        monkeypatch.setattr(tabs.Tabs, "_busy_with", spy)
        monkeypatch.setattr(tabs, "_MOTION_SECONDS", 4)  # a busy machine makes the drawer slow
        page.click("text=Open")
        assert "Opened" in run.observe().text
        assert not outlasted


def test_an_observed_element_can_be_acted_on(page, shop, memory):
    page.goto(f"{shop.url}/orders")
    with record(page, "Open the form", memory, outcome="success", screenshots=False):
        page.click("text=New order")

    page.goto(f"{shop.url}/orders")
    with record(page, "Open the form", None, screenshots=False) as run:
        step = memory.advise("Open the form", run.observe()).steps[0]
        run.locator(step.element).click()
        assert memory.advise("Open the form", run.observe()).done
        with pytest.raises(NotFound, match="observe it again"):
            run.locator(step.element)


@pytest.mark.parametrize("options", [{"outcome": "sucess"}, {"id": ""}, {"redact": "("}])
def test_a_bad_option_shows_before_the_run(page, options):
    with pytest.raises(InvalidInput):
        record(page, "Order", None, **options)


def test_only_a_page_can_be_recorded(page):
    with pytest.raises(InvalidInput, match="give a Playwright page"):
        record(page.context, "Order", None)
