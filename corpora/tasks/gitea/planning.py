"""Labels, milestones and project boards."""

from corpora.script import (
    Step,
    Task,
    click,
    clicks,
    failure,
    fill,
    go_back,
    say,
    success,
)
from corpora.tasks.gitea.widgets import (
    API,
    CLIENT,
    browse_to,
    confirm,
    dropdown,
    item,
    named,
    tab,
)


def _new_label(name: str, colour: str) -> list[Step]:
    return [
        tab("Issues"),
        *clicks("Labels", "New Label"),
        fill(named("title"), name),
        fill(named("color"), colour),
        confirm(),
    ]


def _new_milestone(repository: str, title: str, due: str) -> Task:
    return success(
        f'Add the milestone "{title}" to {repository[1:]}, due {due}.',
        "/",
        *browse_to(repository),
        tab("Issues"),
        *clicks("$.page-content a[href$='/milestones']", "New Milestone"),
        fill(named("title"), title),
        fill(named("deadline"), due),
        click("Create Milestone"),
    )


TASKS = [
    success("Add the label performance to orders-api.", API, *_new_label("performance", "#fbca04")),
    success(
        "Add the label accessibility to web-client.",
        CLIENT,
        *_new_label("accessibility", "#0052cc"),
    ),
    failure(
        "Add a red label, regression, to orders-api.",
        API,
        *_new_label("regression", "red"),
        say("The dialog does not close."),
    ),
    success(
        "Archive the invalid label of orders-api.",
        f"{API}/labels",
        click("$li:has-text('invalid') .edit-label-button"),
        click(named("is_archived")),
        confirm(),
    ),
    success(
        "Delete the duplicate label of orders-api.",
        f"{API}/labels",
        click("$li:has-text('duplicate') a:has-text('Delete')"),
        confirm(),
    ),
    _new_milestone(API, "v1.2", "2030-03-31"),
    _new_milestone(CLIENT, "Accessibility audit", "2030-05-15"),
    success(
        "See what is left for v1.1, and which milestones are closed.",
        API,
        tab("Issues"),
        *clicks("Milestones", "v1.1"),
        go_back(),
        click("1 Closed"),
    ),
    success(
        "Create a kanban board, Sprint 12, in orders-api.",
        API,
        tab("Projects"),
        click("New Project"),
        fill(named("title"), "Sprint 12"),
        dropdown("template_type"),
        item("Basic Kanban"),
        *clicks("Create Project", "Sprint 12", "New Column"),
    ),
    success(
        "Create a bug triage board in web-client.",
        CLIENT,
        tab("Projects"),
        click("New Project"),
        fill(named("title"), "Incoming"),
        dropdown("template_type"),
        item("Bug Triage"),
        *clicks("Create Project", "Incoming"),
    ),
    failure(
        "Report a bug in legacy-cart.",
        "/shop",
        click("legacy-cart"),
        tab("Issues"),
        click("Cart empties"),
        say("The repository is read-only."),
    ),
]
