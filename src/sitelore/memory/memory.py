"""The public interface."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Self, TypeAlias, Unpack

from sitelore.evidence import Pack
from sitelore.filters import Conditions, Filter, Ids
from sitelore.memory.labels import Relabelling
from sitelore.memory.opening import open_service
from sitelore.trajectory import Record, Trajectory

PathLike: TypeAlias = str | os.PathLike[str]


class Memory:
    """A long-term memory of web agents' runs, kept in a folder. Threads may share one.

    `embedder` names the model for dense search: a Hugging Face repository or a folder with ONNX
    weights, `openai:MODEL`, or `none`. By default it is the store's own, and a small local model
    in a new store. With `create=False`, a store that does not exist is an error.
    """

    def __init__(self, path: PathLike, *, embedder: str | None = None, create: bool = True) -> None:
        self._service = open_service(path, create=create, embedder=embedder)

    def insert(
        self, trajectory: Trajectory | Record, *, replace: bool = False, root: PathLike = "."
    ) -> bool:
        """Store a run, whole or not at all. Returns False if it was stored already.

        Relative screenshot paths start from `root`. Other content under the same id raises
        `Conflict`, unless `replace` is set.
        """
        return self._service.insert(trajectory, Path(root), replace)

    def query(
        self,
        question: str,
        image: PathLike | bytes | None = None,
        budget: int = 8000,
        *,
        screenshots: int = 0,
        ids: Ids | None = None,
        **conditions: Unpack[Conditions],
    ) -> Pack:
        """Cited evidence for a question, in at most `budget` tokens.

        `image` is a screenshot of the page in question. Up to `screenshots` of the best screens
        come with theirs. `ids`, `site`, `tag`, `outcome`, `since` and `until` narrow the runs.
        """
        picture = image if image is None or isinstance(image, bytes) else Path(image)
        where = Filter.of(ids, **conditions)
        return self._service.query(question, picture, budget, screenshots, where)

    def get(self, id: str | int) -> Trajectory:
        """The run with its present labels, its time, and its screenshots' paths in the store."""
        return self._service.get(id)

    def label(
        self,
        ids: Ids,
        *,
        outcome: str | bool | None = None,
        tags: Iterable[str] | str | None = None,
        site: str | None = None,
    ) -> None:
        """Set runs' labels. None keeps one; "unknown", an empty list or an empty site clears it."""
        self._service.label(Filter.of(ids), Relabelling.of(outcome, tags, site))

    def forget(
        self, ids: Ids | None = None, *, dry_run: bool = False, **conditions: Unpack[Conditions]
    ) -> list[str]:
        """Erase the runs that match, down to their bytes on disk. Returns their ids."""
        return self._service.forget(Filter.of(ids, **conditions), dry_run)

    def stats(self) -> dict[str, Any]:
        """Counts of what the store holds, as `sitelore stats --json` prints them."""
        return self._service.stats()

    def close(self) -> None:
        self._service.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
