"""The sets of tested versions agree with pyproject.toml. If not, run `make versions`."""

import re
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
NEEDED = {canonicalize_name(r.name): r.specifier for r in map(Requirement, PROJECT["dependencies"])}


def pins(name):
    lines = (ROOT / f"deploy/versions/{name}.txt").read_text().splitlines()
    found = [re.fullmatch(r"([\w-]+)==([\w.]+)( ; [^/]*)?", x) for x in lines if x[0] != "#"]
    assert all(found), "only names and versions: an address would tie the set to one mirror"
    return {match[1]: Version(match[2]) for match in found}


@pytest.mark.parametrize("name", ["newest", "lowest", "bookworm", "trixie"])
def test_each_set_pins_every_dependency_within_its_bounds(name):
    pinned = pins(name)
    assert set(NEEDED) - set(pinned) == ({"gpiozero"} if name in ("bookworm", "trixie") else set())
    assert [n for n in NEEDED if n in pinned and pinned[n] not in NEEDED[n]] == []


def test_the_lowest_set_is_the_lower_bounds():
    bounds = {n: Version(s.version) for n in NEEDED for s in NEEDED[n] if s.operator == ">="}
    assert bounds == {name: pins("lowest")[name] for name in NEEDED}


def test_no_untested_major_version_is_allowed():
    newest = pins("newest")
    allowed = [name for name in NEEDED if str(newest[name].major + 1) in NEEDED[name]]
    assert allowed == ["imagecodecs", "tifffile"]  # numbered by date
