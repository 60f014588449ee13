"""The street autoencoder of De Sabbata, Ballatore, Liu & Tate (2023), and its extension to further inputs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..learning.pyg import GINEConv
from .inputs import ANGLE_INPUTS
from .options import EncoderOptions


@dataclass(frozen=True)
class Round:
    """What one layer reads: links, their segments' inputs, and the rows that receive, if not all do."""

    edge_index: Tensor
    segments: Tensor
    own: Tensor | None = None


@dataclass(frozen=True)
class Batch:
    """Some ego-graphs as one graph: the junctions' inputs, and a round for each layer."""

    junctions: Tensor
    rounds: Sequence[Round]


class Encoder(nn.Module):
    """GINE layers, each followed by ReLU; then Linear and tanh. The decoder is the inner product.

    A GINE layer (Hu et al. 2020) gives x'_i = MLP(x_i + Σ_j ReLU(x_j + Linear(e_ij))), where e_ij is the segment's
    inputs and the MLP is Linear, ReLU, Linear.

    The paper's first layer adds a street count and a length into one number. Further inputs need more room, so with
    any of them a linear layer first widens the junctions'.
    """

    def __init__(self, options: EncoderOptions, fields: int = 0) -> None:
        super().__init__()
        width, junctions, segments = options.width, 1 + ANGLE_INPUTS * options.angles, 1 + options.circuity + fields
        self.extended = junctions + segments > 2
        self.widen = nn.Linear(junctions, width) if self.extended else nn.Identity()
        inputs = [width if self.extended else 1] + [width] * (options.gine_layers - 1)
        self.layers = nn.ModuleList(
            GINEConv(nn.Sequential(nn.Linear(size, width), nn.ReLU(), nn.Linear(width, width)), edge_dim=segments)
            for size in inputs
        )
        self.out = nn.Linear(width, options.dimensions)

    def forward(self, batch: Batch) -> Tensor:
        values = self.widen(batch.junctions)
        for layer, read in zip(self.layers, batch.rounds):
            receivers = values if read.own is None else values.index_select(0, read.own)
            values = layer((values, receivers), read.edge_index, read.segments).relu_()
        return self.out(values).tanh()


def link_logits(embeddings: Tensor, edge_index: Tensor, negatives: int = 1) -> tuple[Tensor, Tensor]:
    """The decoder's logits for the real links, and for random pairs drawn across the batch."""
    real = (embeddings.index_select(0, edge_index[0]) * embeddings.index_select(0, edge_index[1])).sum(dim=1)
    others = torch.randint(len(embeddings), (negatives * len(embeddings),), device=embeddings.device)
    random = (embeddings.index_select(0, others).view(negatives, *embeddings.shape) * embeddings).sum(dim=2)
    return real, random.view(-1)


def link_loss(real: Tensor, random: Tensor) -> Tensor:
    """The binary cross-entropy of the real links plus that of the random pairs. Chance is 2 ln 2."""
    return functional.softplus(-real).mean() + functional.softplus(random).mean()


def described(batch: Batch) -> Tensor:
    """Each junction's inputs, whether it is a dead end, and the mean inputs of its segments."""
    junctions, read = batch.junctions, batch.rounds[0]
    counted = functional.pad(read.segments, (1, 0), value=1)
    sums = counted.new_zeros(len(junctions), counted.shape[1]).index_add_(0, read.edge_index[1], counted)
    return torch.cat([junctions, junctions[:, :1] == 0, sums[:, 1:] / sums[:, :1].clamp(min=1)], dim=1)


class InputDecoder(nn.Module):
    """Rebuilds a junction's inputs from its embedding, linearly, so that an ego-graph's mean holds their means.

    Links alone reward whatever tells one junction from another, and would leave most further inputs unused.
    """

    def __init__(self, dimensions: int, sample: Batch) -> None:
        super().__init__()
        wanted = described(sample)
        self.middle, self.spread = wanted.mean(dim=0), wanted.std(dim=0).clamp(min=0.05)
        self.out = nn.Linear(dimensions, wanted.shape[1], device=wanted.device)

    def forward(self, embeddings: Tensor, batch: Batch) -> Tensor:
        """The share of the inputs' variance that isn't rebuilt."""
        return functional.mse_loss(self.out(embeddings), (described(batch) - self.middle) / self.spread)


def work_per_junction(options: EncoderOptions) -> float:
    """Multiply-adds in one pass through the encoder."""
    return (2.0 * options.gine_layers - 1) * options.width**2
