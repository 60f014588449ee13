"""Installs the plugin as users do, outside the checkout, in a QGIS 3.40 that has no torch."""

import http.server
import os
import shutil
import signal
import subprocess
import sys
import threading
import zipfile
from pathlib import Path

import environment
import package
import psutil
import pytest
import screen
from releases import CONSTRAINTS, REQUIREMENTS
from shell import COUNTIES, LINE_BY_LINE, ROOT, STREETS, call, command, results

pytestmark = pytest.mark.slow
PROCESS = ("qgis_process",)
BOTH_JOBS = f"""
import pyogrio, shapely
from spatial_gnn import algorithms as sg
about, _, wkb, columns = pyogrio.raw.read({COUNTIES!r})
areas = sg.layer(shapely.from_wkb(wkb), about["crs"], numbers=dict(zip(about["fields"][3:], columns[3:])))
about, _, wkb, _ = pyogrio.raw.read({STREETS!r})
streets = sg.layer(shapely.from_wkb(wkb), about["crs"])
classes = sg.classify(areas)
assert b"<h1>" in classes.report()
print(sg.__file__, classes.figures["SED"], sg.embed_streets(streets).figures["EMBEDDED"])
"""


@pytest.fixture(scope="module")
def bare():
    prefix = environment.build(ROOT / "tests" / "qgis-3.40.yml", "qgis-3.40")
    assert call([prefix / "bin/python", "-c", "import torch"], env=environment.activated(prefix)).returncode
    return prefix


@pytest.fixture(scope="module")
def wheels(bare):
    """The folder that a user would carry to a machine with no internet. It is kept between runs."""
    folder = environment.HOME / "wheels"
    ended = call(
        [bare / "bin/python", "-m", "pip", "download", "-d", folder, "-r", REQUIREMENTS, "-c", CONSTRAINTS, "pyogrio"],
        env=environment.activated(bare),
    )
    assert ended.returncode == 0, ended.stderr
    return folder


def fresh_profile(bare, folder, install, settings=""):
    """The variables of a QGIS whose new profile has the plugin, put there by `install(plugins_folder)`."""
    profile = folder / "my profiles" / "profiles" / "default"
    (profile / "QGIS").mkdir(parents=True)
    (profile / "QGIS" / "QGIS3.ini").write_text(
        f"[PythonPlugins]\nspatial_gnn=true\n[core]\nNewsFeed\\httpsfeedqgisorg\\disabled=true\n{settings}"
    )
    install(profile / "python" / "plugins")
    variables = {name: value for name, value in environment.activated(bare).items() if name != "SPATIAL_GNN_PYTHON"}
    path = [entry for entry in variables["PATH"].split(os.pathsep) if not entry.startswith(sys.prefix + os.sep)]
    return variables | {
        "QGIS_CUSTOM_CONFIG_PATH": str(profile.parents[1]),
        "PATH": os.pathsep.join(path),
    }, profile / "spatial_gnn"


def from_zip(plugins):
    zipfile.ZipFile(package.build(plugins.parents[1] / "downloads")).extractall(plugins)


def from_git(plugins):
    subprocess.run(["git", "clone", "--quiet", ROOT, plugins / "spatial_gnn"], check=True)


@pytest.mark.parametrize("install", [from_zip, from_git])
def test_install_set_up_and_run(bare, wheels, install, tmp_path):
    variables, engines = fresh_profile(bare, tmp_path, install)
    given = {"program": PROCESS, "env": variables, "cwd": tmp_path}
    ended = call(command("classify", PROCESS, INPUT=COUNTIES, FIELD_PATTERN="pct_*"), env=variables)
    assert ended.returncode and "no engine yet: run 'Set up the engine'" in ended.stderr
    python = results("setup", **given, WHEELS=wheels)["PYTHON"]
    assert (
        results("classify", **given, INPUT=COUNTIES, FIELD_PATTERN="pct_*", OUTPUT="o.gpkg", REPORT="r.html")[
            "CLUSTERED"
        ]
        > 50
    )
    assert results("embedstreets", **given, INPUT=STREETS, JUNCTIONS="j.gpkg")["EMBEDDED"] > 8000
    assert results("setup", **given)["PYTHON"] == python
    assert call([bare / "bin/python", "-c", "import torch"], env=variables).returncode
    if install is from_zip:
        Path(python).unlink()  # as an upgrade of QGIS can
        assert "lost its Python" in call(command("buildgraph", PROCESS, INPUT=COUNTIES), env=variables).stderr
        assert results("setup", **given, WHEELS=wheels)["PYTHON"] != python
        assert len(list(engines.glob("env*"))) == 1
    shutil.rmtree(engines)


