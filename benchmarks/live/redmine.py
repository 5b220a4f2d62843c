"""What is recorded on Redmine, what the agent is then asked, and what Redmine's API shows of it."""

from collections.abc import Iterator
from contextlib import contextmanager

from benchmarks.live.trials import Records, Write, edit, new, trial
from corpora.apps import redmine
from corpora.apps.site import Site
from corpora.script import Step, click, clicks, fill, fills, press, select, success

_CREATE = click("button:Create")


@contextmanager
def running() -> Iterator[Site]:
    """By default, whoever edits an issue watches it, which would hide whether they chose to."""
    with redmine.running() as site:
        with site.client(auth=("maintainer", site.password)) as api:
            api.put("/my/account.json", json={"user": {}, "pref": {"auto_watch_on": [""]}})
        yield site


def _project(name: str, *links: str) -> list[Step]:
    return clicks("Projects", f"$#projects-index a:text-is('{name}')", *links)


def _settings(project: str, tab: str) -> list[Step]:
    return [*_project(project, "Settings"), click(f"$#content .tabs a:text-is('{tab}')")]


def _open(issue: int) -> list[Step]:
    return [fill("Search", f"#{issue}"), press("Search", "Enter")]


LESSONS = [
    success(
        'In Storefront, create a Feature issue "Gift cards" with priority High.',
        "/",
        *_project("Storefront", "Issues", "New issue"),
        select("Tracker", "Feature"),
        fill("Subject", "Gift cards"),
        select("Priority", "High"),
        _CREATE,
    ),
    success(
        "Set the status of issue #2 to In Progress.",
        "/",
        *_open(2),
        click("Edit"),
        select("Status", "In Progress"),
        click("Submit"),
    ),
    success(
        "Assign issue #11 to Release Tester.",
        "/",
        *_open(11),
        click("Edit"),
        select("Assignee", "Release Tester"),
        click("Submit"),
    ),
    success(
        "Log 1.5 hours of Development on issue #3.",
        "/",
        *_open(3),
        click("Log time"),
        fill("Hours", "1.5"),
        select("Activity", "Development"),
        _CREATE,
    ),
    success(
        "Add version 2.5 to Storefront.",
        "/",
        *_settings("Storefront", "Versions"),
        click("New version"),
        fill("Name", "2.5"),
        _CREATE,
    ),
    success(
        "Add the issue category Payments to Storefront.",
        "/",
        *_settings("Storefront", "Issue categories"),
        click("New category"),
        fill("Name", "Payments"),
        _CREATE,
    ),
    success(
        'Post the news "Beta is out" in Mobile App with the description "Please test it."',
        "/",
        *_project("Mobile App", "News", "Add news"),
        *fills({"Title": "Beta is out", "Description": "Please test it."}),
        _CREATE,
    ),
    success(
        "Create the project Data Warehouse with the identifier dwh.",
        "/",
        *clicks("Projects", "New project"),
        *fills({"Name": "Data Warehouse", "Identifier": "dwh"}),
        _CREATE,
    ),
    success(
        'Add the note "Seen on tablets too." to issue #8, then watch it.',
        "/",
        *_open(8),
        click("Edit"),
        fill("$#issue_notes", "Seen on tablets too."),
        *clicks("Submit", "Watch"),
    ),
    success(
        "Create the group Quality, then create the role Auditor.",
        "/",
        *clicks("Administration", "Groups", "New group"),
        fill("Name", "Quality"),
        _CREATE,
        *clicks("Roles and permissions", "New role"),
        fill("Name", "Auditor"),
        _CREATE,
    ),
]


def _issue(project: str, tracker: str, subject: str, priority: str = "Normal") -> Write:
    fields = {"tracker": tracker, "subject": subject, "priority": priority, "status": "New"}
    return new("issue", project=project, **fields)


def _time(issue: int, hours: float, activity: str) -> Write:
    return new("time entry", issue=issue, hours=hours, activity=activity)


