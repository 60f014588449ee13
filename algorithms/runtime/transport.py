"""Carries arguments and results between QGIS and the worker: JSON, with the arrays laid end to end in a file."""

from __future__ import annotations

import dataclasses
import hashlib
import importlib
import json
from io import BufferedReader
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

PACKAGE = str(__package__).rpartition(".")[0]
ARRAYS = "arrays"


def name_of(thing: Any) -> str:
    """A class or function's address within `algorithms`, which holds whatever the plugin's folder is called."""
    return f"{thing.__module__[len(PACKAGE) + 1 :]}:{thing.__name__}"


def find(address: str) -> Any:
    module, name = address.split(":")
    return getattr(importlib.import_module(f".{module}", PACKAGE), name)


def encode(value: Any, folder: Path) -> Any:
    """`value` as JSON data, with its arrays and bytes saved in `folder`."""
    with (folder / ARRAYS).open("ab") as file:
        return _encode(value, file)


def decode(value: Any, folder: Path) -> Any:
    """The reverse of `encode`. Tuples come back as lists."""
    with (folder / ARRAYS).open("rb") as file:
        return _decode(value, file)


class _Digest:
    """Stands in for the file of arrays, and keeps only their hash."""

    def __init__(self) -> None:
        self.hash = hashlib.sha256()
        self.write = self.hash.update

    def tell(self) -> int:
        return 0


def fingerprint(value: Any) -> str:
    """A hash of all that `encode` would keep of `value`."""
    digest = _Digest()
    digest.write(json.dumps(_encode(value, digest)).encode())
    return digest.hash.hexdigest()


def _encode(value: Any, file: BinaryIO | _Digest) -> Any:
    if isinstance(value, np.ma.MaskedArray):
        return {"masked": _encode([value.data, np.ma.getmaskarray(value)], file)}
    if isinstance(value, np.ndarray) and value.dtype == object:  # strings that repeat
        numbers = {word: number for number, word in enumerate(dict.fromkeys(value))}
        return {"words": _encode([list(numbers), np.fromiter(map(numbers.get, value), np.int32, len(value))], file)}
    if isinstance(value, np.ndarray):
        start = file.tell()
        file.write(value.ravel().view(np.uint8).data)
        return {"array": [start, value.dtype.str, *value.shape]}
    if isinstance(value, bytes):
        return {"bytes": _encode(np.frombuffer(value, np.uint8), file)}
    if dataclasses.is_dataclass(value):
        fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        return {"record": [name_of(type(value)), _encode(fields, file)]}
    if isinstance(value, dict):
        return {"dict": {key: _encode(item, file) for key, item in value.items()}}
    if isinstance(value, (list, tuple)):
        return [item if isinstance(item, str) else _encode(item, file) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def _decode(value: Any, file: BufferedReader) -> Any:
    if isinstance(value, list):
        return [item if isinstance(item, str) else _decode(item, file) for item in value]
    if not isinstance(value, dict):
        return value
    ((kind, content),) = value.items()
    if kind == "dict":
        return {key: _decode(item, file) for key, item in content.items()}
    content = _decode(content, file)
    if kind == "array":
        start, dtype, *shape = content
        array = np.empty(shape, dtype)
        file.seek(start)
        if file.readinto(array.ravel().view(np.uint8).data) < array.nbytes:
            raise OSError(f"'{file.name}' was cut short.")
        return array
    if kind == "words":
        return np.array(content[0], object)[content[1]]
    if kind == "masked":
        return np.ma.masked_array(*content)
    if kind == "bytes":
        return content.tobytes()
    return find(content[0])(**content[1])
