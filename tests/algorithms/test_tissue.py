"""The design Tissue and the estimator StreetEncoder, on made-up towns of known form and on real cities."""

import dataclasses

import geopandas
import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import spatial
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import adjusted_rand_score

from spatial_gnn import algorithms as sg
from spatial_gnn.algorithms.learning.modelfile import ModelFile
from spatial_gnn.algorithms.runtime.about import ROOT
from spatial_gnn.algorithms.streets.designs import BUNDLED
from spatial_gnn.algorithms.streets.tissue.pooling import kernel_sums
from spatial_gnn.algorithms.streets.tissue.training import Lesson, pair_scores, score
from spatial_gnn.benchmarks import form, tissue
from spatial_gnn.benchmarks.layers import read

CRS, ORIGIN = "EPSG:32631", np.array([680_000, 5_000_000])
SAMPLE = ROOT / "resources/samples/coquimbo_streets.gpkg"


def grid(step, size=1500, left=0):
    xs = np.arange(0, size + 1, step)
    return [[(left + x, y) for y in xs] for x in xs] + [[(left + x, y) for x in xs] for y in xs]


def web(spacing, size=1200, left=0):
    """Irregular cells, as in an old town."""
    points = np.random.default_rng(0).uniform(0, size, (int((size / spacing) ** 2), 2))
    cells = spatial.Voronoi(points)
    edges = cells.vertices[[ends for ends in cells.ridge_vertices if min(ends) >= 0]]
    return list(edges[((edges > 0) & (edges < size)).all(axis=(1, 2))] + [left, 0])


def shapes(lines):
    return [shapely.LineString(np.add(line, ORIGIN)) for line in lines]


def town(lines, **text):
    return sg.layer(shapes(lines), CRS, text=text)


@pytest.fixture(scope="module")
def bundled():
    return sg.StreetEncoder.load("Tissue")


def at(mapped, x, y):
    """The measures and fields of the junction nearest to a point."""
    junction = np.linalg.norm(mapped.embedding.network.xy - ORIGIN - (x, y), axis=1).argmin()
    return {name: values[junction] for name, values in (mapped.measures | mapped.junctions()).items()}


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(1, 200), st.floats(1, 500), st.integers(0, 99))
def test_kernel_sums_equal_the_formula(count, radius, seed):
    rng = np.random.default_rng(seed)
    xy, places, values = rng.uniform(0, 600, (count, 2)), rng.uniform(-600, 1200, (50, 2)), rng.random((count, 3))
    weights = np.maximum(1 - spatial.distance.cdist(places, xy, "sqeuclidean") / radius**2, 0) ** 2
    np.testing.assert_allclose(kernel_sums(xy, values, places, radius), weights @ values, rtol=1e-4, atol=1e-6)


def test_a_grids_measures_are_those_of_geometry(bundled):
    found = at(bundled.embed(town(grid(100, 2000))), 1000, 1000)
    known = {"density": 20, "block_area": 1, "near_depth": 100, "far_depth": 100, "junctions": 5, "square_blocks": 1}
    assert {name: found[name] for name in known} == pytest.approx(known, rel=0.03)
    assert found["straightness"] > 0.95 and found["dead_ends"] == found["cul_de_sacs"] == found["curvature"] == 0


def test_a_dual_carriageway_is_one_street(bundled):
    xs = np.arange(0, 2001, 100)
    ys = np.sort([*xs[xs != 1000], 994, 1006])
    dual = [[(x, y) for y in ys] for x in xs] + [[(x, y) for x in xs] for y in ys]
    first, second = (at(bundled.embed(town(lines)), 1000, 1000) for lines in (grid(100, 2000), dual))
    for name in ("density", "block_area", "junctions", "crossroads"):
        assert second[name] == pytest.approx(first[name], rel=0.12)  # the blocks beside it are 6 m narrower


@pytest.mark.parametrize(
    ("lines", "name"),
    [
        (grid(100), "Street grid"),
        (web(70), "Compact small blocks"),
        (grid(300, 2400)[:9] + grid(300, 2400)[9::2], "Large plots"),
        ([[(0, 0), (600, 600), (3000, 900)]], "Open roads"),
    ],
)
def test_plain_cases_get_their_names(bundled, lines, name):
    found = at(bundled.embed(town(lines)), 600, 600)
    assert found["class_name"].startswith(name) and found["class_2"][:-1] == str(found["class"])
    assert 0 <= found["certainty"] <= 1


@pytest.mark.parametrize("degrees", [17, 45, 130])
def test_north_and_vertices_change_nothing_that_matters(bundled, degrees):
    lines, turn = np.array(web(110)), np.exp(1j * np.radians(degrees))
    turned = ((lines - 600) @ [1, 1j] * turn)[..., None].view(float) + 600
    first = bundled.embed(town(lines)).lines()
    second = bundled.embed(sg.layer(shapely.segmentize(shapes(turned), 7), CRS)).lines()
    assert np.mean(first["class"] == second["class"]) > 0.93
    assert np.abs(first["pool_01"] - second["pool_01"]).mean() < 0.03


