import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from spatial_gnn import algorithms as sg

FIXED = sg.ChangeOptions(definitions="Kept from one model")


def table(classes, codes=None, **numbers):
    codes = codes or [f"E{row:03}" for row in range(len(classes))]
    return sg.layer([None] * len(classes), numbers=numbers, text={"code": codes, "class": classes})


def strips(edges, classes, crs="EPSG:32631", **columns):
    shapes = [shapely.box(500_000 + a, 5e6, 500_000 + b, 5e6 + 100) for a, b in zip(edges, edges[1:])]
    return gpd.GeoDataFrame({"class": classes, **columns}, geometry=shapes, crs="EPSG:32631").to_crs(crs)


def output(result):
    return {name: values.tolist() for name, values in result.tables["OUTPUT"].columns.items()}


@given(st.lists(st.tuples(st.sampled_from("ABC"), st.sampled_from("ABD")), min_size=1, max_size=25), st.randoms())
def test_transitions_are_a_cross_table_whatever_the_rows_order(pairs, random):
    before, after = map(list, zip(*pairs))
    order = random.sample(range(len(pairs)), len(pairs))
    shuffled = table([before[row] for row in order], [f"E{row:03}" for row in order])
    result = sg.change(shuffled, table(after), "class", sg.ChangeOptions(pair_classes="By code"), id_field="code")
    moves = result.tables["TRANSITIONS"].columns
    assert dict(zip(zip(moves["class_before"], moves["class_after"]), moves["areas"])) == dict(
        pd.Series(pairs).value_counts()
    )
    assert output(result)["class_before"] == before
    assert result.figures["CHANGED"] == sum(old != new for old, new in pairs) and result.figures["FIRM"] is None


def test_changed_boundaries_take_the_class_that_covered_most():
    before = strips([0, 100, 130, 160, 200, 300], [1, 2, 1, 1, 2], "EPSG:4326", code=list("abcde"))
    after = strips([0, 100, 200, 250, 290, 400], [2, 1, 2, 1, 1], code=list("avwxy"))
    for id_field, by_overlap in (("code", 3), (None, 4)):
        result = sg.change(before, after, "class", id_field=id_field)
        found = output(result)
        assert found["class_before"] == [1, 1, 2, 2, None] and found["class_after"] == [2, 1, 2, 1, 1]
        assert found["overlap"][:4] == pytest.approx([100, 70, 100, 100], abs=0.01)
        assert (result.figures["BY_OVERLAP"], result.figures["UNMATCHED"]) == (by_overlap, 1)
    assert b"Transition table" in result.report()


def two_classes(moves=(), city=0.0):
    """Fifty areas about 0 and fifty about 10, cut at 5 in both years. The first few make the given moves."""
    earlier = np.r_[np.linspace(-2, 2, 50), np.linspace(8, 12, 50)]
    later = earlier + city
    for row, (start, end) in enumerate(moves):
        earlier[row], later[row] = start, end
    return [table((1 + (values > 5)).tolist(), x=values) for values in (earlier, later)]


def test_firm_changes_are_told_from_near_ties():
    result = sg.change(*two_classes([(0, 10), (4.8, 5.2), (0, 5.2)]), "class", FIXED, id_field="code", fields=["x"])
    found = output(result)
    assert found["change"][:4] == ["Firm change", "Near tie", "Near tie", "Unchanged"]
    assert found["cause"][:4] == ["The area changed"] * 3 + [""]
    assert (result.figures["FIRM"], result.figures["NEAR_TIES"]) == (1, 2)


def test_certainty_tells_them_apart_where_there_are_no_variables():
    before, after = table([1, 1, 1, 2], certainty=[0.9, 0.1, 0.9, 1]), table([2, 2, 1, 2], certainty=[0.8, 0.9, 0, 1])
    assert output(sg.change(before, after, "class", id_field="code"))["change"][:3] == [
        "Firm change",
        "Near tie",
        "Unchanged",
    ]


def test_a_shift_of_the_whole_city_is_put_down_to_it():
    result = sg.change(*two_classes(city=4), "class", FIXED, id_field="code", fields=["x"])
    assert set(output(result)["cause"]) == {"", "The whole city changed"}
    assert (
        result.figures["ABSOLUTE_SHARE"] == result.figures["CHANGED_SHARE"] == 13
        and not result.figures["RELATIVE_SHARE"]
    )
    assert result.tables["SHIFTS"].columns["after"] == pytest.approx([9])
    assert set(result.tables["CLASSES"].columns["verdict"]) == {"Moved with the city"}


def test_redrawn_classes_are_told_from_areas_that_changed():
    values = np.linspace(0, 10, 100)
    before, after = (table((1 + (values > cut)).tolist(), x=values) for cut in (4, 6))
    result = sg.change(before, after, "class", id_field="code", fields=["x"])
    assert set(output(result)["cause"]) == {"", "The classes moved"} and result.figures["ABSOLUTE_SHARE"] == 0
    assert set(result.tables["CLASSES"].columns["verdict"]) == {"Moved on its own"}


def test_classes_that_were_numbered_separately_are_never_compared_by_code_unasked():
    before, after = table([1] * 20 + [2] * 20), table([2] * 19 + [1] * 21)
    with pytest.raises(sg.InputError, match="PAIR_CLASSES"):
        sg.change(before, after, "class", id_field="code")
    for how, changed in (("By shared areas", 1), ("By code", 39)):
        options = sg.ChangeOptions(pair_classes=how)
        assert sg.change(before, after, "class", options, id_field="code").figures["CHANGED"] == changed
    other_scheme = sg.change(before, table(["B"] * 19 + ["A"] * 19 + ["C"] * 2), "class", id_field="code")
    assert other_scheme.figures["CHANGED"] == 3 and b"paired by the areas" in other_scheme.report()


@pytest.mark.parametrize(
    ("after", "details", "message"),
    [
        (table([1] * 20, ["E000"] * 20), {"id_field": "code"}, "repeats the codes"),
        (table([1], ["W9x"]), {"id_field": "code"}, "share no codes"),
        (table([1] * 20), {}, "must be joined by code"),
        (table([1] * 20, x=np.linspace(0.1, 0.6, 20)), {"id_field": "code", "fields": ["x"]}, "same units"),
    ],
)
def test_bad_input_is_named(after, details, message):
    with pytest.raises(sg.InputError, match=message):
        sg.change(table([1] * 20, x=np.linspace(10, 60, 20)), after, "class", **details)
