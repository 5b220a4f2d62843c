"""Creating and changing issues."""

from corpora.script import (
    Step,
    Task,
    click,
    clicks,
    failure,
    fill,
    fills,
    go_back,
    goto,
    press,
    say,
    select,
    success,
)

PROJECT = "/projects/storefront"
ISSUES = f"{PROJECT}/issues"
CREATE = click("button:Create")


def _create(project: str, tracker: str, subject: str, choices: dict[str, str]) -> Task:
    details = ", ".join(f"{field.lower()} {value}" for field, value in choices.items())
    return success(
        f'In {project}, create a {tracker} issue "{subject}" with {details}.',
        "/projects",
        *clicks(project, "Issues", "New issue"),
        select("Tracker", tracker),
        fill("Subject", subject),
        *(select(field, value) for field, value in choices.items()),
        CREATE,
    )


def _change(issue: int, field: str, value: str, note: str) -> Task:
    return success(
        f'Set the {field.lower()} of issue #{issue} to {value} and note "{note}"',
        "/",
        fill("Search", f"#{issue}"),
        press("Search", "Enter"),
        click("Edit"),
        select(field, value),
        fill("$#issue_notes", note),
        click("Submit"),
    )


def _relate(issue: int, relation: str, other: str) -> list[Step]:
    return [
        click(f"$#issue-{issue} td.subject a"),
        click("$#relations .contextual a"),
        select("$#relation_relation_type", relation),
        fill("$#relation_issue_to_id", other),
        press("$#relation_issue_to_id", "Enter"),
    ]


def _draft(subject: str, fields: dict[str, str]) -> list[Step]:
    return [click("New issue"), fill("Subject", subject), *fills(fields), CREATE]


