"""Codes for no data are never taken for values, and real values are left alone."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spatial_gnn import algorithms as sg
from spatial_gnn.algorithms.tables.nodata import suspected_codes
from spatial_gnn.algorithms.tables.variables import varies


def read(values, **codes):
    return sg.layer([None] * len(values), numbers={"v": values}, **codes).numbers["v"]


@pytest.mark.parametrize("kind", [np.float32, np.float64])
def test_the_us_census_bureaus_codes_are_missing(kind, caplog):
    found = read(np.array([50_000, -666_666_666, -999_999_999, -222_222_222], kind))
    assert np.isnan(found).tolist() == [False, True, True, True] and "3 values" in caplog.text


@given(
    st.integers(0, 10**6),
    st.sampled_from([-999, -9999, -99.9, 9999, 99999, 99998, -32768, -3.4028235e38]),
    st.integers(1, 95),
)
def test_a_code_is_refused_however_many_rows_hold_it(seed, code, rows):
    values = np.random.default_rng(seed).uniform(0, 100, 100).astype(np.float32)
    values[:rows] = code
    with pytest.raises(sg.InputError, match="set MISSING to (\\S+)\\. If it is a real value, set ACCEPT") as refusal:
        read(values)
    typed = str(refusal.value).split("ACCEPT to ")[1][:-1]
    assert np.isnan(read(values, missing=typed)).sum() == rows and (read(values, accept=typed) == values).all()


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        ([1, 2, 3, 4, 5, 98, 98, 99, 99], [98, 99]),
        ([*range(20_000, 150_000, 1000), -999], [-999]),
        ([*range(20_000, 150_000, 1000), -1, -1], [-1]),
        ([*range(50), -999, 9999], [-999, 9999]),
        ([*range(50), *[10**6] * 3], [10**6]),
        ([*range(20_000, 150_000, 1000), 99_999], []),
        ([*range(20_000, 150_000, 1000), *[-9, -8, -7, -1] * 2], [-9, -8, -7, -1]),
        ([*range(50), *[-999, -888, -777, -666] * 2], [-999, -888, -777, -666]),
        ([*range(0, 90_000, 1000), -5, -999, -999], [-999]),
        ([*range(400, 6000, 50), *[9999] * 3], [9999]),
        ([*range(100), 255, 255], [255]),
        ([1, 2, 3, 4, 5, 10**6, 10**6], [10**6]),
        ([*range(256), 255, 255], []),
        ([*range(100)], []),
        ([1, 3, 5, 99, 2], []),
        ([1, 2, 3, 4, 5] * 9 + [99], [99]),
        ([*range(40), 99], []),
        ([-1, -1, 0, 1, 2, 3, 4, 5, 6], []),
        ([0, 0, 0, 100, 100], []),
        ([0, 0, 0, *range(500, 520)], []),
        ([-999, -1200, -300, 40], []),
    ],
)
def test_what_counts_as_a_code(values, codes):
    assert suspected_codes(np.array(values, float)) == codes


def test_long_tailed_counts_are_not_codes():
    random = np.random.default_rng(0)
    fields = [random.lognormal(random.uniform(0, 6), 1.3, 500).round() for _ in range(1000)]
    assert not any(map(suspected_codes, fields))


@pytest.mark.parametrize(
    ("typed", "left"), [("98,99", [1000]), ("98 99", [1000]), ("98; 99", [1000]), ("1,000", [98, 99])]
)
def test_lists_of_codes(typed, left):
    found = read([98.0, 99.0, 1000.0], missing=typed, accept="98;99")
    assert found[~np.isnan(found)].tolist() == left


def test_a_field_that_is_constant_but_for_rounding_is_constant():
    shares = np.random.default_rng(0).dirichlet(np.ones(5), 200)
    sums = [
        shares.sum(axis=1),
        (100 * shares).round(1).sum(axis=1),
        shares.astype(np.float32).sum(axis=1),
        shares.sum(axis=1) - 1,
    ]
    real = [51.5 + shares[:, 0] / 100, 100 - shares[:, 0] / 10, 5e6 + (50 * shares[:, 0]).round(), shares[:, 0] * 1e-15]
    assert varies(np.column_stack([*sums, *real])).tolist() == [False] * 4 + [True] * 4
