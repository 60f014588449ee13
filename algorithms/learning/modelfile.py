"""Model files: one safetensors file, whose metadata is JSON. Nothing in one is ever run."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from ..runtime.feedback import InputError
from ..runtime.options import Options
from ..tables.scaling import Scaling
from .migrations import upgrade

FORMAT_VERSION = 2
KEY = "spatial_gnn"
MAKERS = {"classification": "classify", "streets": "trainstreets", "prediction": "predict"}


def damaged(reason: str) -> InputError:
    return InputError(f"The model file is damaged: {reason}. Get a fresh copy, or train the model again.")


@contextmanager
def reading() -> Iterator[None]:
    """Report whatever a model's contents lack as damage to the file."""
    try:
        yield
    except (KeyError, IndexError, TypeError, ValueError, AttributeError) as error:
        if isinstance(error, InputError):
            raise
        raise damaged(f"its contents don't make sense ({str(error).rstrip('.')})") from error


def within(arrays: dict[str, np.ndarray], group: str) -> dict[str, np.ndarray]:
    """The arrays named `group/...`, without that start."""
    return {name[len(group) + 1 :]: values for name, values in arrays.items() if name.startswith(f"{group}/")}


def grouped(group: str, arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The reverse of `within`."""
    return {f"{group}/{name}": values for name, values in arrays.items()}


def check_shapes(arrays: dict[str, np.ndarray], **shapes: tuple[int, ...]) -> None:
    for name, shape in shapes.items():
        if arrays[name].shape != shape:
            raise damaged(f"'{name}' has the shape {arrays[name].shape} where {shape} is needed")


@dataclass(frozen=True)
class ModelFile:
    kind: str
    facts: dict[str, Any]
    arrays: dict[str, np.ndarray]

    def design(self, record: type[Options]) -> Any:
        """The settings that the model was made with."""
        try:
            return record.from_flat(self.facts["design"])
        except (InputError, KeyError, TypeError) as error:
            raise damaged(f"it states a design that can't be built ({str(error).rstrip('.')})") from error

    def scaling(self) -> Scaling:
        """How the model scales its fields."""
        arrays = within(self.arrays, "scaling")
        check_shapes(arrays, **Scaling.shapes(len(self.facts["fields"])))
        return Scaling(**arrays)

    def to_bytes(self) -> bytes:
        header = json.dumps({"format": FORMAT_VERSION, "kind": self.kind, **self.facts}, allow_nan=False)
        arrays = {name: np.array(values, order="C") for name, values in self.arrays.items()}
        return safetensors.numpy.save(arrays, metadata={KEY: header})

    @classmethod
    def load(cls, path: str | Path, kind: str | None = None) -> ModelFile:
        """Read a model, which must be of the given `kind` if one is named. An earlier format is upgraded."""
        name = Path(path).name
        try:
            with safetensors.safe_open(path, framework="numpy") as file:
                facts = _facts(name, (file.metadata() or {}).get(KEY), kind)
                arrays = {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118
        except FileNotFoundError as error:
            raise InputError(f"There is no model file at '{path}'. Check the path.") from error
        except (safetensors.SafetensorError, OSError, TypeError) as error:
            raise InputError(
                f"'{name}' isn't a Spatial GNN model, or has been cut short ({error}). Get a fresh copy."
            ) from error
        if not all(np.isfinite(values).all() for values in arrays.values()):
            raise damaged("some of its numbers aren't finite")
        version, found = facts.pop("format"), facts.pop("kind")
        if version < FORMAT_VERSION:
            with reading():
                upgrade(found, facts, arrays)
        return cls(found, facts, arrays)


def outline(path: str, kind: str | None = None) -> dict[str, Any]:
    """What a model needs of a layer, so that only that is read: its kind, its fields and any target."""
    file = ModelFile.load(path, kind)
    with reading():
        fields = [str(name) for key in ("fields", "categories") for name in file.facts.get(key, [])]
    return {"kind": file.kind, "fields": fields, "target": str(file.facts.get("target", ""))}


def _facts(name: str, header: str | None, kind: str | None) -> dict[str, Any]:
    if header is None:
        raise InputError(f"'{name}' holds another program's weights. It isn't a Spatial GNN model.")
    with reading():
        facts: dict[str, Any] = json.loads(header)
        version, newer = facts["format"], facts["format"] > FORMAT_VERSION
        maker = "" if newer else MAKERS[facts["kind"]]
    if newer:
        raise InputError(
            f"'{name}' is in model format {version}, from a newer Spatial GNN; this one reads up to format "
            f"{FORMAT_VERSION}. Upgrade the plugin."
        )
    if kind and facts["kind"] != kind:
        raise InputError(
            f"'{name}' is a {facts['kind']} model, made by {maker}. This needs one made by {MAKERS[kind]}."
        )
    return facts
