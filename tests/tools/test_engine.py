import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from qgis.core import Qgis, QgsApplication, QgsProcessingException
from toolkit import Log, classify, column, grid, run

from spatial_gnn.processing_provider.engine import client, installer, interpreter
from spatial_gnn.processing_provider.tools import setup

ENDLESS = {"SCHEDULE": "Paper", "EPOCHS": 10**6, "PATIENCE": 10**6}


def worker_ids():
    return {worker.process.child.pid for worker in client._live}


def when_training(action):
    done = []

    def on_line(log, text):
        if "loss" in text and not done:
            done.append(True)
            action(log)

    return Log(on_line)


def test_the_worker_stays_warm_and_is_seeded_afresh():
    first = classify(grid(), DESIGN="d1")
    workers = worker_ids()
    other, second = classify(grid(), DESIGN="d1", SEED=2), classify(grid(), DESIGN="d1")
    assert worker_ids() == workers and len(workers) == 1
    assert column(first["OUTPUT"], "emb_01") == column(second["OUTPUT"], "emb_01") != column(other["OUTPUT"], "emb_01")
    assert "loss" in first["log"]


def test_progress_only_rises():
    log, seen = Log(), []
    log.progressChanged.connect(seen.append)
    classify(grid(), log=log)
    assert len(seen) > 10 and seen == sorted(seen) and seen[-1] == 100


def test_a_cancel_ends_the_worker_and_the_next_run_works():
    classify(grid())
    (pid,) = worker_ids()
    with pytest.raises(QgsProcessingException, match="Cancelled"):
        classify(grid(), log=when_training(Log.cancel), **ENDLESS)
    with pytest.raises(ProcessLookupError):
        os.kill(pid, 0)
    assert classify(grid())["UNCLASSIFIED"] == 0


def test_a_crash_is_a_plain_error_and_the_next_run_works():
    with pytest.raises(QgsProcessingException, match="stopped unexpectedly") as caught:
        classify(grid(), log=when_training(lambda _: os.kill(*worker_ids(), signal.SIGKILL)), **ENDLESS)
    assert "Traceback" not in str(caught.value)
    assert classify(grid())["UNCLASSIFIED"] == 0


def test_a_second_task_gets_a_second_worker():
    with client.borrow_worker([]) as first, client.borrow_worker([]) as second:
        assert first.process.child.pid != second.process.child.pid
    assert len(worker_ids()) == 1


def test_a_worker_ends_when_its_stdin_closes():
    with client.borrow_worker([]) as worker:
        worker.process.child.stdin.close()
        assert worker.process.child.wait(60) == 0


@pytest.mark.parametrize("last_words", [b"", b'{"job": "cut sho'])
def test_a_worker_clears_data_that_qgis_died_while_handing_over(last_words):
    worker = client.Worker(interpreter.find_interpreter())
    (folder := Path(worker._folder)).joinpath("incomes.npy").write_text("private")
    worker.process.child.stdin.write(last_words)
    worker.process.child.stdin.close()
    assert worker.process.child.wait(60) == 0 and not folder.exists()
    worker.stop()


@pytest.mark.parametrize("method", ["NAGAE", "k-means"])
def test_a_gpu_that_is_not_there_is_a_clear_error(method):
    if "GPU" in run("setup", ACTION="Check")["DEVICES"]:
        pytest.skip("there is a GPU")
    with pytest.raises(QgsProcessingException, match="finds no CUDA or Apple GPU"):
        classify(grid(), DEVICE="GPU", METHOD=method)


def test_without_torch_the_other_tools_work_and_setup_explains(tmp_path, monkeypatch):
    (tmp_path / "torch.py").write_text("raise OSError('[WinError 1114] Error loading torch/lib/c10.dll')")
    wrapper = tmp_path / "my python"
    wrapper.write_text(f'#!/bin/sh\nPYTHONPATH="{tmp_path}" exec "{interpreter.find_interpreter().path}" "$@"\n')
    wrapper.chmod(0o755)
    monkeypatch.setenv("SPATIAL_GNN_PYTHON", str(wrapper))
    assert classify(grid(), METHOD="SFCM", REPORT=tmp_path / "r.html")["UNCLASSIFIED"] == 0
    assert run("predict", INPUT=grid(), TARGET="a", FIELDS="b;c", METHOD="SLX")["FIT_SCORE"] >= 0
    for attempt in (lambda: classify(grid()), lambda: run("setup")):
        with pytest.raises(QgsProcessingException, match="Visual C\\+\\+"):
            attempt()


