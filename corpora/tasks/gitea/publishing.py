"""Releases, the wiki, and sharing a repository."""

from corpora.script import Step, click, clicks, failure, fill, go_back, goto, say, success
from corpora.tasks.gitea.widgets import (
    API,
    CLIENT,
    EDITOR,
    item,
    menu,
    named,
    tab,
)


def _release(tag: str, title: str) -> list[Step]:
    return [
        tab("Releases"),
        click("New Release"),
        fill(named("tag_name"), tag),
        fill(named("title"), title),
    ]


def _wiki_page(title: str, text: str) -> list[Step]:
    return [
        tab("Wiki"),
        click("New Page"),
        fill(named("title"), title),
        fill(EDITOR, text),
        click("Save Page"),
    ]


TASKS = [
    success(
        "Publish release v1.0.1 of orders-api.",
        API,
        *_release("v1.0.1", "Rounding fix"),
        fill(EDITOR, "Totals are rounded once."),
        click("Publish Release"),
    ),
    success(
        "Publish v0.9.0 of web-client as a pre-release.",
        CLIENT,
        *_release("v0.9.0", "Redesign preview"),
        click(named("prerelease")),
        click("Publish Release"),
    ),
    success(
        "Draft release v1.1.0 of orders-api.",
        API,
        *_release("v1.1.0", "Refunds"),
        click("Save Draft"),
    ),
    failure(
        "Publish release v1.0.0 of orders-api again.",
        API,
        *_release("v1.0.0", "First stable release, rebuilt"),
        click("Publish Release"),
        say("The tag is taken."),
    ),
    failure(
        'Publish the release "spring 2030" of web-client.',
        CLIENT,
        *_release("spring 2030", "Spring"),
        click("Publish Release"),
        say("The tag was refused."),
    ),
    success(
        "List the tags of orders-api.",
        API,
        tab("Releases"),
        click("$.small-menu-items a[href$='/tags']"),
        say("They are listed."),
    ),
    success(
        "Find out how orders-api is deployed.",
        API,
        tab("Wiki"),
        click("link:Deploying"),
        say("Tag, migrate, canary, promote."),
    ),
    success(
        "When does the on-call shift change?",
        API,
        tab("Wiki"),
        menu("Page"),
        item("On call"),
        say("On Tuesday at 10:00 UTC."),
    ),
    success(
        "Add a Glossary page to the orders-api wiki.",
        API,
        *_wiki_page("Glossary", "A parcel is one shipped part of an order."),
    ),
    failure(
        "Add a Deploying page to the orders-api wiki.",
        API,
        *_wiki_page("Deploying", "Ask the maintainer."),
        say("The page exists."),
    ),
    success(
        "Start the wiki of web-client.",
        CLIENT,
        tab("Wiki"),
        click("Create the First Page"),
        fill(EDITOR, "Run the tests before you push."),
        click("Save Page"),
    ),
    failure(
        "Read the wiki of the deploy repository.",
        "/shop",
        click("deploy"),
        goto("/shop/deploy/wiki"),
        go_back(),
        say("It has no wiki."),
    ),
    failure(
        "Read the issues of the deploy repository.",
        "/shop",
        goto("/shop/deploy/issues"),
        say("The page was not found."),
        user="reporter",
    ),
    success(
        "Star and fork web-client.",
        CLIENT,
        *clicks("button:Star", "$a[href$='/fork']", "Fork Repository"),
        user="reporter",
    ),
]
