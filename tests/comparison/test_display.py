"""Showing two values that differ."""

import pytest

from tieout.comparison.values.display import show_pair


@pytest.mark.parametrize(
    ("x", "y", "shown"),
    [
        ("a", "b", ("a", "b")),
        ("a" + "x" * 30, "b" + "x" * 30, ("a" + "x" * 19 + "…", "b" + "x" * 19 + "…")),
        ("x" * 1000 + "a", "x" * 1000 + "b", ("…" + "x" * 12 + "a", "…" + "x" * 12 + "b")),
        ("x" * 1000, "x" * 1000 + "b", ("…" + "x" * 12, "…" + "x" * 12 + "b")),
        ("é" * 99 + "a" * 99, "é" * 99 + "b", ("…" + "é" * 12 + "a" * 8 + "…", "…" + "é" * 12 + "b")),
    ],
)
def test_the_first_difference_is_in_view(x, y, shown):
    assert show_pair(x, y, 20) == shown
