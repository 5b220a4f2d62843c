"""The runs of the packaged sample: everyday work in Redmine, mistakes included."""

from corpora.script import (
    Task,
    click,
    clicks,
    failure,
    fill,
    go_back,
    press,
    say,
    select,
    success,
)

PROJECT = "/projects/storefront"
ISSUES = f"{PROJECT}/issues"


def _report_bug(subject: str, priority: str, category: str) -> Task:
    return success(
        f'Report a bug in Storefront: "{subject}", priority {priority}, category {category}.',
        PROJECT,
        *clicks("Issues", "New issue"),
        fill("Subject", subject),
        select("Priority", priority),
        select("Category", category),
        click("button:Create"),
    )


def _log_time(issue: int, hours: str, activity: str) -> Task:
    return success(
        f"Log {hours} hours of {activity.lower()} on issue #{issue}.",
        f"/issues/{issue}",
        click("Log time"),
        fill("Hours", hours),
        select("Activity", activity),
        click("button:Create"),
    )


def _assign(issue: int, assignee: str) -> Task:
    return success(
        f"Assign issue #{issue} to {assignee}.",
        f"/issues/{issue}",
        click("Edit"),
        select("Assignee", assignee),
        click("Submit"),
    )


def _add_version(name: str, description: str) -> Task:
    return success(
        f"Add version {name} to Storefront.",
        PROJECT,
        *clicks("Settings", "Versions", "New version"),
        fill("Name", name),
        fill("Description", description),
        click("Create"),
    )


TASKS = [
    _report_bug("Cart total ignores shipping", "High", "Cart"),
    _report_bug("Sorting by price is reversed", "Normal", "Catalogue"),
    _report_bug("Card form rejects spaces", "Urgent", "Checkout"),
    failure(
        "Report a bug in Storefront about the broken size guide link.",
        ISSUES,
        click("New issue"),
        fill("Description", "The size guide link on product pages leads nowhere."),
        click("button:Create"),
        say("I submitted the bug report."),
    ),
    success(
        'Open a support request in Storefront: "Refund has not arrived".',
        ISSUES,
        click("New issue"),
        select("Tracker", "Support"),
        fill("Subject", "Refund has not arrived"),
        click("button:Create"),
        select("Customer tier", "Business").because("Support requests need a customer tier."),
        click("button:Create"),
    ),
    success(
        'Request a feature in Storefront: "Gift wrapping", for version 3.0.',
        ISSUES,
        click("New issue"),
        select("Tracker", "Feature"),
        fill("Subject", "Gift wrapping"),
        select("Target version", "3.0"),
        click("button:Create"),
    ),
    _log_time(1, "1.5", "Development"),
    _log_time(3, "2", "Design"),
    success(
        "Log 3 hours on issue #2.",
        "/issues/2",
        click("Log time"),
        fill("Hours", "3"),
        click("button:Create"),
        select("Activity", "Development").because("The form wants an activity as well."),
        click("button:Create"),
    ),
    failure(
        "Log half a day of design on issue #11.",
        "/issues/11",
        click("Log time"),
        fill("Hours", "half a day"),
        select("Activity", "Design"),
        click("button:Create"),
        say("The time entry was not accepted."),
    ),
    _assign(8, "Backend Developer"),
    _assign(11, "Release Tester"),
    success(
        "Close issue #5 with a note that the fix is verified.",
        "/issues/5",
        click("Edit"),
        select("Status", "Closed"),
        fill("$#issue_notes", "Verified on staging."),
        click("Submit"),
    ),
    failure(
        "Close issue #6, Guest checkout.",
        "/issues/6",
        click("Edit"),
        select("Status", "Closed").blocked(),
        say("I could not set the status to Closed."),
    ),
    success(
        "Finish the guest checkout work: close issue #6.",
        "/issues/6",
        click("Edit"),
        click("Feature #7").because(
            "Closed is not offered while a subtask is open. Subtask first."
        ),
        click("Edit"),
        select("Status", "Closed"),
        click("Submit"),
        *clicks("Feature #6", "Edit"),
        select("Status", "Closed"),
        click("Submit"),
    ),
    success(
        "List the closed issues of Storefront.",
        PROJECT,
        click("Issues"),
        select("$#operators_status_id", "closed"),
        click("Apply"),
        say("The list now shows the closed issues."),
    ),
    failure(
        "Look at Storefront's closed issues and its roadmap, then open the slow images bug.",
        ISSUES,
        select("$#operators_status_id", "closed"),
        *clicks("Apply", "Roadmap", "Issues"),
        say("There is no issue about slow images."),
    ),
    success(
        "Check Storefront's feature requests and its activity, then open the coupon bug.",
        ISSUES,
        select("Add filter", "Tracker"),
        select("$#values_tracker_id_1", "Feature"),
        *clicks("Apply", "Activity", "Issues"),
        click("Clear").because("The tracker filter is still applied and hides the bugs."),
        click("Coupon is applied twice"),
    ),
    failure(
        "Delete the Search category from Storefront.",
        PROJECT,
        *clicks("Settings", "Issue categories"),
        click("$tr:has-text('Search') a.icon-del"),
        click("$tr:has-text('Search') a.icon-del").because("Nothing changed. I will try again."),
        say("The category is still there."),
    ),
    _add_version("2.5", "Search improvements"),
    _add_version("3.1", "Loyalty points"),
    success(
        "Find out what our release checklist says to do after closing the version.",
        PROJECT,
        click("Documents").because("A checklist is probably filed under Documents."),
        go_back(),
        *clicks("Wiki", "Release checklist"),
        say("Announce it under News."),
    ),
    success(
        "Find the issue about the payment library.",
        "/",
        fill("Search", "payment library"),
        press("Search", "Enter"),
        click("Feature #13"),
        say("It is #13, Upgrade the payment library."),
    ),
    failure(
        "Log 1 hour on the camera crash in Mobile App.",
        "/projects",
        *clicks("Mobile App", "Issues", "App crashes when the camera is denied"),
        say("This issue has no Log time link."),
    ),
    success(
        "Make it possible to log time in Mobile App.",
        "/projects/mobile",
        *clicks("Settings", "Time tracking", "Save", "Issues", "Dark theme"),
    ),
    success(
        "Create a project called Data Warehouse.",
        "/projects",
        click("New project"),
        fill("Name", "Data Warehouse"),
        fill("Identifier", "Data Warehouse"),
        click("button:Create"),
        fill("Identifier", "data-warehouse").because("Identifiers are lower case, without spaces."),
        click("button:Create"),
    ),
    success(
        "Announce in Storefront that the staging site is down on Friday.",
        PROJECT,
        *clicks("News", "Add news"),
        fill("Title", "Staging is down on Friday"),
        fill("Description", "We are refreshing its database from 14:00 UTC."),
        click("Create"),
    ),
]
