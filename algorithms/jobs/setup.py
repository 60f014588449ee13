"""The job behind `setup`'s check: says what the engine has, and proves it with a small real run."""

from __future__ import annotations

import importlib
import logging
import platform
import sys
from typing import Any

import numpy as np
import shapely

from ..geodemographics.options import ClassifyOptions
from ..prediction.options import PredictOptions
from ..runtime.feedback import InputError, log, stage
from ..runtime.threads import cores
from ..tables.arrays import layer
from .classify import classify
from .predict import predict
from .streetmetrics import street_metrics

PACKAGES = (
    "numpy",
    "scipy",
    "sklearn",
    "shapely",
    "pyproj",
    "numba",
    "networkx",
    "safetensors",
    "matplotlib",
    "jinja2",
)
NETWORK_PACKAGES = ("torch", "torch_geometric")
SIDE = 12


def _exercise(device: str | None) -> None:
    """Classify a small grid, with a network if there is a `device`. This also compiles the loops for later runs."""
    x, y = np.indices((SIDE, SIDE)).reshape(2, -1) * 100.0
    values = np.column_stack([x > 550, y > 550]) + np.random.default_rng(0).normal(0, 0.2, (len(x), 2))
    areas = layer(shapely.box(x, y, x + 100, y + 100), "EPSG:3857", numbers=values)
    settings = {"device": device} if device else {"method": "k-means", "refine": True}
    log.setLevel(logging.ERROR)
    try:
        classify(areas, ClassifyOptions.of(classes=4, **settings)).report()  # type: ignore[misc]
        predict(areas, "v1", PredictOptions.of(method="Boosting", folds=0))
        street_metrics(layer(shapely.boundary(shapely.box(x, y, x + 100, y + 100)), "EPSG:3857"))
    finally:
        log.setLevel(logging.DEBUG)


def _try_gpu() -> tuple[list[str], str]:
    """The GPU's name if a network trains on it, and why none does if there is a GPU that can't be used."""
    from ..learning.device import find_gpu, gpu_problem

    if (gpu := find_gpu()) is None:
        return [], gpu_problem()
    try:
        _exercise("GPU")
    except InputError as error:
        return [], str(error)
    log.info("Trained a small network on the GPU.")
    return [f"GPU ({gpu.type})"], ""


def diagnose() -> dict[str, Any]:
    """The engine's versions and devices, and what is wrong with its PyTorch or its GPU. Other failures are raised."""
    versions = {name: importlib.import_module(name).__version__ for name in PACKAGES}
    log.info(f"Python {platform.python_version()} on {platform.system()} {platform.machine()}: {sys.executable}")
    gpus: list[str] = []
    problem = gpu_problem = ""
    try:
        versions |= {name: importlib.import_module(name).__version__ for name in NETWORK_PACKAGES}
    except Exception as error:  # a broken install can raise anything as it loads
        problem = str(error) or type(error).__name__
        _exercise(None)
    else:
        with stage(1, 1):
            _exercise("CPU")
            log.info("Trained a small network on the CPU.")
            gpus, gpu_problem = _try_gpu()
    return {
        "versions": ", ".join(f"{name} {version}" for name, version in versions.items()),
        "devices": ", ".join([f"CPU ({cores()} cores)", *gpus]),
        "torch_problem": problem,
        "gpu_problem": gpu_problem,
    }
