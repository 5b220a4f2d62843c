"""Finding things: filters, queries, bulk edits, search, charts and spent time."""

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
    hover,
    press,
    say,
    select,
    success,
)

PROJECT = "/projects/storefront"
ISSUES = f"{PROJECT}/issues"
OPTIONS = click("$#options > legend")


def _filter(field: str, key: str, value: str) -> Task:
    return success(
        f"Show Storefront's open issues whose {field.lower()} is {value}.",
        "/projects",
        *clicks("Storefront", "Issues"),
        select("Add filter", field),
        select(f"$#values_{key}_1", value),
        click("Apply"),
        say("The list is filtered."),
    )


def _group(field: str) -> Task:
    return success(
        f"Group Storefront's issues by {field.lower()}.",
        PROJECT,
        click("Issues"),
        OPTIONS,
        select("Group results by", field),
        click("Apply"),
    )


def _row_menu(issue: int) -> Step:
    return click(f"$#issue-{issue} a.js-contextmenu")


def _from_row_menu(issue: int, field: str, value: str) -> Task:
    return success(
        f"From the issue list, set the {field.lower()} of #{issue} to {value}.",
        PROJECT,
        click("Issues"),
        _row_menu(issue),
        hover(f"$#context-menu a.submenu:text-is('{field}')"),
        click(f"$#context-menu a:text-is('{value}')"),
    )


def _log_time(issue: str, hours: str, activity: str, comment: str) -> list[Step]:
    return [
        *clicks("Spent time", "Log time"),
        *fills({"Issue": issue, "Hours": hours, "Comment": comment}),
        select("Activity", activity),
        click("button:Create"),
    ]


def _search(words: str) -> list[Step]:
    return [fill("Search", words), press("Search", "Enter")]


TASKS = [
    _filter("Priority", "priority_id", "High"),
    _filter("Assignee", "assigned_to_id", "Backend Developer"),
    _filter("Category", "category_id", "Checkout"),
    _filter("Tracker", "tracker_id", "Support"),
    _filter("Author", "author_id", "Support Reporter"),
    _group("Assignee"),
    _group("Target version"),
    _from_row_menu(13, "Priority", "High"),
    _from_row_menu(11, "Status", "In Progress"),
    success(
        "List the issues with 'checkout' in their subject, closed ones too.",
        ISSUES,
        select("$#operators_status_id", "any"),
        select("Add filter", "Subject"),
        fill("$#values_subject", "checkout"),
        click("Apply"),
    ),
    success(
        "List the issues that were created this week.",
        ISSUES,
        select("Add filter", "Created"),
        select("$#operators_created_on", "this week"),
        click("Apply"),
    ),
    failure(
        "List the issues with an estimate.",
        ISSUES,
        select("Add filter", "Estimated time"),
        click("Apply"),
        say("The list is gone."),
    ),
    failure(
        "Find the tax rounding bug in Storefront's issue list.",
        PROJECT,
        *clicks("Issues", "link:Subject"),
        say("There is no such issue."),
    ),
    failure(
        "Check what is assigned to me, read the news, then count all open issues.",
        ISSUES,
        *clicks("Issues assigned to me", "News", "Issues"),
        say("Only a few issues are open."),
    ),
    success(
        "Page through the issues of all projects.",
        "/projects",
        *clicks("Issues", "Next", "link:50"),
        say("They now fit on one page."),
    ),
    success(
        'Save the urgent issues as the query "Fires", visible to everyone.',
        ISSUES,
        select("Add filter", "Priority"),
        select("$#values_priority_id_1", "Urgent"),
        *clicks("Apply", "Save"),
        fill("Name", "Fires"),
        *clicks("to any users", "button:Save"),
    ),
    success(
        "Add the due date to the columns of the issue list.",
        ISSUES,
        OPTIONS,
        select("Available Columns", "Due date"),
        click("Apply"),
        OPTIONS.because("Selecting a column is not enough: it has to be moved across."),
        select("Available Columns", "Due date"),
        *clicks("→", "Apply"),
    ),
    success(
        "See what can be chosen when exporting the issue list as CSV.",
        PROJECT,
        *clicks("Issues", "CSV", "Cancel"),
    ),
    success(
        "Assign issues #4 and #8 to Release Tester in one go.",
        ISSUES,
        *clicks("$#issue-4 input[type=checkbox]", "$#issue-8 input[type=checkbox]"),
        _row_menu(8),
        click("$#context-menu a.icon-edit"),
        select("Assignee", "Release Tester"),
        click("Submit"),
    ),
    failure(
        "Open the roadmap while the CSV export options are showing.",
        ISSUES,
        click("CSV"),
        click("Roadmap").blocked(),
        say("The page does not react."),
    ),
    success(
        "Find out how issues can be imported.",
        ISSUES,
        goto("/issues/imports/new"),
        say("From a CSV file."),
    ),
    success(
        "How many open issues does each Storefront category have?",
        PROJECT,
        *clicks("Summary", "$h3:has-text('Category') a"),
        say("The report lists them by status."),
    ),
    success(
        "Look at Storefront's schedule in the Gantt chart and the calendar.",
        PROJECT,
        click("Gantt"),
        OPTIONS,
        *clicks("Zoom in", "Calendar"),
    ),
    success(
        "Who changed Storefront's wiki lately?",
        PROJECT,
        click("Activity"),
        click("checkbox:Wiki edits").because("Wiki edits are left out at first."),
        click("Apply"),
        say("Project Maintainer."),
    ),
    success(
        "See what is left for version 2.4, and what went into 2.3.",
        PROJECT,
        *clicks("Roadmap", "$#content a:text-is('2.4')"),
        go_back(),
        *clicks("Show completed versions", "Apply"),
    ),
    failure(
        "Find the issue about the barcode scanner.",
        PROJECT,
        *_search("barcode"),
        say("Nothing was found."),
    ),
    success(
        "Find the issue about the camera permission.",
        PROJECT,
        *_search("camera"),
        select("Search scope", "All Projects").because("The search covered this project only."),
        *clicks("button:Search", "Bug #15"),
    ),
    success(
        "When is the maintenance window?",
        "/",
        *_search("maintenance window"),
        click("Wiki: Wiki"),
        say("Sunday, 02:00 to 04:00 UTC."),
    ),
    success(
        "Log 1:30 of development on #13.",
        PROJECT,
        *_log_time("13", "1:30", "Development", "Read the changelog"),
    ),
    success(
        "Log 45 minutes of design on #11.",
        PROJECT,
        *_log_time("11", "45m", "Design", "Colour swatches"),
    ),
    success(
        "Log 2 hours on the backup issue, #19.",
        "/projects/infra",
        *_log_time("19", "2", "Development", "Parallel dumps"),
    ),
    success(
        "Log 2 hours on #19 from Storefront.",
        PROJECT,
        *_log_time("19", "2", "Development", "Backup tuning"),
        say("It was saved, but is not listed here."),
    ),
    success(
        "Report Storefront's spent time by user and activity, week by week.",
        PROJECT,
        *clicks("Spent time", "Report"),
        select("$#criterias", "User"),
        select("$#criterias", "Activity"),
        select("$#columns", "Week"),
    ),
    success(
        "Correct the latest time entry in Storefront to 1 hour.",
        PROJECT,
        *clicks("Spent time", "$tr.time-entry a.icon-edit"),
        fill("Hours", "1"),
        click("button:Save"),
    ),
    failure(
        "Log an hour on the dark theme.",
        "/projects/mobile",
        *clicks("Issues", "Dark theme", "Edit"),
        say("I see nowhere to log time."),
    ),
]
