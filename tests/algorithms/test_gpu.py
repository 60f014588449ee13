"""The GPU path, on `algorithms` alone. All but the last test skip without a GPU: see test_simulated_gpu.py."""

import numpy as np
import pytest
import shapely
import torch
from sklearn.metrics import adjusted_rand_score

from spatial_gnn import algorithms as sg
from spatial_gnn.algorithms.geodemographics.method_options import METHODS
from spatial_gnn.algorithms.learning import device

needs_gpu = pytest.mark.skipif(device.find_gpu() is None, reason="there is no GPU")
X, Y = np.indices((30, 30)).reshape(2, -1) * 100.0
RANDOM = np.random.default_rng(0)
AREAS = sg.layer(
    shapely.box(X, Y, X + 100, Y + 100),
    numbers=np.column_stack([X > 1450, Y > 1450, (X > 1450) ^ (Y > 1450)]) + RANDOM.normal(0, 0.1, (900, 3)),
)
LINES = np.concatenate([np.stack([np.c_[X, Y], np.c_[X + dx, Y + dy]], axis=1) for dx, dy in ((100, 0), (0, 100))])
STREETS = sg.layer(shapely.linestrings(LINES[RANDOM.random(1800) < 0.8]), "EPSG:3857")


@needs_gpu
@pytest.mark.parametrize("method", [method for method in METHODS if method != "Node2Vec"])
def test_a_model_from_the_gpu_works_on_the_cpu(method, tmp_path):
    result = sg.classify(AREAS, sg.ClassifyOptions.of(classes=4, method=method, device="GPU"))
    (tmp_path / "m").write_bytes(result.files["MODEL"])
    again = sg.apply_classifier(AREAS, str(tmp_path / "m"), device="CPU")
    on_gpu, on_cpu = (each.tables["OUTPUT"].columns["class"].data for each in (result, again))
    assert (on_gpu == on_cpu).mean() > 0.99 and adjusted_rand_score(on_gpu, 2 * (X > 1450) + (Y > 1450)) > 0.7


@needs_gpu
def test_streets():
    embedded = [
        sg.embed_streets(STREETS, sg.EmbedOptions.of(device=d)).tables["JUNCTIONS"].columns["pool_01"]
        for d in ("CPU", "GPU")
    ]
    np.testing.assert_allclose(*embedded, atol=1e-3)
    losses = [
        sg.train_streets([STREETS], sg.TrainOptions.of(steps=300, device=d)).figures["TEST_LOSS"]
        for d in ("CPU", "GPU")
    ]
    assert losses[1] == pytest.approx(losses[0], abs=0.03)


@needs_gpu
@pytest.mark.parametrize("method", ["GCN", "GraphSAGE", "GAT", "GIN"])
def test_prediction(method):
    figures = sg.predict(AREAS, "v3", sg.PredictOptions.of(method=method, folds=2, device="GPU")).figures
    assert figures["CV_SCORE"] > figures["SLX_SCORE"] + 0.3


def test_auto_weighs_the_work_and_falls_back_when_memory_runs_out(monkeypatch, caplog):
    monkeypatch.setattr(device, "find_gpu", lambda: torch.device("meta"))

    def task(where):
        if where.type != "cpu":
            raise torch.OutOfMemoryError("CUDA out of memory")
        return where.type

    assert [device.run_on("Auto", work, lambda where: where.type) for work in (1e6, 1e15)] == ["cpu", "meta"]
    assert device.run_on("Auto", 1e15, task) == "cpu" and "CPU takes over" in caplog.text
    with pytest.raises(sg.InputError, match="Set DEVICE to CPU"):
        device.run_on("GPU", 1, task)
