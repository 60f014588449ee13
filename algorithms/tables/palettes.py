"""Colours for maps and reports."""

from __future__ import annotations

from functools import cache

import numpy as np

NO_VALUE = "#c8c8c8"

# Paul Tol's "muted" scheme, then three of Okabe and Ito's: distinct under the common kinds of colour blindness.
CLASSES = (
    *("#88ccee", "#cc6677", "#ddcc77", "#117733", "#332288", "#44aa99", "#aa4499", "#999933", "#882255"),
    *("#e69f00", "#0072b2", "#d55e00"),
)
# Cynthia Brewer's YlGnBu and RdBu.
SEQUENTIAL = ("#edf8b1", "#a1dab4", "#41b6c4", "#2c7fb8", "#253494")
DIVERGING = ("#2166ac", "#92c5de", "#f7f7f7", "#f4a582", "#b2182b")
# One axis runs from light to dark and the other from blue to warm, and none is near a missing value's pale grey.
TWO_WAY_CORNERS = ("#19c3c9", "#ffd21f", "#16258f", "#c4123f")


def rgb(colour: str) -> np.ndarray:
    return np.array(list(bytes.fromhex(colour[1:])), float)


def _code(values: np.ndarray) -> str:
    return "#" + bytes(np.clip(np.round(values), 0, 255).astype(np.uint8)).hex()


def shade(colour: str, amount: float) -> str:
    """`colour` moved toward white (up to 1) or black (down to -1)."""
    return _code(rgb(colour) * (1 - abs(amount)) + 255 * max(amount, 0))


def class_colours(count: int) -> list[str]:
    """Past twelve, the colours repeat lighter and darker."""
    amounts = (0, 0.5, -0.4, 0.75, -0.65, 0.25)
    return [shade(CLASSES[i % len(CLASSES)], amounts[i // len(CLASSES) % len(amounts)]) for i in range(count)]


def two_way_colours(steps: int) -> list[str]:
    """A square of colours, row by row."""
    corners = np.array([rgb(colour) for colour in TWO_WAY_CORNERS]).reshape(2, 2, 3)
    mixes = np.column_stack([np.linspace(1, 0, steps), np.linspace(0, 1, steps)])
    return [_code(cell) for cell in np.einsum("ia,jb,abc->ijc", mixes, mixes, corners).reshape(-1, 3)]


def diverging(value: float) -> str:
    """The colour of a value from -1 to 1."""
    return _diverging(round(20 * float(value)) / 20)


@cache
def _diverging(value: float) -> str:
    stops = np.array([rgb(colour) for colour in DIVERGING])
    return _code(np.array([np.interp(value, np.linspace(-1, 1, len(stops)), channel) for channel in stops.T]))
