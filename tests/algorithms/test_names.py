"""Profiles, names and pen portraits."""

import dataclasses

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spatial_gnn.algorithms import InputError
from spatial_gnn.algorithms.learning.description import describe_tiers, name_columns, profiles_table
from spatial_gnn.algorithms.learning.legend import Legend, legends_to_facts, read_legends
from spatial_gnn.algorithms.learning.wording import terms_for

SOCIAL, OWNED = "Tenure of household: Social rented", "Tenure of household: Owned"
TERRACED, DETACHED = "Accommodation type: Terraced", "Accommodation type: Detached"


def term(title, field="v"):
    return terms_for([field], [title], np.array([[10.5], [60.5]]))[0]


def described(means, titles, codes=None, **more):
    """Twenty areas around each row of `means`."""
    values = np.repeat(np.array(means, float), 20, axis=0)
    values += np.random.default_rng(0).uniform(0, 1, values.shape)
    codes = codes or {"class": range(1, len(means) + 1)}
    columns = {field: np.repeat(list(each), 20) for field, each in codes.items()}
    return describe_tiers(columns, values, [f"pct_{i}" for i in range(len(titles))], titles, **more)


@pytest.mark.parametrize(
    ("title", "words"),
    [
        ("Tenure of household: Owned: Owns outright", "outright owners"),
        ("Household size: 1 person in household; measures: Value", "one-person households"),
        ("Number of bedrooms: 3 bedrooms", "three-bedroom homes"),
        ("Occupation (current): 8. Process, plant and machine operatives", "plant and machine operatives"),
        ("National Statistics Socio-economic Classification (NS-SEC): L15 Full-time students", "students"),
        ("Whole house or bungalow: Terraced (including end-terrace)", "terraced houses"),
        ("Age 20 to 24", "people aged 20 to 24"),
        ("Estimate!!Total:!!Renter occupied", "renters"),
        ("Percent!!EDUCATIONAL ATTAINMENT!!Population 25 years and over!!Bachelor's degree or higher", "graduates"),
        ("Estimate!!Total:!!Car, truck, or van:!!Drove alone", "car commuters"),
        ("pct_high_school", "high-school graduates"),
        ("pct_tenure_of_social_rented", "social renters"),
        ("r2_pct_number_of_no_cars_or_vans_in", "households with no car"),
        # A category that is narrowed or negated keeps its own words.
        ("Unemployed: Age 16 to 24", "unemployed: age 16 to 24"),
        ("Estimate!!Total:!!Renter occupied:!!No vehicle available", "renter occupied: no vehicle available"),
        ("Not living in a couple: Married", "not living in a couple: married"),
        ("pct_not_retired", "not retired"),
        ("Logement: Propriétaires", "logement: propriétaires"),
    ],
)
def test_headers_become_phrases(title, words):
    assert term(title).words == words


def test_origins_are_recognised_in_headers_of_many_kinds():
    origins = "United Kingdom|Religion: Not answered|Asian/Asian British: Indian|pct_white|eth_Arab|Pct_Img|ts0300005"
    origins += "|Estimate!!Total:!!Hispanic or Latino|Part des étrangers|Ausländeranteil|Población extranjera|bornUK"
    assert [title for title in origins.split("|") if not term(title, title).sensitive] == []
    others = "White-collar workers|Black carbon|Birth rate|Travel to work: Train|pct_terraced|ts0540007|Mixed use"
    assert [title for title in others.split("|") if term(title, title).sensitive] == []


def test_names_are_whole_phrases_and_origins_stay_in_the_portrait():
    means = [[60, 20, 55, 5, 70], [5, 85, 5, 60, 5], [20, 50, 25, 25, 5]]
    (tier,) = described(means, [SOCIAL, OWNED, TERRACED, DETACHED, "Religion: Hindu"])
    assert [set(name.lower().split("; ")) for name in tier.legend.names[:2]] == [
        {"social renters", "terraced houses"},
        {"homeowners", "detached houses"},
    ]
    assert "Hindu" not in " ".join(tier.legend.names)
    assert "social renters (61% against 29%" in tier.portraits[0]
    assert "Hindu residents (7" in tier.portraits[0]


def test_origins_name_a_class_that_nothing_else_marks():
    (tier,) = described([[30, 70], [5, 5], [55, 5]], [SOCIAL, "Religion: Hindu"])
    assert tier.legend.names == ["Hindu residents", "Fewer social renters", "Social renters"]


def test_a_minority_is_not_said_to_be_the_class():
    (tier,) = described([[12], [2]], ["Economically active: Unemployed"])
    assert tier.legend.names == ["More unemployed people", "Fewer unemployed people"]


