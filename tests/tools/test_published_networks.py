"""Counts of junctions, on the reference layers."""

import pytest
from toolkit import TEMP, column, counts, opened, run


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
