"""Finds and reads the reference layers."""

from __future__ import annotations

import atexit
import csv
import dataclasses
import os
import shutil
import tempfile
import zipfile
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import pyogrio

from ..algorithms.runtime.about import ROOT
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


@cache
def rates(name: str) -> Features:
    """A reference layer's percentages. Those that hold counts are divided by their totals."""
    if name not in ("se_england_lsoa_2011", "leicestershire_oa_2011"):
        path = ROOT / "resources/samples/midwest_counties.gpkg" if name == "midwest_counties" else reference(name)
        return read(path, numbers=("ts0", "pct_", "Lden", "NO2", "PM25", "Veg", "Pct", "TxChom", "NivVie"))
    with open(reference("oac2011_u_variables"), encoding="utf-8-sig") as file:
        totals = {row["VariableCode"]: row["Denominator"] for row in csv.DictReader(file)}
    counts = read(reference(name), numbers=("u", "Total"))
    found = counts.numbers
    shares = {
        code: 100 * found[code] / found[total] if total else found[code]
        for code, total in totals.items()
        if code in found
    }
    return dataclasses.replace(counts, numbers=shares)
