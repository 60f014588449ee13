"""The engine starts before a run needs it, and keeps what a second run can use."""

import pytest
from qgis.core import QgsApplication
from toolkit import Log, classify, column, grid, names

from spatial_gnn.processing_provider.engine import client
from spatial_gnn.processing_provider.monitor import Monitor


def open_dialog():
    return QgsApplication.processingRegistry().createAlgorithmById("spatialgnn:classify").createCustomParametersWidget()


def test_opening_a_dialog_starts_the_worker_that_the_run_uses(monkeypatch):
    client.stop_idle()
    with monkeypatch.context() as broken:
        broken.setenv("SPATIAL_GNN_PYTHON", "no such program")
        assert open_dialog() is None and not client._warm
    assert open_dialog() is None
    (worker,) = client._warm
    classify(grid())
    assert client._warm == [worker]


@pytest.mark.parametrize(
    ("words", "started"),
    [
        ("run spatialgnn:classify --", 1),
        ("help spatialgnn:classify", 0),
        ("run native:buffer", 0),
        ("run spatialgnn:x", 0),
    ],
)
def test_a_command_line_that_runs_a_tool_starts_the_worker(words, started):
    client.stop_idle()
    QgsApplication.processingRegistry().providerById("spatialgnn").expect_command(["qgis_process", *words.split()])
    assert len(client._warm) == started


def test_a_second_run_gives_what_a_first_would_whatever_has_changed():
    gappy = grid(a=[None, *column(grid(), "a")[1:]])
    changes = [
        {},
        {"COHESION": 0.7},
        {"CLASSES": 3},
        {"SEED": 2},
        {"GRAPH": "KNN"},
        {"TRANSFORM": "IHS"},
        {"ROUNDS": 2},
    ]
    runs = [(gappy, change) for change in changes] + [(grid(seed=1), {})]
    runs += [(gappy, {"METHOD": "SFCM", "CLASSES": count}) for count in (3, 4)]

    def outcome(source, change):
        found = classify(source, **change)
        return [column(found["OUTPUT"], name) for name in names(found["OUTPUT"])], found["log"].split("Results:")[0]

    again = [outcome(*each) for each in runs]
    for each, found in zip(runs, again):
        with client.borrow_worker([]) as worker:
            worker.run("runtime.memo:keep_between_runs", {}, Monitor(Log()))
        assert outcome(*each) == found
    assert "lack some values" in again[1][1]
