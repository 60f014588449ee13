"""Upgrades a format 1 street model."""

from __future__ import annotations

from typing import Any

import numpy as np


def upgrade(facts: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
    """Change the facts and arrays, in place, to those of format 2."""
    facts["family"] = "ego-graphs"
