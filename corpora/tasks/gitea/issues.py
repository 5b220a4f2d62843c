"""Creating, finding and changing issues."""

from corpora.script import (
    Step,
    Task,
    click,
    clicks,
    failure,
    fill,
    fills,
    press,
    say,
    success,
)
from corpora.tasks.gitea.widgets import (
    API,
    CLIENT,
    EDITOR,
    browse_to,
    confirm,
    item,
    named,
    pick,
    sidebar,
    tab,
)

SEARCH = "$.list-header-search input[name=q]"


def _open(title: str) -> list[Step]:
    return [tab("Issues"), click(title)]


def _toggle(section: str, *entries: str) -> list[Step]:
    close = click(EDITOR).because("The choice is saved when the menu closes.")
    return [sidebar(section), *map(item, entries), close]


def _create(repository: str, title: str, body: str, label: str) -> Task:
    return success(
        f'Open the issue "{title}" in {repository[1:]}, labelled {label}.',
        "/",
        *browse_to(repository),
        tab("Issues"),
        click("New Issue"),
        fill("Title", title),
        fill(EDITOR, body),
        *_toggle("Labels", label.rpartition("/")[2]),
        click("Create Issue"),
    )


def _filter(by: str, value: str) -> Task:
    return success(
        f"Filter the issues of orders-api by {by.lower()}: {value}.",
        "/",
        *browse_to(API),
        tab("Issues"),
        *pick(by, value),
        say("The list is filtered."),
    )


def _comment(title: str, text: str, user: str) -> Task:
    return success(
        f'Comment on "{title}": {text}',
        "/",
        *browse_to(API),
        *_open(title),
        fill(EDITOR, text),
        click("button:Comment"),
        user=user,
    )


TASKS = [
    _create(API, "Order numbers skip after a restart", "Seen twice on staging.", "bug"),
    _create(API, "Export orders as CSV", "Finance asks for it monthly.", "enhancement"),
    _create(API, "Is the sandbox reset nightly?", "My test orders vanished.", "question"),
    _create(CLIENT, "Search box loses focus", "On every keystroke in Safari.", "Kind/Bug"),
    _create(CLIENT, "Escape review text", "Markup in reviews is rendered.", "Kind/Security"),
    _create(API, "Retry failed carrier calls", "One failure loses the shipment.", "help wanted"),
    _create(API, "Negative quantities are accepted", "The total becomes a credit.", "bug"),
    _create(CLIENT, "Cover the cart with browser tests", "It has none.", "Kind/Testing"),
    _create(
        CLIENT, "Show delivery dates in the cart", "Customers ask before paying.", "Kind/Feature"
    ),
    _filter("Label", "enhancement"),
    _filter("Milestone", "v2.0"),
    _filter("Sort", "Oldest"),
    _comment("Timeout when", "It starts at about 320 lines.", "reviewer"),
    _comment("Record payments", "The migration is written.", "developer"),
    _filter("Label", "bug"),
    _filter("Milestone", "v1.1"),
    _filter("Assignee", "developer"),
    _filter("Type", "Assigned to you"),
    _filter("Sort", "Most commented"),
    _comment("Which currencies", "Euros and pounds for now.", "developer"),
    _comment("Paginate the order list", "Our largest customer has 9,000 orders.", "reporter"),
    failure(
        "Report in orders-api that delivery dates are wrong.",
        API,
        tab("Issues"),
        click("New Issue"),
        fill(EDITOR, "Delivery dates ignore holidays."),
        click("Create Issue"),
        say("I submitted the issue."),
    ),
    failure(
        'Report "Gift notes are cut off" in orders-api, with the bug label.',
        API,
        tab("Issues"),
        click("New Issue"),
        fill("Title", "Gift notes are cut off"),
        sidebar("Labels").blocked(),
        click("Create Issue"),
        say("I could not set a label."),
        user="reporter",
    ),
    failure(
        "Find the issue about totals being off in orders-api.",
        API,
        tab("Issues"),
        fill(SEARCH, "totals"),
        press(SEARCH, "Enter"),
        say("There is no such issue."),
    ),
    success(
        "Find out what was decided about SOAP in orders-api.",
        API,
        tab("Issues"),
        fill(SEARCH, "SOAP"),
        press(SEARCH, "Enter"),
        click("1 Closed").because("The only match is closed."),
        click("Offer a SOAP endpoint"),
        say("It was closed as wontfix."),
    ),
    failure(
        'Close "Partial refunds".',
        API,
        *_open("Partial refunds"),
        click("Close Issue"),
        say("It is still open."),
    ),
    success(
        'Answer "Is the sandbox reset nightly?" and close it.',
        API,
        *_open("Is the sandbox reset"),
        fill(EDITOR, "Yes, at 03:00 UTC."),
        click("Close with Comment"),
    ),
    success("Reopen issue #4 of orders-api.", f"{API}/issues/4", click("Reopen")),
    success(
        'Assign "Paginate the order list" to developer.',
        API,
        *_open("Paginate the order list"),
        *_toggle("Assignees", "developer"),
    ),
    success(
        "Put the timeout issue into milestone v1.1.",
        API,
        *_open("Timeout when"),
        sidebar("Milestone"),
        item("v1.1"),
    ),
    failure(
        'Label "Which currencies are supported?" as a question.',
        API,
        *_open("Which currencies"),
        sidebar("Labels"),
        item("question"),
        say("I ticked the label."),
    ),
    success(
        "Raise the image loading issue of web-client to critical.",
        CLIENT,
        *_open("Lazy-load"),
        *_toggle("Labels", "Critical"),
    ),
    success(
        "Pin and lock the currencies issue.",
        API,
        *_open("Which currencies"),
        *clicks("button:Pin", "Lock conversation"),
        confirm(),
        tab("Issues"),
    ),
    failure(
        "Ask about Swiss francs again on issue #3.",
        f"{API}/issues",
        click("Which currencies"),
        say("I cannot comment."),
        user="reporter",
    ),
    success(
        "Rename issue #5 to Split shipments.",
        f"{API}/issues/5",
        click("$#issue-title-edit-show"),
        fill("$#issue-title-editor input", "Split shipments"),
        click("Save"),
    ),
    success(
        "Give the timeout issue a due date of 1 June 2030.",
        API,
        *_open("Timeout when"),
        fill(named("deadline"), "2030-06-01"),
        click("$.issue-due-form button"),
    ),
    success(
        "Record 1h30m of work on the stock issue.",
        API,
        *_open("Cancelled orders"),
        click("$[data-modal='#issue-time-manually-add-modal']"),
        *fills({named("hours"): "1", named("minutes"): "30"}),
        confirm(),
        user="developer",
    ),
    failure(
        "Estimate the pagination issue at two days.",
        API,
        *_open("Paginate the order list"),
        click("$[data-modal='#issue-time-set-estimate-modal']"),
        fill(named("time_estimate"), "2 days"),
        confirm(),
        say("The estimate was refused."),
    ),
    success(
        'Delete the issue "Export orders as CSV".',
        API,
        *_open("Export orders as CSV"),
        click("button:Delete"),
        confirm(),
    ),
    success(
        "Close the first issue in web-client's list without opening it.",
        CLIENT,
        tab("Issues"),
        *clicks("$input.issue-checkbox", "button:Close"),
    ),
]
