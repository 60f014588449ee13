"""Whole `qgis_process` runs on large layers, with the memory of QGIS and the worker added."""

from __future__ import annotations

import geopandas
import numpy as np
import pandas
import shapely

from .layers import reference, scratch
from .measure import Run, table, tool


def tiled(name: str, copies: int) -> str:
    """A layer laid side by side so many times, along its parallel."""
    frame, path = geopandas.read_file(reference(name)).to_crs(4326), scratch() / f"{name}_{copies}.gpkg"
    width = 1.05 * (frame.total_bounds[2] - frame.total_bounds[0])
    pandas.concat([frame.set_geometry(frame.translate(width * i)) for i in range(copies)], ignore_index=True).to_file(
        path
    )
    return str(path)


def scale() -> str:
    out, rows = scratch(), []

    def add(title: str, run: Run, base: Run | None = None) -> Run:
        growth = f"{run.seconds / base.seconds:.1f}x, {run.gigabytes / base.gigabytes:.1f}x" if base else ""
        rows.append([title, run.seconds, run.gigabytes, growth])
        return run

    def classify(path: str, pattern: str = "ts*", **more: object) -> Run:
        return tool(
            "classify", INPUT=path, FIELD_PATTERN=pattern, OUTPUT=out / "classes.gpkg", REPORT=out / "r.html", **more
        )

    def embed(path: str) -> Run:
        return tool(
            "embedstreets",
            INPUT=path,
            JUNCTIONS=out / "junctions.gpkg",
            OUTPUT=out / "lines.gpkg",
            REPORT=out / "r.html",
        )

    add(
        "`classify`, `england_oa_2011`: 171,372 x 29",
        classify(reference("england_oa_2011"), "persons;eth_*;grade_*;home_*;hours_*;house*;students*"),
    )
    london = add("`classify`, `london_2021_rates`: 23,913 x 167", classify(reference("london_2021_rates")))
    add("the same on a 2,099 m band", classify(reference("london_2021_rates"), GRAPH="Distance", DISTANCE=2099))
    add("the same tiled ten times: 239,130 x 167", classify(tiled("london_2021_rates", 10)), london)
    delhi = add("`embedstreets`, `delhi`: 123,288 junctions", embed(reference("delhi")))
    add("the same tiled ten times: 1.2 million junctions", embed(tiled("delhi", 10)), delhi)
    return table(["run, with all its layers and its report", "seconds", "peak GB", "growth in time, memory"], rows)


def detailed() -> str:
    """No reference layer is drawn in full detail, so London's LSOAs are given wavy borders, the same on both sides."""
    frame, rows = geopandas.read_file(reference("london_lsoa_2021_rates")).to_crs(27700), []
    wavy = shapely.transform(shapely.segmentize(frame.geometry, 1.5), lambda xy: xy + 0.3 * np.sin(xy[:, ::-1] / 2))
    for title, geometries in (("as it is", frame.geometry), ("with a vertex every 1.5 m", wavy)):
        frame.set_geometry(geometries, crs=27700).to_file(path := scratch() / "detailed.gpkg")
        layers = {"INPUT": path, "OUTPUT": scratch() / "copied.gpkg"}
        copy, graph = tool("savefeatures", provider="native", **layers), tool("buildgraph", **layers)
        classes = tool("classify", FIELD_PATTERN="pct_*", REPORT=scratch() / "r.html", **layers)
        vertices = f"{shapely.get_num_coordinates(geometries).mean():,.0f}"
        links = f"{graph.output['LINKS']:,}"
        rows.append([title, vertices, links, copy.seconds, graph.seconds, classes.seconds, classes.gigabytes])
    head = ["`london_lsoa_2021_rates`", "vertices in an area", "links", "QGIS's copy", "`buildgraph`", "`classify`"]
    return table([*head, "its peak GB"], rows)
