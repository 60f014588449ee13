"""Honest scores: cross-validation by spatial blocks, Moran's I, and each variable's importance."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import special

from ..graphs.graph import Graph
from ..graphs.places import Places
from ..runtime.feedback import stage
from .fitting import Fit, Rung

BLOCKS_PER_FOLD = 6
IMPORTANCE_VALUES = 4e6
"""Importance uses one fold on a layer of so many values, and more folds on a smaller one."""


def spatial_blocks(places: Places, rows: np.ndarray, count: int) -> np.ndarray:
    """A block for each of `rows`, and -1 elsewhere: compact blocks of equal size, cut across the longer side."""
    plane, blocks = places.ground.flatten(places.positions), np.full(len(places), -1)
    waiting = [(rows, 0, min(count, len(rows)))]
    while waiting:
        members, first, parts = waiting.pop()
        if parts == 1:
            blocks[members] = first
            continue
        # The slight slant keeps a cut from running along a row of a regular grid.
        along = plane[members] @ (
            [1, 0.013] if np.ptp(plane[members, 0]) * 1.01 > np.ptp(plane[members, 1]) else [0.013, 1]
        )
        members, cut = members[np.argsort(along, kind="stable")], len(members) * (parts // 2) // parts
        waiting += [(members[:cut], first, parts // 2), (members[cut:], first + parts // 2, parts - parts // 2)]
    return blocks


def score(outputs: np.ndarray, target: np.ndarray) -> float:
    """R² for a number; for a class, the share that is right."""
    if outputs.shape[1] > 1:
        return float((outputs.argmax(axis=1) == target).mean())
    return float(1 - np.square(target - outputs[:, 0]).sum() / np.square(target - target.mean()).sum())


def errors(outputs: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Residuals for a number; for a class, the probability given to the others."""
    if outputs.shape[1] > 1:
        return 1 - special.softmax(outputs, axis=1)[np.arange(len(target)), target]
    return target - outputs[:, 0]


@dataclass(frozen=True)
class Validation:
    """`outputs` has a row for each labelled area, from the fit that never saw its fold's targets."""

    fits: list[Fit]
    outputs: np.ndarray


@dataclass(frozen=True)
class Folds:
    """The `rows` that have a `target`, each in a spatial block. Neighbouring blocks are in different folds."""

    rows: np.ndarray
    target: np.ndarray
    classes: int
    blocks: np.ndarray
    count: int

    @classmethod
    def of(cls, places: Places, rows: np.ndarray, target: np.ndarray, classes: int, count: int) -> Folds:
        return cls(
            rows, target, classes, spatial_blocks(places, rows, BLOCKS_PER_FOLD * max(count, 5)), min(count, len(rows))
        )

    def held_out(self, fold: int) -> np.ndarray:
        return self.blocks[self.rows] % self.count == fold

    def validate(self, rung: Rung) -> Validation:
        fits, outputs = [], np.zeros((len(self.rows), self.classes or 1))
        for fold in range(self.count):
            held = self.held_out(fold)
            with stage(fold / self.count, (fold + 1) / self.count):
                fits.append(rung.fit(self.rows[~held], self.target[~held], self.classes, self.blocks, quiet=True))
            outputs[held] = rung.predictor(fits[-1])(rung.scaled)[0][self.rows[held]]
        return Validation(fits, outputs)

    def importance(self, rung: Rung, validation: Validation) -> np.ndarray:
        """How far the held-out score falls when each variable is shuffled over the map."""
        rng, scaled = np.random.default_rng(0), rung.scaled.astype(np.float32)
        used = int(np.clip(IMPORTANCE_VALUES / scaled.size, 1, self.count))
        predictors = [(rung.predictor(validation.fits[fold]), self.rows[self.held_out(fold)]) for fold in range(used)]
        target = np.concatenate([self.target[self.held_out(fold)] for fold in range(used)])

        def scored() -> float:
            return score(np.concatenate([predict(scaled)[0][rows] for predict, rows in predictors]), target)

        whole, falls = scored(), []
        for column in range(scaled.shape[1]):
            scaled[:, column] = rng.permutation(scaled[:, column])
            falls.append(whole - scored())
            scaled[:, column] = rung.scaled[:, column]
        return np.array(falls)


def morans_i(graph: Graph, values: np.ndarray) -> tuple[float, float]:
    """Moran's I on row-standardised links, and its two-sided p under normality."""
    links, count, centred = graph.normalised(), len(graph), values - values.mean()
    s0 = links.sum()
    if not s0 or not centred.any():
        return np.nan, np.nan
    s1, s2 = (links + links.T).power(2).sum() / 2, np.square(links.sum(axis=0) + links.sum(axis=1)).sum()
    found, expected = count / s0 * (centred @ (links @ centred)) / (centred @ centred), -1 / (count - 1)
    variance = (count**2 * s1 - count * s2 + 3 * s0**2) / ((count**2 - 1) * s0**2) - expected**2
    return float(found), float(2 * special.ndtr(-abs(found - expected) / np.sqrt(max(variance, 1e-300))))
