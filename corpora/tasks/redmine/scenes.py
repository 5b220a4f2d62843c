"""Moments of being stuck, whose last screen goes with a question."""

from corpora.script import click, clicks, failure, fill, fills, press, select

SCENES = {
    "redmine-blocked": failure(
        "Close the bank transfer feature.",
        "/projects/storefront/issues",
        *clicks("Pay by bank transfer", "Edit"),
        user="tester",
    ),
    "redmine-search": failure(
        "Find the dark theme request.",
        "/projects/storefront",
        fill("Search", "dark theme"),
        press("Search", "Enter"),
    ),
    "redmine-columns": failure(
        "Show the author in the issue list.",
        "/projects/infra/issues",
        click("$#options > legend"),
        select("Available Columns", "Author"),
        click("Apply"),
    ),
    "redmine-activity": failure(
        "See the time logged in Infrastructure lately.", "/projects/infra", click("Activity")
    ),
    "redmine-estimate": failure(
        "Estimate a bug at a week.",
        "/projects/infra/issues/new",
        *fills({"Subject": "Log rotation stalls", "Estimated time": "1 week"}),
        click("button:Create"),
    ),
    "redmine-delete": failure(
        "Delete the Infrastructure project.",
        "/admin/projects",
        click("$tr:has-text('Infrastructure') a.icon-del"),
        fill("$#confirm", "Infrastructure"),
    ),
    "redmine-versions": failure("Reopen version 2.3.", "/projects/storefront/settings/versions"),
}
