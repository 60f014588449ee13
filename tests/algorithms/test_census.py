"""Census tables as offices publish them. The right values come from the counts that each test makes."""

import csv
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spatial_gnn import algorithms as sg
from spatial_gnn.algorithms.tables.codes import match_codes
from spatial_gnn.algorithms.tables.numerals import NumberOptions

N = 60
RANDOM = np.random.default_rng(0)
CODES = [f"E{70_000 + 7 * row:08}" for row in range(N)]
TRACTS = [f"06001{400_100 + 100 * row}" for row in range(N)]
OWNED, SOCIAL, PRIVATE = RANDOM.integers(20, 900, (3, N))
HOMES = OWNED + SOCIAL + PRIVATE
WHITE, BLACK = RANDOM.integers(2000, 9000, N), RANDOM.integers(0, 900, N)
PERSONS, AGE = WHITE + BLACK, RANDOM.integers(25, 60, N)
TENURE = {"homes": HOMES, "owned": OWNED, "social": SOCIAL, "private": PRIVATE}


def table(name="table", **columns):
    return sg.layer([None] * len(next(iter(columns.values()))), text=columns, name=name)


def prepare(*tables, areas=None, codes=NumberOptions(), lookup=None, keys=(None, None), **options):
    areas, options = areas or table("areas", code=CODES), sg.PrepareOptions.of(**options)
    result = sg.prepare(areas, tables, options, codes=codes, lookup=lookup, area_key=keys[0], table_key=keys[1])
    decisions = result.tables["DECISIONS"].columns
    roles = dict(zip(decisions["column"], decisions["role"]))
    return {**result.tables["OUTPUT"].columns, **result.figures, "roles": roles, "decisions": decisions}


def share(counts, totals):
    return pytest.approx(100 * counts / totals, nan_ok=True)


@pytest.fixture
def saved(tmp_path):
    def save(rows, name="table", **dialect):
        with open(tmp_path / f"{name}.csv", "w", newline="", encoding="utf-8-sig") as file:
            csv.writer(file, **dialect).writerows(rows)
        return tmp_path / f"{name}.csv"

    return save


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("06001400100", "1400000US06001400100"),
        ("17051", "17051.0"),
        ("01001", "1001"),
        ("17051", "17,051"),
        ("17051", "1.7051E+04"),
        ("POA2000", "2000"),
        ("E01", "e01 : Ash"),
    ],
)
def test_codes_match_however_they_are_spelt(ours, theirs):
    assert match_codes([ours, ours.replace("0", "5")], [theirs]).tolist() == [0]


def test_codes_that_only_look_alike_stay_apart():
    assert (match_codes(["E001", "E002"], ["W001", "W002"]) < 0).all()
    assert (match_codes(["E001", "E002"], ["1", "2"]) < 0).all()
    assert (match_codes(["17001", "17003"], ["001", "003"]) < 0).all()
    assert match_codes(["01", "1"], ["1", "001"]).tolist() == [1, -1]


@pytest.mark.parametrize("name", ["OBJECTID", "id", "n"])
def test_a_row_number_is_never_a_key(name):
    numbers = {name: range(1, N + 1)}
    backwards = table(**numbers, area=CODES[::-1], **{key: values[::-1] for key, values in TENURE.items()})
    found = prepare(backwards, areas=table(**numbers, code=CODES))
    assert found["pct_owned"] == share(OWNED, HOMES) and found["roles"][name] == "none"
    with pytest.raises(sg.InputError, match="The areas have 'E000.*The table has 'W000"):
        prepare(
            table(**numbers, area=[code.replace("E", "W") for code in CODES], **TENURE),
            areas=table(**numbers, code=CODES),
        )


def test_small_numbers_are_keys_when_the_user_says_so():
    zones = table(zone=range(1, N + 1))
    assert prepare(table(zone=range(1, N + 1), **TENURE), areas=zones, keys=("zone", "zone"))["pct_owned"] == share(
        OWNED, HOMES
    )


def test_repeated_codes_are_refused_on_either_side():
    twice = [CODES[1], *CODES[1:]]
    with pytest.raises(sg.InputError, match=f"repeats the codes '{CODES[1]}'"):
        prepare(table(area=CODES, **TENURE), areas=table(code=twice))
    with pytest.raises(sg.InputError, match=f"several rows for the codes '{CODES[1]}'"):
        prepare(table(area=twice, **TENURE))
    with pytest.raises(sg.InputError, match="several rows"):
        prepare(table(area=CODES * 2, year=[2011] * N + [2021] * N, value=[*OWNED, *SOCIAL]))


