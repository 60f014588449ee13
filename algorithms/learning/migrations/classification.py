"""Upgrades a format 1 classification model."""

from __future__ import annotations

from typing import Any

import numpy as np


def upgrade(facts: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
    """Change the facts and arrays, in place, to those of format 2."""
    facts.update(own_tiers=False, weighted_links=False)
    # A misfit had to lie beyond its own class's mean, as seen from its given class, and certainty took no notice of it.
    means = arrays["means"]
    arrays["misfits/limits"] = np.square(means[:, None] - means).sum(axis=2)
    arrays["misfits/softness"] = np.array(1e300)
