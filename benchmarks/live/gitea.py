"""What is recorded on Gitea, what the agent is then asked, and what Gitea's API shows of it."""

from benchmarks.live.trials import Records, Write, edit, new, trial
from corpora.apps.gitea import running
from corpora.apps.site import Site
from corpora.script import Step, click, clicks, fill, success
from corpora.tasks.gitea.widgets import (
    API,
    CLIENT,
    EDITOR,
    browse_to,
    confirm,
    create_menu,
    item,
    named,
    sidebar,
    tab,
)

__all__ = ["LESSONS", "TRIALS", "records", "running"]


def _issues(repository: str) -> list[Step]:
    return [*browse_to(repository), tab("Issues")]


LESSONS = [
    success(
        'Open the issue "Order numbers skip" in orders-api, labelled bug.',
        "/",
        *_issues(API),
        click("New Issue"),
        fill("Title", "Order numbers skip"),
        sidebar("Labels"),
        item("bug"),
        click(EDITOR),
        click("Create Issue"),
    ),
    success(
        'Comment "It starts at 320 lines." on the issue "Timeout when an order has 500 lines" '
        "in orders-api.",
        "/",
        *_issues(API),
        click("Timeout when"),
        fill(EDITOR, "It starts at 320 lines."),
        click("button:Comment"),
    ),
    success(
        'Close the issue "Paginate the order list" in orders-api.',
        "/",
        *_issues(API),
        *clicks("Paginate the order list", "Close Issue"),
    ),
    success(
        'Reopen the issue "Paginate the order list" in orders-api.',
        "/",
        *_issues(API),
        *clicks("$.small-menu-items a[href*='state=closed']", "Paginate the order list", "Reopen"),
    ),
    success(
        'Add the milestone "Summer sale" to web-client, due 2031-06-01.',
        "/",
        *_issues(CLIENT),
        *clicks("$.page-content a[href$='/milestones']", "New Milestone"),
        fill(named("title"), "Summer sale"),
        fill(named("deadline"), "2031-06-01"),
        click("Create Milestone"),
    ),
    success(
        "Add the label performance to orders-api, with colour #fbca04.",
        "/",
        *_issues(API),
        *clicks("Labels", "New Label"),
        fill(named("title"), "performance"),
        fill(named("color"), "#fbca04"),
        confirm(),
    ),
    success(
        'Create the repository style-guide with the description "How we write".',
        "/",
        *create_menu("Repository"),
        fill(named("repo_name"), "style-guide"),
        fill(named("description"), "How we write"),
        click("Create Repository"),
    ),
    success("Star the repository web-client.", "/", *browse_to(CLIENT), click("button:Star")),
    success(
        'Rename the issue "Lazy-load product images" in web-client to "Defer images", then pin it.',
        "/",
        *_issues(CLIENT),
        *clicks("Lazy-load", "$#issue-title-edit-show"),
        fill("$#issue-title-editor input", "Defer images"),
        *clicks("Save", "button:Pin"),
    ),
    success(
        "Create the organization finance, and add the team Auditors to it.",
        "/",
        *create_menu("Organization"),
        fill(named("org_name"), "finance"),
        *clicks("Create Organization", "$a[href='/finance']:has-text('View')", "New Team"),
        fill(named("team_name"), "Auditors"),
        click("Create Team"),
    ),
]


def _issue(repository: str, title: str, label: str = "", **fields: object) -> Write:
    return new(f"{repository} issue", title=title, **{"labels": label} if label else {}, **fields)


def _comment(repository: str, issue: str, body: str) -> Write:
    return new(f"{repository} comment", issue=issue, body=body)


