"""The administration pages and a user's own account."""

from corpora.script import Step, click, clicks, failure, fill, fills, goto, say, select, success

CREATE = click("button:Create")


def _admin(section: str) -> list[Step]:
    return [click("Administration"), click(f"$#admin-menu a:text-is('{section}')")]


def _tabs(*names: str) -> list[Step]:
    return [click(f"$#content .tabs a:text-is('{name}')") for name in names]


def _new_user(login: str, first: str, last: str, email: str) -> list[Step]:
    return [
        *_admin("Users"),
        click("New user"),
        *fills({"Login": login, "First name": first, "Last name": last, "Email": email}),
        click("Generate password"),
        CREATE,
    ]


TASKS = [
    success(
        "Create an account for the designer.",
        "/",
        *_new_user("designer", "Product", "Designer", "designer@redmine.example"),
    ),
    success(
        "Create an account for the auditor.",
        "/",
        *_new_user("auditor", "External", "Auditor", "auditor@redmine.example"),
    ),
    failure(
        'Create the account "night operator".',
        "/",
        *_new_user("night operator", "Night", "Operator", "tester@redmine.example"),
        say("The account was refused."),
    ),
    success(
        "Lock the built-in admin account, then find it again.",
        "/",
        *_admin("Users"),
        click("$tr:has(td.username a:text-is('admin')) a.icon-lock"),
        select("Status", "locked (1)").because("The list shows active users only."),
    ),
    success(
        "See which projects the developer belongs to.",
        "/",
        *_admin("Users"),
        click("developer"),
        *_tabs("Projects"),
        click("Profile"),
    ),
    success(
        "Create the group Quality and add Release Tester to it.",
        "/",
        *_admin("Groups"),
        click("New group"),
        fill("Name", "Quality"),
        CREATE,
        click("Quality"),
        *_tabs("Users"),
        *clicks("New user", "checkbox:Release Tester", "$#ajax-modal input[type=submit]"),
    ),
    success(
        "Check what the Reporter role may do.",
        "/",
        *_admin("Roles and permissions"),
        click("Reporter"),
        say("Mostly view, add issues and add notes."),
    ),
    success(
        "Create the role Contractor.",
        "/",
        *_admin("Roles and permissions"),
        click("New role"),
        fill("Name", "Contractor"),
        CREATE,
    ),
    success(
        "Review the workflow of bugs for developers.",
        "/",
        *_admin("Workflow"),
        select("Role", "Developer"),
        *clicks("button:Edit", "Fields permissions", "Summary"),
    ),
    success(
        "Add the issue status On Hold.",
        "/",
        *_admin("Issue statuses"),
        click("New status"),
        fill("Name", "On Hold"),
        CREATE,
    ),
    failure(
        "Put issue #8 on hold.",
        "/issues/8",
        click("Edit"),
        select("Status", "On Hold").blocked(),
        say("The new status is not offered."),
    ),
    success(
        "Add the tracker Chore.",
        "/",
        *_admin("Trackers"),
        click("New tracker"),
        fill("Name", "Chore"),
        CREATE,
    ),
    success(
        "Add a custom field for projects, Cost centre.",
        "/",
        *_admin("Custom fields"),
        *clicks("New custom field", "radio:Projects", "Next"),
        fill("Name", "Cost centre"),
        CREATE,
    ),
    success(
        "Add the list field Region to issues.",
        "/",
        *_admin("Custom fields"),
        *clicks("New custom field", "Next"),
        select("Format", "List"),
        fill("Name", "Region"),
        CREATE,
        fill("Possible values", "Europe\nAmericas\nAsia").because("A list needs its values."),
        CREATE,
    ),
    success(
        "Check how the Customer tier field is set up.",
        "/",
        *_admin("Custom fields"),
        click("Customer tier"),
        say("It is a required list, for Support only."),
    ),
    success(
        "Add the document category Contracts.",
        "/",
        *_admin("Enumerations"),
        click("$a[href*='type=DocumentCategory']"),
        fill("Name", "Contracts"),
        CREATE,
    ),
    success(
        "Review the display and sign-in settings.",
        "/",
        *_admin("Settings"),
        *_tabs("Display", "Authentication", "API"),
    ),
    success(
        "Review the defaults for new projects, users and issues.",
        "/",
        *_admin("Settings"),
        *_tabs("Projects", "Users", "Issue tracking"),
    ),
    success(
        "Review the limits on logged time and attachments.",
        "/",
        *_admin("Settings"),
        *_tabs("Time tracking", "Files"),
    ),
    failure(
        "Turn on email notifications for new documents.",
        "/",
        *_admin("Settings"),
        *_tabs("Email notifications"),
        say("Email is not configured."),
    ),
    success(
        "Set the welcome text of the home page.",
        "/",
        *_admin("Settings"),
        fill("Welcome text", "Report shop problems in Storefront."),
        *clicks("button:Save", "Home"),
    ),
    success(
        "Check which plugins and directory servers are set up.",
        "/",
        *_admin("Plugins"),
        *clicks("LDAP authentication", "New authentication mode"),
        say("There are none."),
    ),
    success(
        "Copy Mobile App as Tablet App.",
        "/",
        *_admin("Projects"),
        click("$tr:has-text('Mobile App') a.icon-copy"),
        *fills({"Name": "Tablet App", "Identifier": "tablet"}),
        click("button:Copy"),
    ),
    failure(
        "Archive the Infrastructure project.",
        "/",
        *_admin("Projects"),
        click("$tr:has-text('Infrastructure') a.icon-lock"),
        say("It is still active."),
    ),
    failure(
        "Delete the Mobile App project.",
        "/",
        *_admin("Projects"),
        click("$tr:has-text('Mobile App') a.icon-del"),
        fill("$#confirm", "Mobile App"),
        click("button:Delete"),
        say("The same page came back."),
    ),
    failure(
        "Open the administration pages.",
        "/",
        goto("/admin"),
        say("I am not authorized."),
        user="developer",
    ),
    success(
        "Show comments newest first for my account.",
        "/",
        click("My account"),
        select("Display comments", "In reverse chronological order"),
        click("button:Save"),
        user="tester",
    ),
    success(
        "Add the latest news and my spent time to My page.",
        "/",
        click("My page"),
        select("$#block-select", "Latest news"),
        select("$#block-select", "Spent time"),
        user="developer",
    ),
    success(
        "Find the rules for a new password.",
        "/",
        *clicks("My account", "Change password"),
        say("At least 8 characters."),
        user="reporter",
    ),
]
