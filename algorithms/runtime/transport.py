"""Carries arguments and results between QGIS and the worker: JSON, with the arrays in `.npy` files."""

from __future__ import annotations

import dataclasses
import importlib
import uuid
from pathlib import Path
from typing import Any

import numpy as np

PACKAGE = str(__package__).rpartition(".")[0]


def name_of(thing: Any) -> str:
    """A class or function's address within `algorithms`, which holds whatever the plugin's folder is called."""
    return f"{thing.__module__[len(PACKAGE) + 1 :]}:{thing.__name__}"


def find(address: str) -> Any:
    module, name = address.split(":")
    return getattr(importlib.import_module(f".{module}", PACKAGE), name)


def encode(value: Any, folder: Path) -> Any:
    """`value` as JSON data, with its arrays and bytes saved in `folder`."""
    if isinstance(value, np.ma.MaskedArray):
        return {"masked": encode([value.data, np.ma.getmaskarray(value)], folder)}
    if isinstance(value, np.ndarray):
        name = f"{uuid.uuid4().hex}.npy"
        np.save(folder / name, value, allow_pickle=False)
        return {"array": name}
    if isinstance(value, bytes):
        return {"bytes": encode(np.frombuffer(value, np.uint8), folder)}
    if dataclasses.is_dataclass(value):
        fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        return {"record": [name_of(type(value)), encode(fields, folder)]}
    if isinstance(value, dict):
        return {"dict": {key: encode(item, folder) for key, item in value.items()}}
    if isinstance(value, (list, tuple)):
        return [item if isinstance(item, str) else encode(item, folder) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def decode(value: Any, folder: Path) -> Any:
    """The reverse of `encode`. Tuples come back as lists."""
    if isinstance(value, list):
        return [item if isinstance(item, str) else decode(item, folder) for item in value]
    if not isinstance(value, dict):
        return value
    ((kind, content),) = value.items()
    if kind == "dict":
        return {key: decode(item, folder) for key, item in content.items()}
    content = decode(content, folder)
    if kind == "array":
        return np.load(folder / content, allow_pickle=False)
    if kind == "masked":
        return np.ma.masked_array(*content)
    if kind == "bytes":
        return content.tobytes()
    return find(content[0])(**content[1])
