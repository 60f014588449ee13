"""Published values, and the project's own targets, on the reference layers."""

import csv
import itertools

import numpy as np
import pytest
from toolkit import TEMP, by, column, counts, opened, run


def rows_of(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def rand_index(first, second):
    table = np.histogram2d(first, second, [np.arange(1, 10)] * 2)[0]
    both, rows, columns, total = (
        (n * (n - 1)).sum() for n in (table, table.sum(0), table.sum(1), table.sum(keepdims=True))
    )
    return (both - rows * columns / total) / ((rows + columns) / 2 - rows * columns / total)


@pytest.fixture(scope="module")
def percentages(data):
    def prepared(name):
        results = run("prepare", INPUT=data(name), LOOKUP=data("oac2011_u_variables"), OUTPUT=TEMP)
        return {"INPUT": results["OUTPUT"], "FIELDS": results["VARIABLE_FIELDS"]}

    return prepared


def test_london_with_defaults(data):
    results = run("classify", INPUT=data("london_2021_rates"), FIELD_PATTERN="ts*")
    assert results["CLUSTERED"] >= 92.5 and results["SED"] <= 111.0


@pytest.mark.parametrize(
    ("name", "sed", "clustered"), [("se_england_lsoa_2011", 84, 85), ("leicestershire_oa_2011", 114, 78)]
)
def test_the_network_holds_on_other_layers(percentages, name, sed, clustered):
    results = run("classify", **percentages(name), REFINE=False)
    assert results["SED"] <= sed and results["CLUSTERED"] >= clustered


@pytest.mark.parametrize("borough", ["Oadby and Wigston", "Melton", "Leicester"])
def test_a_single_borough_has_no_dwindled_class(percentages, borough):
    given = percentages("leicestershire_oa_2011")
    given["INPUT"].setSubsetString(f"LAD11NM = '{borough}'")
    results = run("classify", **given, OUTPUT=TEMP)
    assert np.bincount(column(results["OUTPUT"], "class"))[1:].min() >= 3 and results["CLUSTERED"] > 75


@pytest.mark.slow
def test_seeds_agree(data, percentages):
    london = {"INPUT": data("london_2021_rates"), "FIELD_PATTERN": "ts*"}
    for given, least in ((london, 0.9), (percentages("se_england_lsoa_2011"), 0.8)):
        classes = [column(run("classify", **given, SEED=seed, OUTPUT=TEMP)["OUTPUT"], "class") for seed in (0, 7, 42)]
        assert min(rand_index(*pair) for pair in itertools.combinations(classes, 2)) >= least


def test_lyon_sfcm(data):
    fields = "Lden;NO2;PM25;VegHautPrt;Pct0_14;Pct_65;Pct_Img;TxChom1564;Pct_brevet;NivVieMed"
    for published in rows_of(data("lyon_sfcm_published"))[::7]:
        settings = {"METHOD": "SFCM", "CLASSES": 4, "FUZZINESS": 1.5, "ALPHA": published["alpha"], "MEMBERSHIPS": True}
        output = run("classify", INPUT=data("lyon_iris"), FIELDS=fields, OUTPUT=TEMP, **settings)["OUTPUT"]
        shares = np.array([column(output, f"member_0{number}") for number in range(1, 5)])
        assert np.square(shares).sum() / 506 == pytest.approx(float(published["Partition.coeff"]), abs=1e-3)
        assert -(shares * np.log(shares)).sum() / 506 == pytest.approx(float(published["Partition.entropy"]), abs=1e-3)


def test_londons_published_scores(data):
    published = rows_of(data("london_published_scores"))
    fields = [row["field"] for row in published]
    output = run(
        "evaluate", INPUT=data("london_oa_2011"), CLASS_FIELDS=fields, REFERENCE="LOAC_supgrp_cd", OUTPUT=TEMP
    )["OUTPUT"]
    assert len(published) == 29
    assert by(output, "field", "matching") == {row["field"]: int(row["matching"]) for row in published}
    wanted = {row["field"]: int(row["spatially_clustered"]) / 250.53 for row in published}
    assert by(output, "field", "clustered") == pytest.approx(wanted, abs=0.7)


def test_a_one_layer_gcn_reaches_guerrys_regression(data):
    given = {
        "INPUT": data("guerry85"),
        "TARGET": "instruction",
        "FIELDS": "commerce;crime_pers;donations",
        "FOLDS": 0,
        "OUTPUT": TEMP,
    }
    slx = column(run("predict", **given, METHOD="SLX", LAGS_ONLY=True, INCLUDE_SELF=True)["OUTPUT"], "predicted")
    gcn = column(
        run("predict", **given, METHOD="GCN", LAYERS=1, ACTIVATION="None", NORMALISATION="Row")["OUTPUT"], "predicted"
    )
    assert slx[:3] == pytest.approx([47.93, 18.11, 64.95], abs=0.005)
    assert gcn == pytest.approx(slx, abs=0.001)


@pytest.mark.parametrize(
    ("name", "junctions", "kilometres"),
    [
        ("columbus", 13_776, 3338),
        ("newport", 3674, 451),
        ("porto_alegre", 7752, 1409),
        ("newport_unfiltered", 3674, 451),
        ("columbus_osmnx_directed", 13_498, None),
        ("edinburgh_os_open_roads", 9213, None),
        ("salt_lake_city", 9529, None),
    ],
)
def test_junction_counts(data, name, junctions, kilometres):
    results = run("streetgraph", INPUT=data(name), SEGMENTS=TEMP)
    assert results["JUNCTION_COUNT"] == pytest.approx(junctions, rel=0.002)
    assert kilometres is None or sum(column(results["SEGMENTS"], "length_m")) / 1000 == pytest.approx(
        kilometres, rel=0.003
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "junctions"), [("liege", 12_210), ("porto", 50_642), ("aleppo", 28_585), ("delhi", 123_282)]
)
def test_junction_counts_with_all_lines(data, name, junctions):
    assert counts(opened(data(name)), STREETS="All")[0] == pytest.approx(junctions, rel=0.002)


@pytest.mark.parametrize("seed", [1, pytest.param(2, marks=pytest.mark.slow), pytest.param(3, marks=pytest.mark.slow)])
def test_liege_loss(data, seed):
    assert run("trainstreets", LAYERS=[data("liege")], SEED=seed)["TEST_LOSS"] <= 1.123


@pytest.mark.slow
def test_street_seeds_agree_in_a_fixed_orientation(data, tmp_path):
    maps = []
    for seed in (1, 2, 3):
        model = run("trainstreets", LAYERS=[data("columbus")], SEED=seed, MODEL=tmp_path / f"{seed}.safetensors")[
            "MODEL"
        ]
        junctions = run("embedstreets", INPUT=data("columbus"), MODEL=model, JUNCTIONS=TEMP)["JUNCTIONS"]
        pooled = np.array([column(junctions, name) for name in ("pool_01", "pool_02")], float).T
        pooled = pooled[~np.isnan(pooled[:, 0])]
        maps.append((pooled - pooled.mean(axis=0)) / np.linalg.norm(pooled - pooled.mean(axis=0)))
    # With no rotation allowed, this is at most the Procrustes R².
    assert min((first * second).sum() for first, second in itertools.combinations(maps, 2)) >= np.sqrt(0.9)
