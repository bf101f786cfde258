import pytest
from hypothesis import given
from hypothesis import strategies as st

from bayes_ridge.display import number, plain, table


@pytest.mark.parametrize(
    ("value", "beside", "text"),
    [
        (8.667e-7, None, "8.67e-7"),
        (0.99996, None, "1.00"),
        (1234.5, None, "1,234"),
        (1e9 + 0.31, 0.2, "1.00000000031e9"),
    ],
)
def test_numbers(value, beside, text):
    assert number(value, beside=beside) == text


@given(st.floats(1e-200, 1e200))
def test_rounding_keeps_three_digits(value):
    assert float(number(value).replace(",", "")) == pytest.approx(value, rel=5.1e-3)


def test_text_cannot_drive_a_terminal():
    assert plain("a\x1b[2J\n\u202eb") == r"a\x1b[2J\n\u202eb"


def test_tables_align_wide_scripts():
    assert table(["", "n"], [["面積", "1"], ["abcd", "22"]]) == "       n\n面積   1\nabcd  22"
