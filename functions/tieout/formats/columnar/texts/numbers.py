"""Takes the texts of numbers apart, and spells floats as Python does."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tieout.formats.columnar.vectors import TEXT, Indices, holding, joined, lengths, patched, take, text_array

_LONGEST_PLAIN = 16
"""Python writes a float with an exponent if it has more whole digits than this, or is below 0.0001."""


class Digits(NamedTuple):
    significant: pa.Array
    """The digits without the zeros at either end. Zero has none."""
    whole: Indices
    """How many places before the point the first of those stands: 2 in 12.5, and -1 in 0.05."""
    scale: Indices
    """How many places after the point the last written digit stands: 2 in 1.50, and -3 in 1e3."""


def digits_of(numbers: pa.Array) -> Digits:
    """For finite numbers in JSON's spelling, whose exponents fit an integer."""
    numbers, exponents = pc.ascii_ltrim(numbers, "-"), np.zeros(len(numbers), np.int64)
    if len(rows := holding(numbers, b"eE")):
        halves = pc.split_pattern(pc.ascii_lower(take(numbers, rows)), "e")
        exponents[rows] = pc.ascii_ltrim(pc.list_element(halves, 1), "+").cast(pa.int64()).to_numpy()
        numbers = patched(numbers, rows, pc.list_element(halves, 0))
    points = pc.find_substring(numbers, ".").to_numpy()
    scale = np.where(points < 0, 0, lengths(numbers) - 1 - points) - exponents
    digits = pc.ascii_ltrim(pc.replace_substring(numbers, ".", ""), "0")
    return Digits(pc.ascii_rtrim(digits, "0"), np.maximum(lengths(digits), 1) - scale, scale)


def float_texts(doubles: pa.Array) -> pa.Array:
    """Arrow finds the same shortest digits as Python, but lays out whole, small and large numbers otherwise."""
    texts, values = doubles.cast(TEXT), doubles.fill_null(0.5).to_numpy()
    size = np.abs(values)
    usual = (size == 0) | ((size >= 1e-4) & (size < 1e9))
    if len(rows := np.flatnonzero(usual & (size == np.floor(size)))):
        texts = patched(texts, rows, joined(take(texts, rows), ".0"))
    if len(rows := np.flatnonzero(~usual & np.isfinite(size))):
        signs = take(text_array(["", "-"]), (values[rows] < 0).astype(np.int64))
        texts = patched(texts, rows, joined(signs, _laid_out(digits_of(take(texts, rows)))))
    if len(rows := np.flatnonzero(~np.isfinite(size))):
        words = np.where(np.isnan(values[rows]), 0, 1 + (values[rows] < 0))
        texts = patched(texts, rows, take(text_array(["NaN", "Infinity", "-Infinity"]), words))
    return texts


def _laid_out(digits: Digits) -> pa.Array:
    """Numbers that are below 0.0001 or at least 1."""
    wholes, codes = np.unique(digits.whole, return_inverse=True)
    exponents = take(text_array(f"e{whole - 1:+03}" for whole in wholes.tolist()), codes)
    texts = joined(pc.ascii_rtrim(pc.binary_replace_slice(digits.significant, 1, 1, "."), "."), exponents)
    for whole in wholes[(wholes > 0) & (wholes <= _LONGEST_PLAIN)].tolist():
        rows = np.flatnonzero(digits.whole == whole)
        padded = pc.ascii_rpad(take(digits.significant, rows), whole + 1, "0")
        texts = patched(texts, rows, pc.binary_replace_slice(padded, whole, whole, "."))
    return texts
