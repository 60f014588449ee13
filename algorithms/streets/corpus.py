"""Ego-graphs as batches to train on. They move to the device once, and the batches are cut there."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from ..learning.device import tensor
from .egos import Egos
from .encoder import Batch, Round
from .inputs import Inputs


class Corpus:
    """The ego-graphs of some cities, end to end, for an encoder of so many `layers`."""

    def __init__(self, cities: Sequence[tuple[Inputs, Egos]], layers: int, device: torch.device) -> None:
        egos = Egos.joined([egos for _, egos in cities])
        # Each segment is a link each way, but a loop is one link, as in PyTorch Geometric's from_networkx.
        kept = np.ones(2 * len(egos.pairs), bool)
        loops = np.flatnonzero(egos.pairs[:, 0] == egos.pairs[:, 1])
        kept[2 * loops] = False
        looped = np.bincount(np.searchsorted(np.cumsum(egos.links), loops, "right"), minlength=len(egos))
        self.device, self._layers, self._sizes, self._counts = device, layers, egos.sizes, 2 * egos.links - looped
        segments = np.concatenate([inputs.segments[egos.segments] for inputs, egos in cities])
        self._junctions = tensor(np.concatenate([inputs.junctions[egos.junctions] for inputs, egos in cities]), device)
        self._segments = tensor(np.repeat(segments, 2, axis=0)[kept], device)
        self._edge_index = tensor(np.stack([egos.pairs[:, ::-1].ravel()[kept], egos.pairs.ravel()[kept]]), device)

    def _each(self, values: np.ndarray, counts: np.ndarray) -> Tensor:
        repeats = tensor(counts, self.device)
        return tensor(values, self.device).repeat_interleave(repeats, output_size=int(counts.sum()))

    def _places(self, counts: np.ndarray, order: np.ndarray) -> Tensor:
        chosen = counts[order]
        shifts = self._each(np.cumsum(counts)[order] - np.cumsum(chosen), chosen)
        return shifts + torch.arange(len(shifts), device=self.device)

    def batches(self, size: int, order: np.ndarray) -> Iterator[Batch]:
        """The ego-graphs of `order`, `size` at a time."""
        members, links = self._places(self._sizes, order), self._places(self._counts, order)
        sizes, counts = self._sizes[order], self._counts[order]
        firsts, cuts = np.cumsum(sizes) - sizes, np.arange(0, len(sizes), size)
        shifts = self._each(firsts - np.repeat(firsts[cuts], size)[: len(sizes)], counts)
        junctions = self._junctions.index_select(0, members).split(np.add.reduceat(sizes, cuts).tolist())
        lengths = np.add.reduceat(counts, cuts).tolist()
        edge_index = torch.stack([row.index_select(0, links) for row in self._edge_index]) + shifts
        segments = self._segments.index_select(0, links)
        for values, ends, inputs in zip(junctions, edge_index.split(lengths, dim=1), segments.split(lengths)):
            yield Batch(values, [Round(ends, inputs)] * self._layers)
