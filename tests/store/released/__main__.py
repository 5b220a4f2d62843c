"""Keeps a store of this version. Run it once, at a release: python -m tests.store.released"""

import json
import shutil
from contextlib import chdir
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.store.released import FOLDER, read_store, write_store

target = FOLDER / version("sitelore")
if Path(f"{target}.zip").exists():
    raise SystemExit(f"{target}.zip exists, and is never written again; raise the version")
with TemporaryDirectory() as scratch, chdir(scratch):
    embedded = write_store()
    shutil.copytree("store", "kept/store")
    said = read_store() | {"embedded": embedded}
    del said["answers"]  # their wording is free to change
    Path("kept/said.json").write_text(json.dumps(said, indent=1))
    print(shutil.make_archive(str(target), "zip", "kept"))
