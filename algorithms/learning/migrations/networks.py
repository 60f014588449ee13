"""Turns the weights of format 1's own layers into those of the PyTorch Geometric layers that give the same values."""

from __future__ import annotations

from typing import Any

import numpy as np

Arrays = dict[str, np.ndarray]


def _rename(arrays: Arrays, layer: str, names: dict[str, str]) -> None:
    arrays.update({f"{layer}.{new}": arrays.pop(f"{layer}.{old}") for old, new in names.items()})


def _layers(arrays: Arrays, ending: str) -> list[str]:
    """The layers that have an array of this name."""
    return [name.removesuffix(f".{ending}") for name in arrays if name.endswith(f".{ending}")]


def _gat(arrays: Arrays, factor: float) -> None:
    """One array held both attention vectors, divided by `factor`."""
    for layer in _layers(arrays, "attention"):
        attention = arrays.pop(f"{layer}.attention") * np.float32(factor)
        arrays[f"{layer}.att_dst"], arrays[f"{layer}.att_src"] = attention[:, None]
        _rename(arrays, layer, {"weight": "lin.weight"})


def _sage(arrays: Arrays, inside: str) -> None:
    """`inside` is the name, if any, of the `SAGEConv` within the layer."""
    names = {"others.weight": "lin_l.weight", "own.bias": "lin_l.bias", "own.weight": "lin_r.weight"}
    for layer in _layers(arrays, "others.weight"):
        _rename(arrays, layer, {old: inside + new for old, new in names.items()})


def _nagae(design: dict[str, Any], arrays: Arrays) -> None:
    _gat(arrays, 0.1 if design["SCHEDULE"] == "Short" else 1)
    # An activation followed the last of several closing layers. Adding a layer that changes nothing keeps it.
    count = design["LAST_LAYERS"] or (2 if design["DESIGN"] == "d2" else 1)
    if count > 1:
        width = len(arrays["method/last.0.bias"])
        arrays[f"method/last.{2 * count}.weight"] = np.eye(width, dtype=np.float32)
        arrays[f"method/last.{2 * count}.bias"] = np.zeros(width, np.float32)
        design["LAST_LAYERS"] = count + 1


def _classification(design: dict[str, Any], arrays: Arrays) -> None:
    if design["METHOD"] == "NAGAE":
        _nagae(design, arrays)
    _gat(arrays, 1)
    _sage(arrays, "convolution.")
    if design["METHOD"] == "GCN+CorrNet":
        arrays["method/base/discriminator.weight"] = arrays.pop("method/base/judge.weight")


def _streets(design: dict[str, Any], arrays: Arrays) -> None:
    for layer in _layers(arrays, "lin.weight"):
        arrays[f"{layer}.eps"] = np.zeros(1, np.float32)


def _prediction(design: dict[str, Any], arrays: Arrays) -> None:
    _gat(arrays, 1)
    _sage(arrays, "")
    for layer in _layers(arrays, "eps"):
        for part in ("weight", "bias"):
            _rename(arrays, layer, {f"first.{part}": f"nn.0.{part}", f"second.{part}": f"nn.2.{part}"})
    if design["LAYERS"] == 1:  # these settings were stored, but a lone layer ignored them
        design.update(ACTIVATION="None", DROPOUT=0.0, WIDTH=design["WIDTH"] if design["METHOD"] == "GIN" else None)


def upgrade(kind: str, design: dict[str, Any], arrays: Arrays) -> None:
    """Change a model's design and arrays in place."""
    {"classification": _classification, "streets": _streets, "prediction": _prediction}[kind](design, arrays)
