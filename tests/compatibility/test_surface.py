from pathlib import Path

from tests.compatibility.surface import surface

PINNED = set(Path(__file__).with_name("surface.txt").read_text(encoding="utf-8").splitlines())


def test_the_surface_is_the_pinned_one():
    """A line that has been released stays for good. See surface.py for how to add one."""
    current = set(surface())
    assert sorted(PINNED - current) == [], "these were promised"
    assert sorted(current - PINNED) == [], "these would become promises"
