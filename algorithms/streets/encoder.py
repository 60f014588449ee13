"""The street autoencoder of De Sabbata, Ballatore, Liu & Tate (2023), and the batches that it reads."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ..learning.device import tensor
from ..learning.layers import GINE, Links
from .egos import Egos
from .network import StreetNetwork
from .options import EncoderOptions

BATCH_VALUES = 2**18
"""Junctions by width in a batch that is only being embedded: about what a CPU's cache holds."""


@dataclass(frozen=True)
class Batch:
    """Some ego-graphs as one graph: scaled street counts, links both ways, and their scaled lengths."""

    streets: Tensor
    links: Links
    lengths: Tensor


class Encoder(nn.Module):
    """GINE layers, each followed by ReLU; then Linear and tanh. The decoder is the inner product."""

    def __init__(self, options: EncoderOptions) -> None:
        super().__init__()
        width = options.width
        self.layers = nn.ModuleList(GINE(width if depth else 1, width) for depth in range(options.gine_layers))
        self.out = nn.Linear(width, options.dimensions)

    def forward(self, batch: Batch) -> Tensor:
        values = batch.streets
        for layer in self.layers:
            values = layer(values, batch.links, batch.lengths).relu_()
        return self.out(values).tanh()


def link_logits(embeddings: Tensor, links: Links, negatives: int = 1) -> tuple[Tensor, Tensor]:
    """The decoder's logits for the real links, and for random pairs drawn across the batch."""
    real = (embeddings.index_select(0, links.sources) * embeddings.index_select(0, links.targets)).sum(dim=1)
    others = torch.randint(len(embeddings), (negatives * len(embeddings),), device=embeddings.device)
    random = (embeddings.index_select(0, others).view(negatives, *embeddings.shape) * embeddings).sum(dim=2)
    return real, random.view(-1)


def link_loss(real: Tensor, random: Tensor) -> Tensor:
    """The binary cross-entropy of the real links plus that of the random pairs. Chance is 2 ln 2."""
    return functional.softplus(-real).mean() + functional.softplus(random).mean()


class Corpus:
    """Ego-graphs as the encoder's inputs. They move to the device once, and batches are cut there."""

    def __init__(self, parts: list[tuple[StreetNetwork, Egos]], options: EncoderOptions, device: torch.device) -> None:
        def scaled(values: np.ndarray, low: float, high: float) -> np.ndarray:
            return np.clip((values - low) / (high - low), 0, 1).astype(np.float32)

        streets = [scaled(n.streets, options.fewest_streets, options.most_streets)[e.junctions] for n, e in parts]
        lengths = [scaled(n.lengths, options.shortest, options.longest)[e.segments] for n, e in parts]
        egos = Egos.joined([egos for _, egos in parts]) if len(parts) > 1 else parts[0][1]
        # Each segment is a link each way, but a loop is one link, as in PyTorch Geometric's from_networkx.
        kept = np.ones(2 * len(egos.pairs), bool)
        loops = np.flatnonzero(egos.pairs[:, 0] == egos.pairs[:, 1])
        kept[2 * loops] = False
        self.device, self.sizes = device, egos.sizes
        self.counts = 2 * egos.links - np.bincount(
            np.searchsorted(np.cumsum(egos.links), loops, "right"), minlength=len(egos)
        )
        self._streets = tensor(np.concatenate(streets), device)
        self._lengths = tensor(np.repeat(np.concatenate(lengths), 2)[kept], device)
        self._sources = tensor(egos.pairs.ravel()[kept], device)
        self._targets = tensor(egos.pairs[:, ::-1].ravel()[kept], device)

    def __len__(self) -> int:
        return len(self.sizes)

    def _each(self, values: np.ndarray, counts: np.ndarray) -> Tensor:
        repeats = tensor(counts, self.device)
        return tensor(values, self.device).repeat_interleave(repeats, output_size=int(counts.sum()))

    def _places(self, counts: np.ndarray, order: np.ndarray | None) -> Tensor | slice:
        if order is None:
            return slice(None)
        chosen = counts[order]
        shifts = self._each(np.cumsum(counts)[order] - np.cumsum(chosen), chosen)
        return shifts + torch.arange(len(shifts), device=self.device)

    def batches(self, size: int, order: np.ndarray | None = None) -> Iterator[Batch]:
        """`size` ego-graphs at a time: those of `order`, or else all."""
        members, links = self._places(self.sizes, order), self._places(self.counts, order)
        sizes, counts = (self.sizes, self.counts) if order is None else (self.sizes[order], self.counts[order])
        firsts, cuts = np.cumsum(sizes) - sizes, np.arange(0, len(sizes), size)
        shifts = self._each(firsts - np.repeat(firsts[cuts], size)[: len(sizes)], counts)
        per_link = (self._sources[links] + shifts, self._targets[links] + shifts, self._lengths[links][:, None])
        streets = self._streets[members][:, None].split(np.add.reduceat(sizes, cuts).tolist())
        sources, targets, lengths = (values.split(np.add.reduceat(counts, cuts).tolist()) for values in per_link)
        for batch in range(len(cuts)):
            yield Batch(streets[batch], Links(sources[batch], targets[batch]), lengths[batch])


def embed_corpus(encoder: Encoder, corpus: Corpus) -> tuple[np.ndarray, np.ndarray]:
    """Each ego-graph's output at its own junction, and its mean output."""
    room = BATCH_VALUES * (1 if corpus.device.type == "cpu" else 64) / encoder.out.in_features
    with torch.inference_mode():
        batches = corpus.batches(max(int(room / corpus.sizes.mean()), 1))
        outputs = torch.cat([encoder(batch) for batch in batches]).cpu().numpy()
    firsts = np.cumsum(corpus.sizes) - corpus.sizes
    return outputs[firsts].astype(np.float64), np.add.reduceat(outputs, firsts, dtype=np.float64) / corpus.sizes[
        :, None
    ]


def work_per_junction(options: EncoderOptions) -> float:
    """Multiply-adds in one pass through the encoder."""
    return (2.0 * options.gine_layers - 1) * options.width**2
