"""Moments of being stuck, whose last screen goes with a question."""

from corpora.script import click, failure, fill, fills
from corpora.tasks.gitea.widgets import API, CLIENT, named

SCENES = {
    "gitea-dependency": failure(
        "Look at the refunds issue before closing it.", f"{API}/issues/6", user="reviewer"
    ),
    "gitea-search": failure("Find the SOAP request.", f"{API}/issues?state=open&q=endpoint"),
    "gitea-colour": failure(
        "Add a blue label.",
        f"{CLIENT}/labels",
        click("New Label"),
        *fills({named("title"): "design", named("color"): "blue"}),
    ),
    "gitea-delete": failure(
        "Delete the deploy repository.",
        "/shop/deploy/settings",
        click("button:Delete This Repository"),
        fill("$.modal.active [name=repo_name]", "shop/deploy"),
    ),
    "gitea-token": failure(
        "Create a token for backups.", "/user/settings/applications", fill(named("name"), "backups")
    ),
    "gitea-release": failure(
        "Release the summer edition.",
        f"{API}/releases/new",
        *fills({named("tag_name"): "summer edition", named("title"): "Summer"}),
    ),
    "gitea-review": failure(
        "Approve my timeout change.",
        f"{API}/pulls/13/files",
        click("$.js-btn-review"),
        user="developer",
    ),
}
