"""Every tool, small and large, through each way of running it. Reading, writing and reports count."""

from __future__ import annotations

import json
from pathlib import Path

from ..algorithms.runtime.about import ROOT
from ..scripts import screen
from .layers import reference, scratch
from .measure import table, tool, warm

SAMPLES = ROOT / "resources" / "samples"


def _runs(
    areas: str, pattern: str, target: str, streets: str, counts: dict[str, object], out: Path
) -> list[tuple[str, dict]]:
    """In an order that lets later tools read earlier ones' outputs."""
    layer, page, model, classes = out / "layer.gpkg", out / "report.html", out / "m.safetensors", out / "classes.gpkg"
    variables, junctions = (
        {"INPUT": areas, "FIELD_PATTERN": pattern},
        {"INPUT": streets, "JUNCTIONS": out / "junctions.gpkg"},
    )
    return [
        ("buildgraph", {"INPUT": areas, "OUTPUT": layer}),
        ("streetgraph", junctions | {"SEGMENTS": layer}),
        ("exportweights", {"INPUT": areas, "OUTPUT": out / "w.gal"}),
        ("importweights", {"INPUT": areas, "FILE": out / "w.gal", "OUTPUT": layer}),
        ("spatiallag", variables | {"OUTPUT": layer}),
        ("prepare", counts | {"OUTPUT": layer, "REPORT": page}),
        ("classify", variables | {"OUTPUT": classes, "MODEL": model, "REPORT": page}),
        ("applymodel", {"INPUT": areas, "MODEL": model, "OUTPUT": layer}),
        ("evaluate", variables | {"INPUT": classes, "CLASS_FIELDS": "class", "OUTPUT": layer, "REPORT": page}),
        ("chooseclasses", variables | {"OUTPUT": layer, "REPORT": page}),
        ("searchdesigns", variables | {"OUTPUT": layer, "MODEL": model, "REPORT": page}),
        ("cluster", variables | {"OUTPUT": layer, "REPORT": page}),
        ("predict", variables | {"TARGET": target, "OUTPUT": layer, "REPORT": page}),
        ("trainstreets", {"LAYERS": [streets], "MODEL": model, "REPORT": page}),
        ("embedstreets", junctions | {"OUTPUT": layer, "REPORT": page}),
        ("districts", {"INPUT": layer, "OUTPUT": out / "districts.gpkg"}),
        ("streetmetrics", junctions),
    ]


def small_runs() -> list[tuple[str, dict]]:
    counties, streets, out = str(SAMPLES / "midwest_counties.gpkg"), str(SAMPLES / "coquimbo_streets.gpkg"), scratch()
    counts = {"INPUT": counties, "TABLES": [SAMPLES / "midwest_counts.csv"]}
    chained = {"output": out / "layer.gpkg", "report": out / "report.html"}
    zones = {"INPUT": SAMPLES / "coquimbo_zones.gpkg", "FIELDS": "density", "STREETS": streets}
    return [
        *_runs(counties, "pct_*", "pct_college", streets, counts, out),
        ("counts_to_classes", counts | chained),
        ("classify_with_street_form", zones | chained),
    ]


def large_runs() -> list[tuple[str, dict]]:
    counts, out = {"INPUT": reference("se_england_lsoa_2011"), "LOOKUP": reference("oac2011_u_variables")}, scratch()
    (out / "large").mkdir(exist_ok=True)
    runs = _runs(reference("london_2021_rates"), "ts*", "ts0040002", reference("porto"), counts, out / "large")
    return [*runs, ("counts_to_classes", counts | {"output": out / "layer.gpkg", "report": out / "report.html"})]


def _table(runs: list[tuple[str, dict]]) -> str:
    rows = []
    for name, inputs in runs:
        cold = tool(name, **inputs)
        rows.append([f"`{name}`", cold.seconds, cold.gigabytes, warm(name, **inputs)])
    given, script = json.loads(json.dumps(runs, default=str)), Path(__file__).with_name("in_desktop.py")
    for row, (elapsed, stall) in zip(rows, screen.run_desktop(script, given, seconds=1200).values()):
        row += [elapsed, f"{1000 * stall:.0f}"]
    return table(["tool", "`qgis_process`", "its peak GB", "Python, warm", "desktop", "longest stall, ms"], rows)


def samples() -> str:
    return _table(small_runs())


def large() -> str:
    return _table(large_runs())
