"""SpatialPredictor: its quality, its honesty about itself, and what it keeps."""

import geopandas
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn.base import clone
from sklearn.metrics import r2_score

from spatial_gnn import algorithms as sg
from spatial_gnn.algorithms.runtime.about import ROOT


def points(count, seed=0, **columns):
    """Random points in a square of 10 km, with x and y from 0 to 1, and normal a, b and noise."""
    random = np.random.default_rng(seed)
    x, y = random.random((2, count))
    values = dict(zip(("a", "b", "noise"), random.normal(size=(3, count))))
    where = geopandas.points_from_xy(4e5 + 1e4 * x, 3e5 + 1e4 * y, crs=27700)
    return geopandas.GeoDataFrame({"east": x, "north": y, **values, **columns}, geometry=where)


def hills(frame):
    return (np.sin(14 * frame["east"]) + np.cos(11 * frame["north"])).to_numpy()


def fit(frame, truth, hidden=False, fields=("a", "b"), **options):
    """The predictor, and its results for the hidden features."""
    target = np.where(hidden, None if truth.dtype.kind == "U" else np.nan, truth)
    predictor = sg.SpatialPredictor(**options).fit(frame, target, fields=fields)
    return predictor, {name: column.data[hidden] for name, column in predictor.predictions_.items()}


def scores(predictor):
    return dict(zip(predictor.scores_["method"], predictor.scores_["score"]))


@pytest.fixture(scope="module")
def auto():
    frame = points(1800)
    truth = (hills(frame) + frame["a"] * frame["b"] + 0.15 * np.exp(frame["a"] / 2) * frame["noise"]).to_numpy()
    hidden = np.arange(1800) % 3 == 0
    return frame, truth, hidden, *fit(frame, truth, hidden, folds=3)


def test_auto_beats_each_of_its_methods_and_knows_its_score(auto):
    _, truth, hidden, predictor, found = auto
    each = scores(predictor)
    assert each["Auto"] > max(each["Attention"], each["Boosting"]) - 0.002
    assert min(each["Attention"], each["Boosting"]) > each["Kriging"] + 0.03 > each["SLX"] + 0.5
    assert predictor.figures_["CV_SCORE"] == pytest.approx(r2_score(truth[hidden], found["predicted"]), abs=0.03)
    assert predictor.figures_["REGION_SCORE"] < predictor.figures_["CV_SCORE"] - 0.1
    assert np.nansum(predictor.scores_["weight"]) == pytest.approx(1)


def test_intervals_cover_and_widen_with_the_noise(auto):
    frame, truth, hidden, _, found = auto
    assert 0.87 < ((found["lower"] <= truth[hidden]) & (truth[hidden] <= found["upper"])).mean() < 0.94
    widths, a = found["upper"] - found["lower"], frame["a"].to_numpy()[hidden]
    assert widths[a > 1].mean() > 1.3 * widths[np.abs(a) < 0.5].mean()


def test_a_saved_model_gives_the_same_in_any_crs_and_says_what_it_holds(auto, tmp_path, caplog):
    frame, truth, hidden, predictor, _ = auto
    predictor.save(tmp_path / "m.safetensors")
    loaded, expected = sg.SpatialPredictor.load(tmp_path / "m.safetensors"), predictor.predictions_
    assert "location of every known feature" in caplog.text and loaded.get_params() == predictor.get_params()
    assert (loaded.predict(frame) == expected["predicted"]).all()
    assert expected["residual"].data[~hidden] == pytest.approx((truth - expected["predicted"].data)[~hidden])
    assert loaded.predict(frame.to_crs(4326)) == pytest.approx(expected["predicted"].data, abs=0.05)
    assert loaded.transform(frame[:9]).shape == (9, 64)
    assert not hasattr(clone(predictor), "model_")