@given(st.randoms(use_true_random=False))
def test_each_count_finds_its_own_total_in_any_order(random):
    others = {"median_age": AGE, "state_code": AGE // 10, "density": AGE[::-1], "year": [2021] * N}
    columns = [*{"persons": PERSONS, "white": WHITE, "black": BLACK, **TENURE, **others}.items()]
    random.shuffle(columns)
    found = prepare(table(code=CODES, **dict(columns)))
    assert found["pct_owned"] == share(OWNED, HOMES) and found["pct_black"] == share(BLACK, PERSONS)
    variables = {"pct_white", "pct_black", "pct_owned", "pct_social", "pct_private", "median_age", "density"}
    assert set(found["VARIABLE_FIELDS"].split(";")) == variables and (found["median_age"] == AGE).all()
    assert (found[found["POPULATION_FIELD"]] == PERSONS).all()


@given(st.integers(0, 10**6), st.sampled_from(["exact", "fives", "perturbed", "fractions"]))
def test_nested_subtotals_are_shares_of_the_grand_total(seed, kind):
    random = np.random.default_rng(seed)
    leaves = random.uniform(20, 400, (6, N)) if kind == "fractions" else random.integers(20, 400, (6, N))
    counts = np.vstack([leaves.sum(axis=0), leaves[:2].sum(axis=0), leaves[2:5].sum(axis=0), leaves])
    counts = {
        "exact": counts,
        "fives": (counts / 5).round() * 5,
        "perturbed": counts + random.integers(-3, 4, counts.shape),
        "fractions": counts.round(4),
    }[kind]
    found = prepare(table(code=CODES, **{f"v{place}": counts[place] for place in random.permutation(9)}))
    assert all(found[f"pct_v{place}"] == share(counts[place], counts[0]) for place in range(1, 9))


def test_a_column_with_no_support_is_never_divided(caplog):
    with pytest.raises(sg.InputError, match="'owned', 'social' .* can't be turned into percentages"):
        prepare(table(code=CODES, owned=OWNED, social=SOCIAL))
    found = prepare(table(code=CODES, total_people=PERSONS, total_homes=HOMES, jobless=OWNED // 9, median_age=AGE))
    assert found["VARIABLE_FIELDS"] == "median_age" and found["UNDIVIDED"] == 1 and "'jobless'" in caplog.text
    assert prepare(table(code=CODES, owned=OWNED, social=SOCIAL), denominators="*=sum")["pct_owned"] == share(
        OWNED, OWNED + SOCIAL
    )


def test_a_header_supports_only_what_behaves_as_a_count():
    people = (10 ** RANDOM.uniform(3, 6, N)).astype(int)
    adults = (people * RANDOM.uniform(0.6, 0.8, N)).astype(int)
    found = prepare(table(code=CODES, population=people, adults=adults, cars=people + 99, slope=AGE, change=AGE - 40))
    assert found["VARIABLE_FIELDS"] == "pct_adults;change" and found["pct_adults"] == share(adults, people)


def test_percentages_that_add_up_are_not_divided_again():
    rates = {
        name: (100 * values / HOMES).round(2)
        for name, values in {"a": SOCIAL + PRIVATE, "b": SOCIAL, "c": PRIVATE}.items()
    }
    found = prepare(table(code=CODES, **rates))
    assert found["VARIABLE_FIELDS"] == "a;b;c" and found["b"] == pytest.approx(rates["b"])


def test_a_negative_count_is_never_a_count():
    coded = np.where(np.arange(N) % 9 == 0, -1, SOCIAL)
    with pytest.raises(sg.InputError, match="'social'.*MISSING to -1"):
        prepare(table(code=CODES, **TENURE | {"social": coded}))
    found = prepare(table(code=CODES, **TENURE | {"social": coded}), codes=NumberOptions(missing="-1"))
    assert found["pct_social"] == share(np.where(coded < 0, np.nan, coded), HOMES) and found["INCOMPLETE"] == 7


def test_suppressed_counts_are_named():
    hidden = table(code=CODES, **TENURE | {"social": ["<500" if value < 500 else value for value in SOCIAL]})
    with pytest.raises(sg.InputError, match="'social' .* '<500'.*MISSING"):
        prepare(hidden)
    assert prepare(hidden, exclude="social", denominators="owned=homes")["pct_owned"] == share(OWNED, HOMES)


def test_data_census_gov(saved):
    income = ["250,000+", "2,500-", "-", *RANDOM.integers(9000, 200_000, N - 3)]
    lines = {
        "B25003_001": ("Total:", HOMES),
        "B25003_002": ("Total:!!Owned", OWNED),
        "B19013_001": ("Median income", income),
    }
    columns = [
        ["GEO_ID", "Geography", *(f"1400000US{code}" for code in TRACTS)],
        ["NAME", "Geographic Area Name", *["A; B"] * N],
    ]
    for name, (label, values) in lines.items():
        columns += [
            [f"{name}E", f"Estimate!!{label}", *values],
            [f"{name}M", f"Margin of Error!!{label}", "***", *AGE[1:]],
        ]
    found = prepare(saved(zip(*columns, [""] * (N + 2)), quoting=csv.QUOTE_ALL), areas=table(GEOID=TRACTS))
    assert found["VARIABLE_FIELDS"] == "pct_B25003_002E;B19013_001E" and found["pct_B25003_002E"] == share(OWNED, HOMES)
    assert found["B19013_001E"] == pytest.approx([250_000, 2500, np.nan, *income[3:]], nan_ok=True)
    assert (found["TOP_CODED"], found["INCOMPLETE"]) == (2, 1)


@pytest.mark.parametrize("as_json", [True, False])
def test_the_census_api(saved, tmp_path, as_json):
    income = np.where(np.arange(N) < 40, -666_666_666, 1000 * AGE)
    head = [
        "NAME",
        "B25003_001E",
        "B25003_002E",
        "B25003_003E",
        "B25003_003M",
        "B19013_001E",
        "state",
        "county",
        "tract",
    ]
    body = zip(
        ["Tract 1, Alameda"] * N,
        HOMES,
        OWNED,
        HOMES - OWNED,
        AGE,
        income,
        ["06"] * N,
        ["001"] * N,
        [t[5:] for t in TRACTS],
    )
    rows = [head, *([str(cell) for cell in row] for row in body)]
    (tmp_path / "api.csv").write_text(json.dumps(rows).replace("], ", "],\n"))
    download = tmp_path / "api.csv" if as_json else saved(rows)
    found = prepare(download, areas=table(TRACTCE=[code[5:] for code in TRACTS], GEOID=TRACTS))
    assert found["VARIABLE_FIELDS"] == "pct_B25003_002E;pct_B25003_003E;B19013_001E" and found["INCOMPLETE"] == 40
    with pytest.raises(sg.InputError, match="holds the areas' codes"):  # the same tract numbers, in another county
        prepare(
            download, areas=table(TRACTCE=[code[5:] for code in TRACTS], GEOID=["36005" + code[5:] for code in TRACTS])
        )


def test_a_census_api_call_for_some_lines_only():
    medians = {"B19049_001E": 1000 * AGE, "B19049_002E": 900 * AGE[::-1]}
    found = prepare(table(GEOID=CODES, B25003_001E=HOMES, B25003_002E=OWNED, **medians))
    assert found["VARIABLE_FIELDS"] == "pct_B25003_002E;B19049_001E;B19049_002E"
    assert found["pct_B25003_002E"] == share(OWNED, HOMES)


@pytest.mark.parametrize("percentages", ["none", "beside", "beneath"])
def test_a_nomis_query(saved, percentages):
    lines = {"All categories: Tenure": HOMES, "Owned": OWNED, "Rented": HOMES - OWNED, "Rented: Social": SOCIAL}
    columns = [["2011 output area", "", "country:England", *(f"{code} : Somewhere" for code in CODES), "Column Total"]]
    for name, values in lines.items():
        columns.append([name, "number" * (percentages == "beneath"), 9 * values.sum(), *values, values.sum()])
        if percentages != "none":
            head = ["%", ""] if percentages == "beside" else ["", "%"]
            columns.append([*head, 50, *(100 * values / HOMES).round(1), 50])
    titles = [
        [],
        ["KS402EW - Tenure"],
        ["ONS Crown Copyright Reserved"],
        ["Population :", "All households"],
        ["Date :", 2011],
        [],
    ]
    rows = [list(row) for row in zip(*columns)]
    rows[5][-2 if percentages != "none" else -1] = "-"
    found = prepare(
        saved([*titles, *rows, [], ["- These figures are missing."], ["Records were swapped, to protect people."]])
    )
    assert found["VARIABLE_FIELDS"] == "pct_Owned;pct_Rented;pct_rented_social" and found["INCOMPLETE"] == 1
    assert found["pct_Owned"] == share(OWNED, HOMES) and found["pct_rented_social"][3:] == share(SOCIAL[3:], HOMES[3:])


def test_a_nomis_query_of_one_column(saved):
    rows = [["TS006"], ["Population :", "All usual residents"], ["Date :", 2021], [], ["2021 output area", 2021]]
    rows[-1][1] = "Usual residents per square kilometre"
    found = prepare(saved([*rows, [], *zip(CODES, AGE + 0.5)]))
    assert found[found["VARIABLE_FIELDS"]] == pytest.approx(AGE + 0.5)


def test_a_nomis_bulk_file_of_2011(saved):
    lines = {"All usual residents": PERSONS, "Age 0 to 4": BLACK, "Mean Age": AGE + 0.1, "Median Age": AGE}
    columns = [
        ["date", *[2011] * N],
        ["geography", *CODES],
        ["geography code", *CODES],
        ["Rural Urban", *["Total"] * N],
    ]
    columns += [[f"Age: {name}; measures: Value", *values] for name, values in lines.items()]
    found = prepare(saved(zip(*columns)))
    assert found["VARIABLE_FIELDS"] == "pct_age_age_0_to_4;age_mean_age;age_median_age"
    assert found["pct_age_age_0_to_4"] == share(BLACK, PERSONS)


def test_the_long_format_of_the_ons(saved):
    head = ["Output Areas Code", "Output Areas", "Tenure (4 categories) Code", "Tenure (4 categories)", "Observation"]
    kinds = [(-8, "Does not apply", AGE), (1, "Owned", OWNED), (2, "Social rented", SOCIAL), (3, "Private", PRIVATE)]
    rows = [
        [code, code, number, label, values[row]] for row, code in enumerate(CODES) for number, label, values in kinds
    ]
    found = prepare(saved([head, *rows]))
    assert found["pct_tenure_social_rented"] == share(SOCIAL, HOMES) and (found["total_tenure"] == HOMES).all()
    with pytest.raises(sg.InputError, match="can't be turned into percentages"):  # a category has been filtered out
        prepare(saved([head, *(row for row in rows if row[2] != 3)]))


def test_a_long_table_of_unlike_things_has_no_total_of_its_own():
    names = ["B25003_001", "B25003_002", "B25003_003", "B19013_001"]
    found = prepare(
        table(
            GEOID=CODES * 4,
            variable=np.repeat(names, N),
            estimate=[*HOMES, *OWNED, *HOMES - OWNED, *AGE],
            moe=[*AGE] * 4,
        )
    )
    assert found["pct_B25003_002"] == share(OWNED, HOMES) and "pct_B19013_001" not in found


@pytest.mark.parametrize("workbook", [False, True])
def test_insee(saved, workbook):
    iris = [f"69123{row:04}" for row in range(101, 101 + N)]
    cells = RANDOM.uniform(50, 700, (2, 3, N))
    lines = {"P20_POP": cells.sum(axis=(0, 1))} | {
        f"P20_POP{age}": cells[:, k].sum(axis=0) for k, age in enumerate(("0019", "2064", "65P"))
    }
    for sex, ages in zip("HF", cells):
        lines |= {f"P20_POP{sex}": ages.sum(axis=0)} | dict(
            zip((f"P20_{sex}0019", f"P20_{sex}2064", f"P20_{sex}65P"), ages)
        )
    lines |= {"P20_POP_IMM": cells[0, 0] * RANDOM.random(N), "C20_POP15P": cells[:, 1:].sum(axis=(0, 1)) * 1.01}
    columns = [
        ["IRIS", *iris],
        ["COM", *["69123"] * N],
        ["TYP_IRIS", *"HA" * (N // 2)],
        ["LAB_IRIS", *"12Z" * (N // 3)],
    ]
    columns += [
        [name, *(f"{value:.6f}".replace(".", "," if workbook else ".") for value in values)]
        for name, values in lines.items()
    ]
    rows = [*zip(*columns)]
    titles = [["Population en 2020"], ["© Insee"], [f"Libellé de {name}" for name in rows[0]]] * workbook
    found = prepare(saved([*titles, *rows], delimiter=";"), areas=table(INSEE_COM=["69123"] * N, CODE_IRIS=iris))
    for name in ("P20_POP65P", "P20_F0019", "P20_POPH", "P20_POP_IMM"):
        assert found[f"pct_{name}"] == pytest.approx(100 * lines[name] / lines["P20_POP"], abs=1e-4)
    assert [found["roles"][name] for name in ("COM", "TYP_IRIS", "LAB_IRIS")] == ["none"] * 3


def test_an_abs_datapack_in_two_files():
    def by_sex(name, counts):
        return {
            f"{name}_{sex}": np.maximum(each + RANDOM.integers(-3, 4, N), 0)
            for sex, each in zip("MFP", (*counts, counts.sum(axis=0)))
        }

    ages, codes = RANDOM.integers(10, 200, (4, 2, N)), [str(10_102_100_701 + row) for row in range(N)]
    first = (
        by_sex("Age_0_14", ages[0]) | by_sex("Age_15_34", ages[1]) | by_sex("Born_elsewhere", ages[:2].sum(axis=0) // 3)
    )
    second = by_sex("Age_35_64", ages[2]) | by_sex("Age_65ov", ages[3]) | by_sex("Tot_P", ages.sum(axis=0))
    files = [
        table(f"2021Census_G04{part}_NSW_SA1", SA1_CODE_2021=codes, **each) for part, each in zip("AB", (first, second))
    ]
    found = prepare(
        *files, table(SA1_CODE_2021=codes, Median_tot_fam_inc_weekly=30 * AGE), areas=table(SA1_CODE21=codes)
    )
    for name, counts in (first | second).items():
        assert name == "Tot_P_P" or found[f"pct_{name}"] == share(counts, second["Tot_P_P"]), name
    assert (found["Median_tot_fam_inc_weekly"] == 30 * AGE).all()


def test_one_value_settles_what_commas_mean():
    counts = {"persons": np.append(PERSONS[1:], 5_105_067), "white": np.append(WHITE[1:], 5000)}
    found = prepare(
        table(
            code=CODES,
            **{name: [f"{value:,}" for value in values] for name, values in counts.items()}
            | {"n": [f"{v:,}" for v in counts["persons"] - counts["white"]]},
        )
    )
    assert found["pct_white"] == share(counts["white"], counts["persons"])


def test_names_keep_the_words_that_matter():
    labels = ["Couple: With children", "Couple: No children", "Lone parent: With children"]
    labels += [f"Household is deprived in {count} dimensions" for count in ("two", "three")]
    columns = {f"Type of family: {label}": AGE + place for place, label in enumerate(labels)}
    found = prepare(table(code=CODES, **{"Type of family: Total": PERSONS}, **columns))
    assert found["VARIABLE_FIELDS"].replace("pct_family_", "").split(";") == [
        "couple_with_children",
        "no_children",
        "lone_parent_with_children",
        "household_deprived_two",
        "household_deprived_three",
    ]


def test_the_decisions_can_be_edited_and_given_back():
    tables = [table("a", code=CODES, **TENURE, median_age=AGE), table("b", code=CODES, white=WHITE, black=BLACK)]
    first = prepare(*tables, denominators="white,black=sum", bands="rented=social,private")
    again = prepare(*tables, lookup=table(**first["decisions"]))
    assert again["VARIABLE_FIELDS"] == first["VARIABLE_FIELDS"] == "pct_owned;median_age;pct_white;pct_black;pct_rented"
    assert again["pct_rented"] == share(SOCIAL + PRIVATE, HOMES) and again["pct_black"] == share(BLACK, PERSONS)

    edited = {name: cells.tolist() for name, cells in first["decisions"].items()}
    owned, age = map(edited["column"].index, ("owned", "median_age"))
    edited["denominator"][owned], edited["field"][owned], edited["role"][age] = "white", "owners", "none"
    found = prepare(*tables, lookup=table(**edited))
    assert found["owners"] == share(OWNED, WHITE) and "median_age" not in found
    edited["role"][owned] = "value"
    with pytest.raises(sg.InputError, match="Change the role to count, or clear the denominator"):
        prepare(*tables, lookup=table(**edited))


def test_bands_and_the_pruned_list():
    rare = (np.arange(N) == 3) * 1
    counts = {
        "total": HOMES + rare,
        "owned": OWNED,
        "rented": SOCIAL + PRIVATE,
        "social": SOCIAL,
        "private": PRIVATE,
        "boats": rare,
    }
    tables = table("a", code=CODES, **counts), table("b", code=CODES, persons=PERSONS, white=WHITE, black=BLACK)
    assert prepare(*tables)["PRUNED_FIELDS"] == "pct_owned;pct_social;pct_private;pct_white"
    assert prepare(*tables, bands="other=social..boats")["pct_other"] == share(SOCIAL + PRIVATE + rare, HOMES + rare)
    with pytest.raises(sg.InputError, match="twice"):
        prepare(*tables, bands="other=rented,social")
    with pytest.raises(sg.InputError, match="one total"):
        prepare(*tables, bands="other=owned,white")
