"""Whole runs on London beside QGIS's own plain copy of the layer, which is the least that a tool could take."""

from __future__ import annotations

from .layers import reference, scratch
from .measure import Run, ratio, table, tool

REPEATS = 2


def floor() -> str:
    london = {"INPUT": reference("london_2021_rates"), "OUTPUT": scratch() / "floor.gpkg"}
    reported = {"FIELD_PATTERN": "ts*", "REPORT": scratch() / "floor.html"}

    def quickest(name: str, **inputs: object) -> Run:
        return min((tool(name, **london, **inputs) for _ in range(REPEATS)), key=lambda run: run.seconds)

    copy = quickest("savefeatures", provider="native")
    runs = {
        "`native:savefeatures`": copy,
        "`spatiallag`": quickest("spatiallag", FIELD_PATTERN="ts*"),
        "`classify`": quickest("classify", **reported),
        "`chooseclasses`": quickest("chooseclasses", **reported),
        "`predict`, from the `ts05*` fields": quickest(
            "predict", **reported | {"FIELD_PATTERN": "ts05*", "TARGET": "ts0040002"}
        ),
    }
    rows = [[name, run.seconds, run.gigabytes, ratio(run.seconds, copy.seconds)] for name, run in runs.items()]
    return table(["tool", "seconds", "peak GB", "times the copy"], rows)
