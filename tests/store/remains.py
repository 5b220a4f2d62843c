"""Looks for what is left of a run in a store's files, also where it is compressed."""

import re
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

import zstandard

from tests.commands import python

_ZSTD_FRAME = re.compile(re.escape(zstandard.FRAME_HEADER))
# Another process reads the files: closing one here would drop this process's SQLite locks on it.
_COPY = "import shutil, sys; shutil.copytree(*sys.argv[1:])"


def everything_in(store: Path, is_open: bool = False) -> bytes:
    """Each file's name and bytes, and every zstd frame in them, live or not, unpacked."""
    if is_open:
        copy = store.with_name(f"copy {len(list(store.parent.iterdir()))}")
        python(_COPY, store, copy)
        store = copy
    found = []
    for path in filter(Path.is_file, store.rglob("*")):
        content = path.read_bytes()
        found += [path.name.encode(), content]
        for frame in _ZSTD_FRAME.finditer(content):
            with suppress(zstandard.ZstdError):
                unpacker = zstandard.ZstdDecompressor().decompressobj()
                found.append(unpacker.decompress(content[frame.start() :]))
    return b"\n".join(found)


def sql(store: Path, statement: str, *parameters: object) -> list[tuple]:
    with closing(sqlite3.connect(store / "sitelore.db")) as db, db:
        return db.execute(statement, parameters).fetchall()
