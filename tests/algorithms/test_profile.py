"""The index of `profile` and its interval, against other calculations and by simulation."""

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import roc_auc_score

from spatial_gnn import algorithms as sg
from spatial_gnn.algorithms.geodemographics.penetration import Penetration

X, Y = 500_000, 5_000_000


def town(side=10):
    random, (x, y) = np.random.default_rng(0), np.indices((side, side)).reshape(2, -1) * 100
    columns = {
        "code": [f"E{row:05}" for row in range(side**2)],
        "kind": random.integers(0, 4, side**2),
        "people": random.integers(50, 500, side**2),
        "ward": [f"Ward {each // 300}" for each in x],
    }
    return gpd.GeoDataFrame(columns, geometry=shapely.box(X + x, Y + y, X + x + 100, Y + y + 100), crs=32631)


def points(xy, **columns):
    return gpd.GeoDataFrame(columns, geometry=shapely.points(np.array(xy, float) + [X, Y]), crs=32631)


def profiled(areas, records, table="OUTPUT", **more):
    result = sg.profile(areas, "kind", population="people", records=records, **more)
    return pd.DataFrame(result.tables[table].columns), result.figures


def test_the_index_and_its_interval_agree_with_geopandas_and_scipy():
    areas, records = town(), points(np.random.default_rng(1).beta(1, 2, (3000, 2)) * 1100)
    found, figures = profiled(areas, records.to_crs(4326))
    joined = records.sjoin(areas)
    counts, people = joined.groupby("kind").size(), areas.groupby("kind").people.sum()
    assert found["class"].tolist() == [0, 1, 2, 3]
    assert found["count"].tolist() == counts.tolist()
    assert found["population"].tolist() == people.tolist()
    assert found["share"].tolist() == pytest.approx((100 * counts / len(joined)).tolist())
    assert found["index"].tolist() == pytest.approx((100 * (counts / people) / (len(joined) / people.sum())).tolist())
    for row, count, share in zip(found.itertuples(), counts, people / people.sum()):
        low, high = stats.binomtest(count, len(joined)).proportion_ci(method="wilson")
        assert (row.index_low, row.index_high) == pytest.approx((100 * low / share, 100 * high / share))
    assert (figures["MATCHED"], figures["UNMATCHED"]) == (len(joined), 3000 - len(joined))
    area = roc_auc_score([1] * 4 + [0] * 4, [*found["index"]] * 2, sample_weight=[*counts, *people])
    assert figures["GINI"] == pytest.approx(2 * area - 1)

    each, _ = profiled(areas, records, "AREAS")
    assert each.actual.tolist() == joined.groupby("code").size().reindex(areas.code, fill_value=0).tolist()
    assert each.expected.tolist() == pytest.approx((areas.people * areas.kind.map(counts / people)).tolist())
    groups, _ = profiled(areas, records, "GROUPS", group_field="ward")
    make_up = areas.groupby(["ward", "kind"]).people.sum()
    assert groups.share.tolist() == pytest.approx((100 * make_up / make_up.groupby("ward").transform("sum")).tolist())


@pytest.mark.parametrize(("size", "spread"), [(60, 0), (2000, 0), (2000, 1)])
def test_the_interval_covers_the_true_index(size, spread):
    """With `spread`, records have lognormal amounts, which are larger in some classes."""
    random, base = np.random.default_rng(2), np.array([40.0, 30, 20, 10])
    chances, amounts = base * [0.5, 1, 1.5, 2], 1 + spread * np.array([0, 1, 0, 2])
    chances /= chances.sum()
    truth, covered = 100 * chances * amounts / (chances @ amounts) / (base / base.sum()), []
    for _ in range(400):
        labels = random.choice(4, size, p=chances)
        found = Penetration.of(base, labels, amounts[labels] * random.lognormal(0, spread, size), counted=False)
        covered.append((found.low <= truth) & (truth <= found.high))
    assert np.mean(covered, axis=0).min() > 0.92
    assert np.mean(covered) < 0.965


