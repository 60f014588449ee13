"""Trains the Tissue network on tiles of some cities' sites, and scores it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import cast

import numpy as np
import torch
from scipy import sparse, spatial, special
from torch import Tensor

from ...graphs.ground import location_order
from ...learning.device import tensor
from ...learning.loop import Schedule, train
from ..scores import Scores, ranking_scores
from .inputs import Scaler
from .measures import street_measures
from .network import Links, TissueAutoencoder
from .sites import Sites
from .stretches import Stretches, redrawn

TILE_SITES, BATCH_TILES, BATCH_PAIRS = 300, 10, 256
STEPS_A_BATCH = 3
PAIR_METRES = (250, 600)
PARTNERS = 8
SHIFT = 0.3
"""Each tile's inputs are shifted at random by this many standard deviations, as a local habit of mapping would."""
PEAK_RATE = 1e-2
TEST_SHARE = 0.2


def urban_weights(sites: Sites) -> np.ndarray:
    """Each site's chance of being drawn. It rises steeply with street length, or open country would fill the sample."""
    return sites.metres**2 / np.sum(sites.metres**2)


@dataclass(frozen=True)
class Lesson:
    """One city, ready to learn from or to test on. Nothing here depends on SEED, so that seeds can be compared.

    `partners` has some sites near each site, and `testing` marks the fifth that no pair starts from in training.
    """

    sites: Sites
    scaler: Scaler
    inputs: np.ndarray
    links: sparse.csr_array
    partners: np.ndarray
    testing: np.ndarray

    @classmethod
    def of(cls, sites: Sites, scaler: Scaler, radius: float) -> Lesson:
        rng, inputs, shape = np.random.default_rng(0), scaler.inputs(sites.measures), (len(sites), PARTNERS)
        offsets = rng.uniform(*PAIR_METRES, shape) * np.exp(2j * np.pi * rng.random(shape))
        partners = spatial.KDTree(sites.xy).query(sites.xy[:, None] + np.stack([offsets.real, offsets.imag], 2))[1]
        testing = rng.permutation(len(sites)) < TEST_SHARE * len(sites)
        return cls(sites, scaler, inputs, sites.links(radius), partners, testing)

    @cached_property
    def redrawn_inputs(self) -> np.ndarray:
        stretches = redrawn(cast(Stretches, self.sites.stretches), np.random.default_rng(0))
        return self.scaler.inputs(self.sites.measures | street_measures(stretches, self.sites.xy, {})[0])

    @cached_property
    def tiles(self) -> np.ndarray:
        """The tile that each site is in."""
        ranks = np.argsort(np.argsort(location_order(self.sites.xy), kind="stable"))
        return ranks * -(-len(ranks) // TILE_SITES) // len(ranks)


class Batch:
    """Some tiles as one graph, drawn equally from each of the `lessons`."""

    def __init__(self, lessons: Sequence[Lesson], rng: np.random.Generator, device: torch.device) -> None:
        chosen = [lessons[number] for number in rng.permutation(len(lessons))[:BATCH_TILES]]
        parts, start = [], 0
        for lesson in chosen:
            weights = urban_weights(lesson.sites) * ~lesson.testing + 1e-12
            totals = np.bincount(lesson.tiles, weights)
            count = min(BATCH_TILES // len(chosen), len(totals))
            tiles = rng.choice(len(totals), count, replace=False, p=totals / totals.sum())
            rows = np.flatnonzero(np.isin(lesson.tiles, tiles))
            numbers = np.full(len(weights), -1)
            numbers[rows] = start + np.arange(len(rows))
            partners = numbers[lesson.partners[rows]]
            # Tiles that were drawn for their weight count equally. If all are taken, each has its own weight.
            weights = weights[rows] / (1 if count == len(totals) else totals[lesson.tiles[rows]])
            chances = (weights[:, None] * (partners >= 0)).ravel() + 1e-30
            own = (lesson.inputs[rows], lesson.redrawn_inputs[rows], start + lesson.tiles[rows] % len(rows))
            parts.append((lesson.links[rows][:, rows], *own, np.maximum(partners, start), chances / chances.sum()))
            start += len(rows)
        links, *columns = zip(*parts)
        inputs, other, tiles, self._partners, chances = map(np.concatenate, columns)
        self._rng, self._device, self._chances = rng, device, np.cumsum(chances) / len(chosen)
        self._tiles = np.unique(tiles, return_inverse=True)[1]
        self._inputs = tensor(inputs, device), tensor(other, device)
        self._links = Links.of(sparse.csr_array(sparse.block_diag(links, "csr")), device)

    def loss(self, network: TissueAutoencoder) -> Tensor:
        drawn = np.searchsorted(self._chances[:-1], self._rng.random(BATCH_PAIRS))
        pairs = tensor(np.stack([drawn // PARTNERS, self._partners.ravel()[drawn]]), self._device)
        shifts = self._rng.normal(0, SHIFT, (2, self._tiles.max() + 1, self._inputs[0].shape[1]))[:, self._tiles]
        drawings = tuple(inputs + shift for inputs, shift in zip(self._inputs, tensor(shifts, self._device)))
        return network(drawings, self._inputs[0], self._links, pairs)


def fit_network(network: TissueAutoencoder, lessons: Sequence[Lesson], steps: int, seed: int) -> np.ndarray:
    """Train the network, on the device where it is, and return the loss curve."""
    rng, device = np.random.default_rng(seed), network.decoder.weight.device
    whole = sum(lesson.tiles.max() + 1 for lesson in lessons) <= BATCH_TILES and len(lessons) == 1

    def losses() -> Iterator[Tensor]:
        while True:
            batch = Batch(lessons, rng, device)
            for _ in range(steps if whole else STEPS_A_BATCH):
                yield batch.loss(network)

    return train(network, losses(), Schedule.of(steps, min(steps // 10, 50), PEAK_RATE, clip=5.0))


def pair_scores(lesson: Lesson, pooled: np.ndarray, *, held_out: bool) -> np.ndarray:
    """For 2,000 test sites, the closeness of a site nearby, and then that of three others from the same city."""
    rng, weights = np.random.default_rng(0), urban_weights(lesson.sites)
    tested = weights * (lesson.testing | held_out)
    sites = rng.choice(len(weights), 2000, p=tested / tested.sum())
    near = lesson.partners[sites, rng.integers(PARTNERS, size=len(sites))]
    others = np.column_stack([near, rng.choice(len(weights), (len(sites), 3), p=weights)])
    return -np.square(pooled[others] - pooled[sites, None]).sum(axis=2)


def score(pairs: np.ndarray) -> Scores:
    """From `pair_scores`. The loss is the cross-entropy of picking the nearby site, which is ln 4 by chance."""
    loss = -special.log_softmax(pairs, axis=1)[:, 0].mean()
    return Scores(float(loss), *ranking_scores(pairs[:, 0], pairs[:, 1:].ravel()))
