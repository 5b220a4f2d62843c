"""A scripted controller that answers each of the paper's prompts in the right form."""

import re
from typing import Any

from tests.chat_server import ChatServer, Seen

# The key that tells each prompt's form from the others'.
_KINDS = {
    "procedure_note": "notes",
    "state_transition": "events",
    "raw_state_queries": "queries",
    "selected_indices": "rerank",
}


def kind_of(request: Seen) -> str:
    instructions = request["messages"][0]["content"]
    return next(kind for key, kind in _KINDS.items() if key in instructions)


def asked(server: ChatServer, kind: str) -> list[Seen]:
    return [request for request in server.requests if kind_of(request) == kind]


def competent(request: Seen) -> dict[str, Any]:
    kind = kind_of(request)
    if kind == "rerank":
        return {"selected_indices": [0], "selection_description": "The first shows it."}
    if kind == "queries":
        question = request.text.rpartition("Question: ")[2]
        return {"raw_state_queries": [question], "event_query": question, "note_query": question}
    word = re.search(r"Goal: Make an order with (\w+)", request.text)[1]
    if kind == "events":
        return {"overview": f"Ordering with {word}.", "state_transition": f"{word} is confirmed."}
    return {
        "procedure_note": {"title": f"Order {word}", "description": "How.", "content": "- Save"},
        "hint_note": {"title": f"On {word}", "description": "Facts.", "content": ["One", "Two"]},
    }
