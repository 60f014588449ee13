"""Tables as people make them for themselves. The right values come from the counts that each test makes."""

import numpy as np
import pytest
from test_census import AGE, CODES, HOMES, OWNED, PERSONS, PRIVATE, SOCIAL, TENURE, WHITE, N, prepare, share, table

from spatial_gnn import algorithms as sg


@pytest.mark.parametrize("rule", ["exclude", "unchanged"])
@pytest.mark.parametrize("name", ["homes", "private"])
def test_a_column_that_is_set_aside_still_shows_what_adds_up(rule, name):
    found = prepare(table(code=CODES, **TENURE), **{rule: name})
    assert found["pct_owned"] == share(OWNED, HOMES)
    assert (name in found) == (rule == "unchanged") and f"pct_{name}" not in found


def test_excluding_one_of_two_stated_totals_leaves_the_other():
    found = prepare(table(code=CODES, population=PERSONS, total=PERSONS + AGE, white=WHITE), exclude="total")
    assert found["pct_white"] == share(WHITE, PERSONS)


@pytest.mark.parametrize(
    "name",
    [
        "medage",
        "MEDHHINC",
        "popdens",
        "PctBA",
        "pc_degree",
        "life_expectancy",
        "travel_time_mins",
        "elevation_m",
        "income_2021",
        "ward_no",
    ],
)
def test_a_quantity_beneath_a_total_is_not_divided(name):
    even = 9000 + AGE[::-1]  # areas of one size give no hint that a column doesn't grow with them
    found = prepare(table(code=CODES, population=even, social_rent=SOCIAL, urban=(AGE > 35) * 1, **{name: AGE}))
    assert [field for field in found if field.startswith("pct_") and field != name] == ["pct_social_rent"]


def test_whole_percentages_beneath_a_total_are_not_divided_again():
    rates = {name: (100 * TENURE[name] / HOMES).round() for name in ("owned", "social", "private")}
    found = prepare(table(code=CODES, total_households=HOMES, **rates))
    assert found["VARIABLE_FIELDS"] == "owned;social;private" and (found["owned"] == rates["owned"]).all()


@pytest.mark.parametrize(("estimate", "margin"), [("{}E", "{}M"), ("E_{}", "M_{}"), ("{}", "{}moe")])
def test_margins_are_known_by_their_estimates(estimate, margin):
    estimates = {estimate.format(name): values for name, values in TENURE.items()}
    found = prepare(table(code=CODES, **estimates, **{margin.format(name): AGE for name in TENURE}))
    assert {found["roles"][margin.format(name)] for name in TENURE} == {"none"}


def test_a_stated_total_covers_only_its_own_unit_and_year():
    found = prepare(table(code=CODES, persons=PERSONS, white=WHITE, households_no_car=SOCIAL))
    assert found["VARIABLE_FIELDS"] == "pct_white" and found["UNDIVIDED"] == 1
    found = prepare(table(code=CODES, persons=PERSONS, households=HOMES, hh_owned=OWNED, children=SOCIAL))
    assert found["pct_hh_owned"] == share(OWNED, HOMES) and found["pct_children"] == share(SOCIAL, PERSONS)
    found = prepare(table(code=CODES, total_2011=HOMES, total_2021=HOMES + AGE, owned_2011=OWNED, owned_2021=SOCIAL))
    assert found["pct_owned_2011"] == share(OWNED, HOMES) and found["pct_owned_2021"] == share(SOCIAL, HOMES + AGE)


def test_a_fractional_count_with_no_total_is_no_variable():
    weighted = {name: 1.0173 * values for name, values in (TENURE | {"jobs": PERSONS}).items()}
    found = prepare(table(code=CODES, **weighted))
    assert found["VARIABLE_FIELDS"] == "pct_owned;pct_social;pct_private" and found["UNDIVIDED"] == 1


def test_a_few_rows_show_a_perturbed_sum_but_no_chance_one():
    random, areas = np.random.default_rng(0), table(code=CODES[:5])
    parts = {name: TENURE[name][:5] + random.integers(-3, 4, 5) for name in ("owned", "social", "private")}
    found = prepare(table(code=CODES[:5], homes=HOMES[:5], **parts), areas=areas)
    assert found["pct_owned"] == share(parts["owned"], HOMES[:5])
    for _ in range(30):
        unrelated = {f"v{top}": random.integers(100, top, 5) for top in (200, 250, 300, 400, 600, 900)}
        with pytest.raises(sg.InputError, match="can't be turned into percentages"):
            prepare(table(code=CODES[:5], **unrelated), areas=areas)


