import csv
from pathlib import Path

import pytest
from qgis.core import QgsProcessingException
from toolkit import (
    COUNTIES,
    SAMPLES,
    TEMP,
    box,
    column,
    layer,
    names,
    opened,
    run,
)


@pytest.fixture
def three():
    return layer(
        [box(i, 0, i + 1, 1) for i in range(3)],
        name="areas",
        code=["E1", "E2", "E3"],
        homes=[4, 0, 10],
        flats=[1, 0, 5],
    )


def test_prepare_reads_a_census_table_as_it_is_published(three, tmp_path):
    head = [
        "date",
        "geography",
        "geography code",
        *(f"Tenure: {c}; measures: Value" for c in ("Total", "Owned", "Owned: Outright")),
    ]
    with open(tmp_path / "tenure.csv", "w", newline="", encoding="utf-8-sig") as file:
        csv.writer(file).writerows(
            [
                head,
                [2021, "b", "e2", 0, 0, 0],
                [2021, "a", "E1", 200, 50, 20],
                [2021, "z", "E9", 1, 1, "x"],
                ["Source: ONS"],
            ]
        )
    ages = layer(None, name="ages", area=["E3", "E2", "E1"], young=[1, 2, 3], old=[3, 2, 1], median=[40.5, 30.0, 20.0])
    results = run(
        "prepare",
        INPUT=three,
        DENOMINATORS="young,old=sum",
        TABLES=[str(tmp_path / "tenure.csv"), ages],
        OUTPUT=tmp_path / "o.gpkg",
        REPORT=tmp_path / "r.html",
    )
    assert results["VARIABLE_FIELDS"] == "pct_tenure_owned;pct_tenure_outright;pct_young;pct_old;median"
    assert column(results["OUTPUT"], "pct_tenure_owned") == [25, None, None]  # a total of 0, and no row
    assert column(results["OUTPUT"], "pct_young") == [75, 50, 25] and column(results["OUTPUT"], "median") == [
        20,
        30,
        40.5,
    ]
    assert opened(results["OUTPUT"]).fields().field("pct_tenure_owned").alias() == "Tenure: Owned"
    assert (results["UNMATCHED_AREAS"], results["UNMATCHED_ROWS"]) == (1, 1)
    assert "'E3'" in results["warnings"] and "'E9'" in results["warnings"]
    assert (
        "pct_old"
        in (tmp_path / "r.html").read_text(encoding="utf-8").split("Highly correlated")[1].split("All variables")[0]
    )


def test_prepare_takes_typed_rules(three):
    cars = layer(None, code=["E1", "E2", "E3"], car_0=[1, 0, 2], car_1=[3, 0, 8], shops=[5, 6, 7])
    results = run(
        "prepare", INPUT=three, TABLES=[cars], DENOMINATORS="car_*, flats = homes", UNCHANGED="shops", OUTPUT=TEMP
    )
    found = {name: column(results["OUTPUT"], name) for name in results["NEW_FIELDS"].split(";")}
    assert found == {
        "pct_flats": [25, None, 50],
        "pct_car_0": [25, None, 20],
        "pct_car_1": [75, None, 80],
        "shops": [5, 6, 7],
    }


def test_a_decimal_comma_leaves_stored_numbers_alone(three):
    table = layer(None, code=["E1", "E2", "E3"], total=["1.000", "2.000", "4.000"], x=[1, 1, 1], mean=[1.234, 2.5, 3.0])
    output = run("prepare", INPUT=three, TABLES=[table], DECIMAL="Comma", OUTPUT=TEMP)["OUTPUT"]
    assert (column(output, "pct_x"), column(output, "mean")) == ([0.1, 0.05, 0.025], [1.234, 2.5, 3])