def test_setup_keeps_a_working_engine_when_the_new_one_has_no_networks(tmp_path, monkeypatch):
    """Each engine is this Python behind a script, and only the downloads are left out."""

    def make_engine(folder, broken):
        (folder / "bin").mkdir(parents=True)
        if broken:
            (folder / "torch_geometric.py").write_text("raise RuntimeError('built for another torch')")
        (folder / "bin/python").write_text(f'#!/bin/sh\nPYTHONPATH="{folder}" exec "{python}" "$@"\n')
        (folder / "bin/python").chmod(0o755)

    python = interpreter.find_interpreter().path
    monkeypatch.delenv("SPATIAL_GNN_PYTHON", raising=False)
    for module in (interpreter, setup):
        monkeypatch.setattr(module, "data_folder", lambda: tmp_path)
    monkeypatch.setattr(installer.Installer, "_make_environment", lambda _, folder: make_engine(folder, broken=True))
    for step in ("_announce", "_install"):
        monkeypatch.setattr(installer.Installer, step, lambda *_: None)
    make_engine(tmp_path / "env_old", broken=False)
    interpreter.record_file(tmp_path).write_text('{"folder": "env_old", "recipe": "CPU earlier"}')
    with pytest.raises(QgsProcessingException, match="the engine that you had is kept: built for another torch"):
        run("setup")
    assert (
        [path.name for path in tmp_path.glob("env*")] == ["env_old"] == [interpreter.built_record(tmp_path)["folder"]]
    )


def test_a_wrong_interpreter_is_named(monkeypatch):
    monkeypatch.setenv("SPATIAL_GNN_PYTHON", "/no/such/python")
    with pytest.raises(QgsProcessingException, match="'/no/such/python', which isn't a program"):
        classify(grid())


def test_a_foreign_interpreter_gets_none_of_qgiss_variables(monkeypatch):
    for name in ("PYTHONHOME", "PYTHONEXECUTABLE", "GDAL_DATA", "PROJ_LIB"):
        monkeypatch.setenv(name, "x")
    monkeypatch.setenv("OSGEO4W_ROOT", "/osgeo")
    monkeypatch.setenv("PATH", os.pathsep.join(["/osgeo/bin", "/usr/bin"]))
    variables = interpreter.Interpreter("/mine/bin/python", "named").variables()
    assert not {"PYTHONHOME", "PYTHONPATH", "PYTHONEXECUTABLE", "GDAL_DATA", "PROJ_LIB"} & variables.keys()
    assert variables["PATH"].split(os.pathsep) == ["/mine/bin", "/usr/bin"]


@pytest.mark.parametrize(
    ("prefix", "executable", "python"),
    [
        ("QGIS 3.44/apps/Python312", "QGIS 3.44/bin/qgis-bin.exe", "QGIS 3.44/apps/Python312/python.exe"),
        ("QGIS.app/Contents/MacOS", "QGIS.app/Contents/MacOS/QGIS", "QGIS.app/Contents/MacOS/bin/python3"),
        ("QGIS.app/Contents/Frameworks", "QGIS.app/Contents/MacOS/QGIS", "QGIS.app/Contents/MacOS/python"),
    ],
)
def test_qgiss_python_is_found_in_each_installers_layout(prefix, executable, python, tmp_path):
    for file in (tmp_path / executable, tmp_path / python):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()
    assert interpreter.qgis_python(str(tmp_path / prefix), str(tmp_path / executable)).path == str(tmp_path / python)


def test_the_plugin_loads_nothing_heavy():
    code = (
        "import sys, qgis.core, spatial_gnn; app = qgis.core.QgsApplication([], False); app.initQgis();"
        "before = set(sys.modules); plugin = spatial_gnn.classFactory(None); plugin.initProcessing();"
        "print(len(app.processingRegistry().providerById('spatialgnn').algorithms()),"
        "{'torch', 'scipy', 'shapely', 'numba', 'pyproj', 'matplotlib'} & set(sys.modules) - before); plugin.unload()"
    )
    assert (
        subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout.strip().endswith(" set()")
    )


def test_every_tool_has_help_and_a_short_dialog():
    for tool in QgsApplication.processingRegistry().providerById("spatialgnn").algorithms():
        assert len(tool.shortHelpString()) > 60, tool.id()
        inputs = [each for each in tool.parameterDefinitions() if not each.isDestination()]
        assert [each.name() for each in inputs if not each.help()] == [], tool.id()
        assert sum(not each.flags() & Qgis.ProcessingParameterFlag.Advanced for each in inputs) <= 5, tool.id()
