"""Brings the contents of a format 1 model file (release 0.1) up to format 2, as it is read.

Each kind of model has a module here, whose `upgrade` changes the facts and arrays in place, after `networks` has
renamed the weights. Nothing else in the package needs to know of format 1.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from . import classification, networks, prediction, streets

KINDS = {"classification": classification, "streets": streets, "prediction": prediction}


def upgrade(kind: str, facts: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
    """Change a format 1 model's `facts` and `arrays`, in place, to those of format 2 that give the same results."""
    networks.upgrade(kind, facts["design"], arrays)
    KINDS[kind].upgrade(facts, arrays)