def test_a_random_list_is_told_apart_no_more_often_than_chance():
    random, base = np.random.default_rng(3), np.arange(1.0, 21)
    lists = [random.choice(20, 200, p=base / base.sum()) for _ in range(100)]
    found = [Penetration.of(base, labels, np.ones(200), counted=True) for labels in lists]
    assert np.mean([each.p <= 0.05 for each in found]) <= 0.1
    assert np.mean([each.gini for each in found]) == pytest.approx(found[0].chance_gini, rel=0.1)


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.integers(-1, 7), st.integers(-1, 7)), max_size=30), st.randoms())
def test_every_record_is_counted_once_in_any_order(halves, random):
    """Records lie on corners, on borders, inside and outside."""
    areas, xy = town(3), np.array([(1, 1), *halves]) * 50
    found, figures = profiled(areas, points(xy))
    inside = ((xy >= 0) & (xy <= 300)).all(axis=1)
    assert (found["count"].sum(), figures["UNMATCHED"]) == (inside.sum(), (~inside).sum())
    assert figures["ON_BORDER"] == (inside & np.isin(xy, [100, 200]).any(axis=1)).sum()
    shuffled = areas.iloc[random.sample(range(9), 9)]
    assert profiled(shuffled, points(xy[::-1]))[0].equals(found)


def test_codes_summed_or_not_give_what_points_give():
    areas, records = town(), points(np.random.default_rng(1).uniform(0, 1000, (900, 2)))
    codes = records.sjoin(areas).code.str.lower().rename("area").to_frame().assign(name="someone")
    expected, _ = profiled(areas, records)
    pd.testing.assert_frame_equal(profiled(areas, codes)[0], expected)
    summed = codes.groupby("area").size().rename("n").reset_index()
    pd.testing.assert_frame_equal(profiled(areas, summed, weight_field="n")[0], expected)
    amounts, _ = profiled(areas, summed, weight_field="n", options=sg.ProfileOptions(weights="Amounts"))
    assert (amounts.index_low < expected.index_low - 5).all()
    # The unit of an amount changes nothing.
    pence, _ = profiled(areas, codes.assign(spend=100), weight_field="spend")
    assert pence.index_low.tolist() == pytest.approx(expected.index_low.tolist())


def test_records_outside_the_base_are_reported_and_change_no_rate():
    areas = town(2).assign(kind=["a", "b", None, "b"], people=[100, 300, 100, np.nan])
    xy = [(50, 50), (50, 150), (150, 50), (150, 150), (50, 50), (100, 50), (np.nan, np.nan)]
    found, figures = profiled(areas, points(xy, w=[1, 1, 1, 1, np.nan, 1, 1]), weight_field="w")
    assert found["count"].tolist() == [2, 1]
    assert found["index"].tolist() == pytest.approx([800 / 3, 400 / 9])
    fates = [figures[name] for name in ("MATCHED", "UNMATCHED", "OUTSIDE_BASE", "UNWEIGHTED", "ON_BORDER")]
    assert fates == [3, 1, 2, 1, 1]


def test_chosen_fields_are_profiled_by_people():
    areas = town().assign(x=np.arange(100) / 7, unwanted=np.arange(100) / 3)
    found, _ = profiled(areas, None, "PROFILES", fields=["x"])
    means = (areas.x * areas.people).groupby(areas.kind).sum() / areas.groupby("kind").people.sum()
    assert found["mean"].tolist() == pytest.approx(means.tolist())


def test_a_class_with_no_people_has_no_index():
    areas = town(2).assign(kind=list("abbc"), people=[0, 100, 100, 100])
    result = sg.profile(areas, "kind", population="people", records=points([(50, 50), (50, 150)]))
    columns = result.tables["OUTPUT"].columns
    assert columns["index"].tolist() == pytest.approx([np.nan, 75, 0], nan_ok=True)
    assert columns["index_low"][2] == 0 < columns["index_high"][2]
    assert b"no better than chance" in result.report()


@pytest.mark.parametrize(
    ("records", "more", "message"),
    [
        (points([(-900, -900)]), {}, "No record .* lies in an area"),
        (points([(50, 50)], w=[-1]), {"weight_field": "w"}, "negative weights"),
        (pd.DataFrame({"row": ["0", "1", "2"]}), {}, "LIST_KEY"),
        (pd.DataFrame({"c": ["LE1 7RH"]}), {"list_key": "c", "id_field": "code"}, "^(?!.*LE1).*E00000"),
        (pd.DataFrame({"shop": ["E00001"], "home": ["E00002"]}), {}, "Each of 'shop', 'home' .* LIST_KEY"),
        (pd.DataFrame({"c": ["Ward 0"]}), {"list_key": "c", "id_field": "ward"}, "repeats the codes"),
    ],
)
def test_a_list_that_cannot_be_placed_is_refused(records, more, message):
    with pytest.raises(sg.InputError, match=message):
        profiled(town(), records, **more)
