"""The official sentence that goes before each embedded query, read from the user's checkout."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

from sitelore.bench import files
from sitelore.bench.plan import Plan
from sitelore.methods.method import METHODS, method_named
from sitelore.methods.paper.rag import Pooled

log = logging.getLogger(__name__)

_CONFIG = "evaluation/memory_configs/agentrunbook_r.json"


def instructed(plan: Plan, checkout: Path) -> Plan:
    """With that sentence, if its method embeds queries and the user has not chosen otherwise."""
    choice = plan.entrant.choice
    if choice.name not in METHODS or choice.options.keys() & {"instruct", "instruction"}:
        return plan
    if not issubclass(method_named(choice.name), Pooled):
        return plan
    path = checkout / _CONFIG
    found: Any = files.read_json(path, dict[str, Any]) if path.is_file() else {}
    for key in ("memory_params", "embedding_params", "query_instruction"):
        found = found.get(key, found) if isinstance(found, dict) else None
    if not isinstance(found, str):
        log.warning("%s has no query_instruction, so ours is used; pass --option instruction", path)
        return plan
    choice = replace(choice, options={**choice.options, "instruction": found})
    return replace(plan, entrant=replace(plan.entrant, choice=choice))
