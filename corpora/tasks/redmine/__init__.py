"""The Redmine half of the trackers corpus."""

from corpora.tasks.redmine import admin, issues, lists, projects
from corpora.tasks.redmine.scenes import SCENES

__all__ = ["SCENES", "TASKS"]

# Administration comes last because it changes the forms that the others use.
TASKS = [*issues.TASKS, *lists.TASKS, *projects.TASKS, *admin.TASKS]
