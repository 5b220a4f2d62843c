"""Reads JSON files into types, and writes files so that a kill leaves the old one or the new."""

import codecs
import hashlib
import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from filelock import FileLock, Timeout

from sitelore.errors import Conflict, InvalidInput, StoreError

T = TypeVar("T")


def now() -> str:
    return datetime.now(UTC).isoformat()


def read_json(path: Path, shape: type[T]) -> T:
    with reading(path):
        return parse(path.read_bytes(), shape, str(path))


def read_lines(path: Path, shape: type[T]) -> Iterator[T]:
    with reading(path), path.open("rb") as file:
        for number, line in enumerate(file, 1):
            if line.removeprefix(codecs.BOM_UTF8).strip():
                yield parse(line, shape, f"{path}:{number}")


def parse(content: bytes, shape: type[T], place: str) -> T:
    """The standard parser reads it first, since msgspec's refuses half of an emoji."""
    try:
        value = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise InvalidInput(f"{place} is not valid JSON ({error}); repair it") from None
    return convert(value, shape, place)


def convert(value: Any, shape: type[T], place: str) -> T:
    try:
        return msgspec.convert(value, shape)
    except msgspec.ValidationError as error:
        raise InvalidInput(f"{place}: {error}; correct it") from None


def to_json(value: Any, indent: int | None = None) -> str:
    """Escaped to ASCII, as the official files are. What JSON has no type for becomes text."""
    return json.dumps(msgspec.to_builtins(value, enc_hook=str, str_keys=True), indent=indent)


def write_json(path: Path, value: Any) -> None:
    write_text(path, [to_json(value, indent=2), "\n"])


def write_lines(path: Path, values: Iterable[Any]) -> None:
    write_text(path, (to_json(value) + "\n" for value in values))


def write_text(path: Path, pieces: Iterable[str]) -> None:
    partial = path.with_name(f"{path.name}.part")
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("w", encoding="utf-8", newline="\n") as file:
            file.writelines(pieces)
        partial.replace(path)


def file_hash(path: Path) -> str:
    with reading(path), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def value_hash(value: Any) -> str:
    return hashlib.sha256(to_json(value).encode()).hexdigest()


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Makes the folder, and keeps other processes out of it."""
    lock = FileLock(folder / ".lock", blocking=False)
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire()
        except Timeout:
            raise Conflict(f"another process is at work in {folder}; wait for it") from None
    try:
        yield
    finally:
        lock.release()


@contextmanager
def placed(place: str) -> Iterator[None]:
    """Says where bad input was met."""
    try:
        yield
    except InvalidInput as error:
        raise InvalidInput(f"{place}: {error}") from None


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InvalidInput(f"cannot read {path} ({_cause(error)}); check the path") from None


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StoreError(
            f"cannot write {path} ({_cause(error)}); check the folder and the space on its disk"
        ) from None


def _cause(error: OSError) -> str:
    return error.strerror or str(error)