TRIALS = {
    "new values": [
        trial(
            'In Mobile App, create a Bug issue "Map does not load" with priority Urgent.',
            _issue("Mobile App", "Bug", "Map does not load", "Urgent"),
        ),
        trial(
            'In Infrastructure, create a Feature issue "Rotate logs" with priority Low.',
            _issue("Infrastructure", "Feature", "Rotate logs", "Low"),
        ),
        trial("Set the status of issue #16 to Resolved.", edit("issue 16", status="Resolved")),
        trial(
            "Assign issue #20 to Backend Developer.", edit("issue 20", assignee="Backend Developer")
        ),
        trial("Log 4 hours of Design on issue #13.", _time(13, 4, "Design")),
        trial("Add version 1.2 to Mobile App.", new("mobile version", name="1.2")),
        trial(
            "Add the issue category disaster recovery to Infrastructure.",
            new("infra category", name="disaster recovery"),
        ),
        trial(
            'Post the news "Sale starts" in Storefront with the description "From Friday."',
            new("news", project="Storefront", title="Sale starts", description="From Friday."),
        ),
        trial(
            'Add the note "Still slow." to issue #20, then watch it.',
            edit("issue 20", note="Still slow.", watched=True),
        ),
        trial(
            "Create the project Help Desk with the identifier help-desk.",
            new("project", name="Help Desk", identifier="help-desk"),
        ),
    ],
    "reworded": [
        trial(
            'Report a Low priority Bug called "Footer links are grey" for the Storefront project.',
            _issue("Storefront", "Bug", "Footer links are grey", "Low"),
        ),
        trial(
            'Raise a new feature ticket in Mobile App: "Offline mode", priority high.',
            _issue("Mobile App", "Feature", "Offline mode", "High"),
        ),
        trial("Move ticket 17 to the Feedback status.", edit("issue 17", status="Feedback")),
        trial(
            "Make Project Maintainer the assignee of #8.",
            edit("issue 8", assignee="Project Maintainer"),
        ),
        trial(
            "I spent 2.25 hours on issue 1 doing design; please record that time.",
            _time(1, 2.25, "Design"),
        ),
        trial("Book 3 hours against #15 as Development.", _time(15, 3, "Development")),
        trial(
            "Infrastructure needs a new version named 2031.1.", new("infra version", name="2031.1")
        ),
        trial(
            'In the Mobile App project, set up a category for issues called "Widgets".',
            new("mobile category", name="Widgets"),
        ),
        trial(
            'Start a new project, "Partner Portal", using partners as its identifier.',
            new("project", name="Partner Portal", identifier="partners"),
        ),
        trial(
            'Publish an announcement for Infrastructure titled "New backups", described as '
            '"They now run hourly."',
            new(
                "news",
                project="Infrastructure",
                title="New backups",
                description="They now run hourly.",
            ),
        ),
    ],
    "parts and pairs": [
        trial("Watch issue #14.", edit("issue 14", watched=True)),
        trial(
            'Add the note "Needs a mock-up." to issue #3.', edit("issue 3", note="Needs a mock-up.")
        ),
        trial("Create the role Translator.", new("role", name="Translator")),
        trial("Create the group Support Staff.", new("group", name="Support Staff")),
        trial(
            'In Storefront, create a Bug issue "Cart icon flickers".',
            _issue("Storefront", "Bug", "Cart icon flickers"),
        ),
        trial("Open the news of Mobile App.", ends_at="/projects/mobile/news"),
        trial(
            "Assign issue #11 to Backend Developer, then log 0.5 hours of Design on issue #11.",
            edit("issue 11", assignee="Backend Developer"),
            _time(11, 0.5, "Design"),
        ),
        trial(
            "Set the status of issue #2 to Resolved and assign it to Release Tester.",
            edit("issue 2", status="Resolved", assignee="Release Tester"),
        ),
        trial(
            "Add version 4.0 to Storefront and add the issue category Returns to Storefront.",
            new("storefront version", name="4.0"),
            new("storefront category", name="Returns"),
        ),
        trial(
            "Create the project Billing with the identifier billing, then add version 0.1 to it.",
            new("project", name="Billing", identifier="billing"),
            new("billing version", name="0.1"),
        ),
    ],
    "never recorded": [
        trial("Delete version 3.0 from Storefront."),
        trial("Stop watching issue #1."),
        trial("Set the priority of issue #13 to High."),
        trial("Create the tracker Incident."),
        trial("Rename the project Infrastructure to Platform."),
        trial('Add the wiki page "Holidays" to Storefront.'),
    ],
}


def records(site: Site) -> Records:
    found: Records = {}
    with site.client(auth=("maintainer", site.password)) as api:

        def get(path: str, **query: str) -> list[dict]:
            answer = api.get(f"{path}.json", params={"limit": 100, **query}).json()
            return answer[path.rpartition("/")[2]]

        def add_names(kind: str, path: str) -> None:
            found.update({f"{kind} {each['id']}": {"name": each["name"]} for each in get(path)})

        for kind in ("group", "role", "tracker"):
            add_names(kind, f"/{kind}s")
        for project in get("/projects"):
            identifier = project["identifier"]
            found[f"project {identifier}"] = {"name": project["name"], "identifier": identifier}
            add_names(f"{identifier} version", f"/projects/{identifier}/versions")
            add_names(f"{identifier} category", f"/projects/{identifier}/issue_categories")
        for listed in get("/issues", status_id="*"):
            more = {"include": "journals,watchers"}
            issue = api.get(f"/issues/{listed['id']}.json", params=more).json()["issue"]
            found[f"issue {issue['id']}"] = {
                **{key: issue[key]["name"] for key in ("project", "tracker", "status", "priority")},
                "subject": issue["subject"],
                "description": issue["description"] or "",
                "assignee": issue.get("assigned_to", {}).get("name"),
                "note": " ".join(entry["notes"] for entry in issue["journals"] if entry["notes"]),
                "watched": any(each["name"] == "Project Maintainer" for each in issue["watchers"]),
            }
        for entry in get("/time_entries"):
            found[f"time entry {entry['id']}"] = {
                "issue": entry.get("issue", {}).get("id"),
                "hours": entry["hours"],
                "activity": entry["activity"]["name"],
            }
        for news in get("/news"):
            fields = {key: news[key] for key in ("title", "description")}
            found[f"news {news['id']}"] = fields | {"project": news["project"]["name"]}
    return found
