"""The ranges in resources/requirements.txt: every system has wheels for them, and the tests pass at both ends."""

import importlib.metadata

import pytest
import releases
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from releases import CONSTRAINTS, ROOT, succeed

from spatial_gnn.processing_provider.engine import systems
from spatial_gnn.processing_provider.engine.installer import REQUIREMENTS

RANGES = [Requirement(line) for line in REQUIREMENTS]
PYTHONS = [f"3.{minor}" for minor in range(systems.OLDEST_PYTHON[1], systems.NEWEST_PYTHON[1] + 1)]
ENGINES = [(system, python) for system in ("Windows", "Linux", "Linux on Arm") for python in PYTHONS]
ORACLES = ("pytest", "hypothesis", "geopandas", "libpysal", "esda", "spreg", "osmnx", "momepy")


def ends(operator):
    """Each package's bound here, as a pin."""
    here = [each for each in RANGES if not each.marker or each.marker.evaluate()]
    bounds = [(each.name, bound) for each in here for bound in each.specifier]
    return {f"{canonicalize_name(name)}=={bound.version}" for name, bound in bounds if bound.operator == operator}


def test_every_range_has_two_ends_and_holds_the_version_in_use():
    for each in RANGES:
        assert {bound.operator for bound in each.specifier} == {">=", "<="}, each
        if not each.marker or each.marker.evaluate():
            assert importlib.metadata.version(each.name) in each.specifier, each


@pytest.mark.slow
@pytest.mark.parametrize(("system", "python"), [*ENGINES, ("macOS", systems.SUPPLIED_PYTHON)])
def test_every_package_has_a_wheel_and_an_upper_bound(system, python):
    chosen = {pin.split("==")[0] for pin in releases.resolve(system, python)}
    bounded = {canonicalize_name(each.name) for each in RANGES}
    bounded |= {line.split("<=")[0] for line in CONSTRAINTS.read_text().splitlines()}
    assert {"torch", "torch-geometric"} <= chosen
    assert not {name for name in chosen - bounded if not name.startswith(("nvidia", "cuda", "triton"))}  # torch's own


@pytest.mark.slow
@pytest.mark.parametrize(
    ("python", "resolution", "operator"), [(PYTHONS[0], "lowest-direct", ">="), (PYTHONS[-1], "highest", "<=")]
)
def test_the_algorithms_at_each_end(python, resolution, operator, tmp_path):
    assert ends(operator) <= set(releases.resolve("Linux", python, resolution))
    engine = releases.engine_at(python, resolution, ORACLES)
    (tmp_path / "spatial_gnn").symlink_to(ROOT)  # for the processes that a search starts
    variables = releases.plain_variables() | {"PYTHONPATH": str(tmp_path)}
    succeed([engine, "-m", "pytest", "--tb=short", "tests/algorithms"], env=variables, cwd=ROOT)
