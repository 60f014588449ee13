"""The report of `classify`, as its client reads it."""

import html
import re

import numpy as np
import shapely

from spatial_gnn import algorithms as sg


def test_it_opens_with_the_map_covers_every_tier_and_ends_with_the_scores():
    random, (x, y) = np.random.default_rng(0), np.indices((14, 14)).reshape(2, -1)
    social = np.where(x < 7, 10, 60) + random.uniform(0, 10, 196)
    social[[30, 65]] = 70  # pockets, which smoothing hides
    numbers = {"pct_social_rented": social, "pct_flats": random.uniform(10, 20, 196) + social, "people": 100 + x}
    numbers["pct_social_rented"][0] = numbers["pct_flats"][0] = np.nan
    areas = sg.layer(shapely.box(x, y, x + 1, y + 1), numbers=numbers)
    settings = {"method": "k-means", "refine": True, "cohesion": 0.93, "population": "people", "title": "<Our> town"}
    result = sg.classify(areas, sg.ClassifyOptions.of(classes=2, tiers=2, subclasses=2, **settings))
    page, columns = result.report().decode(), result.tables["OUTPUT"].columns

    assert "<h1>&lt;Our&gt; town</h1>" in page
    text = html.unescape(re.sub(r"base64,[^\"]*", "", page))
    order = ["<img", "Not classified", "more social renters (6", "The subclasses", "Misfit", "What smoothing lost"]
    places = [text.index(words) for words in (*order, "Technical notes", "SED", "k-means on averaged")]
    assert places == sorted(places)
    for code, name in set(zip(columns["class_2"].compressed(), columns["class_2_name"].compressed())):
        assert f"<h3>{code}: {name}</h3>" in text
    assert f"{numbers['people'][(columns['class'] == 1).filled(False)].sum():,} people" in text
