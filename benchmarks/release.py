"""The large layers' runs in the desktop, beside those of release 0.1, with each tool doing the same job."""

from __future__ import annotations

import io
import json
import os
import shutil
import subprocess
import tarfile
from pathlib import Path
from statistics import geometric_mean

from ..algorithms.runtime.about import ROOT
from ..scripts import screen
from .interfaces import large_runs, small_runs
from .layers import scratch
from .measure import ratio, table

FIRST_RELEASE = "7cc0004"
ITS_DEFAULTS = {
    "predict": {"METHOD": "GraphSAGE"},
    "trainstreets": {"DESIGN": "Paper"},
    "embedstreets": {"BUNDLED": "Paper"},
}
NEW_TOOLS = ("districts", "classify_with_street_form")


def _first_release() -> dict[str, str]:
    """Process variables for a QGIS profile that holds release 0.1."""
    profiles = scratch() / "release"
    shutil.copytree(os.environ["QGIS_CUSTOM_CONFIG_PATH"], profiles, ignore=shutil.ignore_patterns("spatial_gnn"))
    archive = subprocess.run(["git", "archive", FIRST_RELEASE], cwd=ROOT, capture_output=True, check=True).stdout
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(profiles / "profiles/default/python/plugins/spatial_gnn", filter="data")
    path = [entry for entry in os.environ["PYTHONPATH"].split(os.pathsep) if not Path(entry, "spatial_gnn").exists()]
    return dict(os.environ, QGIS_CUSTOM_CONFIG_PATH=str(profiles), PYTHONPATH=os.pathsep.join(path))


def _timed(variables: dict[str, str] | None) -> dict[str, float]:
    """The samples go first, so that the worker is warm and its loops are compiled."""
    runs = [(name, inputs | ITS_DEFAULTS.get(name, {})) for name, inputs in (*small_runs(), *large_runs())]
    given = json.loads(json.dumps([run for run in runs if run[0] not in NEW_TOOLS], default=str))
    found = screen.run_desktop(Path(__file__).with_name("in_desktop.py"), given, seconds=1800, variables=variables)
    return {name: elapsed for name, (elapsed, _) in found.items()}


def release() -> str:
    before, now = _timed(_first_release()), _timed(None)
    rows = [[f"`{name}`", before[name], now[name], ratio(before[name], now[name])] for name in now]
    means = [geometric_mean(each.values()) for each in (before, now)]
    return table(["tool", "release 0.1, seconds", "now", "ratio"], [*rows, ["geometric mean", *means, ratio(*means)]])
