"""A program written against any release still works."""

import pytest

from tests.surface.snapshot import RELEASED, breaks, dumps, loads
from tests.surface.tour import take_surface

pytestmark = pytest.mark.xdist_group("surface")

RELEASES = sorted(path.stem for path in RELEASED.glob("*.toml"))


@pytest.fixture(scope="module")
def surface():
    return take_surface()


@pytest.mark.parametrize("release", RELEASES)
def test_nothing_released_is_broken(surface, release):
    released = loads((RELEASED / f"{release}.toml").read_text(encoding="utf-8"))
    found = breaks(released, surface)
    assert not found, "\n".join(found)


def test_a_released_surface_is_kept():
    assert "0.1.0" in RELEASES


def test_the_next_snapshot_can_be_written(surface):
    assert loads(dumps(surface)) == surface


def test_the_tour_reads_the_json_of_every_command(surface):
    with_json = {name for name, members in surface.items() if "--json" in members} - {"sitelore"}
    read = {name.partition(" --json")[0] for name in surface if " --json" in name}
    assert with_json - read == {"sitelore record"}  # it needs a browser: see test_by_hand.py
