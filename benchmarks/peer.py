"""The peer for speed: SQLite FTS5 over raw states, searched with every word joined by OR."""

import json
import re
import sqlite3
from contextlib import closing
from pathlib import Path


def build(trajectories: Path, database: Path) -> None:
    with closing(sqlite3.connect(database)) as db, db, trajectories.open(encoding="utf-8") as lines:
        db.execute("CREATE VIRTUAL TABLE state USING fts5(text)")
        states = (state for line in lines for state in json.loads(line)["states"])
        db.executemany("INSERT INTO state VALUES (?)", ((s["accessibility_tree"],) for s in states))


def search(db: sqlite3.Connection, question: str) -> list[int]:
    words = " OR ".join(f'"{word}"' for word in dict.fromkeys(re.findall(r"\w+", question.lower())))
    sql = "SELECT rowid FROM state WHERE state MATCH ? ORDER BY bm25(state) LIMIT 50"
    return [rowid for (rowid,) in db.execute(sql, (words,))]