def test_unfamiliar_features_are_flagged(auto):
    frame, _, _, predictor, found = auto
    odd = frame[:30].copy()
    odd.loc[0, "a"], odd.loc[1, ["a", "b"]] = 6, 3.2
    odd.loc[2, "geometry"] = odd.geometry[2:3].translate(9e4)[2]
    columns = predictor.apply(odd).columns
    assert np.flatnonzero(columns["unfamiliar"]).tolist() == [0, 1, 2] and found["unfamiliar"].mean() < 0.01
    assert (columns["upper"] - columns["lower"])[2] > 2 * np.median(found["upper"] - found["lower"])


@pytest.mark.parametrize(("method", "rival"), [("Attention", "Kriging"), ("GraphSAGE", "SLX")])
def test_an_untrained_network_is_just_its_rival(method, rival):
    frame = points(300)
    truth = (hills(frame) + frame["a"] * frame["b"]).to_numpy()
    trained, untrained = (scores(fit(frame, truth, method=method, folds=2, learning_rate=r)[0]) for r in (0.01, 1e-6))
    assert untrained[method] == pytest.approx(untrained[rival], abs=0.002)
    assert trained[method] > trained[rival] + 0.03


def test_noise_stays_unpredictable_even_through_twins():
    single = points(150)
    beside = single.set_geometry(single.translate(0.2))
    frame = geopandas.pd.concat([single, single, beside], ignore_index=True)
    truth, hidden = frame["noise"].to_numpy(), (np.arange(450) >= 390)
    predictor, _ = fit(frame, truth, hidden, folds=3)
    assert max(scores(predictor).values()) < 0.03
    assert stats.pearsonr(predictor.predictions_["predicted"], truth)[0] < 0.15


def test_a_features_own_target_changes_nothing_in_its_prediction():
    frame = points(120)
    truth = hills(frame) + frame["a"].to_numpy()
    swapped = truth.copy()
    first = fit(frame, truth, method="Attention", folds=0)[0]
    folds = np.empty(120, int)
    folds[first.trained_.layer.study.places.rows] = first.model_.predictor.folds
    # A swap keeps the target's mean and spread. The two are in one fold, and too far apart to be neighbours.
    pair = [np.argmin(np.where(folds == 0, sign * (frame["east"] + frame["north"]), 9)) for sign in (1, -1)]
    swapped[pair] = truth[pair[::-1]]
    second = fit(frame, swapped, method="Attention", folds=0)[0]
    before, after = (each.predictions_["predicted"].data for each in (first, second))
    assert after[pair] == pytest.approx(before[pair], abs=1e-5) and np.abs(after - before).max() > 0.05


def test_the_score_is_that_of_the_gaps_in_hand():
    frame = points(2400)
    waves = np.sin(60 * frame["east"]) * np.sin(60 * frame["north"]) * 2
    truth = (waves + frame["a"] + 0.2 * frame["noise"]).to_numpy()
    district = ((frame["east"] > 0.6) & (frame["north"] > 0.5)).to_numpy()
    found = []
    for hidden in (np.arange(2400) % 4 == 0, district):
        predictor, columns = fit(frame, truth, hidden, method="Kriging")
        found.append(r2_score(truth[hidden], columns["predicted"]))
        assert predictor.figures_["CV_SCORE"] == pytest.approx(found[-1], abs=0.04)
        assert 0.86 < ((columns["lower"] <= truth[hidden]) & (truth[hidden] <= columns["upper"])).mean() < 0.95
    assert found[0] > found[1] + 0.3


def test_class_probabilities_are_calibrated():
    frame = points(2000)
    chance = 1 / (1 + np.exp(-1.5 * hills(frame) - frame["a"].to_numpy() + 1))
    truth, hidden = np.where(np.random.default_rng(1).random(2000) < chance, "yes", "no"), np.arange(2000) % 2 == 0
    predictor, found = fit(frame, truth, hidden, folds=3)
    assert stats.linregress(found["prob_yes"], chance[hidden]).slope == pytest.approx(1, abs=0.1)
    assert np.abs(found["prob_yes"] - chance[hidden]).mean() < 0.09
    figures = predictor.figures_
    assert figures["BASELINE_SCORE"] == pytest.approx((truth[~hidden] == "no").mean(), abs=0.02)
    assert 0.65 < figures["BALANCED_ACCURACY"] < figures["CV_SCORE"]


