"""Run Gitea, offline and on SQLite, in a temporary folder."""

import getpass
import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from corpora.apps.gitea_seed import seed
from corpora.apps.site import Site

_INSTALLED = Path(__file__).parents[2] / ".tools/gitea/bin/gitea"
_CONFIG = """\
RUN_USER = {account}
WORK_PATH = {folder}

[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {site.port}
DOMAIN = {site.host}
ROOT_URL = {site.origin}/
OFFLINE_MODE = true
DISABLE_SSH = true

[database]
DB_TYPE = sqlite3

[security]
INSTALL_LOCK = true

[cron.update_checker]
ENABLED = false

[picture]
DISABLE_GRAVATAR = true

; With an event stream open, a page would never be still.
[ui.notification]
EVENT_SOURCE_UPDATE_TIME = -1
"""


@contextmanager
def running(seeded: bool = True) -> Iterator[Site]:
    """Unless `seeded`, it holds nothing but the user `maintainer`."""
    program = shutil.which(_INSTALLED) or shutil.which("gitea")
    if program is None:
        raise FileNotFoundError("gitea is not on PATH; run .ci/parts/gitea.sh")
    site = Site("gitea", login_path="/user/login", login_field="#user_name")
    with TemporaryDirectory() as folder:
        options: dict[str, Any] = {"cwd": folder, "env": {"PATH": os.defpath, "HOME": folder}}
        account = getpass.getuser()
        if os.geteuid() == 0:  # Gitea refuses to run as root.
            account = options["user"] = options["group"] = "www-data"
            program = shutil.copy(program, folder)  # to where that user can read it
        options["env"]["USER"] = account
        config = Path(folder, "app.ini")
        config.write_text(_CONFIG.format(account=account, folder=folder, site=site))
        for path in (folder, config):
            shutil.chown(path, account)

        gitea = [program, "--config", str(config)]
        add_admin = (
            "admin user create --admin --must-change-password=false --username maintainer"
            f" --email maintainer@{site.host} --password {site.password}"
        )
        for command in ("migrate", add_admin):
            subprocess.run([*gitea, *command.split()], check=True, capture_output=True, **options)
        with site.served_by([*gitea, "web"], **options):
            if seeded:
                seed(site)
            yield site
