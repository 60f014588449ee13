"""The maps that reports share, judged by their pixels."""

import base64
import io

import numpy as np
import pyproj
import pytest
import shapely
from matplotlib.image import imread
from scipy import ndimage

from spatial_gnn import algorithms as sg
from spatial_gnn.algorithms.graphs.places import Places
from spatial_gnn.algorithms.reports.charts import place_map
from spatial_gnn.algorithms.reports.page import Page

COLOURS, LABELS = ["#ff0000", "#00ff00", "#c8c8c8"], ["<b>red</b>", "green", "no value"]


def mapped(geometries, crs, shades=None):
    places = Places.of(sg.layer(geometries, crs))
    shades = np.zeros(len(places), int) if shades is None else np.array(shades)[places.rows]
    return place_map(places, shades, COLOURS, "", LABELS)


def pixels(source, colour):
    image = imread(io.BytesIO(base64.b64decode(source.partition(",")[2])))
    return np.abs(image[..., :3] - colour).max(axis=2) < 0.1


def widest(mask):
    return max((box[1].stop - box[1].start for box in ndimage.find_objects(ndimage.label(mask)[0])), default=0)


@pytest.mark.parametrize("crs", [4326, 3857, 32632])
def test_the_scale_bar_is_true_on_the_ground(crs):
    """Ten kilometres at 60 degrees north, where Web Mercator doubles lengths, get a bar of 2 km."""
    local = pyproj.Transformer.from_crs("+proj=aeqd +lat_0=60 +lon_0=9", crs, always_xy=True)
    square = shapely.transform(shapely.box(-5000, -5000, 5000, 5000), local.transform, interleaved=False)
    source = mapped([square], crs).source
    assert widest(pixels(source, (0, 0, 0))) / widest(pixels(source, (1, 0, 0))) == pytest.approx(0.2, abs=0.005)


def test_the_scale_bar_hides_no_feature():
    source = mapped([shapely.box(500_000, 5_000_000, 509_000, 5_009_000)], 32632).source
    bar_rows, map_rows = (np.flatnonzero(pixels(source, colour).any(axis=1)) for colour in ((0, 0, 0), (1, 0, 0)))
    assert bar_rows.min() > map_rows.max()


def test_a_layer_with_no_crs_has_no_scale_bar():
    assert not pixels(mapped([shapely.box(0, 0, 900, 900)], None).source, (0, 0, 0)).any()


@pytest.mark.parametrize("shape", [lambda p: p, lambda p: p.buffer(20), lambda p: p.buffer(20).exterior])
def test_a_crowded_place_gets_an_inset(shape):
    random = np.random.default_rng(0)
    country, town = random.uniform(0, 50_000, (300, 2)), random.normal(9000, 400, (300, 2))
    features = [shape(point) for point in shapely.points(np.vstack([country, town]) + [500_000, 5_000_000])]
    picture = mapped(features, 32632, [0] * 300 + [1] * 300)
    assert pixels(picture.inset, (0, 1, 0)).sum() > 2 * pixels(picture.source, (0, 1, 0)).sum()
    assert not mapped(features[:300], 32632).inset


def test_the_legend_explains_grey_where_there_is_any_and_stays_text():
    boxes = [shapely.box(x, 0, x + 1, 1) for x in range(3)]
    assert [label for _, label in mapped(boxes, None, [0, 1, 1]).key] == LABELS[:2]
    page = Page("", "")
    page.pictures(mapped(boxes, None, [0, 1, -1]))
    text = page.render({}).decode()
    assert "no value" in text
    assert "&lt;b&gt;red" in text
