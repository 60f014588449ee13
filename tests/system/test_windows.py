"""Runs in_windows.py on Windows' Python under Wine, and compares the main jobs' results with this system's."""

import json
import shutil
import zipfile

import numpy as np
import package
import pytest
import wine
from releases import succeed
from shell import COUNTIES, STREETS
from sklearn.metrics import adjusted_rand_score
from wine import windows_path

from spatial_gnn import algorithms as sg
from spatial_gnn.algorithms.runtime import transport
from spatial_gnn.benchmarks.layers import read

pytestmark = pytest.mark.slow


def run_under_wine(folder, given, *options):
    zipfile.ZipFile(package.build(folder)).extractall(folder / "plugins")
    (folder / "given.json").write_text(json.dumps(transport.encode(given, folder)))
    python, variables = wine.python(folder)
    paths = {"TEST_FOLDER": folder, "TEST_WHEELS": wine.wheels(), "PYTHONPATH": folder / "plugins"}
    variables |= {name: windows_path(path) for name, path in paths.items()}
    options = ["-p", "no:cacheprovider", "--tb=short", f"--basetemp={windows_path(folder / 'tests')}", *options]
    return succeed([*python, "-B", "-m", "pytest", *options, "tests/system/in_windows.py"], env=variables, timeout=3600)


def compare_results(folder, given):
    found = transport.decode(json.loads((folder / "found.json").read_text()), folder)

    (tables, figures, files), here = found["areas"], sg.classify(given["areas"])
    classes = tables["OUTPUT"].columns["class"]
    assert figures["SED"] == pytest.approx(here.figures["SED"], rel=1e-3)
    assert adjusted_rand_score(classes, here.tables["OUTPUT"].columns["class"]) > 0.99
    (folder / "model").write_bytes(files["MODEL"])
    applied = sg.apply_classifier(given["areas"], str(folder / "model"))
    np.testing.assert_array_equal(applied.tables["OUTPUT"].columns["class"], classes)

    there, here = (
        each["JUNCTIONS"].columns for each in (found["streets"][0], sg.embed_streets(given["streets"]).tables)
    )
    assert there.keys() == here.keys()
    for name in filter(lambda name: name.startswith(("emb_", "pool_")), here):
        np.testing.assert_allclose(there[name], here[name], atol=1e-4)
    assert adjusted_rand_score(there["class"], here["class"]) > 0.99


def test_windows_python(tmp_path):
    (folder := tmp_path / "Zoë 数据").mkdir()
    given = {"areas": read(COUNTIES, numbers="pct_"), "streets": read(STREETS)}
    run_under_wine(folder, given)
    compare_results(folder, given)
    shutil.rmtree(folder)
