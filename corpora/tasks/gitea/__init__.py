"""The Gitea half of the trackers corpus."""

from corpora.tasks.gitea import accounts, code, issues, planning, publishing, settings
from corpora.tasks.gitea.scenes import SCENES

__all__ = ["SCENES", "TASKS"]

TASKS = [
    task for area in (issues, planning, code, publishing, settings, accounts) for task in area.TASKS
]
