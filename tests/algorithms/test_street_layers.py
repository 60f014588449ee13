"""Street layers as other sources draw and label them."""

import numpy as np
import pytest
import shapely

from spatial_gnn import algorithms as sg
from spatial_gnn.algorithms.runtime import limits
from spatial_gnn.algorithms.streets.networkoptions import ONE_WAY
from spatial_gnn.algorithms.streets.selection import select_streets

ORIGIN, UTM = np.array([500_000, 4_500_000]), "EPSG:32618"
ROAD = [(0, 0), (100, 0), (200, 0)]


def streets(lines, **text):
    return sg.layer([shapely.linestrings(np.array(line) + ORIGIN) for line in lines], UTM, text=text)


def counts(lines, **joining):
    return tuple(sg.street_graph(streets(lines), joining=sg.JoiningOptions(**joining)).figures.values())


def kept(choice, **text):
    rows = len(next(iter(text.values())))
    return np.flatnonzero(select_streets(streets([ROAD] * rows, **text), choice)).tolist()


@pytest.mark.parametrize("join_crossings", [False, True])
@pytest.mark.parametrize("vertex", [(100.01, 0.01), (100.03, 0), (100, -0.02)])
def test_vertices_within_the_tolerance_are_one_junction(vertex, join_crossings):
    assert counts([ROAD, [(vertex[0], -100), vertex, (vertex[0], 100)]], join_crossings=join_crossings) == (5, 4)


def test_a_wide_tolerance_joins_vertices_only_where_lines_cross():
    crossing = [(100.3, -100), (100.3, 0.3), (100.3, 100)]
    assert (counts([ROAD, crossing]), counts([ROAD, crossing], tolerance=1.0)) == ((4, 2), (5, 4))
    assert counts([ROAD, [(0, 50), (100, 0.5), (200, 50)]], tolerance=1.0) == (4, 2)


def test_a_finely_drawn_curve_keeps_its_length():
    angles = np.linspace(0, np.pi, 400)
    result = sg.street_graph(streets([np.column_stack([np.cos(angles), np.sin(angles)])]))
    assert result.tables["SEGMENTS"].columns["length_m"] == pytest.approx([np.pi], rel=1e-3)


def test_noding_that_would_not_fit_in_memory_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "free_memory", lambda: 4 * 10**9)
    with pytest.raises(sg.InputError, match="where the lines meet.*GB"):
        counts(np.random.default_rng(0).uniform(0, 5000, (8000, 2, 2)))


def test_joining_crossings_is_advised_only_for_a_layer_that_is_not_noded(caplog):
    side_streets = [[(x, 0), (x, 50)] for x in (100, 200, 300)]
    counts([[(x, 0) for x in range(0, 500, 100)], *side_streets, [(50, -50), (50, 50)]])
    assert "JOIN_CROSSINGS" not in caplog.text
    counts([[(0, y), (400, y)] for y in (100, 200)] + [[(x, 0), (x, 300)] for x in (100, 200)])
    assert "JOIN_CROSSINGS" in caplog.text


def test_overtures_roads_are_filtered_as_openstreetmaps_are():
    overture = {
        "subtype": ["road", "road", "road", "road", "rail", "rail", "water", "road"],
        "class": ["residential", "unknown", "footway", "footway", "subway", "unknown", "", "residential"],
        "subclass": ["", "", "", "sidewalk", "", "", "", ""],
        "access_restrictions": [*[""] * 7, '[{"when": {"recognized": ["as_private"], "mode": null}}]'],
    }
    assert (kept("Drivable", **overture), kept("Walkable", **overture)) == ([0, 1], [0, 1, 2])
    assert kept("Drivable", **{"class": ["residential", "footway"]}) == [0]


def test_an_official_field_called_class_filters_nothing():
    assert kept("Drivable", **{"class": ["primary", "local", "collector"]}) == [0, 1, 2]


def test_a_street_and_its_separate_pavement_are_not_both_walked():
    highway = ["residential", "footway", "footway"]
    assert kept("Walkable", highway=highway, footway=["", "sidewalk", ""]) == [0, 2]
    tags = ['"sidewalk:both"=>"separate"', '"footway"=>"sidewalk"', ""]
    assert kept("Walkable", highway=highway, other_tags=tags) == [1, 2]  # as OSMnx's filter has it
    assert kept("Drivable", highway=highway, other_tags=tags) == [0]


@pytest.mark.parametrize("codes", [["T", "F", "F"], ["Y", "N", "N"], ["FT", "B", ""], ["TF", "", ""], ["F", "B", "B"]])
def test_one_way_codes_are_read_by_the_company_they_keep(codes):
    star = streets([[(0, 0), end] for end in ((10, 0), (0, 20), (-40, 0))], **{ONE_WAY: codes})
    assert set(sg.street_metrics(star).tables["JUNCTIONS"].columns["m"].tolist()) == {5}


def test_each_further_radius_gives_what_its_own_run_does():
    ticks = range(0, 700, 100)
    town = streets([[(x, y) for x in ticks] for y in ticks] + [[(x, y) for y in ticks] for x in ticks])
    both = sg.street_metrics(town, sg.MetricsOptions.of(radii="150; 250 m")).tables["JUNCTIONS"]
    alone = sg.street_metrics(town, sg.MetricsOptions.of(radius=250.0)).tables["JUNCTIONS"]
    for name in ("n", "circuity_avg", "betweenness_egograph", "near_edge"):
        assert both.columns[f"{name}_250"].tolist() == alone.columns[name].tolist()
    assert both.aliases["circuity_avg_250"] == "Circuity, within 250 m" and both.aliases.keys() == both.columns.keys()
    with pytest.raises(sg.InputError, match="RADII"):
        sg.MetricsOptions.of(radii="1,000")
