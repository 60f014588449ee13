"""What methods give, before they are blended."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Outputs:
    """`values[feature, method]` is a number on the learnt scale, or the probability of each class.

    Methods that use known values also give each feature's `remoteness` from them, and the `variety` (standard
    deviation) of the nearest ones.
    """

    values: np.ndarray
    remoteness: np.ndarray | None = None
    variety: np.ndarray | None = None

    def take(self, rows: np.ndarray) -> Outputs:
        if self.remoteness is None or self.variety is None:
            return Outputs(self.values[rows])
        return Outputs(self.values[rows], self.remoteness[rows], self.variety[rows])


@dataclass(frozen=True)
class Change:
    """A what-if: the `columns` of one variable are set to `values`, or if that is None shuffled among the features."""

    columns: slice
    values: np.ndarray | None = None
