"""The street autoencoder learns, and sharing its work between ego-graphs changes no value."""

import numpy as np
import pytest
import shapely

from spatial_gnn import algorithms as sg
from spatial_gnn.algorithms.streets import egomodel, training
from spatial_gnn.benchmarks.shortcuts import embed_plainly


def town(seed):
    """A grid with uneven blocks and some streets missing, which grows more crooked towards one side."""
    rng = np.random.default_rng(seed)
    corners = np.stack(np.meshgrid(*np.cumsum(rng.uniform(50, 200, (2, 16)), axis=1)), axis=-1)
    corners += rng.normal(size=corners.shape) * np.linspace(0, 25, 16)[:, None]
    pairs = [(corners[1:], corners[:-1]), (corners[:, 1:], corners[:, :-1])]
    lines = np.concatenate([np.stack(pair, axis=2).reshape(-1, 2, 2) for pair in pairs])
    return sg.layer(shapely.linestrings(lines[rng.random(len(lines)) < 0.75] + [680_000, 5_000_000]), "EPSG:32631")


@pytest.mark.parametrize("design", ["Paper", "Geometric"])
def test_training_teaches_the_encoder_to_tell_streets_from_random_pairs(design, monkeypatch):
    def loss(steps):
        return sg.train_streets([town(0)], sg.TrainOptions.of(design=design, steps=steps)).figures["TEST_LOSS"]

    trained = loss(100)
    monkeypatch.setattr(training, "PEAK_RATE", 0.0)
    assert trained < min(loss(20), 2 * np.log(2)) - 0.05  # the second is chance


@pytest.mark.parametrize("design", ["Paper", "Geometric"])
def test_shared_work_equals_ordinary_batches(design, monkeypatch):
    def embedded():
        columns = sg.embed_streets(town(1), sg.EmbedOptions.of(bundled=design)).tables["JUNCTIONS"].columns
        return np.array([columns[name] for name in ("emb_01", "emb_02", "pool_01", "pool_02")])

    shared = embedded()
    monkeypatch.setattr(egomodel, "embed_egos", embed_plainly)
    np.testing.assert_allclose(shared, embedded(), atol=1e-4)
