"""Fill Gitea with the content of `gitea_content.toml`."""

import base64
import tomllib
from datetime import date, timedelta
from pathlib import Path
from typing import Any

import httpx2

from corpora.apps.site import Site

Record = dict[str, Any]

_CONTENT = Path(__file__).with_name("gitea_content.toml")
_TEAM_UNITS = ("code", "issues", "pulls", "releases", "wiki", "projects")


def seed(site: Site) -> None:
    content = tomllib.loads(_CONTENT.read_text(encoding="utf-8"))
    owner = content["organization"]["username"]
    with site.client(auth=("maintainer", site.password)) as api:
        for name in content["users"]:
            account = {"username": name, "email": f"{name}@{site.host}", "password": site.password}
            _post(api, "/admin/users", account | {"must_change_password": False})
        _post(api, "/orgs", content["organization"])
        _add_team(api, owner, content["team"])
        for repository in content["repositories"]:
            _Repository(api, owner, repository).create()


def _add_team(api: httpx2.Client, owner: str, team: Record) -> None:
    access = {
        "includes_all_repositories": True,
        "units_map": {f"repo.{unit}": "write" for unit in _TEAM_UNITS},
    }
    team_id = _post(api, f"/orgs/{owner}/teams", team | access)["id"]
    for member in team["members"]:
        api.put(f"/api/v1/teams/{team_id}/members/{member}")


class _Repository:
    def __init__(self, api: httpx2.Client, owner: str, content: Record) -> None:
        self._api = api
        self._owner = owner
        self._content = content
        self._path = f"/repos/{owner}/{content['name']}"
        self._ids: dict[str, int] = {}  # Of labels and milestones, by name.

    def create(self) -> None:
        content, url = self._content, f"/api/v1{self._path}"
        first_commit = {"auto_init": True, "readme": "Default"}
        _post(self._api, f"/orgs/{self._owner}/repos", content | first_commit)
        self._api.put(f"{url}/topics", json={"topics": content.get("topics", [])})
        self._ids = {label["name"]: label["id"] for label in self._api.get(f"{url}/labels").json()}
        for path, text in content.get("files", {}).items():
            self._post(f"/contents/{path}", {"content": _base64(text), "message": f"Add {path}"})
        for milestone in content.get("milestones", ()):
            self._add_milestone(milestone)
        for issue in content["issues"]:
            self._add_issue(issue)
        for pull in content.get("pulls", ()):
            self._add_pull(pull)
        for release in content.get("releases", ()):
            self._post("/releases", release)
        for title, text in content.get("wiki", {}).items():
            self._post("/wiki/new", {"title": title, "content_base64": _base64(text)})
        if "protection" in content:
            self._post("/branch_protections", content["protection"])
        self._api.patch(url, json=content.get("settings", {}))  # Last, as it may archive.

    def _add_milestone(self, milestone: Record) -> None:
        if days := milestone.get("due_in_days"):
            milestone = milestone | {"due_on": f"{date.today() + timedelta(days)}T12:00:00Z"}
        self._ids[milestone["title"]] = self._post("/milestones", milestone)["id"]

    def _add_issue(self, issue: Record) -> None:
        references = {
            "labels": [self._ids[name] for name in issue.get("labels", ())],
            "milestone": self._ids.get(issue.get("milestone", ""), 0),
        }
        number = self._post("/issues", issue | references, issue.get("author"))["number"]
        if "comment" in issue:
            self._post(f"/issues/{number}/comments", {"body": issue["comment"]}, "developer")
        if "blocks" in issue:
            blocker = {"owner": self._owner, "repo": self._content["name"], "index": number}
            self._post(f"/issues/{issue['blocks']}/dependencies", blocker)

    def _add_pull(self, pull: Record) -> None:
        commit = {
            "content": _base64(pull["text"]),
            "message": pull["title"],
            "new_branch": pull["head"],
        }
        self._post(f"/contents/{pull['path']}", commit, "developer")
        number = self._post("/pulls", pull | {"base": "main"}, "developer")["number"]
        if "review" in pull:
            self._post(f"/pulls/{number}/reviews", pull["review"], "reviewer")

    def _post(self, path: str, body: Record, user: str | None = None) -> Record:
        return _post(self._api, self._path + path, body, user)


def _post(api: httpx2.Client, path: str, body: Record, user: str | None = None) -> Record:
    headers = {"Sudo": user} if user else {}
    created: Record = api.post(f"/api/v1{path}", json=body, headers=headers).json()
    return created


def _base64(text: str) -> str:
    return base64.b64encode(text.encode()).decode()
