"""Districts from classed streets, and summaries over areas against GeoPandas."""

import geopandas
import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from spatial_gnn import algorithms as sg

ORIGIN, UTM = np.array([680_000, 5_000_000]), "EPSG:32631"


def grid(side=16):
    """The streets round blocks of 100 m, and the middle of each."""
    x, y = np.indices((side, side + 1)).reshape(2, -1) * 100
    along = np.stack([np.column_stack([x, y]), np.column_stack([x + 100, y])], axis=1)
    ends = np.concatenate([along, along[:, :, ::-1]])
    return shapely.linestrings(ends + ORIGIN), ends.mean(axis=1)


def drawn(features, least_area=25.0, **others):
    table = sg.districts(features, sg.DistrictOptions(least_area), **others).tables["OUTPUT"]
    return shapely.from_wkb(table.shapes.unpack()), table.columns


@pytest.mark.parametrize("crs", [UTM, "EPSG:4326"])
def test_two_halves_part_along_a_street_and_a_speck_is_absorbed(crs):
    lines, middles = grid()
    classes = np.where(middles[:, 0] <= 600, 1, 2)
    classes[np.abs(middles - 1200).max(axis=1) <= 100] = 3
    features = sg.layer(geopandas.GeoSeries(lines, crs=UTM).to_crs(crs), crs, text={"class": classes})
    polygons, columns = drawn(features)
    east, west = geopandas.GeoSeries(polygons, crs=crs).to_crs(UTM)
    assert columns["class"].tolist() == [2, 1] and 90 < columns["purity"].min() < 100
    assert columns["area_ha"] == pytest.approx([east.area / 1e4, west.area / 1e4], rel=1e-3)
    inside = shapely.box(*ORIGIN, *(ORIGIN + 1600))
    assert (west & inside).area == pytest.approx(600 * 1600, rel=1e-3)
    assert drawn(features, least_area=3.0)[1]["class"].tolist() == [2, 1, 3]


@settings(max_examples=10)
@given(st.integers(0, 10**6), st.sampled_from([0.0, 5.0, 30.0]), st.sampled_from(["lines", "network", "points"]))
def test_districts_are_a_clean_cover_whatever_the_order_of_rows(seed, least_area, given_as):
    random, lines = np.random.default_rng(seed), grid(12)[0]
    lines = lines[random.random(len(lines)) < 0.8]
    shapes = lines if given_as == "lines" else shapely.points(np.unique(shapely.get_coordinates(lines), axis=0))
    classes, order = random.choice(["a", "b", "c"], len(shapes)), random.permutation(len(shapes))
    network = sg.layer(lines, UTM) if given_as == "network" else None
    polygons, columns = drawn(sg.layer(shapes, UTM, text={"class": classes}), least_area, network=network)
    assert shapely.is_valid(polygons).all() and shapely.coverage_is_valid(polygons)
    assert columns["area_ha"].min() >= least_area
    whole = shapely.union_all(polygons)
    assert shapely.intersects(whole, shapes).all() and not whole.interiors
    first, second = shapely.STRtree(polygons).query(polygons)
    adjoin = (first != second) & (shapely.length(shapely.intersection(polygons[first], polygons[second])) > 0)
    assert (columns["class"][first] != columns["class"][second])[adjoin].all()
    again = drawn(sg.layer(shapes[order], UTM, text={"class": classes[order]}), least_area, network=network)[1]
    assert sorted(again["area_ha"]) == pytest.approx(sorted(columns["area_ha"]), abs=0.01)


@pytest.mark.parametrize("as_points", [False, True])
def test_shares_and_means_equal_an_overlay(as_points):
    random, lines = np.random.default_rng(0), grid(8)[0]
    shapes = shapely.centroid(lines) if as_points else lines
    values = {"kind": random.integers(1, 4, len(lines)), "pool_01": random.normal(size=len(lines))}
    frame = geopandas.GeoDataFrame(values, geometry=shapes, crs=UTM)
    circles = shapely.buffer(shapely.points(ORIGIN + [[200, 230], [610, 500], [5000, 0]]), 217)
    areas = geopandas.GeoDataFrame({"area": range(3)}, geometry=circles, crs=UTM)
    features = sg.layer(shapes, UTM, numbers=frame[["pool_01"]], text={"class": frame.kind})
    result = sg.districts(features, areas=sg.layer([*areas.to_crs(4326).geometry, None], 4326))
    columns = result.tables["OUTPUT"].columns
    for area, parts in frame.overlay(areas).groupby("area"):
        weights = np.ones(len(parts)) if as_points else parts.length
        shares = [100 * np.average(parts.kind == kind, weights=weights) for kind in (1, 2, 3)]
        assert [columns[f"share_{kind}"][area] for kind in (1, 2, 3)] == pytest.approx(shares, abs=1e-3)
        assert columns["pool_01_mean"][area] == pytest.approx(np.average(parts.pool_01, weights=weights), abs=1e-5)
        assert columns["main_class"][area] == np.argmax(shares) + 1
    assert np.isnan(columns["share_1"][2:]).all() and result.figures["EMPTY_AREAS"] == 2


def test_errors_say_what_to_do():
    lines = grid(2)[0]
    features = sg.layer(lines, UTM, text={"class": [1] * len(lines)})
    with pytest.raises(sg.InputError, match="Lower LEAST_AREA"):
        drawn(features)
    with pytest.raises(sg.InputError, match="Lower LEAST_AREA"):
        drawn(sg.layer(lines[:1], UTM, text={"class": [1]}))
    with pytest.raises(sg.InputError, match="same place"):
        sg.districts(features, areas=sg.layer([shapely.box(10, 10, 11, 11)], 4326))
