"""Runs on Windows' Python, which stands for QGIS's: test_windows.py starts it under Wine, and reads what it saves.

Every folder here has spaces and non-Latin letters in its name.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
import pytest
from bare_monitor import Monitor

from spatial_gnn.algorithms.geodemographics.options import ClassifyOptions, SearchOptions
from spatial_gnn.algorithms.runtime import staging, transport
from spatial_gnn.algorithms.runtime.feedback import InputError
from spatial_gnn.processing_provider.engine import client, interpreter
from spatial_gnn.processing_provider.engine.installer import Installer
from spatial_gnn.processing_provider.engine.network import Network
from spatial_gnn.processing_provider.engine.session import start_engine

FOLDER, WHEELS = Path(os.environ["TEST_FOLDER"]), os.environ["TEST_WHEELS"]
HOME, TEMPORARY = FOLDER / "engine двигатель", FOLDER / "temporary 一時"
CLASSIFY = "jobs.classify:classify"


@pytest.fixture(scope="module", autouse=True)
def windows():
    assert sys.platform == "win32" and "PYTHONEXECUTABLE" in os.environ
    TEMPORARY.mkdir(exist_ok=True)
    tempfile.tempdir = str(TEMPORARY)


@pytest.fixture(scope="module")
def built():
    if not interpreter.built_record(HOME):
        with Installer(HOME, "CPU", WHEELS, Network(), Monitor()).building():
            pass
    return HOME / interpreter.built_record(HOME)["folder"]


@pytest.fixture
def engine(built, monkeypatch):
    monkeypatch.setenv("SPATIAL_GNN_PYTHON", interpreter.python_in(built).path)


def given(name):
    return transport.decode(json.loads((FOLDER / "given.json").read_text()), FOLDER)[name]


def run(job, monitor=None, **arguments):
    with start_engine([], monitor or Monitor()) as session:
        return session.run(job, arguments)


def family():
    """The processes of the workers, each of which is a launcher and the Python that it starts, and their children."""
    launchers = [psutil.Process(worker.process.child.pid) for worker in client._live]
    return [each for launcher in launchers for each in (launcher, *launcher.children(recursive=True))]


def interrupted(job, cue, action, **arguments):
    """The error of a job on which `action(monitor, processes)` is done at a line of its log. Nothing may be left."""
    seen = []

    def on_line(monitor, text):
        if cue in text and not seen:
            time.sleep(3)
            seen.extend(family())
            action(monitor, seen)

    with pytest.raises(InputError) as caught:
        run(job, Monitor(on_line), features=given("areas"), **arguments)
    assert seen and not psutil.wait_procs(seen, 30)[1] and not list(TEMPORARY.iterdir())
    return str(caught.value), len(seen)


def cancel(monitor, processes):
    monitor.cancelled = True


def test_a_cancelled_build_leaves_nothing(tmp_path):
    monitor = Monitor(lambda monitor, text: "Processing" in text and cancel(monitor, []))
    with (
        pytest.raises(InputError, match="Cancelled"),
        Installer(tmp_path, "CPU", WHEELS, Network(), monitor).building(),
    ):
        pass
    assert not list(tmp_path.iterdir())


def test_the_engine_has_its_own_pip_and_reaches_qgiss_libraries(built):
    python = interpreter.python_in(built)
    code = "import pip, sqlite3, ssl; print(pip.__file__)"
    found = subprocess.check_output([python.path, "-c", code], env=python.variables(), encoding="utf-8")
    assert Path(found.strip()).is_relative_to(built) and not (Path(sys.prefix) / "Lib/site-packages/pip").exists()


def test_the_engines_check(engine):
    found = run("jobs.setup:diagnose")
    assert "torch_geometric" in found["versions"] and not found["torch_problem"]


def test_both_main_jobs(engine):
    found = {}
    for name, job in (("areas", CLASSIFY), ("streets", "jobs.embedstreets:embed_streets")):
        with start_engine([], Monitor()) as session:
            result = session.run(job, {"features": given(name)}, report=True)
            assert b"<h1>" in result.report()
        found[name] = [result.tables, result.figures, result.files]
    (FOLDER / "found.json").write_text(json.dumps(transport.encode(found, FOLDER)))


@pytest.mark.parametrize(
    ("action", "message"), [(cancel, "Cancelled"), (lambda _, processes: processes[-1].kill(), "stopped unexpectedly")]
)
def test_a_cancel_or_a_killed_worker_is_a_plain_error_and_the_next_run_works(action, message, engine):
    endless = ClassifyOptions.of(schedule="Paper", epochs=10**6, patience=10**6)
    assert message in interrupted(CLASSIFY, "loss", action, options=endless)[0]
    assert run(CLASSIFY, features=given("areas"), options=ClassifyOptions.of(method="k-means")).figures["SED"] > 0


def test_a_search_runs_in_processes_that_a_cancel_ends(engine):
    job, options = "jobs.searchdesigns:search_designs", SearchOptions.of(search="Grid", space="METHOD=k-means,NAGAE")
    result = run(job, features=given("areas"), options=options, journal_folder=str(FOLDER / "поиск"), wanted=[])
    assert result.figures["TRIAL_COUNT"] == 2 and (result.tables["OUTPUT"].columns["sed"] > 0).all()
    longer = SearchOptions.of(search="Grid", space="CLASSES=3,4,5,6,7,8,9;GRAPH=Queen,Rook,KNN")
    message, processes = interrupted(job, "processes", cancel, options=longer, wanted=[])
    assert "Cancelled" in message and processes > 2


def test_a_worker_ends_and_clears_its_folder_when_qgis_has_gone(engine):
    with client.borrow_worker([]) as worker:
        worker.process.child.stdin.close()
        assert worker.process.child.wait(120) == 0 and not list(TEMPORARY.glob("spatial_gnn_*"))


def test_staged_files_replace_the_old_ones_or_leave_them_whole(tmp_path):
    def write(text):
        staged = staging.StagedFile(tmp_path / "地区 a.shp", ["地区 a.qix"])
        for suffix in (".shp", ".dbf"):
            staged.path.with_suffix(suffix).write_text(text)
        staged.seal()
        return staged

    def contents():
        return {file.suffix: file.read_text() for file in tmp_path.iterdir()}

    for suffix in (".shp", ".dbf", ".qix"):
        (tmp_path / f"地区 a{suffix}").write_text("old")
    staged = write("new")
    with (tmp_path / "地区 a.dbf").open(), pytest.raises(PermissionError, match="'地区 a.dbf'.*it is open"):
        staged.commit()
    staged.undo()
    staged.clear()
    assert contents() == dict.fromkeys((".shp", ".dbf", ".qix"), "old")
    staged = write("new")
    staged.commit()
    staged.clear()
    staging.replace_file(tmp_path / "地区 a.dbf", b"newer")
    assert contents() == {".shp": "new", ".dbf": "newer"}


def test_no_staging_folder_is_made_for_its_owner_alone(tmp_path):
    """Wine keeps no inherited access lists, so this watches for the mode from which Python makes a private one."""
    modes = []
    sys.addaudithook(lambda event, arguments: event == "os.mkdir" and modes.append(arguments[1]))
    staging.StagedFile(tmp_path / "a.gpkg").clear()
    assert set(modes) == {0o777}
