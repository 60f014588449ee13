"""The graph autoencoder of the design Tissue, and its loss."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn
from torch.nn import functional

from ...learning.device import tensor
from ...learning.pyg import GraphConv, SimpleConv

REBUILDING, REDRAWING = 3.0, 1.0
"""The weights of the two lesser terms of the loss."""


@dataclass(frozen=True)
class Links:
    """Links between sites, as PyG takes them. The weights of the links into each site add up to 1."""

    edge_index: Tensor
    edge_weight: Tensor

    @classmethod
    def of(cls, weights: sparse.csr_array, device: torch.device) -> Links:
        receivers = np.repeat(np.arange(weights.shape[0]), np.diff(weights.indptr))
        shares = weights.data / weights.sum(axis=1)[receivers]
        return cls(tensor(np.stack([weights.indices, receivers]), device), tensor(shares, device))


class TissueEncoder(nn.Module):
    """Two rounds of message passing over the sites, with a small network between them.

    A GraphConv layer (Morris et al. 2019) gives h_i = ELU(A x_i + B Σ_j w_ij x_j). A residual layer and a linear one
    make that the site's own embedding, z_i. Its pooled embedding is Σ_j w_ij z_j.
    """

    def __init__(self, inputs: int, width: int, dimensions: int) -> None:
        super().__init__()
        self.gather = GraphConv(inputs, width)
        self.hidden = nn.Linear(width, width)
        self.out = nn.Linear(width, dimensions)
        self.pool = SimpleConv()

    def forward(self, inputs: Tensor, links: Links) -> tuple[Tensor, Tensor]:
        values = functional.elu(self.gather(inputs, links.edge_index, links.edge_weight))
        own = self.out(values + functional.elu(self.hidden(values)))
        return own, self.pool(own, links.edge_index, links.edge_weight)


def closeness(first: Tensor, second: Tensor) -> Tensor:
    """Minus the squared distance from each row of `first` to each of `second`."""
    return 2 * first @ second.T - first.square().sum(dim=1)[:, None] - second.square().sum(dim=1)


class TissueAutoencoder(nn.Module):
    """The encoder, with a linear decoder from a site's own embedding back to its inputs."""

    def __init__(self, inputs: int, width: int, dimensions: int) -> None:
        super().__init__()
        self.encoder = TissueEncoder(inputs, width, dimensions)
        self.decoder = nn.Linear(dimensions, inputs)

    def forward(self, drawings: tuple[Tensor, Tensor], wanted: Tensor, links: Links, pairs: Tensor) -> Tensor:
        """The loss, given the inputs of two drawings of the same sites, and `pairs` of sites that lie near each other.

        The first site of a pair must pick out the second from among all the pairs' (InfoNCE), have its `wanted` inputs
        rebuilt, and have the same embedding in both drawings.
        """
        (own, pooled), (_, redrawn) = (self.encoder(inputs, links) for inputs in drawings)
        sites, partners = pairs
        picks = closeness(pooled[sites], redrawn[partners])
        nearness = functional.cross_entropy(picks, torch.arange(len(sites), device=sites.device))
        rebuilding = functional.mse_loss(self.decoder(own[sites]), wanted[sites])
        redrawing = (pooled[sites] - redrawn[sites]).square().sum(dim=1).mean()
        return nearness + REBUILDING * rebuilding + REDRAWING * redrawing
