import numpy as np
import pytest
from qgis.core import QgsProcessingException
from toolkit import TEMP, box, column, grid, grid_parts, layer, names, point, run

NETWORKS = ["GCN", "GraphSAGE", "GAT", "GIN"]


@pytest.mark.parametrize("shape", [lambda i: box(i, 0, i + 1, 1), lambda i: point(i, 0)])
def test_a_row_with_no_target_keeps_its_own_prediction(shape):
    source = layer([shape(i) for i in range(6)], x=[1.0, 2, 3, 4, 5, 6], y=[2.0, None, 6, 8, 10, 12])
    output = run("predict", INPUT=source, TARGET="y", FIELDS="x", METHOD="OLS", OUTPUT=TEMP)["OUTPUT"]
    assert column(output, "predicted") == pytest.approx([2, 4, 6, 8, 10, 12], abs=1e-9)
    assert column(output, "residual") == pytest.approx([0, None, 0, 0, 0, 0], abs=1e-9)
    auto = run("predict", INPUT=source, TARGET="y", FIELDS="x", FOLDS=2, OUTPUT=TEMP)["OUTPUT"]
    assert None not in column(auto, "predicted")


def nonlinear(side=30):
    """A target that is a bent function of the neighbours' mean."""
    x = np.random.default_rng(0).normal(size=(side, side))
    sums, counts = (
        sum(np.roll(np.pad(v, 1), (i, j), (0, 1)) for i in (-1, 0, 1) for j in (-1, 0, 1))[1:-1, 1:-1]
        for v in (x, x * 0 + 1)
    )
    return layer(grid_parts(side)[0], x=x.ravel(), y=np.abs(sums / counts).ravel())


@pytest.mark.parametrize("method", NETWORKS)
def test_networks_learn_what_slx_cannot(method, tmp_path):
    given = {"INPUT": nonlinear(), "OUTPUT": TEMP}
    results = run(
        "predict",
        **given,
        TARGET="y",
        FIELDS="x",
        METHOD=method,
        FOLDS=2,
        HIDDEN=True,
        MODEL=tmp_path / "m.safetensors",
    )
    assert results["CV_SCORE"] > 0.25 > results["SLX_SCORE"]
    applied = run("applymodel", **given, MODEL=results["MODEL"])["OUTPUT"]
    assert all(column(applied, name) == column(results["OUTPUT"], name) for name in ("predicted", "lower", "hidden_64"))


@pytest.mark.parametrize("method", ["SLX", *NETWORKS])
def test_pure_noise_scores_no_better_than_chance(method):
    random = np.random.default_rng(1)
    source = grid(20, y=random.normal(size=400), coin=random.choice(["heads", "tails"], 400))
    given = {
        "INPUT": source,
        "FIELD_PATTERN": "a;b;c;y",
        "METHOD": method,
        "FOLDS": 3,
    }  # the target is among the fields
    assert run("predict", **given, TARGET="y")["CV_SCORE"] < 0.02
    assert run("predict", **given, TARGET="coin")["CV_SCORE"] < 0.57


@pytest.mark.parametrize("method", ["OLS", "GraphSAGE", "Auto"])
def test_a_text_target_is_classified_and_its_gaps_filled(method, tmp_path):
    truth = [["north", "<b>", "南", "x y"][quarter] for quarter in grid_parts()[1]["quarter"]]
    source = grid(sort=[("NA" if row % 2 else None) if row % 5 == 0 else name for row, name in enumerate(truth)])
    results = run(
        "predict",
        INPUT=source,
        TARGET="sort",
        FIELDS="a;b;c",
        METHOD=method,
        OUTPUT=TEMP,
        COEFFICIENTS=TEMP,
        REPORT=tmp_path / "r.html",
    )
    assert column(results["OUTPUT"], "predicted") == truth and results["CV_SCORE"] > 0.95
    chances = [column(results["OUTPUT"], name) for name in names(results["OUTPUT"]) if name.startswith("prob_")]
    assert len(chances) == 4 and np.sum(chances, axis=0) == pytest.approx(1)
    assert "&lt;b&gt;" in (tmp_path / "r.html").read_text(encoding="utf-8")


