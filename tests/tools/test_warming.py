"""The engine starts while the user fills in a dialog."""

from qgis.core import QgsApplication
from toolkit import classify, grid

from spatial_gnn.processing_provider.engine import client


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
