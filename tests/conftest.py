"""Tests in `algorithms` need no QGIS; those in `tools` run in one QGIS in this process; `system` starts others."""

import importlib.util
import os
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
sys.path[:0] = [str(ROOT / "tests"), str(ROOT / "scripts")]

if importlib.util.find_spec("spatial_gnn") is None:  # plain pytest in a checkout, whatever its folder is called
    spec = importlib.util.spec_from_file_location("spatial_gnn", ROOT / "__init__.py")
    sys.modules["spatial_gnn"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["spatial_gnn"])

if importlib.util.find_spec("hypothesis"):
    from hypothesis import settings

    settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=25)
    settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="also run the tests marked slow")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--slow"):
        config.hook.pytest_deselected(items=[item for item in items if "slow" in item.keywords])
        items[:] = [item for item in items if "slow" not in item.keywords]


def pytest_sessionfinish(session, exitstatus):
    session.config.final_status = int(exitstatus)


@pytest.hookimpl(trylast=True)
def pytest_unconfigure(config):
    """QGIS can crash as Python frees its layers in any order, which would turn a pass into a failure."""
    if "toolkit" in sys.modules and hasattr(config, "final_status"):
        sys.modules["toolkit"].PLUGIN.unload()
        sys.stdout.flush()
        os._exit(config.final_status)


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    """Gives the path of a reference file by its name, unzipped if need be."""
    folder = tmp_path_factory.mktemp("data")

    def find(name):
        root = os.environ.get("SPATIAL_GNN_DATA")
        found = sorted(Path(root).glob(f"*/{name}.*")) if root else []
        if not found:
            pytest.skip(f"SPATIAL_GNN_DATA has no {name}")
        if found[0].suffix != ".zip":
            return str(found[0])
        if not (folder / found[0].stem).exists():
            zipfile.ZipFile(found[0]).extractall(folder)
        return str(folder / found[0].stem)

    return find