def test_a_second_layer_is_interpolated_with_no_fields(tmp_path):
    x, y = np.random.default_rng(0).uniform(0, 1200, (2, 150))
    gauges = layer([point(*xy) for xy in zip(x, y)], rain=500 + 100 * np.sin(x / 200) + y / 10)
    outputs = {"OUTPUT": TEMP, "SCORES": TEMP, "MODEL": tmp_path / "m.safetensors", "REPORT": tmp_path / "r.html"}
    results = run("predict", INPUT=gauges, TARGET="rain", PREDICT_ON=grid(), FOLDS=3, **outputs)
    east, north = np.indices((12, 12)).reshape(2, -1) * 100 + 50
    predicted = column(results["OUTPUT"], results["PREDICTED_FIELD"])
    assert predicted == pytest.approx(500 + 100 * np.sin(east / 200) + north / 10, abs=15)
    assert results["NEW_FIELDS"] == "predicted;lower;upper;unfamiliar" and "code" in names(results["OUTPUT"])
    assert column(results["SCORES"], "method") == ["Auto", "Attention", "Boosting", "Kriging", "SLX", "OLS"]
    assert "location of every known feature" in results["warnings"]
    assert "What location explains" in (tmp_path / "r.html").read_text(encoding="utf-8")
    assert (
        column(run("applymodel", INPUT=grid(), MODEL=results["MODEL"], OUTPUT=TEMP)["OUTPUT"], "predicted") == predicted
    )
    with pytest.raises(QgsProcessingException, match="has no field 'a'"):
        run("predict", INPUT=grid(), TARGET="b", FIELDS="a", PREDICT_ON=gauges)


def test_a_model_keeps_its_categories_and_its_graph(tmp_path):
    source = grid(side=12, sort=[f"s{quarter}" for quarter in grid_parts()[1]["quarter"]])
    given = {"TARGET": "a", "FIELDS": "b;sort", "METHOD": "SLX", "OUTPUT": TEMP}
    results = run("predict", INPUT=source, **given, MODEL=tmp_path / "m.safetensors")
    applied = run("applymodel", INPUT=source, MODEL=results["MODEL"], OUTPUT=TEMP)["OUTPUT"]
    assert results["CV_SCORE"] > 0.9 and column(applied, "predicted") == column(results["OUTPUT"], "predicted")
    centroids = layer([point(50 * i, 0) for i in range(20)], b=[20.0 + i for i in range(20)], sort=["s1"] * 20)
    with pytest.raises(QgsProcessingException, match="graph is Queen"):
        run("applymodel", INPUT=centroids, MODEL=results["MODEL"], OUTPUT=TEMP)
    for fields in ("predicted;residual", "residual"):
        with pytest.raises(QgsProcessingException, match="the target 'a' away"):
            run("predict", INPUT=results["OUTPUT"], **given | {"FIELDS": f"b;sort;{fields}"})


def test_the_task_follows_the_values_or_the_request():
    a = grid_parts()[1]["a"]
    given = {"FIELDS": "b;c", "METHOD": "OLS", "FOLDS": 0, "OUTPUT": TEMP}
    assert "residual" in run("predict", INPUT=grid(t=map(str, a)), TARGET="t", **given)["NEW_FIELDS"]
    assert "prob_3" in run("predict", INPUT=grid(), TARGET="quarter", TASK="Classification", **given)["NEW_FIELDS"]
    with pytest.raises(QgsProcessingException, match="at least 3"):
        run("predict", INPUT=grid(t=[None] * 144), TARGET="t", **given)


def test_the_report_ranks_what_matters_and_copies_get_no_estimate(tmp_path):
    columns = grid_parts()[1]
    source = grid(
        y=np.array(columns["b"]) * 3 + np.random.default_rng(0).normal(size=144), rest=100 - np.array(columns["a"])
    )
    results = run(
        "predict",
        INPUT=source,
        TARGET="y",
        FIELDS="a;b;c;rest",
        METHOD="OLS",
        COEFFICIENTS=TEMP,
        REPORT=tmp_path / "r.html",
    )
    assert column(results["COEFFICIENTS"], "term") == ["intercept", "a", "b", "c", "rest"]
    assert column(results["COEFFICIENTS"], "estimate")[-1] is None
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert (
        page.split("What it relies on")[1].split("<td")[1].split(">")[1] == "b</td"
        and "Moran" in page
        and "SLX" in page
    )


@pytest.mark.parametrize(
    ("parameters", "expected"),
    [
        ({}, [None, 2.5, 8, 4]),
        ({"STATISTIC": "Sum", "INCLUDE_SELF": True}, [1, 5, 12, 12]),
        ({"STATISTIC": "Minimum"}, [None, 1, 8, 4]),
        ({"STATISTIC": "Maximum", "ORDER": 2, "LOWER_ORDERS": True}, [4, 8, 8, 4]),
        ({"STATISTIC": "Standard deviation"}, [None, 4.5**0.5, None, None]),
        ({"ORDER": 2}, [4, 8, 1, None]),
    ],
)
def test_lags_leave_out_missing_neighbours(parameters, expected):
    row = layer([box(i, 0, i + 1, 1) for i in range(4)], v=[1.0, None, 4.0, 8.0])
    assert column(
        run("spatiallag", INPUT=row, FIELDS="v", OUTPUT=TEMP, **parameters)["OUTPUT"], "lag_v"
    ) == pytest.approx(expected)
