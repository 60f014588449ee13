"""Whole runs on London beside QGIS's own plain copy of the layer, which is the least that a tool could take."""

from __future__ import annotations

from .layers import reference, scratch
from .measure import Run, ratio, seconds, table, tool, warm

REPEATS = 3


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


def rerun() -> str:
    """A first run with a warm worker, and then runs that change one setting."""
    layer = {"INPUT": reference("london_2021_rates"), "FIELD_PATTERN": "ts*", "OUTPUT": str(scratch() / "again.gpkg")}
    columns = []
    for inputs in (layer, layer | {"REPORT": str(scratch() / "again.html")}):
        times = [warm("classify", **inputs)]
        import processing

        for change in ({"COHESION": 0.7}, {"CLASSES": 7}):
            times.append(seconds(lambda given=inputs | change: processing.run("spatialgnn:classify", given), 1))
        columns.append(times)
    rows = zip(("the first run", "then with another `COHESION`", "then with other `CLASSES`"), *columns)
    return table(["`classify`", "seconds", "with its report"], [list(row) for row in rows])
