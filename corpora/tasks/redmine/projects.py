"""A project's wiki, news, documents, forums and settings."""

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
    say,
    select,
    success,
)

PROJECT = "/projects/storefront"
CREATE = click("button:Create")
WIKI = f"{PROJECT}/wiki"


def _from_actions_menu(path: str) -> Step:
    return goto(path).because("The Actions menu has no id to click, so I will use the address.")


def _settings(tab: str) -> list[Step]:
    return [click("Settings"), click(f"$#content .tabs a:text-is('{tab}')")]


def _new_version(name: str) -> list[Step]:
    return [*_settings("Versions"), click("New version"), fill("Name", name), CREATE]


def _new_category(name: str, assignee: str) -> list[Step]:
    return [
        *_settings("Issue categories"),
        click("New category"),
        fill("Name", name),
        select("Assignee", assignee),
        CREATE,
    ]


def _write_page(title: str, text: str) -> Task:
    return success(
        f'Add the page "{title}" to the Storefront wiki.',
        PROJECT,
        click("Wiki"),
        _from_actions_menu(f"{WIKI}/new"),
        fill("Title", title),
        click("Next"),
        fill("$#content_text", f"h1. {title}\n\n{text}"),
        click("Save"),
    )


TASKS = [
    _write_page("Refund policy", "Refunds above 500 euros need a second approval from finance."),
    _write_page("Browser support", "We test the last two releases of each browser."),
    success(
        "Add a rule about duplicates to the triage rules, and review the change.",
        PROJECT,
        *clicks("Wiki", "Triage rules", "Edit"),
        go_back().because("That Edit link belongs to the sidebar, not to the page."),
        click("$#content .contextual a.icon-edit"),
        fill(
            "$#content_text",
            "h1. Triage rules\n\n"
            "Bugs that stop a customer from paying are Urgent and go to Backend Developer.\n\n"
            "Support requests that wait on the customer are set to Feedback, "
            "and closed after 14 days of silence.\n\n"
            "Duplicates are Rejected.",
        ),
        fill("$#content_comments", "Cover duplicates"),
        click("Save"),
        *clicks("2 revisions", "View differences"),
    ),
    success(
        "Rename the release checklist to Release steps.",
        PROJECT,
        *clicks("Wiki", "Index by title", "Release checklist"),
        _from_actions_menu(f"{WIKI}/Release_checklist/rename"),
        fill("Title", "Release steps"),
        click("button:Rename"),
    ),
    success(
        "For how long are backups kept?",
        "/projects",
        *clicks("Infrastructure", "Wiki"),
        say("For 35 days."),
    ),
    failure(
        "Fix a typo in the triage rules.",
        PROJECT,
        *clicks("Wiki", "Triage rules"),
        say("There is no Edit link."),
        user="reporter",
    ),
    failure(
        "Read the onboarding page of the Storefront wiki.",
        PROJECT,
        *clicks("Wiki", "Onboarding"),
        go_back(),
        say("The link opens an editor, not a page."),
    ),
    success(
        "Announce the 1.1 beta in Mobile App.",
        "/projects/mobile",
        *clicks("News", "Add news"),
        *fills({"Title": "1.1 beta is out", "Summary": "Please test notifications"}),
        CREATE,
        fill("Description", "Install it from the beta channel.").because(
            "A summary is not enough."
        ),
        CREATE,
    ),
    success(
        "Ask under the code freeze announcement whether translations are exempt.",
        PROJECT,
        *clicks("News", "Code freeze for 2.4", "Add a comment"),
        fill("$#comment_comments", "Are translations exempt?"),
        click("button:Add"),
    ),
    success(
        'Add the technical document "Payment flow" to Storefront.',
        PROJECT,
        *clicks("Documents", "New document"),
        select("Category", "Technical documentation"),
        fill("Title", "Payment flow"),
        CREATE,
    ),
    failure(
        "Publish the 2.4 installer under Files.",
        PROJECT,
        *clicks("Files", "New file"),
        select("Version", "2.4"),
        click("button:Add"),
        say("I have no file to attach."),
    ),
    failure(
        "Start a forum thread in Infrastructure about log retention.",
        "/projects/infra",
        click("Activity"),
        go_back(),
        say("The project has no Forums tab."),
    ),
    success(
        "Set up an Ideas forum in Storefront and post a first topic.",
        PROJECT,
        *_settings("Forums"),
        click("New forum"),
        fill("Name", "Ideas"),
        CREATE,
        fill("Description", "Proposals that are not issues yet").because(
            "A description is required."
        ),
        CREATE,
        *clicks("$#main-menu a.boards", "New message"),
        *fills({"Subject": "Loyalty points", "$#message_content": "Should points expire?"}),
        CREATE,
    ),
    success("Add version 2.5 to Storefront's roadmap.", PROJECT, *_new_version("2.5")),
    success("Add version 1.2 to Mobile App.", "/projects/mobile", *_new_version("1.2")),
    failure(
        "Add version 2.3 to Storefront.",
        PROJECT,
        *_new_version("2.3"),
        say("The name was refused."),
    ),
    success(
        "Lock version 1.1 of Mobile App.",
        "/projects/mobile",
        *_settings("Versions"),
        click("$tr:has(a:text-is('1.1')) a.icon-edit"),
        select("Status", "locked"),
        click("Save"),
    ),
    success(
        "Find the closed versions in Storefront's settings.",
        PROJECT,
        *_settings("Versions"),
        select("$#version_status", "closed"),
        say("Only 2.3 is closed."),
    ),
    success(
        "Add the category Shipping to Storefront, assigned to Release Tester.",
        PROJECT,
        *_new_category("Shipping", "Release Tester"),
    ),
    success(
        "Add the category Network to Infrastructure.",
        "/projects/infra",
        *_new_category("Network", "Backend Developer"),
    ),
    failure(
        "Delete the Cart category.",
        PROJECT,
        *_settings("Issue categories"),
        click("$tr:has-text('Cart') a.icon-del"),
        say("Nothing happened."),
    ),
    success(
        "Add Release Tester to Infrastructure as a developer.",
        "/projects/infra",
        *_settings("Members"),
        *clicks(
            "New member", "checkbox:Release Tester", "checkbox:Developer", "$#member-add-submit"
        ),
    ),
    success(
        "Give Support Reporter the Developer role in Mobile App as well.",
        "/projects/mobile",
        *_settings("Members"),
        *clicks(
            "$tr:has-text('Support Reporter') a.icon-edit", "checkbox:Developer", "button:Save"
        ),
    ),
    success(
        "Make Backend Developer the default assignee in Infrastructure.",
        "/projects/infra",
        *_settings("Issue tracking"),
        select("Default assignee", "Backend Developer"),
        click("button:Save"),
    ),
    success(
        "Check which trackers Mobile App uses.",
        "/projects/mobile",
        *_settings("Issue tracking"),
        say("Bug and Feature."),
    ),
    success(
        "Check Storefront's time tracking activities and repositories.",
        PROJECT,
        *_settings("Time tracking"),
        click("Repositories"),
        click("New repository"),
    ),
    success(
        "Create the subproject Wholesale under Storefront.",
        PROJECT,
        _from_actions_menu("/projects/new?parent_id=storefront"),
        fill("Name", "Wholesale"),
        click("Inherit members"),
        CREATE,
        fill("Identifier", "wholesale").because("The identifier was not filled in for me."),
        CREATE,
    ),
    failure(
        "Create a project called 2027.",
        "/projects",
        click("New project"),
        *fills({"Name": "2027", "Identifier": "2027"}),
        CREATE,
        say("The identifier was refused."),
    ),
    failure(
        "Change Storefront's identifier to shop.",
        PROJECT,
        click("Settings"),
        fill("Identifier", "shop").blocked(),
        say("The field is disabled."),
    ),
    success(
        "Bookmark Mobile App and jump to it from the home page.",
        "/projects/mobile",
        *clicks("Add bookmark", "Home"),
        goto("/projects"),
        *clicks("My bookmarks", "Mobile App"),
    ),
    failure(
        "Add a member to Storefront.",
        PROJECT,
        click("Settings"),
        say("There is no Members tab."),
        user="developer",
    ),
]