def test_prepare_finds_an_unnamed_total_and_mends_lost_zeros():
    areas = layer([box(0, 0, 1, 1), box(1, 0, 2, 1)], fips=["01001", "01003"])
    output = run(
        "prepare",
        INPUT=areas,
        TABLES=[layer(None, fips=[1003, 1001], n=[10, 20], x=[4, 5], y=[6, 15], z=[1, 2])],
        OUTPUT=TEMP,
    )["OUTPUT"]
    assert column(output, "pct_x") == [25, 40] and "pct_n" not in names(output)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"code": ["E1", "E1", "E2"], "total": [1, 2, 3], "x": [1, 1, 1]}, "several rows for the codes 'E1'"),
        ({"code": ["W1", "W2"], "x": [7, 8]}, "holds the areas' codes"),
        ({"code": ["E1", "E2", "E3"], "total": ["9", "1,234", "9"], "x": [1, 1, 1]}, "'total' .* '1,234' in row 2"),
        ({"code": ["E1", "E2"], "total_a": [9, 9], "total_b": [8, 20], "x": [1, 1]}, "isn't clear"),
    ],
)
def test_prepare_refuses_to_guess(three, columns, message):
    with pytest.raises(QgsProcessingException, match=message):
        run("prepare", INPUT=three, TABLES=[layer(None, **columns)], OUTPUT=TEMP)


def test_prepare_matches_the_samples_own_rates():
    output = run("prepare", INPUT=COUNTIES, TABLES=[str(SAMPLES / "midwest_counts.csv")], OUTPUT=TEMP)["OUTPUT"]
    assert column(output, "r2_pct_black") == pytest.approx(column(output, "pct_black"), abs=1e-3)


def test_prepare_reads_past_titles_and_takes_back_its_decisions(three, tmp_path):
    (tmp_path / "nomis.csv").write_text(
        '\n"Tenure"\n"Date :","2021"\n\n"area","Total","=Owned"\n\n"E1",8,2\n"E3",5,4\n'
    )
    given = {"INPUT": three, "TABLES": [str(tmp_path / "nomis.csv")], "OUTPUT": TEMP}
    first = run("prepare", **given, DECISIONS=tmp_path / "decisions.csv")
    assert column(first["OUTPUT"], "pct_owned") == [25, None, 80]
    edited = (tmp_path / "decisions.csv").read_text(encoding="utf-8").replace("count,Total", "value,")
    (tmp_path / "edited.csv").write_text(edited, encoding="utf-8")
    assert column(run("prepare", **given, LOOKUP=tmp_path / "edited.csv")["OUTPUT"], "owned") == [2, None, 4]


def test_all_of_leicestershires_tables_go_through_in_one_run(data):
    files = sorted(Path(data("leicestershire_2021_tables")).parent.glob("census2021-*.csv"))
    results = run("prepare", INPUT=data("leicestershire_oa_2011"), TABLES=[*map(str, files)], OUTPUT=TEMP)
    assert (len(files), results["UNMATCHED_AREAS"], results["UNDIVIDED"]) == (23, 152, 0)
    aliases = {field.alias(): field.name() for field in opened(results["OUTPUT"]).fields()}
    row = column(results["OUTPUT"], "OA11CD").index("E00068657")
    for file in files:
        with open(file, encoding="utf-8-sig", newline="") as stream:
            head, *body = csv.reader(stream)
        first, *counts = map(float, next(line for line in body if line[2] == "E00068657")[3:])
        name = aliases[head[-1].replace("; measures: Value", "").strip()]
        assert column(results["OUTPUT"], name)[row] == pytest.approx(100 * counts[-1] / first if counts else first)


@pytest.mark.parametrize("extension", ["csv", "xlsx", "ods"])
def test_the_decisions_come_back_from_a_spreadsheet(tmp_path, extension):
    areas = layer(None, code=["E1", "E2", "E3"])
    tenure = layer(None, code=["E1", "E2", "E3"], owned=[30, 10, 45], rented=[20, 30, 5])
    given, decisions = {"INPUT": areas, "TABLES": [tenure], "OUTPUT": TEMP}, tmp_path / f"decisions.{extension}"
    run("prepare", **given, DENOMINATORS="*=sum", DECISIONS=decisions)
    assert column(run("prepare", **given, LOOKUP=decisions)["OUTPUT"], "pct_owned") == [60, 25, 90]
