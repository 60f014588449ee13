from hypothesis import given
from hypothesis import strategies as st

from spatial_gnn.algorithms.tables.formulas import guard, unguard


@given(st.text("'=+-@\t 1.a", max_size=5))
def test_guarded_text_reads_back_and_starts_no_formula(text):
    assert unguard(guard(text)) == text
    assert not guard(text).lstrip().startswith(("=", "@", "+a", "-a"))


def test_numbers_and_words_are_left_alone():
    assert [guard(text) for text in ("-999", "+1.5", "a=b", "-1+1")] == ["-999", "+1.5", "a=b", "'-1+1"]
