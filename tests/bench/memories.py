"""Memories as other people might write them. `SEEN` is all that any of them was handed."""

import sys
from collections.abc import Iterator
from typing import Any

SEEN: list[Any] = []


class Goals:
    def __init__(self, **options: Any) -> None:
        print("Starting up.")
        self.goals: list[str] = []
        SEEN.append(("new", options))

    def insert(self, trajectory: dict[str, Any]) -> None:
        SEEN.append(("insert", dict(trajectory)))
        self.goals.append(trajectory.pop("goal"))

    def query(self, query: str, query_image: str | None = None) -> Any:
        SEEN.append(("query", query, query_image))
        return [{"type": "text", "value": goal} for goal in self.goals]

    def close(self) -> None:
        SEEN.append(("close",))


class Says:
    """It has the official constructor, takes no image, and returns its option `reply`."""

    def __init__(self, memory_params: dict[str, Any]) -> None:
        self.params = memory_params

    def insert(self, trajectory: dict[str, Any]) -> None:
        pass

    def query(self, text: str) -> Any:
        if "(plain)" in text and "api_key" in self.params:
            raise RuntimeError(f"the key {self.params['api_key']} was refused")
        return self.params.get("reply", "Nothing.")


class Yields(Says):
    def query(self, text: str) -> Iterator[str]:
        if "(premise)" in text:
            sys.exit(0)
        if "(gotcha)" in text:
            raise RuntimeError(self.params)
        yield "Found."


class Awaits(Says):
    async def insert(self, trajectory: dict[str, Any]) -> None:
        pass


INSTANCE = Says({})
