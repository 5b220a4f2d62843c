"""The whole loop, on a real Gitea in a real browser: record runs, then follow their advice.

    .ci/parts/chromium.sh && .ci/parts/gitea.sh
    python -m examples.gitea_loop

Two scripts open an issue each, and one of them falls into a trap. An agent that knows nothing of
Gitea then opens a third, with other values and in another repository. No language model is used.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import TemporaryDirectory

from playwright.sync_api import Page

from corpora.apps import gitea
from corpora.apps.site import Site
from corpora.browser import open_browser
from sitelore import Advice, Memory
from sitelore.recording import record

USER = "maintainer"
REPOSITORIES = ("orders-api", "web-client", "help-pages")
GOAL = 'Open the issue "{}" in {} with the label {}.'
NEW_GOAL = GOAL.format("Search ignores accents", "help-pages", "question")
MAX_STEPS = 24


def follow_advice(page: Page, goal: str, memory: Memory, remember: bool = True) -> Iterator[Advice]:
    """The agent. It takes the first step of each route, until it is told that it is done."""
    taken = []
    store = memory if remember else None
    with record(page, goal, store, outcome="failure", screenshots=remember) as run:
        for _ in range(MAX_STEPS):
            yield (advice := memory.advise(goal, run.observe(), actions=taken))
            # A field that the goal gives no value for is left as it is.
            step = next((step for step in advice.steps if not step.example), None)
            # It cannot judge a guess, nor see to what a route leaves out.
            if step is None or advice.basis != "route" or advice.unmet:
                break
            taken.append(step)
            element = run.locator(step.element)
            if step.verb == "fill":
                element.fill(step.value)
            elif step.verb == "select":
                element.select_option(step.value)
            elif step.verb == "press":
                element.press(step.value)
            else:
                element.click()
        run.outcome = advice.done


def open_issue(page: Page, title: str, repository: str, label: str, hasty: bool = False) -> None:
    """A plain Playwright script that knows Gitea. If `hasty`, it forgets the title at first."""
    page.locator(".repo-owner-name-list").get_by_role("link", name=repository).click()
    page.locator(".secondary-nav").get_by_role("link", name="Issues").click()
    page.get_by_role("link", name="New Issue").click()
    if hasty:
        page.get_by_role("button", name="Create Issue").click()
    page.get_by_placeholder("Title").fill(title)
    page.locator(".issue-content-right .dropdown", has_text="Labels").click()
    page.locator(".dropdown .item", has_text=label).click()
    page.get_by_role("button", name="Create Issue").click()
    page.wait_for_url("**/issues/1")


def teach(page: Page, home: str, memory: Memory) -> None:
    lessons = [
        (("Refunds are rounded down", "orders-api", "bug"), False),
        (("Add a dark theme", "web-client", "enhancement"), True),
    ]
    for values, hasty in lessons:
        page.goto(home)
        with record(page, GOAL.format(*values), memory, outcome="success"):
            open_issue(page, *values, hasty)


@contextmanager
def signed_in_to_gitea() -> Iterator[tuple[Site, Page]]:
    """A new Gitea on loopback, with three empty repositories."""
    with gitea.running(seeded=False) as site, open_browser(site.host, site.port) as browser:
        with site.client(auth=(USER, site.password)) as api:
            for name in REPOSITORIES:
                options = {"name": name, "auto_init": True, "issue_labels": "Default"}
                api.post("/api/v1/user/repos", json=options)
        site.sign_in(page := browser.new_page(), USER)
        yield site, page


def main() -> None:
    with (
        TemporaryDirectory() as store,
        Memory(store, embedder="none") as memory,
        signed_in_to_gitea() as (site, page),
    ):
        teach(page, site.origin, memory)
        page.goto(site.origin)
        print(f"Goal: {NEW_GOAL}")
        for advice in follow_advice(page, NEW_GOAL, memory):
            print(f"\n# {page.url}\n\n{advice or advice.reason}")


if __name__ == "__main__":
    main()
