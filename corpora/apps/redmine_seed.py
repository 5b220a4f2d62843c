"""Fill Redmine with the content of `redmine_content.toml`."""

import re
import tomllib
from datetime import date, timedelta
from pathlib import Path
from typing import Any

import httpx2

from corpora.apps.site import Site

Record = dict[str, Any]

_CONTENT = Path(__file__).with_name("redmine_content.toml")
_CATALOGUES = (
    "trackers",
    "issue_statuses",
    "roles",
    "enumerations/issue_priorities",
    "enumerations/time_entry_activities",
)
_ISSUE_REFERENCES = {
    "tracker": "tracker_id",
    "priority": "priority_id",
    "assignee": "assigned_to_id",
    "category": "category_id",
    "version": "fixed_version_id",
}


def seed(site: Site) -> None:
    content = tomllib.loads(_CONTENT.read_text(encoding="utf-8"))
    with site.client(auth=("admin", "admin")) as api:
        seeder = _Seeder(api)
        for user in content["users"]:
            seeder.add_user(user, site.password)
        for project in content["projects"]:
            seeder.add_project(project)
    # Last, since a required field would reject the issues above.
    with site.client() as forms:
        _submit(forms, "/login", "/login", {"username": "maintainer", "password": site.password})
        for field in content["issue_fields"]:
            _add_issue_field(forms, field, [seeder.ids[name] for name in field["trackers"]])


class _Seeder:
    def __init__(self, api: httpx2.Client) -> None:
        self._api = api
        self._roles: dict[str, str] = {}
        self.ids: dict[str, int] = {}  # The content's names are unique across kinds of record.
        for path in _CATALOGUES:
            records = api.get(f"/{path}.json").json()[path.rpartition("/")[2]]
            self.ids |= {record["name"]: record["id"] for record in records}

    def add_user(self, user: Record, password: str) -> None:
        login = user["login"]
        account = user | {"mail": f"{login}@redmine.example", "password": password}
        self.ids[login] = self._create("/users", "user", account)
        self._roles[login] = user["role"]

    def add_project(self, project: Record) -> None:
        base = f"/projects/{project['identifier']}"
        trackers = project.get("trackers", ["Bug", "Feature", "Support"])
        self._create("/projects", "project", project | {"tracker_ids": self._all(trackers)})
        for login in project.get("members", self._roles):
            member = {"user_id": self.ids[login], "role_ids": self._all([self._roles[login]])}
            self._create(f"{base}/memberships", "membership", member)
        for name in project.get("categories", ()):
            category = {"name": name}
            self.ids[name] = self._create(f"{base}/issue_categories", "issue_category", category)
        for version in project.get("versions", ()):
            due = {"due_date": str(date.today() + timedelta(version["due_in_days"]))}
            self.ids[version["name"]] = self._create(f"{base}/versions", "version", version | due)
        for issue in project["issues"]:
            self._add_issue(base, issue)
        for entry in project.get("time_entries", ()):
            activity = {"activity_id": self.ids[entry["activity"]]}
            self._send("POST", "/time_entries", {"time_entry": entry | activity}, "developer")
        for news in project.get("news", ()):
            self._send("POST", f"{base}/news", {"news": news})
        for title, text in project.get("wiki", {}).items():
            self._send("PUT", f"{base}/wiki/{title}", {"wiki_page": {"text": text}})

    def _add_issue(self, base: str, issue: Record) -> None:
        fields = issue | {
            key: self.ids[issue[name]] for name, key in _ISSUE_REFERENCES.items() if name in issue
        }
        author = issue.get("author", "maintainer")
        number = self._send("POST", f"{base}/issues", {"issue": fields}, author).json()["issue"][
            "id"
        ]
        if "status" in issue:  # The workflow lets an issue start only as New.
            change = {"status_id": self.ids[issue["status"]], "notes": issue.get("note", "")}
            self._send("PUT", f"/issues/{number}", {"issue": change})
        if "blocked_by" in issue:
            relation = {"issue_to_id": number, "relation_type": "blocks"}
            self._create(f"/issues/{issue['blocked_by']}/relations", "relation", relation)

    def _all(self, names: list[str]) -> list[int]:
        return [self.ids[name] for name in names]

    def _create(self, path: str, kind: str, record: Record) -> int:
        return int(self._send("POST", path, {kind: record}, "admin").json()[kind]["id"])

    def _send(
        self, method: str, path: str, body: Record, user: str = "maintainer"
    ) -> httpx2.Response:
        headers = {"X-Redmine-Switch-User": user}
        return self._api.request(method, f"{path}.json", json=body, headers=headers)


def _add_issue_field(forms: httpx2.Client, field: Record, tracker_ids: list[int]) -> None:
    """The REST API cannot create custom fields, so this posts the administrator's form."""
    values = field | {"is_for_all": 1, "is_filter": 1}
    data: Record = {f"custom_field[{key}]": values[key] for key in values.keys() - {"trackers"}}
    data |= {"type": "IssueCustomField", "custom_field[tracker_ids][]": tracker_ids}
    _submit(forms, "/custom_fields/new?type=IssueCustomField", "/custom_fields", data)


def _submit(forms: httpx2.Client, page: str, action: str, data: Record) -> None:
    token = re.findall(r'name="csrf-token" content="([^"]+)"', forms.get(page).text)[0]
    forms.post(action, data=data | {"authenticity_token": token})