@pytest.mark.parametrize("method", ["OLS", "Kriging"])
def test_percentages_stay_percentages(method):
    frame, hidden = points(300), np.arange(300) % 3 == 0
    truth = (50 + 60 * frame["a"] + 10 * frame["noise"]).clip(0, 100).to_numpy()
    found = fit(frame, truth, hidden, method=method)[1]
    assert (
        found["lower"].min() == 0 <= found["predicted"].min()
        and found["predicted"].max() <= found["upper"].max() == 100
    )
    assert fit(frame, truth, hidden, method=method, target_range="Any")[1]["lower"].min() < 0
    with pytest.raises(sg.InputError, match="TARGET_RANGE is 0 to 1"):
        fit(frame, truth, method=method, target_range="0 to 1")


def test_a_skewed_target_comes_back_unbiased_in_its_own_units():
    frame, hidden = points(900), np.arange(900) % 3 == 0
    mean = 1e5 * np.exp(0.6 * frame["a"] + 0.4 * hills(frame)).to_numpy()
    truth = mean * np.exp(0.5 * frame["noise"].to_numpy() - 0.125)
    logged, plain = (fit(frame, truth, hidden, method="Kriging", target_transform=t)[1] for t in ("Auto", "None"))
    assert logged["lower"].min() > 0 and (logged["predicted"] / mean[hidden]).mean() == pytest.approx(1, abs=0.05)
    assert r2_score(mean[hidden], logged["predicted"]) > r2_score(mean[hidden], plain["predicted"])


@pytest.mark.parametrize(
    ("name", "kind", "told"), [("t", str, {}), ("class", int, {}), ("n", int, {"categories": "n"})]
)
def test_codes_are_categories(name, kind, told):
    codes = np.arange(120) % 4
    frame = points(120, **{name: [kind(code) for code in codes]})
    truth = np.array([0, 9, -3, 4])[codes] + frame["noise"].to_numpy() / 2
    predictor = fit(frame, truth, fields=[name], method="OLS", **told)[0]
    assert (
        predictor.figures_["CV_SCORE"]
        > 0.95
        > fit(frame, truth, fields=[name], method="OLS", quantities=name)[0].figures_["CV_SCORE"] + 0.8
    )
    assert predictor.explain().effects[name].predicted[:, 0] == pytest.approx([0, 9, -3, 4], abs=0.3)
    assert predictor.apply(frame[:2].assign(**{name: [kind(1), kind(7)]})).columns["unfamiliar"].tolist() == [0, 1]


def test_a_table_of_text_gives_what_its_numbers_give():
    frame = points(80, rooms=np.arange(80) % 5, sold=[f"20{10 + row % 9}-06-01" for row in range(80)])
    frame["y"] = frame["rooms"] + np.arange(80) % 9 + frame["noise"] / 3
    as_text = frame.assign(**{name: frame[name].map(str) for name in ("rooms", "a", "y")})
    fits = [
        sg.SpatialPredictor(method="OLS").fit(each, "y", fields=["rooms", "a", "sold"]) for each in (frame, as_text)
    ]
    assert fits[0].figures_ == fits[1].figures_ and fits[0].figures_["CV_SCORE"] > 0.95


def test_the_explanation_finds_the_curve_and_the_place():
    frame = points(500)
    truth = (frame["a"] ** 2 + hills(frame) + frame["noise"] / 5).to_numpy()
    found = fit(frame, truth, method="Boosting", folds=0)[0].explain()
    curve = found.effects["a"]
    assert list(found.importance) == ["a", "b"] and abs(found.importance["b"]) < 0.02
    assert np.corrcoef(curve.predicted[:, 0], curve.values**2)[0, 1] > 0.97
    assert np.corrcoef(found.location["location"], hills(frame))[0, 1] > 0.9