def test_a_measure_has_its_unit():
    values = np.repeat([[8000.0], [1000]], 5, axis=0)
    title = "Population Density: Persons per square kilometre; measures: Value"
    (tier,) = describe_tiers({"class": np.repeat([1, 2], 5)}, values, ["density"], [title])
    assert tier.legend.names == ["High population density", "Low population density"]
    assert "(8,000 persons per square kilometre against 4,500 overall)" in tier.portraits[0]


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(1, 4), st.integers(2, 14), st.integers(0, 999))
def test_names_are_distinct_and_true(width, classes, seed):
    means = np.random.default_rng(seed).integers(0, 5, (classes, width)) * 20
    (tier,) = described(means, list("wxyz"[:width]))
    assert len({frozenset(name.lower().split("; ")) for name in tier.legend.names}) == classes
    for name, row in zip(tier.legend.names, tier.profiles.means - tier.profiles.overall):
        for phrase in name.partition(" (")[0].lower().split("; "):
            assert phrase == "near the average" or ("high" in phrase) == (row["wxyz".index(phrase[-1])] > 0)


def test_every_tier_is_profiled_by_people():
    random = np.random.default_rng(1)
    frame = pd.DataFrame({"top": random.integers(1, 12, 400), "x": random.random(400), "people": random.random(400)})
    frame["sub"] = frame.top.astype(str) + random.choice(["a", "b"], 400)
    frame.loc[:20, "x"] = np.nan
    codes = {"class": frame.top.to_numpy(), "class_2": frame["sub"].to_numpy(str)}
    tiers = describe_tiers(codes, frame[["x"]].to_numpy(), ["x"], ["x"], frame.people.to_numpy())
    known = frame.dropna()
    for row in pd.DataFrame(profiles_table(tiers).columns).to_dict("records"):
        inside = frame[frame["top" if row["tier"] == 1 else "sub"].astype(str) == row["code"]]
        mean = np.average(inside.dropna().x, weights=inside.dropna().people)
        assert (row["class"], row["areas"]) == (inside.top.iloc[0], len(inside))
        assert (row["mean"], row["population"]) == pytest.approx((mean, inside.people.sum()))
        assert row["index"] == pytest.approx(100 * mean / np.average(known.x, weights=known.people))
    names = dict(zip(tiers[1].legend.codes, tiers[1].legend.names))
    assert name_columns(tiers)["class_2_name"].tolist() == [names[code] for code in frame["sub"]]
    assert len(set(tiers[1].legend.colours)) == 22


def test_a_subclass_is_named_for_its_own_values():
    codes = {"class": [1, 1, 2, 2], "class_2": ["1a", "1b", "2a", "2b"]}
    means = [[70, 60, 5], [5, 60, 5], [5, 5, 60], [5, 5, 20]]
    _, lower = described(means, [SOCIAL, TERRACED, DETACHED], codes)
    assert lower.legend.names[0].startswith("Social renters")
    assert "Social renters" not in lower.legend.names[1]


def test_a_class_with_no_people_has_a_profile_and_negative_people_are_refused():
    (tier,) = described([[60], [5]], [SOCIAL], population=np.repeat([0.0, 10], 20))
    assert tier.profiles.means[0, 0] == pytest.approx(60.5, abs=0.3)
    assert tier.profiles.shares.tolist() == [0, 100]
    with pytest.raises(InputError, match="negative"):
        described([[60], [5]], [SOCIAL], population=np.repeat([-9.0, 10], 20))


def test_earlier_names_stay_if_given_or_still_true():
    titles = [SOCIAL, TERRACED, DETACHED]
    (first,) = described([[60, 5, 5], [5, 60, 5], [5, 5, 60]], titles)
    earlier = read_legends(legends_to_facts([first.legend.renamed({"1": "The estates", "2": first.legend.names[1]})]))
    assert earlier[0].given == [True, False, False]
    (second,) = described([[5, 5, 5], [60, 5, 5], [5, 40, 70]], titles, earlier=earlier)
    assert second.legend.names[0] == "The estates"
    assert second.legend.names[1].startswith("Social renters")
    assert second.legend.names[2] == first.legend.names[2]
    assert second.legend.given == [True, False, False]


def test_names_of_format_1_are_judged_by_their_words():
    names = ["High Terraced, low Detached", "High rises, low rents", "Low Detached"]
    earlier = Legend.from_facts([{"name": name, "colour": "#000000"} for name in names])
    (tier,) = described([[60, 5, 5], [5, 60, 5], [5, 5, 60]], [SOCIAL, TERRACED, DETACHED], earlier=[earlier])
    assert tier.legend.given == [False, True, True]
    assert tier.legend.names[0].startswith("Social renters")
    assert tier.legend.names[1:] == names[1:]


def test_saved_legends_keep_classes_that_have_no_area():
    saved = dataclasses.replace(Legend.named(["A", "B", "C"]), colours=["#000001", "#000002", "#000003"])
    top, lower = described([[60], [5]], [SOCIAL], {"class": [1, 3], "class_2": ["1a", "3b"]}, saved=[saved])
    assert top.legend == saved
    assert top.profiles.sizes.tolist() == [20, 0, 20]
    assert lower.legend.labels == ["1a: Social renters", "3b: Fewer social renters"]