def test_a_cancelled_or_failed_build_leaves_no_engine(bare, wheels, tmp_path):
    variables, engines = fresh_profile(bare, tmp_path, from_zip)
    with psutil.Popen(
        LINE_BY_LINE + command("setup", PROCESS, WHEELS=wheels), env=variables, stdout=subprocess.PIPE, text=True
    ) as qgis:
        assert "GB on disk" in next(line for line in qgis.stdout if "Building" in line)
        assert any("Processing" in line and "torch" in line for line in qgis.stdout)
        installers = qgis.children(recursive=True)
        qgis.send_signal(signal.SIGINT)
        assert qgis.wait(60) != 0
    assert installers and not any(each.is_running() for each in installers) and not list(engines.iterdir())
    ended = call(command("setup", PROCESS, WHEELS=tmp_path), env=variables | {"PIP_FIND_LINKS": ""})
    assert ended.returncode and "no build for this Python" in ended.stderr and not list(engines.iterdir())


def test_qgiss_proxy_is_used(bare, tmp_path):
    seen = []

    class Refusing(http.server.BaseHTTPRequestHandler):
        def do_CONNECT(self):
            seen.append(self.headers["Proxy-Authorization"])
            self.send_error(407)

    with http.server.HTTPServer(("127.0.0.1", 0), Refusing) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        keys = {
            "Enabled": "true",
            "Type": "HttpProxy",
            "Host": "127.0.0.1",
            "Port": proxy.server_port,
            "User": "me",
            "Password": "a b",
        }
        variables, _ = fresh_profile(
            bare, tmp_path, from_zip, "[proxy]\n" + "".join(f"proxy{k}={v}\n" for k, v in keys.items())
        )
        ended = call(
            command("setup", PROCESS),
            env=variables
            | {"PIP_CONFIG_FILE": os.devnull, "PIP_RETRIES": "1", "PIP_INDEX_URL": "https://127.0.0.1:9/simple"},
        )
        proxy.shutdown()
    assert seen and set(seen) == {"Basic bWU6YSBi"}
    assert ended.returncode and "The proxy refused" in ended.stderr and "a%20b" not in ended.stdout + ended.stderr


def test_the_desktop_offers_setup_with_a_button(bare, tmp_path):
    variables, _ = fresh_profile(bare, tmp_path, from_zip)
    script = Path(__file__).with_name("in_bare_desktop.py")
    assert screen.run_desktop(script, COUNTIES, variables=variables) == ["Set up the engine…"]


@pytest.mark.parametrize("kind", ["wheel", "git"])
def test_pip(bare, wheels, kind, tmp_path):
    variables = {name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "GDAL", "PROJ"))}
    python, source = tmp_path / "venv/bin/python", f"git+{ROOT.as_uri()}"
    steps = [
        [bare / "bin/python", "-m", "venv", tmp_path / "venv"],
        [python, "-m", "pip", "wheel", "--no-deps", "-w", tmp_path, source],
    ]
    steps.append(
        [
            python,
            "-m",
            "pip",
            "install",
            "--no-index",
            "--no-compile",
            "-f",
            wheels,
            "-r",
            ROOT / "resources/requirements.txt",
            "pyogrio",
        ]
    )
    for step in steps:
        assert (ended := call(step, env=variables)).returncode == 0, ended.stderr
    ended = call(
        [python, "-m", "pip", "install", source if kind == "git" else next(tmp_path.glob("*.whl"))], env=variables
    )
    assert ended.returncode == 0, ended.stderr
    path, sed, embedded = call([python, "-c", BOTH_JOBS], env=variables, cwd=tmp_path).stdout.split()
    assert "site-packages" in path and 0 < float(sed) < 9 and int(embedded) > 8000
    shutil.rmtree(tmp_path / "venv")


def test_the_tools_on_qgis_3_40(bare, tmp_path):
    variables = environment.activated(bare) | {
        "SPATIAL_GNN_PYTHON": sys.executable,
        "QGIS_CUSTOM_CONFIG_PATH": str(tmp_path),
    }
    variables["PYTHONPATH"] += os.pathsep + str(environment.profile(bare) / "profiles/default/python/plugins")
    ended = call(
        [bare / "bin/python", "-m", "pytest", "tests/tools", "--deselect=tests/tools/test_published.py"],
        env=variables,
        cwd=ROOT,
    )
    assert ended.returncode == 0, ended.stdout[-6000:]