def leaky(count=200):
    frame = points(count, size=np.random.default_rng(2).uniform(40, 200, count))
    shares = (100 * np.random.default_rng(3).dirichlet([9, 6, 5], count)).round()
    price = np.exp(10 + frame["a"])
    return frame.assign(
        price=price,
        cents=100 * price,
        log_price=np.log(price),
        per_metre=price / frame["size"],
        lag_price=frame["b"],
        owned=shares[:, 0],
        social=shares[:, 1],
        private=shares[:, 2],
        dear=np.where(price > 3e4, "yes", "no"),
        band=np.digitize(price, [1e4, 3e4]).astype(str),
        nearly=price * (1 + frame["noise"] / 30),
    )


@pytest.mark.parametrize(
    ("target", "culprits"),
    [
        ("price", ["cents"]),
        ("price", ["log_price"]),
        ("price", ["per_metre", "size"]),
        ("price", ["lag_price"]),
        ("owned", ["private", "social"]),
        ("dear", ["price"]),
        ("dear", ["band"]),
    ],
)
def test_fields_that_give_the_target_away_are_named(target, culprits):
    with pytest.raises(sg.InputError, match=f"the target '{target}' away") as caught:
        sg.SpatialPredictor(method="OLS").fit(leaky(), target, fields=["b", *culprits])
    assert all(f"'{name}'" in str(caught.value) for name in culprits) and "'b'" not in str(caught.value)
    sg.SpatialPredictor(method="OLS", folds=0, check_leaks=False).fit(leaky(), target, fields=culprits)


def test_a_strong_predictor_is_no_leak():
    assert sg.SpatialPredictor(method="OLS").fit(leaky(), "price", fields=["nearly"]).figures_["CV_SCORE"] > 0.99


@pytest.mark.parametrize("method", ["GCN", "GraphSAGE"])
def test_a_network_is_not_given_up_before_it_can_gain(method):
    counties = geopandas.read_file(ROOT / "resources/samples/midwest_counties.gpkg")
    truth, fields = counties["pct_adult_poverty"].to_numpy(), list(counties)[3:9]
    splits = np.random.default_rng(0).random((5, len(counties))) < 0.3

    def score(name):
        found = (fit(counties, truth, hidden, fields, method=name, folds=0)[1]["predicted"] for hidden in splits)
        return np.mean([r2_score(truth[hidden], values) for hidden, values in zip(splits, found)])

    assert score(method) > score("SLX") + 0.08


@pytest.mark.parametrize("given", [{"epochs": 10}, {"learning_rate": 1e-4}, {"patience": 1}, {"dropout": 0.5}])
def test_a_lone_layer_obeys_its_settings(given):
    frame = points(60)
    truth, usual = (
        (frame["a"] + frame["noise"]).to_numpy(),
        {"method": "GraphSAGE", "layers": 1, "folds": 0, "epochs": 60},
    )
    first, second = (fit(frame, truth, **each)[0].predictions_["predicted"] for each in (usual, usual | given))
    assert np.abs(first - second).max() > 0.01


@settings(max_examples=8)
@given(st.integers(3, 14), st.integers(0, 2), st.booleans(), st.integers(0, 99))
def test_any_small_layer_is_predicted_whatever_its_order(count, variables, is_class, seed):
    frame = points(count + 2, seed)
    frame.loc[count, "geometry"] = frame.geometry[0]
    truth = np.array(["a", "b", "c"])[np.arange(count + 2) ** 2 % 5 % 3] if is_class else frame["noise"].to_numpy()
    hidden, order = np.arange(count + 2) > count, np.random.default_rng(seed).permutation(count + 2)
    options = {"fields": ["a", "b"][:variables], "method": "Boosting", "folds": 2}
    first = fit(frame, truth, hidden, **options)[0].predictions_
    second = fit(frame.iloc[order], truth[order], hidden[order], **options)[0].predictions_
    for name in ["probability"] if is_class else ["predicted", "lower", "upper"]:
        assert np.isfinite(first[name]).all() and second[name].data == pytest.approx(first[name].data[order], abs=1e-6)
