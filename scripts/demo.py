"""Runs both main jobs on the sample data, and leaves their layers, their reports and a QGIS project."""

from __future__ import annotations

import sys
import time
from pathlib import Path

import headless
from qgis.core import QgsProject, QgsReferencedRectangle, QgsVectorLayer

from spatial_gnn.algorithms.runtime.about import ROOT

SAMPLES = ROOT / "resources" / "samples"


def run(tool: str, **parameters: object) -> dict:
    import processing

    started = time.perf_counter()
    results = processing.run(f"spatialgnn:{tool}", {name: str(value) for name, value in parameters.items()})
    print(f"{tool} took {time.perf_counter() - started:.1f} s.", file=sys.stderr)
    return dict(results)


def main(folder: Path) -> None:
    headless.start()
    folder.mkdir(parents=True, exist_ok=True)
    areas = run(
        "classify",
        INPUT=SAMPLES / "midwest_counties.gpkg",
        FIELD_PATTERN="pct_*",
        CLASSES=6,
        OUTPUT=folder / "county_classes.gpkg",
        MODEL=folder / "county_classes.safetensors",
        REPORT=folder / "county_classes.html",
    )
    streets = run(
        "embedstreets",
        INPUT=SAMPLES / "coquimbo_streets.gpkg",
        JUNCTIONS=folder / "junction_form.gpkg",
        OUTPUT=folder / "street_form.gpkg",
        REPORT=folder / "street_form.html",
    )
    project = QgsProject.instance()
    layers = [
        QgsVectorLayer(path, Path(path).stem) for path in (streets["JUNCTIONS"], streets["OUTPUT"], areas["OUTPUT"])
    ]
    project.addMapLayers(layers)
    project.setCrs(layers[-1].crs())
    project.viewSettings().setDefaultViewExtent(QgsReferencedRectangle(layers[-1].extent(), layers[-1].crs()))
    if not project.write(str(folder / "demo.qgz")):
        raise SystemExit(project.error())
    project.clear()
    print(f"Reports: {areas['REPORT']} and {streets['REPORT']}", file=sys.stderr)
    print(f"To see the maps: python3 scripts/run.py desktop {folder / 'demo.qgz'}", file=sys.stderr)


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "demo").resolve())
