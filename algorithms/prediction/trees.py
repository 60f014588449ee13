"""Boosted trees as plain arrays, so that a model file holds no code."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numba
import numpy as np

from ..learning.modelfile import damaged
from ..runtime.threads import in_parallel

BLOCK_ROWS = 1024
"""Every tree sees so many rows while they are in the processor's cache."""


@numba.njit(cache=True, nogil=True)
def _sum_of_leaves(
    table: np.ndarray, roots: np.ndarray, columns: np.ndarray, numbers: np.ndarray, children: np.ndarray, outputs: int
) -> np.ndarray:
    sums = np.zeros((len(table), outputs))
    for tree in range(len(roots)):
        output = tree % outputs
        for row in range(len(table)):
            node = roots[tree]
            while columns[node] >= 0:
                node = children[node, int(table[row, columns[node]] > numbers[node])]
            sums[row, output] += numbers[node]
    return sums


@dataclass(frozen=True)
class Trees:
    """The nodes of all the trees, end to end. The trees start at `roots`, and add to each output in turn.

    A node sends a row to the second of its `children` if the row's value in its column is above its number. A leaf has
    the column -1, and its number is what it adds to the `baseline`.
    """

    baseline: np.ndarray
    roots: np.ndarray
    columns: np.ndarray
    numbers: np.ndarray
    children: np.ndarray

    @classmethod
    def of(cls, booster: Any) -> Trees:
        """From one of scikit-learn's fitted histogram boosters, which offer no public view of their trees."""
        trees = [tree.nodes for step in booster._predictors for tree in step]
        nodes, sizes = np.concatenate(trees), [len(tree) for tree in trees]
        roots, leaves = np.cumsum([0, *sizes[:-1]]), nodes["is_leaf"].astype(bool)
        return cls(
            np.ravel(booster._baseline_prediction),
            roots,
            np.where(leaves, -1, nodes["feature_idx"]).astype(np.int32),
            np.where(leaves, nodes["value"], nodes["num_threshold"]),
            (np.column_stack([nodes["left"], nodes["right"]]) + np.repeat(roots, sizes)[:, None]).astype(np.int32),
        )

    def _check(self, width: int) -> None:
        """The compiled loop checks no index, and would never leave a cycle."""
        count = len(self.columns)
        if self.numbers.shape == (count,) and self.children.shape == (count, 2) and len(self.baseline):
            splits = np.flatnonzero(self.columns >= 0)
            onward = (self.children[splits] > splits[:, None]) & (self.children[splits] < count)
            if onward.all() and (self.columns < width).all() and ((self.roots >= 0) & (self.roots < count)).all():
                return
        raise damaged("its trees don't hold together")

    def apply(self, table: np.ndarray) -> np.ndarray:
        """A column for each output: a number, or the logits of classes."""
        self._check(table.shape[1])
        nodes = self.roots, self.columns, self.numbers, self.children
        blocks = np.array_split(np.ascontiguousarray(table), len(table) // BLOCK_ROWS + 1)
        sums = in_parallel(lambda block: _sum_of_leaves(block, *nodes, len(self.baseline)), blocks)
        return self.baseline + np.concatenate(sums)