def test_a_place_does_not_depend_on_streets_far_away(bundled):
    near = web(100)
    alone = bundled.transform(town(near))
    for left in (4000, 300_000):
        together = bundled.transform(town(near + grid(100, left=left)))[: len(near)]
        np.testing.assert_allclose(together, alone, atol=0.01)


def test_paths_take_the_class_of_their_place_and_rivers_take_none(bundled):
    streets, path = grid(100), [(710, 710), (790, 790)]
    kinds = ["residential"] * len(streets) + ["footway", "track", ""]
    mixed = town([*streets, path, [(5000, 0), (5100, 0)], path], highway=kinds)
    labels = bundled.predict(mixed)
    assert labels[-3] == labels[7] and labels[-2] > 0 and labels[-1] == 0
    np.testing.assert_allclose(bundled.transform(mixed)[: len(streets)], bundled.transform(town(streets)), atol=1e-5)


@pytest.mark.parametrize(("kind", "blind_ends", "counts"), [("footway", 1, 1), ("footway", 0, 0), ("pedestrian", 0, 1)])
def test_lanes_count_and_a_parks_paths_do_not(bundled, kind, blind_ends, counts):
    roads, paths = grid(600, 600), web(35, 600)
    paths += [[line[0], np.mean(line, axis=0) + 9] for line in paths[::2]] * blind_ends
    found = at(bundled.embed(town(roads + paths, highway=["primary"] * len(roads) + [kind] * len(paths))), 300, 300)
    assert (found["density"] > 25) == counts


def test_places_unlike_any_in_training_are_flagged(bundled):
    assert at(bundled.embed(town(grid(8, 500))), 250, 250)["unfamiliar"]
    assert bundled.embed(read(SAMPLE, text=["highway"])).junctions()["unfamiliar"].mean() < 0.05


def test_training_beats_the_untrained_network_in_another_part_of_the_city():
    city = geopandas.read_file(SAMPLE)
    north = city.bounds.miny > city.bounds.miny.median()
    encoder = sg.StreetEncoder(steps=100).fit(city[north], held_out=city[~north])
    blank = form.untrained(encoder).embed(city[~north]).embedding
    chance = score(
        pair_scores(Lesson.of(blank.sites, encoder.model_.scaler, 500), blank.at_sites.pooled, held_out=True)
    )
    assert encoder.training_.trials[1].scores.loss < chance.loss - 0.15


@pytest.mark.parametrize("design", ["Tissue", "Paper"])
def test_the_estimator_follows_scikit_learn(design, tmp_path):
    lines = grid(100, 900) + web(90, 900, left=1000)
    frame = geopandas.GeoDataFrame({"osm_id": range(len(lines))}, geometry=shapes(lines), crs=CRS)
    encoder = clone(sg.StreetEncoder(design=design, classes=2, steps=30))
    with pytest.raises(NotFittedError):
        encoder.predict(frame)
    encoder.fit(frame).save(tmp_path / "m.safetensors")
    loaded = sg.StreetEncoder.load(tmp_path / "m.safetensors")
    assert (loaded.design, loaded.classes, loaded.names_) == (design, 2, encoder.names_)
    assert loaded.predict(frame).tolist() == encoder.labels_.tolist() and set(encoder.labels_) >= {1, 2}
    np.testing.assert_allclose(loaded.transform(frame), encoder.embedding_, atol=1e-5)
    np.testing.assert_allclose(clone(encoder).fit(frame[::-1]).embedding_[::-1], encoder.embedding_, atol=1e-4)


def test_no_setting_is_ignored():
    assert sg.TrainOptions.of(circuity=True).design == "Paper"
    with pytest.raises(sg.InputError, match="Tissue has no use for 'GINE_LAYERS'"):
        sg.StreetEncoder(gine_layers=3).fit(town(grid(100)))
    with pytest.raises(sg.InputError, match="read streets alone"):
        sg.StreetEncoder(design="Paper").fit(town(grid(100)), buildings=footprints())
    for buildings, message in ((sg.layer([], CRS), "is empty"), (footprints(storeys=np.nan), "storeys")):
        with pytest.raises(sg.InputError, match=message):
            sg.embed_streets(town(grid(100)), buildings=buildings)
    model = sg.StreetEncoder(design="Geometric", steps=20, classes=2).fit(town(web(100))).model_
    assert (model.design.encoder.dimensions, model.design.encoder.angles) == (8, True)


