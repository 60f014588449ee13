"""Finds and reads the reference layers."""

from __future__ import annotations

import atexit
import os
import shutil
import tempfile
import zipfile
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import pyogrio

from ..algorithms.tables.data import Features, Shapes


@cache
def scratch() -> Path:
    folder = tempfile.mkdtemp(prefix="spatial_gnn_bench_")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)


@cache
def reference(name: str) -> str:
    """The path of a reference file, unzipped so that unzipping isn't timed."""
    found = sorted(Path(os.environ.get("SPATIAL_GNN_DATA", "")).glob(f"*/{name}.*"))
    if not found:
        raise SystemExit(f"The benchmarks need '{name}' in the folder that SPATIAL_GNN_DATA names.")
    if found[0].suffix != ".zip":
        return str(found[0])
    zipfile.ZipFile(found[0]).extractall(scratch())
    return str(scratch() / found[0].stem)


def read(path: str | Path, *, numbers: str | tuple[str, ...] = (), text: Sequence[str] = ()) -> Features:
    """A layer with the fields that start with `numbers`, and those named in `text`."""
    about, _, geometries, columns = pyogrio.raw.read(path)
    fields = dict(zip(about["fields"], columns))
    return Features(
        Path(path).stem,
        Shapes.pack(geometries.tolist()),
        about["crs"] or "",
        {name: values.astype(float) for name, values in fields.items() if name.startswith(numbers)},
        {name: ["" if value is None else str(value) for value in fields[name]] for name in text if name in fields},
    )
