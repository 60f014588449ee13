"""`profile` on London, with a short list and with a million points, beside the same join in GeoPandas."""

from __future__ import annotations

from pathlib import Path

import geopandas as gpd
import numpy as np

from .layers import reference, scratch
from .measure import ratio, seconds, table, tool, warm


def _customers(areas: gpd.GeoDataFrame, count: int, path: Path) -> None:
    """Points in degrees, scattered around the areas in proportion to their people."""
    random = np.random.default_rng(0)
    homes = random.choice(len(areas), count, p=areas["persons"] / areas["persons"].sum())
    x, y = (areas.to_crs(27700).centroid.get_coordinates().to_numpy()[homes] + random.normal(0, 50, (count, 2))).T
    gpd.GeoDataFrame(geometry=gpd.points_from_xy(x, y), crs=27700).to_crs(4326).to_file(path, SPATIAL_INDEX="NO")


def _in_geopandas(areas: str, customers: Path) -> object:
    layer = gpd.read_file(areas, columns=["LOAC_grp_cd", "persons"])
    return gpd.read_file(customers).to_crs(layer.crs).sjoin(layer).groupby("LOAC_grp_cd").size()


def profile(sizes: tuple[int, ...] = (10_000, 1_000_000)) -> str:
    london, out, rows = reference("london_oa_2011"), scratch(), []
    areas = gpd.read_file(london, columns=["persons"])
    given = {"INPUT": london, "CLASS_FIELD": "LOAC_grp_cd", "POPULATION": "persons", "OUTPUT": out / "profile.csv"}
    for size in sizes:
        _customers(areas, size, customers := out / f"customers_{size}.gpkg")
        bare = given | {"LIST": customers}
        cold = tool("profile", **bare, REPORT=out / "profile.html")
        whole, ours = warm("profile", **bare, REPORT=out / "profile.html"), warm("profile", repeats=1, **bare)
        theirs = seconds(lambda customers=customers: _in_geopandas(london, customers), 1)  # type: ignore[misc]
        rows.append([f"{size:,}", cold.seconds, cold.gigabytes, whole, ours, theirs, ratio(theirs, ours)])
    heads = ["points", "`qgis_process`", "its peak GB", "warm", "warm, no report", "GeoPandas' join", "its time / ours"]
    return table(heads, rows)
