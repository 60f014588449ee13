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
