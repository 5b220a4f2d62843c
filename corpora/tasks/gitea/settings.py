"""Creating and configuring repositories."""

from corpora.script import Step, click, clicks, failure, fill, fills, go_back, goto, say, success
from corpora.tasks.gitea.widgets import (
    API,
    CLIENT,
    confirm,
    create_menu,
    dropdown,
    item,
    menu,
    named,
    side_menu,
    tab,
)


def _create_repository(name: str, *options: str) -> list[Step]:
    return [
        *create_menu("Repository"),
        fill(named("repo_name"), name),
        *(click(named(option)) for option in options),
        click("Create Repository"),
    ]


def _danger(action: str, name: str) -> list[Step]:
    return [
        tab("Settings"),
        click(f"button:{action}"),
        fill("$.modal.active [name=repo_name]", name),
        confirm(),
    ]


TASKS = [
    success(
        "Create the repository notes, with a README.",
        "/",
        *_create_repository("notes", "auto_init"),
    ),
    success(
        "Create the private repository experiments.",
        "/",
        *_create_repository("experiments", "private"),
    ),
    success(
        "Create the template repository service-template.",
        "/",
        *_create_repository("service-template", "template", "auto_init"),
        user="developer",
    ),
    failure(
        'Create the public repository "price lists".',
        "/",
        *_create_repository("price lists"),
        say("It came out private, and is called price-lists."),
    ),
    success(
        "See which label sets a new repository can start with.",
        "/",
        *create_menu("Repository"),
        dropdown("issue_labels"),
        say("Default and Advanced."),
    ),
    success(
        "See where repositories can be migrated from.",
        "/",
        *create_menu("Migration"),
        click("$a[href*='service_type=1&']"),
        go_back(),
    ),
    success(
        "Rename notes to handbook.",
        "/maintainer/notes",
        tab("Settings"),
        fill(named("repo_name"), "handbook"),
        click("Update Settings"),
    ),
    failure(
        "Delete the experiments repository.",
        "/maintainer/experiments",
        *_danger("Delete This Repository", "maintainer/experiments"),
        say("The name was not accepted."),
    ),
    success(
        "Remove my experiments repository for good.",
        "/maintainer/experiments",
        *_danger("Delete This Repository", "experiments"),
    ),
    success(
        "Archive the handbook repository.",
        "/maintainer/handbook",
        tab("Settings"),
        click("Archive Repo"),
        confirm(),
    ),
    success(
        "See what transferring web-client would involve.",
        CLIENT,
        tab("Settings"),
        *clicks("Transfer Ownership", "$.modal.active button.cancel"),
    ),
    failure(
        "Open the collaborators of web-client while the visibility dialog is showing.",
        CLIENT,
        tab("Settings"),
        click("Make Private"),
        side_menu("Collaborators").blocked(),
        say("The page does not react."),
    ),
    success(
        "Add reporter as a collaborator on web-client.",
        CLIENT,
        tab("Settings"),
        side_menu("Collaborators"),
        fill(named("collaborator"), "reporter"),
        click("Add Collaborator"),
        menu("Write"),
    ),
    failure(
        "Add designer as a collaborator on orders-api.",
        API,
        tab("Settings"),
        side_menu("Collaborators"),
        fill(named("collaborator"), "designer"),
        click("Add Collaborator"),
        say("There is no such user."),
    ),
    success(
        "Check how main is protected in orders-api.",
        API,
        tab("Settings"),
        side_menu("Branches"),
        click("link:Edit"),
        say("One approval, and no pushes."),
    ),
    success(
        "Protect the release branches of web-client with two approvals.",
        CLIENT,
        tab("Settings"),
        side_menu("Branches"),
        click("Add New Rule"),
        *fills({named("rule_name"): "release/*", named("required_approvals"): "2"}),
        click("Save Rule"),
    ),
    success(
        "Protect the version tags of orders-api.",
        API,
        tab("Settings"),
        side_menu("Tags"),
        fill(named("name_pattern"), "v*"),
        click("Protect Tag"),
    ),
    success(
        "See which events a webhook can be sent for.",
        API,
        tab("Settings"),
        side_menu("Webhooks"),
        click("$.ui.dropdown:has-text('Add Webhook')"),
        item("Gitea"),
        click("$input[value=choose_events]"),
    ),
    failure(
        "Add a deploy key to orders-api.",
        API,
        tab("Settings"),
        side_menu("Deploy Keys"),
        say("The button is disabled."),
    ),
    success(
        "Add the build variable REGION to orders-api.",
        API,
        tab("Settings"),
        side_menu("Actions"),
        side_menu("Variables"),
        click("Add Variable"),
        *fills({named("name"): "region", named("data"): "eu-west"}),
        confirm(),
    ),
    failure(
        "Add the build variable GITEA_MODE to web-client.",
        CLIENT,
        tab("Settings"),
        side_menu("Actions"),
        side_menu("Variables"),
        click("Add Variable"),
        *fills({named("name"): "GITEA_MODE", named("data"): "fast"}),
        confirm(),
        say("The name was refused."),
    ),
    failure(
        "Change the description of orders-api.",
        API,
        goto(f"{API}/settings"),
        say("I have no access to the settings."),
        user="developer",
    ),
]
