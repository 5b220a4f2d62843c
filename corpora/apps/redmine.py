"""Run Debian's Redmine on a copy of its freshly installed database."""

import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from corpora.apps.redmine_seed import seed
from corpora.apps.site import Site

_PROGRAM = Path("/usr/share/redmine")
_DATABASE = Path("/var/lib/dbconfig-common/sqlite3/redmine/instances/default/redmine_default")
_ACCOUNT = "www-data"  # Owns the package's log and cache folders.


@contextmanager
def running() -> Iterator[Site]:
    if not _PROGRAM.exists():
        raise FileNotFoundError(
            "Redmine is missing; try: apt-get install redmine-sqlite redmine ruby-webrick"
        )
    site = Site("redmine", login_path="/login", login_field="#username")
    with TemporaryDirectory() as folder:
        database = Path(folder, "redmine.sqlite3")
        shutil.copyfile(_DATABASE, database)
        _open_api(database, site.host)
        for path in (folder, database):
            shutil.chown(path, _ACCOUNT)
        command = f"rackup -r webrick -E production -s webrick -o 127.0.0.1 -p {site.port}"
        environment = {"PATH": os.defpath, "LANG": "C.UTF-8", "DATABASE_URL": f"sqlite3:{database}"}
        account = {"user": _ACCOUNT, "group": _ACCOUNT}
        with site.served_by(command.split(), cwd=_PROGRAM, env=environment, **account):
            seed(site)
            yield site


def _open_api(database: Path, host: str) -> None:
    """The REST API is off at first, and cannot be used to turn itself on."""
    settings = {"rest_api_enabled": "1", "host_name": host}
    with closing(sqlite3.connect(database)) as connection, connection:
        connection.execute("UPDATE users SET must_change_passwd = 0")
        connection.executemany("INSERT INTO settings (name, value) VALUES (?, ?)", settings.items())
