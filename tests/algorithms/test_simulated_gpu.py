"""Every network, for a few steps, on a simulated device. This checks our use of devices, and no GPU's kernels."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import shapely
import simulated_gpu
import torch

from spatial_gnn import algorithms as sg
from spatial_gnn.algorithms.geodemographics.method_options import METHODS
from spatial_gnn.algorithms.jobs.setup import diagnose
from spatial_gnn.algorithms.learning import device, loop
from spatial_gnn.algorithms.prediction.options import GRAPH_NETWORKS
from spatial_gnn.algorithms.streets.options import DESIGNS

X, Y = np.indices((9, 9)).reshape(2, -1) * 100.0
RANDOM = np.random.default_rng(0)
NUMBERS = np.column_stack([X > 450, Y > 450, (X > 450) ^ (Y > 450)]) + RANDOM.normal(0, 0.1, (81, 3))
AREAS = sg.layer(shapely.box(X, Y, X + 100, Y + 100), numbers=NUMBERS)
CORNERS = np.indices((16, 16)).reshape(2, -1).T * 100.0
LINES = np.concatenate([np.stack([CORNERS, CORNERS + step], axis=1) for step in ([100, 0], [0, 100])])
STREETS = sg.layer(shapely.linestrings(LINES[RANDOM.random(512) < 0.8]), "EPSG:3857")
CLASSIFIERS = [method for method in METHODS if method not in ("k-means", "Averaging", "SFCM", "Node2Vec")]


@pytest.fixture
def gpu(monkeypatch):
    """Makes the simulated device this computer's GPU, and cuts all training short."""
    whole = loop.Schedule.__init__

    def two_steps(self, epochs, steps, rate, **settings):
        whole(self, 2, 1, rate, **settings | {"extra": 0})

    monkeypatch.setattr(loop.Schedule, "__init__", two_steps)
    monkeypatch.setattr(device, "_reported_gpu", simulated_gpu.device)
    device._problem_with.cache_clear()
    with simulated_gpu.running() as simulation:
        assert device.find_gpu() is not None, device.gpu_problem()
        simulation.operations = 0
        yield simulation
    device._problem_with.cache_clear()


def columns(result, table, prefix):
    return np.column_stack([v for name, v in result.tables[table].columns.items() if name.startswith(prefix)])


def from_another_thread(work):
    with ThreadPoolExecutor(1) as pool:
        pool.submit(work).result()


@pytest.mark.parametrize(
    "mistake",
    [
        lambda there: there + torch.ones(2),
        lambda there: there.numpy(),
        lambda there: there.double(),
        lambda there: from_another_thread(there.sum),
        lambda there: from_another_thread(lambda: device.tensor(np.ones(2), there.device)),
    ],
)
def test_the_simulated_device_refuses_what_a_gpu_would(gpu, mistake):
    with pytest.raises(simulated_gpu.Refused):
        mistake(torch.ones(2, device=device.find_gpu()))


@pytest.mark.parametrize(
    "settings",
    [*({"method": method} for method in CLASSIFIERS), {"design": "d2"}, {"schedule": "Paper"}],
    ids=lambda settings: " ".join(settings.values()),
)
def test_classification(gpu, settings, tmp_path):
    result = sg.classify(AREAS, sg.ClassifyOptions.of(classes=3, device="GPU", **settings))
    assert gpu.operations
    (tmp_path / "m").write_bytes(result.files["MODEL"])
    again = sg.apply_classifier(AREAS, str(tmp_path / "m"), device="CPU")
    np.testing.assert_allclose(columns(result, "OUTPUT", "emb_"), columns(again, "OUTPUT", "emb_"), atol=1e-3)


@pytest.mark.parametrize("bundled", DESIGNS)
def test_embedding_streets(gpu, bundled):
    there, here = (sg.embed_streets(STREETS, sg.EmbedOptions.of(bundled=bundled, device=d)) for d in ("GPU", "CPU"))
    assert gpu.operations
    np.testing.assert_allclose(columns(there, "JUNCTIONS", "emb_"), columns(here, "JUNCTIONS", "emb_"), atol=1e-3)


@pytest.mark.parametrize("design", DESIGNS)
def test_training_on_streets(gpu, design):
    there, here = (
        sg.train_streets([STREETS], sg.TrainOptions.of(design=design, steps=20, device=d)) for d in ("GPU", "CPU")
    )
    assert gpu.operations and there.figures["TEST_LOSS"] == pytest.approx(here.figures["TEST_LOSS"], rel=0.01)


@pytest.mark.parametrize("method", ["Attention", *GRAPH_NETWORKS])
def test_prediction(gpu, method):
    there, here = (
        sg.predict(AREAS, "v3", sg.PredictOptions.of(method=method, folds=0, device=d)) for d in ("GPU", "CPU")
    )
    assert gpu.operations and there.figures["FIT_SCORE"] == pytest.approx(here.figures["FIT_SCORE"], abs=0.01)


def test_setup_reports_a_gpu_that_trains(gpu):
    found = diagnose()
    assert "GPU (simulated)" in found["devices"] and not found["gpu_problem"]


def too_old(*args, **kwargs):
    raise RuntimeError("CUDA error: no kernel image is available for execution on the device\nCompile with...")


def test_a_card_that_is_reported_but_runs_nothing_leaves_the_cpu_and_a_message(gpu, monkeypatch, caplog):
    monkeypatch.setattr(simulated_gpu.OnDevice, "__new__", too_old)
    device._problem_with.cache_clear()
    found = diagnose()
    assert "GPU" not in found["devices"] and "no kernel image" in found["gpu_problem"] and not found["torch_problem"]
    assert device.run_on("Auto", 1e15, lambda where: where.type) == "cpu" and "The CPU is used" in caplog.text
    with pytest.raises(sg.InputError, match="can't use this computer's GPU: CUDA error.*Set DEVICE to CPU"):
        device.run_on("GPU", 1, lambda where: where.type)


def test_a_card_that_fails_only_in_training_leaves_the_cpu_and_a_message(gpu, monkeypatch, caplog):
    monkeypatch.setattr(simulated_gpu.OnDevice, "__new__", too_old)
    found = diagnose()
    assert "GPU" not in found["devices"] and "The GPU failed (CUDA error" in found["gpu_problem"]
    assert device.run_on("Auto", 1e15, lambda where: torch.ones(1, device=where).device.type) == "cpu"
    assert "so the CPU takes over" in caplog.text
