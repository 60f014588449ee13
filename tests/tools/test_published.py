"""Published values, and the project's own targets, on the reference layers."""

import csv
import itertools

import numpy as np
import pytest
from toolkit import TEMP, by, column, run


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


def hidden_estates(output, field, least, tier):
    """Areas with at least `least` per cent of social renting, in a class that has less of it than the average area."""
    renting, labels = np.array(column(output, field)), np.unique(column(output, tier), return_inverse=True)[1]
    return (renting >= least) & ((np.bincount(labels, renting) / np.bincount(labels))[labels] < renting.mean())


def check_misfits(output, field, least):
    misfit = np.array(column(output, "misfit"), bool)
    assert misfit.mean() <= 0.15 and misfit[hidden_estates(output, field, least, "class")].mean() >= 0.6
    assert np.median(np.array(column(output, "certainty"))[misfit]) <= 0.5


def test_london_with_defaults(data):
    results = run("classify", INPUT=data("london_2021_rates"), FIELD_PATTERN="ts*", TIERS=2, OUTPUT=TEMP)
    assert results["CLUSTERED"] >= 85 and results["SED"] <= 107
    check_misfits(results["OUTPUT"], "ts0540007", 50)
    assert hidden_estates(results["OUTPUT"], "ts0540007", 50, "class_2").sum() <= 200


@pytest.mark.slow
def test_london_at_the_papers_cohesion(data):
    results = run("classify", INPUT=data("london_2021_rates"), FIELD_PATTERN="ts*", COHESION=0.88)
    assert results["CLUSTERED"] >= 92.5 and results["SED"] <= 111.0


def test_leicestershires_hidden_estates_are_misfits(data):
    results = run("classify", INPUT=data("leicestershire_2021_rates"), FIELD_PATTERN="pct_*", CLASSES=7, OUTPUT=TEMP)
    check_misfits(results["OUTPUT"], "pct_tenure_of_social_rented", 40)


@pytest.mark.parametrize(
    ("name", "sed", "clustered"), [("se_england_lsoa_2011", 84, 85), ("leicestershire_oa_2011", 114, 78)]
)
def test_the_network_holds_on_other_layers(percentages, name, sed, clustered):
    results = run("classify", **percentages(name), DESIGN="d1", REFINE=False)
    assert results["SED"] <= sed and results["CLUSTERED"] >= clustered


@pytest.mark.parametrize("borough", ["Oadby and Wigston", "Melton", "Leicester"])
def test_a_single_borough_has_no_dwindled_class(percentages, borough):
    given = percentages("leicestershire_oa_2011")
    given["INPUT"].setSubsetString(f"LAD11NM = '{borough}'")
    ours, plain = (run("classify", **given, METHOD=method, OUTPUT=TEMP) for method in ("NAGAE", "k-means"))
    smallest, of_k_means = (np.bincount(column(each["OUTPUT"], "class"))[1:].min() for each in (ours, plain))
    assert smallest >= min(3, of_k_means) and ours["CLUSTERED"] > plain["CLUSTERED"] + 10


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
