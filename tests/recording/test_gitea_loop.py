import pytest

from examples.gitea_loop import NEW_GOAL, USER, follow_advice, signed_in_to_gitea, teach

pytestmark = pytest.mark.heavy


def test_an_agent_that_only_follows_advice_does_the_task_and_is_warned(chromium, memory):
    with signed_in_to_gitea() as (site, page):
        assert not any(follow_advice(page, NEW_GOAL, memory)), "an empty memory has no advice"
        teach(page, site.origin, memory)
        page.goto(site.origin)
        given = list(follow_advice(page, NEW_GOAL, memory))
        with site.client(auth=(USER, site.password)) as api:
            [issue] = api.get(f"/api/v1/repos/{USER}/help-pages/issues").json()

    assert issue["title"] == "Search ignores accents"
    assert [label["name"] for label in issue["labels"]] == ["question"]
    assert [advice.done for advice in given] == [False] * (len(given) - 1) + [True]
    on_the_form = next(advice for advice in given if advice.steps[0].name == "Title")
    [trap] = on_the_form.pitfalls
    assert trap.action == 'click button "Create Issue"'
    assert trap.trouble.startswith("the page objected")
    assert 'fill textbox "Title"' in trap.remedy
    assert not given[0].pitfalls
    assert memory.stats()["outcomes"] == {"success": 3, "failure": 1}
