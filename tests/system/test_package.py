"""The ZIP meets the rules of QGIS's plugin repository, and the generated files are up to date."""

import configparser
import json
import zipfile

import package
import pytest
import tomllib
from shell import ROOT, RUN, call


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("package")
    archive = package.build(folder)
    assert archive.stat().st_size < 25e6
    zipfile.ZipFile(archive).extractall(folder / "zip")
    (plugin,) = (folder / "zip").iterdir()
    return plugin


def test_contents(unpacked):
    names = {path.name for path in unpacked.rglob("*")}
    assert unpacked.name == "spatial_gnn" and {"LICENSE", "metadata.txt", "page.html"} <= names
    assert {"streets.safetensors", "streets_geometric.safetensors"} <= names
    assert not {"tests", "benchmarks", "scripts", "__pycache__"} & names and not any(
        name.startswith(".") for name in names
    )
    metadata = configparser.ConfigParser()
    metadata.read(unpacked / "metadata.txt")
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    assert metadata["general"]["qgisMaximumVersion"] == "4.99" and "PyTorch" in metadata["general"]["about"]
    assert metadata["general"]["version"] == project["project"]["version"]
    packages = {".".join(file.parent.relative_to(unpacked.parent).parts) for file in unpacked.rglob("__init__.py")}
    assert packages == set(project["tool"]["setuptools"]["packages"])


def test_bandit(unpacked):
    ended = call(["bandit", "--quiet", "--recursive", unpacked])
    assert ended.returncode == 0, ended.stdout


def test_detect_secrets(unpacked):
    assert (
        json.loads(call(["detect-secrets", "scan", "--all-files", "--no-verify", "."], cwd=unpacked).stdout)["results"]
        == {}
    )


def test_qt6(unpacked):
    ended = call(["flake8", "--isolated", "--select=QGS1,QGS4", "--ignore=QGS105", unpacked])
    assert ended.returncode == 0, ended.stdout


def test_the_reference_of_the_tools_is_current(tmp_path):
    assert call([*RUN, "docs", tmp_path / "tools.md"]).returncode == 0
    assert (tmp_path / "tools.md").read_text(encoding="utf-8") == (ROOT / "docs" / "tools.md").read_text(
        encoding="utf-8"
    )


def test_strings_can_be_listed_for_translation(tmp_path):
    assert call([*RUN, "strings", tmp_path / "fr.ts"]).returncode == 0
    listed = (tmp_path / "fr.ts").read_text(encoding="utf-8")
    assert all(f"<source>{text}</source>" in listed for text in ("Classify areas", "Number of classes", "Save names"))
