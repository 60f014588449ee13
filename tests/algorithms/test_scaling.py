import dataclasses

import numpy as np
import pytest

from spatial_gnn.algorithms.tables.options import ScalingOptions
from spatial_gnn.algorithms.tables.scaling import Scaling


@pytest.mark.parametrize("transform", ["Z-scores", "Log", "IHS", "None"])
@pytest.mark.parametrize("seed", range(6))
def test_a_larger_value_never_scales_to_a_smaller_one(seed, transform):
    random, fields = np.random.default_rng(seed), list("abc")[: 1 + seed % 3]
    values = random.uniform(0, 10, (200, len(fields)))
    if seed >= 3:
        values[0] = 1e6
    scaling = Scaling.fit(values, fields, ScalingOptions(transform))
    new = np.tile(values[1], (400, 1))
    new[:, 0] = np.geomspace(0.01, 1e9, 400)
    # Format 1 kept the fence and the furthest ordinary area apart.
    for each in (scaling, dataclasses.replace(scaling, reach=scaling.reach * [1, 0.5])):
        assert np.diff(each.apply(new, fields, transform, None, np.float64)[:, 0]).min() > -1e-4


def test_new_values_count_in_full_as_far_as_the_fence():
    values = np.random.default_rng(0).uniform(0, 10, (500, 40))
    fields = [f"v{i}" for i in range(40)]
    new = np.full((3, 40), 5.0)
    new[:, 0] = 12, 29, 31
    scaling = Scaling.fit(values, fields, ScalingOptions("None"))
    assert scaling.apply(new, fields, "None", None)[:, 0] + scaling.centre[0] == pytest.approx([12, 29, 30], abs=0.5)
