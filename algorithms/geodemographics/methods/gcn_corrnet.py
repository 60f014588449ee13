"""One GCN layer of 128, trained by Deep Graph Infomax (Veličković et al. 2019), then CorrNet."""

from __future__ import annotations

from collections.abc import Iterator

import torch
from torch import Tensor, nn
from torch.nn import functional

from ...learning.layers import Neighbourhood
from ...learning.pyg import GCNConv
from ..options import MethodOptions
from .corrnet import Joined
from .unsupervised import Embedder, Recipe

WIDTH = 128


class Infomax(Embedder):
    """X' = ReLU(Â X W + b), where Â is the normalised A + I (Kipf & Welling 2017)."""

    def __init__(self, variables: int, areas: int, options: MethodOptions) -> None:
        super().__init__()
        self.layer = GCNConv(variables, WIDTH, normalize=False)
        self.discriminator = nn.Linear(WIDTH, WIDTH, bias=False)

    def forward(self, values: Tensor, around: Neighbourhood) -> Tensor:
        return around.convolution(self.layer, values).relu()

    def losses(self, values: Tensor, around: Neighbourhood, pairs: Iterator[Tensor]) -> Iterator[Tensor]:
        """Tell the real map from one with its areas shuffled, by how well each area fits the map's summary."""
        while True:
            real = self(values, around)
            shuffled = self(values[torch.randperm(len(values), device=values.device)], around)
            summary = self.discriminator(real.mean(dim=0).sigmoid())
            yield functional.softplus(-(real @ summary)).mean() + functional.softplus(shuffled @ summary).mean()


_method = Joined(Recipe(Infomax, steps=80, rate=5e-3))
fit, apply = _method.fit, _method.apply
