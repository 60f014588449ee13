"""Attribute values, as Qt 5 and Qt 6 both give them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from qgis.PyQt.QtCore import QVariant


def is_null(value: Any) -> bool:
    """NULL is a null QVariant on Qt 5, and None on Qt 6."""
    return value is None or (isinstance(value, QVariant) and value.isNull())


def floats(values: Sequence[Any]) -> np.ndarray:
    """A numeric field's values, with NaN for NULL."""
    try:
        return np.array(values, float)
    except TypeError:
        return np.array([np.nan if is_null(value) else value for value in values], float)