def test_a_long_table_with_a_stated_total_is_not_divided_by_its_sum():
    def long(labels, *counts, **more):
        return table(code=CODES * len(counts), tenure=np.repeat(labels, N), count=np.concatenate(counts), **more)

    beside = long(["Owned", "Social"], OWNED, SOCIAL, total=[*HOMES] * 2)
    for given in (beside, long(["All tenures", "Owned", "Private"], HOMES, OWNED, PRIVATE)):
        assert prepare(given)["pct_tenure_owned"] == share(OWNED, HOMES)
    with pytest.raises(sg.InputError, match="can't be turned into percentages"):
        prepare(long(["All homes", "Owned"], HOMES, OWNED))


def test_padded_numbers_are_codes_and_populations_are_not():
    padded = [f"{row + 1:02}" for row in range(N)]
    found = prepare(table(dep=padded, **TENURE), areas=table(code=padded[::-1]))
    assert found["pct_owned"] == share(OWNED[::-1], HOMES[::-1])
    people = 1000 + 7 * np.arange(N)
    with pytest.raises(sg.InputError, match="holds the areas' codes"):
        prepare(table(population=people, **TENURE), areas=table(code=CODES, population=people))


def test_the_census_apis_medians_are_not_divided_and_its_lone_counts_are_no_variables():
    medians = {
        "B19049_001E": 99 * PERSONS,
        "B19049_002E": 50 * WHITE,
        "B05004_001E": AGE + 0.5,
        "B05004_002E": AGE - 0.3,
    }
    found = prepare(table(code=CODES, **medians, B01003_001E=PERSONS, B17001_002E=OWNED))
    assert found["VARIABLE_FIELDS"].split(";") == list(medians) and found["UNDIVIDED"] == 1
    assert (found[found["POPULATION_FIELD"]] == PERSONS).all()


@pytest.mark.parametrize("topic", ["OCCUPANTS PER ROOM", "GROSS RENT AS A PERCENTAGE OF HOUSEHOLD INCOME"])
def test_homes_in_bands_of_a_rate_are_counts(topic):
    lines = {"": HOMES, "!!Less than 15.0 percent": OWNED, "!!35.0 percent or more": SOCIAL}
    columns = {
        f"DP04_000{line}E": [f"Estimate!!{topic}!!Occupied units{label}", *values]
        for line, (label, values) in enumerate(lines.items(), 1)
    }
    assert prepare(table(GEO_ID=["Geography", *CODES], **columns))["pct_DP04_0003E"] == share(SOCIAL, HOMES)


def test_a_datapacks_grand_total_covers_cells_whose_sums_are_lost_in_noise():
    cells = {"M_Low_15_19": OWNED // 99, "M_Low_Tot": OWNED // 9, "P_Low_Tot": OWNED, "P_Tot_Tot": HOMES}
    found = prepare(table(SA1_CODE_2021=CODES, **cells))
    assert all(found[f"pct_{name}"] == share(cells[name], HOMES) for name in list(cells)[:3])


def test_changing_a_counts_role_is_enough_to_keep_it_as_it_is():
    given = table(code=CODES, **TENURE)
    edited = {name: cells.tolist() for name, cells in prepare(given)["decisions"].items()}
    edited["role"][edited["column"].index("owned")] = "value"
    found = prepare(given, lookup=table(**edited))
    assert (found["owned"] == OWNED).all() and found["pct_social"] == share(SOCIAL, HOMES)


def test_a_long_table_of_medians_has_no_total_of_its_own():
    prices = table("median_prices", code=CODES * 2, type=np.repeat(["Flat", "House"], N), value=[*OWNED, *HOMES])
    with pytest.raises(sg.InputError, match="can't be turned into percentages"):
        prepare(prices)


def test_areas_that_hold_only_rates_have_nothing_to_prepare():
    areas = sg.layer([None] * N, numbers={"pct_owned": 100 * OWNED / HOMES, "median_age": AGE})
    with pytest.raises(sg.InputError, match="nothing to prepare: 'pct_owned', 'median_age'"):
        sg.prepare(areas, counts=["pct_owned", "median_age"])


def test_a_column_that_is_nearly_all_zeros_does_not_slip_into_a_sum():
    rare = 4 * (np.arange(N) == 3)
    found = prepare(table(code=CODES, homes=HOMES, owned=OWNED, fires=rare, rented=SOCIAL + PRIVATE))
    assert found["VARIABLE_FIELDS"] == "pct_owned;pct_rented" and found["UNDIVIDED"] == 1
