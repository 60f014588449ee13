"""The CPU beside the GPU, on made-up layers. It needs neither QGIS nor the reference data."""

from __future__ import annotations

import sys
from functools import partial

import numpy as np
import shapely

from .. import algorithms as sg
from ..algorithms.learning.device import find_gpu
from .measure import ratio, seconds, table


def gpu() -> str:
    if find_gpu() is None:
        return "Not measured: the machine had no GPU."
    random, (x, y) = np.random.default_rng(0), np.indices((160, 160)).reshape(2, -1) * 100.0
    waves = np.sin(np.column_stack([x, y]) @ random.normal(0, 1e-3, (2, 160)))
    areas = sg.layer(shapely.box(x, y, x + 100, y + 100), numbers=waves + random.normal(size=waves.shape))
    lines = np.concatenate([np.stack([np.c_[x, y], np.c_[x + dx, y + dy]], axis=1) for dx, dy in ((100, 0), (0, 100))])
    streets = sg.layer(shapely.linestrings(lines[random.random(len(lines)) < 0.8]), "EPSG:3857")
    jobs = {
        "NAGAE, 25,600 x 160": lambda d: sg.classify(areas, sg.ClassifyOptions.of(device=d)),
        "GraphSAGE": lambda d: sg.classify(areas, sg.ClassifyOptions.of(method="GraphSAGE", device=d)),
        "`predict`": lambda d: sg.predict(areas, "v1", sg.PredictOptions.of(device=d)),
        "`trainstreets`": lambda d: sg.train_streets([streets], sg.TrainOptions.of(device=d)),
        "`trainstreets`, 4 layers of 256": lambda d: sg.train_streets(
            [streets], sg.TrainOptions.of(gine_layers=4, width=256, steps=300, device=d)
        ),
        "`embedstreets`": lambda d: sg.embed_streets(streets, sg.EmbedOptions.of(device=d)),
    }
    rows = []
    for name, job in jobs.items():
        times = []
        for device in ("CPU", "GPU", "Auto"):
            times.append(seconds(partial(job, device), 2))
            print(f"{name}, on {device}: {times[-1]:.1f} s", file=sys.stderr)
        rows.append([name, *times, ratio(times[0], times[1])])
    return table(["job", "CPU seconds", "GPU seconds", "Auto seconds", "the CPU takes"], rows)
