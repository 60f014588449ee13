"""The ZIP on Debian's own QGIS and Python, and the panels on PyQt6."""

import shutil
import zipfile

import debian
import package
import pytest
import releases
from releases import succeed
from shell import COUNTIES, STREETS, results

pytestmark = pytest.mark.slow


def test_the_zip_on_debians_qgis(tmp_path):
    inside, profiles = debian.inside(tmp_path), tmp_path / "my profiles"
    zipfile.ZipFile(package.build(tmp_path)).extractall(profiles / "profiles" / "default" / "python" / "plugins")
    variables = debian.VARIABLES | {"QGIS_CUSTOM_CONFIG_PATH": str(profiles)}
    given = {"program": [*inside, "qgis_process"], "env": variables}
    succeed([*inside, "qgis_process", "plugins", "enable", "spatial_gnn"], env=variables)
    python = results("setup", **given, WHEELS=releases.wheels("Linux", debian.PYTHON))["PYTHON"]
    assert python.startswith(str(profiles))
    outputs = {"OUTPUT": tmp_path / "classes.gpkg", "REPORT": tmp_path / "report.html"}
    assert results("classify", **given, INPUT=COUNTIES, FIELD_PATTERN="pct_*", **outputs)["CLUSTERED"] > 50
    assert results("embedstreets", **given, INPUT=STREETS, JUNCTIONS=tmp_path / "junctions.gpkg")["EMBEDDED"] > 8000
    shutil.rmtree(profiles)


def test_the_panels_on_pyqt6(tmp_path):
    zipfile.ZipFile(package.build(tmp_path)).extractall(tmp_path)
    command = [*debian.inside(tmp_path), "python3", "tests/system/on_pyqt6.py", tmp_path / "spatial_gnn"]
    succeed(command, env=debian.VARIABLES)
