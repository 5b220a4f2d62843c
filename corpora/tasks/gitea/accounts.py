"""Organizations, user accounts and site administration."""

from corpora.script import Step, click, clicks, failure, fill, fills, say, success
from corpora.tasks.gitea.widgets import (
    create_menu,
    menu,
    named,
    side_menu,
    user_menu,
)


def _create_user(name: str, email: str, password: str) -> list[Step]:
    return [
        *user_menu("Site Administration"),
        side_menu("Identity"),
        side_menu("User Accounts"),
        click("Create User Account"),
        *fills({named("user_name"): name, named("email"): email, named("password"): password}),
        click("button:Create User Account"),
    ]


TASKS = [
    success(
        "Create the private organization finance.",
        "/",
        *create_menu("Organization"),
        fill(named("org_name"), "finance"),
        click("radio:Private"),
        click("Create Organization"),
    ),
    failure(
        "Create an organization called reviewer.",
        "/",
        *create_menu("Organization"),
        fill(named("org_name"), "reviewer"),
        click("Create Organization"),
        say("The name is taken."),
    ),
    success(
        "Create the team Support in shop and add reporter.",
        "/shop",
        *clicks("New Team"),
        fill(named("team_name"), "Support"),
        click("Create Team"),
        fill(named("uname"), "reporter"),
        click("Add Team Member"),
    ),
    success(
        "Who belongs to shop, and in which teams?",
        "/shop",
        *clicks(
            "$overflow-menu a[href$='/members']",
            "$overflow-menu a[href$='/teams']",
            "link:Engineers",
        ),
        say("Engineers has developer and reviewer."),
    ),
    success(
        "Review the settings of the shop organization.",
        "/shop",
        click("$overflow-menu a[href$='/settings']"),
        side_menu("Labels"),
        side_menu("Blocked users"),
    ),
    success(
        "Set my location to Lisbon.",
        "/",
        *user_menu("Settings"),
        fill(named("location"), "Lisbon"),
        click("Update Profile"),
        user="developer",
    ),
    success(
        "Review my account, appearance and security settings.",
        "/",
        *user_menu("Settings"),
        side_menu("Account"),
        side_menu("Appearance"),
        side_menu("Security"),
        side_menu("SSH / GPG Keys"),
        user="reviewer",
    ),
    failure(
        "Create an access token called ci.",
        "/",
        *user_menu("Settings"),
        side_menu("Applications"),
        fill(named("name"), "ci"),
        click("Generate Token"),
        say("No token was made."),
        user="developer",
    ),
    success(
        "Clear my notifications.",
        "/",
        click("$#navbar a[href='/notifications']"),
        click("$form[action$='/purge'] button"),
        user="developer",
    ),
    success(
        "See the issues, pull requests and milestones on my dashboard.",
        "/",
        *clicks("Issues", "Assigned to you", "Pull Requests", "Milestones"),
        user="developer",
    ),
    success(
        "List the users and organizations of the site.",
        "/",
        *clicks("Explore", "Users"),
        menu("Sort"),
        click("Organizations"),
        user="reporter",
    ),
    success(
        "Create an account for the translator.",
        "/",
        *_create_user("translator", "translator@gitea.example", "placeholder-only"),
    ),
    failure(
        "Create an account for the auditor.",
        "/",
        *_create_user("auditor", "auditor@gitea.example", "short"),
        say("The password was refused."),
    ),
    success(
        "See what can be restricted on the reporter's account.",
        "/-/admin/users",
        click("$tr:has-text('reporter') a[href$='/edit']"),
        say("Sign-in, repositories and organizations."),
    ),
    success(
        "Review the site's repositories, organizations and email addresses.",
        "/-/admin/users",
        side_menu("Organizations"),
        side_menu("User Email"),
        side_menu("Code Assets"),
        side_menu("Repositories"),
    ),
]