TRIALS = {
    "new values": [
        trial(
            'Open the issue "Refunds need a reason" in orders-api, labelled enhancement.',
            _issue("orders-api", "Refunds need a reason", "enhancement"),
        ),
        trial(
            'Open the issue "Is there a rate limit?" in orders-api, labelled help wanted.',
            _issue("orders-api", "Is there a rate limit?", "help wanted"),
        ),
        trial(
            'Comment "Expires in May." on the issue "Rotate the database certificate" in deploy.',
            _comment("deploy", "Rotate the database certificate", "Expires in May."),
        ),
        trial(
            'Close the issue "Describe the colour tokens" in web-client.',
            edit("web-client issue 3", closed=True),
        ),
        trial(
            'Reopen the issue "Totals are off by one cent" in orders-api.',
            edit("orders-api issue 4", closed=False),
        ),
        trial(
            'Add the milestone "v3.0" to orders-api, due 2032-01-15.',
            new("orders-api milestone", title="v3.0", due="2032-01-15"),
        ),
        trial(
            "Add the label needs design to web-client, with colour #0052cc.",
            new("web-client label", name="needs design", colour="0052cc"),
        ),
        trial(
            'Create the repository runbooks with the description "What to do at night".',
            new("repository", name="runbooks", description="What to do at night"),
        ),
        trial(
            "Create the organization logistics, and add the team Drivers to it.",
            new("organization", name="logistics"),
            new("logistics team", name="Drivers"),
        ),
        trial(
            'Rename the issue "Ship one order in several parcels" in orders-api to '
            '"Split shipments", then pin it.',
            edit("orders-api issue 5", title="Split shipments", pinned=True),
        ),
    ],
    "reworded": [
        trial(
            'In orders-api, file a new ticket titled "Coupons never expire" and tag it as bug.',
            _issue("orders-api", "Coupons never expire", "bug"),
        ),
        trial(
            'I need an issue in the orders-api repo with the question label: "Can we ship abroad?"',
            _issue("orders-api", "Can we ship abroad?", "question"),
        ),
        trial(
            'Mark "Which currencies are supported?" as closed in the orders-api repo.',
            edit("orders-api issue 3", closed=True),
        ),
        trial(
            'Reply to "Partial refunds" in orders-api, saying "Planned for March."',
            _comment("orders-api", "Partial refunds", "Planned for March."),
        ),
        trial(
            'web-client needs a new milestone called "Checkout rewrite" with deadline 2031-09-30.',
            new("web-client milestone", title="Checkout rewrite", due="2031-09-30"),
        ),
        trial(
            'Please open "Offer a SOAP endpoint" in orders-api again.',
            edit("orders-api issue 9", closed=False),
        ),
        trial(
            'Set up a new repo named load-tests, described as "Traffic replays".',
            new("repository", name="load-tests", description="Traffic replays"),
        ),
        trial(
            "In deploy, make a #d93f0b label named outage.",
            new("deploy label", name="outage", colour="d93f0b"),
        ),
        trial("Give orders-api a star.", edit("repository orders-api", stars=1)),
        trial(
            'Could you leave the remark "Seen in Safari too." under the web-client issue '
            '"Focus ring is missing on buttons"?',
            _comment("web-client", "Focus ring is missing on buttons", "Seen in Safari too."),
        ),
    ],
    "parts and pairs": [
        trial(
            'Pin the issue "Cancelled orders still reserve stock" in orders-api.',
            edit("orders-api issue 1", pinned=True),
        ),
        trial(
            'Rename the issue "Record payments per order line" in orders-api to "Line payments".',
            edit("orders-api issue 7", title="Line payments"),
        ),
        trial("Create the organization research.", new("organization", name="research")),
        trial(
            'Open the issue "Document the rollback" in deploy.',
            _issue("deploy", "Document the rollback"),
        ),
        trial("Go to the milestones of web-client.", ends_at="/shop/web-client/milestones"),
        trial("Show the labels of orders-api.", ends_at="/shop/orders-api/labels"),
        trial(
            'Comment "Fixed by the new index." on the issue "Timeout when an order has 500 lines" '
            "in orders-api, then close it.",
            _comment(
                "orders-api", "Timeout when an order has 500 lines", "Fixed by the new index."
            ),
            edit("orders-api issue 8", closed=True),
        ),
        trial(
            'Open the issue "Drop the old endpoint" in orders-api, labelled invalid, then pin it.',
            _issue("orders-api", "Drop the old endpoint", "invalid", pinned=True),
        ),
        trial(
            'Add the milestone "Hardening" to deploy, due 2031-03-01, and add the label security '
            "to deploy, with colour #b60205.",
            new("deploy milestone", title="Hardening", due="2031-03-01"),
            new("deploy label", name="security", colour="b60205"),
        ),
        trial(
            "Star the repository web-client, then create the repository icons with the "
            'description "Our icon set".',
            edit("repository web-client", stars=1),
            new("repository", name="icons", description="Our icon set"),
        ),
    ],
    "never recorded": [
        trial('Delete the milestone "v2.0" from orders-api.'),
        trial('Lock the issue "Paginate the order list" in orders-api.'),
        trial('Close the milestone "Spring redesign" in web-client.'),
        trial("Fork the repository deploy."),
        trial('Add the label bug to the issue "Partial refunds" in orders-api.'),
        trial('Add the project board "Sprint 12" to orders-api.'),
    ],
}


def records(site: Site) -> Records:
    found: Records = {}
    with site.client(auth=("maintainer", site.password)) as api:

        def get(path: str) -> list[dict]:
            return api.get(f"/api/v1{path}", params={"state": "all", "limit": 50}).json()

        for organization in get("/orgs"):
            name = organization["name"]
            found[f"organization {name}"] = {"name": name}
            teams = (team for team in get(f"/orgs/{name}/teams") if team["name"] != "Owners")
            found |= {f"{name} team {team['id']}": {"name": team["name"]} for team in teams}
        for repository in get("/user/repos"):
            name, path = repository["name"], f"/repos/{repository['full_name']}"
            found[f"repository {name}"] = {
                "name": name,
                "description": repository["description"],
                "stars": repository["stars_count"],
                "forks": repository["forks_count"],
            }
            issues = {issue["html_url"]: issue for issue in get(f"{path}/issues")}
            for issue in issues.values():
                found[f"{name} issue {issue['number']}"] = {
                    "title": issue["title"],
                    "body": issue["body"],
                    "labels": ", ".join(label["name"] for label in issue["labels"]),
                    "closed": issue["state"] == "closed",
                    "pinned": bool(issue["pin_order"]),
                    "locked": issue["is_locked"],
                }
            for comment in get(f"{path}/issues/comments"):
                found[f"{name} comment {comment['id']}"] = {
                    "issue": issues[comment["issue_url"] or comment["pull_request_url"]]["title"],
                    "body": comment["body"],
                }
            for label in get(f"{path}/labels"):
                fields = {"name": label["name"], "colour": label["color"]}
                found[f"{name} label {label['id']}"] = fields
            for milestone in get(f"{path}/milestones"):
                found[f"{name} milestone {milestone['id']}"] = {
                    "title": milestone["title"],
                    "due": (milestone["due_on"] or "")[:10],
                    "closed": milestone["state"] == "closed",
                }
    return found
