"""The street autoencoder's targets, on the reference layers."""

import itertools

import numpy as np
import pytest
from toolkit import TEMP, column, run


@pytest.mark.parametrize("seed", [1, pytest.param(2, marks=pytest.mark.slow), pytest.param(3, marks=pytest.mark.slow)])
def test_liege_loss(data, seed):
    assert run("trainstreets", DESIGN="Paper", LAYERS=[data("liege")], SEED=seed)["TEST_LOSS"] <= 1.123


@pytest.mark.slow
def test_street_seeds_agree_in_a_fixed_orientation(data, tmp_path):
    maps = []
    for seed in (1, 2, 3):
        model = run(
            "trainstreets", DESIGN="Paper", LAYERS=[data("columbus")], SEED=seed, MODEL=tmp_path / f"{seed}.safetensors"
        )["MODEL"]
        junctions = run("embedstreets", INPUT=data("columbus"), MODEL=model, JUNCTIONS=TEMP)["JUNCTIONS"]
        pooled = np.array([column(junctions, name) for name in ("pool_01", "pool_02")], float).T
        pooled = pooled[~np.isnan(pooled[:, 0])]
        maps.append((pooled - pooled.mean(axis=0)) / np.linalg.norm(pooled - pooled.mean(axis=0)))
    # With no rotation allowed, this is at most the Procrustes R².
    assert min((first * second).sum() for first, second in itertools.combinations(maps, 2)) >= np.sqrt(0.9)
