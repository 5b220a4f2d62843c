"""Files, branches and pull requests."""

from corpora.script import Step, click, clicks, failure, fill, goto, press, say, success
from corpora.tasks.gitea.widgets import (
    API,
    CLIENT,
    EDITOR,
    confirm,
    item,
    menu,
    named,
    pick,
    sidebar,
    tab,
)

MERGE = "$.merge-button > button"


def _pull(title: str) -> list[Step]:
    return [tab("Pull Requests"), click(title)]


def _review(title: str, text: str, verdict: str) -> list[Step]:
    return [
        *_pull(title),
        click("Files Changed"),
        click("$.js-btn-review"),
        fill(f"$.review-box-panel {EDITOR[1:]}", text),
        click(f"button:{verdict}"),
    ]


def _branch(name: str) -> list[Step]:
    return [
        click("$a[href$='/branches']"),
        click("$button.show-create-branch-modal"),
        fill(named("new_branch_name"), name),
        confirm(),
    ]


TASKS = [
    success(
        "Find out how pull requests are merged in orders-api.",
        "/explore/repos",
        *clicks("orders-api", "CONTRIBUTING.md"),
        say("As a squash commit, after one approval."),
    ),
    success(
        "Who last changed the totals code?",
        API,
        *clicks(
            "$#repo-files-table a[title=orders]",
            "$#repo-files-table a[title='totals.py']",
            "Blame",
            "History",
        ),
        say("maintainer."),
    ),
    success(
        "Look at the latest commit of orders-api.",
        API,
        click("$a[href*='/commits/branch']"),
        click("$#commits-table .message a"),
        menu("Operations"),
    ),
    success(
        "Get the clone address of orders-api.",
        "/shop",
        *clicks("orders-api", "$.js-btn-clone-panel"),
        say("http://gitea.example/shop/orders-api.git"),
    ),
    success(
        "Search the code of orders-api for quantity.",
        API,
        fill(named("q"), "quantity"),
        press(named("q"), "Enter"),
        say("It is used in orders/totals.py."),
    ),
    success(
        "Summarise the last month's activity in orders-api.",
        API,
        tab("Activity"),
        *pick("Period", "1 month"),
    ),
    failure(
        "Check whether the latest build of orders-api passed, and get its package.",
        API,
        tab("Actions"),
        tab("Packages"),
        say("There is neither."),
    ),
    success(
        "Add an empty CHANGELOG.md to web-client.",
        CLIENT,
        click("$.ui.dropdown:has-text('Add File')"),
        item("New File"),
        fill("$#file-name", "CHANGELOG.md"),
        click("Commit Changes").blocked(),
        press("$#file-name", "Tab").because("The button may wait for the field to lose focus."),
        click("Commit Changes"),
        confirm(),
    ),
    failure(
        "Commit a NOTICE file straight to main in orders-api.",
        API,
        click("$.ui.dropdown:has-text('Add File')"),
        item("New File"),
        fill("$#file-name", "NOTICE"),
        *clicks("$input[value=direct]", "Commit Changes"),
        confirm(),
        say("The commit was refused."),
        user="developer",
    ),
    success("Create the branch refunds in orders-api.", API, *_branch("refunds")),
    success("Create the branch dark-mode in web-client.", CLIENT, *_branch("dark-mode")),
    failure(
        'Create the branch "new checkout" in web-client.',
        CLIENT,
        *_branch("new checkout"),
        say("The name was refused."),
    ),
    failure(
        "Open a pull request for the refunds branch.",
        API,
        tab("Pull Requests"),
        click("New Pull Request"),
        goto(f"{API}/compare/main...refunds"),
        say("There is nothing to compare."),
    ),
    failure(
        "Merge the stock pull request.",
        API,
        *_pull("Release stock on cancel"),
        say("It lacks an approval."),
        user="developer",
    ),
    failure(
        "Merge the pagination pull request.",
        API,
        *_pull("WIP: Cursor pagination"),
        say("It is a work in progress."),
        user="reviewer",
    ),
    failure(
        "Merge the timeout pull request.",
        API,
        *_pull("Raise the request timeout"),
        say("Changes were requested."),
        user="developer",
    ),
    failure(
        "Approve my pull request about stock.",
        API,
        *_review("Release stock on cancel", "Tested locally.", "Approve")[:-1],
        click("button:Approve").blocked(),
        say("Approve is disabled."),
        user="developer",
    ),
    success(
        "Approve the focus ring pull request.",
        CLIENT,
        *_review("Restore the focus ring", "Works with the keyboard.", "Approve"),
        user="reviewer",
    ),
    success(
        "Ask for a test on the pagination pull request.",
        API,
        *_review("WIP: Cursor pagination", "Please add a test.", "Request changes"),
        user="reviewer",
    ),
    success(
        "Ask reviewer to review the stock pull request.",
        API,
        *_pull("Release stock on cancel"),
        sidebar("Reviewers"),
        item("reviewer"),
        click(EDITOR),
    ),
    failure(
        "Squash-merge the error codes pull request.",
        API,
        *_pull("Document the error codes"),
        click(MERGE),
        click("button:Create merge commit"),
        say("It is merged, but not squashed."),
    ),
    success(
        "Merge the focus ring pull request and delete its branch.",
        CLIENT,
        *_pull("Restore the focus ring"),
        click(MERGE),
        click("button:Create merge commit").because("The first click only opened a form."),
        click("Delete Branch"),
    ),
    success(
        "Decline the serif font pull request.",
        CLIENT,
        *_pull("Try a serif font"),
        click("Commits"),
        click("Conversation"),
        click("Close Pull Request"),
    ),
]