def footprints(right=3000, **numbers):
    """On a 100 m grid: terraces west of x = 1500, and large sheds east of it."""
    corners = [(x, y) for x in range(0, right, 100) for y in range(0, 1500, 100)]
    terraces = [(x + d, y + 8, x + d + 10, y + 18) for x, y in corners if x < 1500 for d in range(10, 90, 10)]
    sheds = [(x + 20, y + 25, x + 80, y + 75) for x, y in corners if x >= 1500]
    boxes = shapely.box(*(np.array(terraces + sheds) + np.tile(ORIGIN, 2)).T)
    return sg.layer(boxes, CRS, numbers={name: np.full(len(boxes), value) for name, value in numbers.items()})


LONG_GRID = town(grid(100) + grid(100, left=1500))


def test_buildings_part_what_streets_cannot():
    buildings = footprints()
    result = sg.embed_streets(LONG_GRID, sg.EmbedOptions(classes=2), buildings=buildings)
    columns, sheds = result.tables["BUILDINGS_OUTPUT"].columns, np.arange(len(buildings)) >= 15 * 15 * 8
    assert adjusted_rand_score(sheds, columns["class"]) > 0.8 and columns["buildings_known"].all()
    assert "Building footprint" in result.report().decode()
    assert "large buildings" in columns["class_name"][-1] or "free-standing" in columns["class_name"][-1]


def test_ground_that_the_buildings_do_not_cover_is_unknown_and_not_empty():
    encoder = sg.StreetEncoder(classes=2, steps=40).fit(LONG_GRID, buildings=footprints())
    mapped = encoder.embed(LONG_GRID, buildings=footprints(right=1000))
    inside, beyond = at(mapped, 500, 700), at(mapped, 2300, 700)
    assert inside["buildings_known"] and inside["coverage"] == pytest.approx(0.08, rel=0.05)
    assert not beyond["buildings_known"] and np.isnan(beyond["coverage"]) and beyond["class"] > 0
    with pytest.raises(sg.InputError, match="learnt from building footprints"):
        encoder.predict(LONG_GRID)


def test_places_are_named_in_the_users_words_and_each_city_takes_its_own():
    xy = np.random.default_rng(0).uniform(0, (3000, 1500), (1500, 2))
    places = sg.layer(shapely.points(xy + ORIGIN), CRS, text={"use": np.where(xy[:, 0] < 1500, "Bakery", "garage")})
    encoder = sg.StreetEncoder(classes=3, steps=40).fit([town(web(100, left=50_000)), LONG_GRID], places=places)
    assert [bool(mapped.embedding.city.places) for mapped in encoder.maps_] == [False, True]
    assert "many 'bakery' places" in " ".join(encoder.names_.values())


@pytest.mark.parametrize("array", ["inputs/mean", "subcentres", "encoder/out.weight"])
def test_a_damaged_model_is_refused(array, tmp_path):
    file = ModelFile.load(BUNDLED["Tissue"])
    (path := tmp_path / "m.safetensors").write_bytes(
        dataclasses.replace(file, arrays=file.arrays | {array: file.arrays[array][1:]}).to_bytes()
    )
    with pytest.raises(sg.InputError, match="damaged"):
        sg.StreetEncoder.load(path)


def test_classes_survive_redrawing(bundled, data):
    city, twin = (read(data(name), text=["highway"]) for name in ("las_palmas", "las_palmas_simplified"))
    mapped = bundled.embed(city)
    assert tissue.kept(mapped, bundled.embed(twin), tissue.TWIN_METRES) >= 0.8
    assert tissue.kept(mapped, bundled.embed(tissue.jittered(city))) >= 0.95


def test_dharavis_lanes_are_a_class_of_their_own(bundled, data):
    mapped = bundled.embed(read(data("mumbai"), text=["highway"]))
    slums = geopandas.read_file(data("mumbai_labels")).make_valid().union_all()
    in_slum = shapely.intersects_xy(slums, mapped.embedding.network.xy)
    lanes = np.char.startswith(mapped.junctions()["class_name"], "Fine web of lanes")
    assert lanes[in_slum].mean() > 0.8 and in_slum[lanes].mean() > 0.7


@pytest.mark.slow
def test_two_seeds_agree():
    assert tissue.seed_agreement(read(SAMPLE, text=["highway"])) >= 0.9


@pytest.mark.slow
def test_the_bundled_model_beats_its_rivals_on_districts_that_it_never_saw(data):
    data("districts")
    rows = [line.split("|")[1:] for line in form.form().splitlines()[2:]]
    scores = {row[0].strip(): float(row[3]) for row in rows}
    ours = scores.pop("**`Tissue` as bundled**")
    assert ours >= 1.25 * scores["k-means on seven classic measures"] and ours > scores["k-means on Tissue's inputs"]
    assert ours > 1.1 * scores["the named kinds, on the untrained network"]
