"""Keeps the surface of this version. Run it once, at a release: python -m tests.surface"""

from importlib.metadata import version

from tests.surface.snapshot import RELEASED, dumps
from tests.surface.tour import take_surface

target = RELEASED / f"{version('sitelore')}.toml"
if target.exists():
    raise SystemExit(f"{target} exists, and is never written again; raise the version")
target.write_text(dumps(take_surface()), encoding="utf-8")
print(target)
