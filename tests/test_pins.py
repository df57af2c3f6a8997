"""What the project's files say of versions must agree."""

import re
import tomllib

from packaging.requirements import Requirement
from packaging.version import Version

from processes import ROOT

DRAW_OR_COMPUTE = {"llvmlite", "numba", "numpy", "scikit-learn", "scipy"}
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
NEEDS = {need.name: need.specifier for need in map(Requirement, PROJECT["dependencies"])}
PINS = [Requirement(line) for line in (ROOT / "constraints.txt").read_text().splitlines()]


def test_every_python_and_platform_gets_the_same_numerics():
    """NumPy 2.5, for one, draws other binomials from a seed than 2.4 does."""
    names = [pin.name for pin in PINS]
    assert len(names) == len(set(names))
    exact = {pin.name for pin in PINS if pin.marker is None and re.fullmatch(r"==[\d.]+", str(pin.specifier))}
    assert exact >= DRAW_OR_COMPUTE


def test_every_dependency_is_pinned_within_its_range():
    pinned = {pin.name: str(pin.specifier).removeprefix("==") for pin in PINS}
    assert [name for name, allowed in NEEDS.items() if pinned[name] not in allowed] == []


def test_the_tried_versions_of_ray_are_the_ends_of_its_range():
    (listed,) = re.findall(r"RAY_VERSIONS \?= (.*)", (ROOT / "Makefile").read_text())
    oldest, newest = map(Version, listed.split())
    assert NEEDS["ray"] == f">={oldest},<{newest.major}.{newest.minor + 1}"