TASKS = [
    _create(
        "Storefront", "Bug", "Wish list loses its order", {"Priority": "Low", "Browser": "Safari"}
    ),
    _create(
        "Storefront",
        "Bug",
        "Postcode check rejects overseas orders",
        {"Category": "Checkout", "Assignee": "Backend Developer"},
    ),
    _create(
        "Storefront",
        "Feature",
        "Show recently viewed products",
        {"Target version": "3.0", "Category": "Catalogue"},
    ),
    _create(
        "Storefront",
        "Support",
        "Bulk order needs a quote",
        {"Customer tier": "Enterprise", "Priority": "High"},
    ),
    _create(
        "Mobile App",
        "Bug",
        "Sign-in loops after an update",
        {"Priority": "Urgent", "Target version": "1.1"},
    ),
    _create("Mobile App", "Feature", "Unlock with a fingerprint", {"Assignee": "Release Tester"}),
    _create("Infrastructure", "Bug", "Disk alert fires twice", {"Category": "Monitoring"}),
    _create(
        "Infrastructure",
        "Support",
        "Restore last week's order table",
        {"Customer tier": "Business", "Category": "Backups"},
    ),
    _create(
        "Storefront", "Feature", "Gift cards", {"Priority": "Low", "Assignee": "Project Maintainer"}
    ),
    _create(
        "Mobile App", "Bug", "Prices overlap in landscape", {"Browser": "Chrome", "Priority": "Low"}
    ),
    _create(
        "Infrastructure", "Feature", "Ship logs to cold storage", {"Assignee": "Backend Developer"}
    ),
    _change(21, "Customer tier", "Free", "An internal request."),
    _change(2, "Status", "In Progress", "Looking at the flex layout."),
    _change(8, "Priority", "High", "This now affects the home page."),
    _change(4, "Customer tier", "Business", "Tier confirmed by billing."),
    _change(16, "Assignee", "Backend Developer", "Needs the shipping webhook."),
    _change(11, "Target version", "2.4", "Pulled forward for the spring sale."),
    failure(
        "Ask the customer on issue #10 for the email's date.",
        "/issues/10",
        click("Edit"),
        fill("$#issue_notes", "When was the email sent?"),
        click("Submit"),
        say("The note was not saved."),
    ),
    success(
        "Note on issue #10 that the reset link had expired.",
        "/issues/10",
        click("Edit"),
        fill("$#issue_notes", "The reset link had expired."),
        click("Submit"),
        select("Customer tier", "Free").because("Older requests lack the required tier."),
        click("Submit"),
    ),
    failure(
        "Close issue #14, Pay by bank transfer.",
        "/issues/14",
        click("Edit"),
        select("Status", "Closed").blocked(),
        say("Closed cannot be selected."),
    ),
    failure(
        "Raise the priority of Guest checkout to Urgent.",
        ISSUES,
        *clicks("Guest checkout", "Edit"),
        say("The form has no priority field."),
    ),
    success(
        "Make the guest checkout work urgent.",
        "/issues/6",
        click("Feature #7").because("A parent takes its priority from its subtasks."),
        click("Edit"),
        select("Priority", "Urgent"),
        *clicks("Submit", "Feature #6"),
    ),
    failure(
        'Create the bug "Old banner still shows" in Storefront, due on 1 March 2020.',
        ISSUES,
        *_draft("Old banner still shows", {"$#issue_due_date": "2020-03-01"}),
        say("The form was rejected."),
    ),
    success(
        'Create the bug "Footer links are stale", estimated at two days.',
        ISSUES,
        *_draft("Footer links are stale", {"Estimated time": "2 days"}),
        fill("Estimated time", "16").because("The estimate has to be in hours."),
        CREATE,
    ),
    failure(
        'Create "Retry failed uploads" in Storefront as a subtask of #999.',
        ISSUES,
        *_draft("Retry failed uploads", {"Parent task": "999"}),
        say("There is no such parent."),
    ),
    failure(
        'Request the feature "Compare products" with 2.5 story points.',
        ISSUES,
        click("New issue"),
        select("Tracker", "Feature"),
        *fills({"Subject": "Compare products", "Story points": "2.5"}),
        CREATE,
        say("The points were refused."),
    ),
    failure(
        'Open a Support issue in Mobile App: "Cannot install on an old phone".',
        "/projects/mobile",
        *clicks("Issues", "New issue"),
        select("Tracker", "Support").blocked(),
        say("Support is not offered."),
    ),
    failure(
        'File the bug "Rounding in old invoices" against version 2.3.',
        ISSUES,
        click("New issue"),
        fill("Subject", "Rounding in old invoices"),
        select("Target version", "2.3").blocked(),
        say("2.3 is not in the list."),
    ),
    success(
        "File two bugs in a row about the cart icon and the cart badge.",
        ISSUES,
        click("New issue"),
        fill("Subject", "Cart icon is blurry"),
        click("Create and add another"),
        fill("Subject", "Cart badge shows zero"),
        CREATE,
    ),
    success(
        'File "Voucher field is too short" under a new category, Promotions.',
        ISSUES,
        click("New issue"),
        fill("Subject", "Voucher field is too short"),
        click("New category"),
        fill("$#ajax-modal #issue_category_name", "Promotions"),
        click("$#ajax-modal input[type=submit]"),
        CREATE,
    ),
    success(
        'Add the subtask "Store saved carts" to issue #3.',
        "/issues/3",
        click("$#issue_tree .contextual a"),
        fill("Subject", "Store saved carts"),
        CREATE,
    ),
    success(
        "Copy issue #6 for the wholesale shop.",
        "/issues/6",
        click("Copy"),
        fill("Subject", "Guest checkout for wholesale"),
        CREATE,
    ),
    success("Mark issue #8 as related to #11.", ISSUES, *_relate(8, "Related to", "11")),
    success("Record that issue #2 precedes #4.", ISSUES, *_relate(2, "Precedes", "4")),
    failure(
        "Relate issue #1 to the mobile crash, #15.",
        ISSUES,
        *_relate(1, "Related to", "15"),
        say("The relation was refused."),
    ),
    failure(
        "Record that issue #14 blocks #13.",
        ISSUES,
        *_relate(14, "Blocks", "13"),
        say("The relation was refused."),
    ),
    success(
        "Have Release Tester watch issue #2.",
        "/issues/2",
        click("$#watchers .contextual a"),
        click("checkbox:Release Tester"),
        click("$#ajax-modal input[type=submit]"),
    ),
    success(
        "Watch issue #17, then find it among the watched issues.",
        "/issues/17",
        *clicks("Watch", "Issues", "Watched issues"),
        user="developer",
    ),
    success(
        "Leave a private note on issue #1 about the affected accounts.",
        "/issues/1",
        click("Edit"),
        fill("$#issue_notes", "About *forty* accounts were affected."),
        *clicks("Private notes", "Preview", "Submit"),
    ),
    success(
        "Move issue #20 to the Storefront project.",
        "/issues/20",
        click("Edit"),
        select("Project", "Storefront"),
        click("Submit"),
    ),
    failure(
        "Delete issue #17.",
        "/projects/mobile/issues",
        *clicks("$#issue-17 a.js-contextmenu", "$#context-menu a.icon-del"),
        say("The issue is still there."),
    ),
    failure(
        "Change the subject of issue #4 to mention the VAT number.",
        "/issues/4",
        click("Edit"),
        say("I can only add a note."),
        user="reporter",
    ),
    success(
        'Report "Order history is empty" in Storefront.',
        PROJECT,
        click("Issues"),
        *_draft("Order history is empty", {"Description": "Seen by two customers today."}),
        user="reporter",
    ),
    failure(
        "Read issue #19 about the nightly backup.",
        "/projects",
        goto("/issues/19"),
        go_back(),
        say("I am not allowed to see it."),
        user="reporter",
    ),
    failure(
        "Reject issue #8.",
        "/issues/8",
        click("Edit"),
        select("Status", "Rejected").blocked(),
        say("Rejected is not offered."),
        user="developer",
    ),
    success(
        "Resolve issue #1, at 100% done, logging one hour.",
        "/issues/1",
        click("Edit"),
        select("Status", "Resolved"),
        select("% Done", "100 %"),
        fill("Spent time", "1"),
        select("Activity", "Development"),
        click("Submit"),
        user="developer",
    ),
]
