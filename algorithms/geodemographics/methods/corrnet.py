"""CorrNet (Chandar et al. 2016): one code for two views of an area, its graph embedding and its variables."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ...graphs.graph import Graph
from ...learning.device import run_on, tensor
from ...learning.loop import Schedule, train
from ...learning.modelfile import grouped, within
from ...learning.soap import Soap
from ...learning.weights import restore, weights_of
from ...runtime.feedback import stage
from ..options import MethodOptions
from . import Fitted, State, View
from .unsupervised import Recipe

WIDTHS = (128, 32, 8)
CORRELATION_WEIGHT = 0.02
RATE, BATCH_SIZE = 3e-2, 256


def _encoder(inputs: int) -> nn.Sequential:
    pairs = zip((inputs, *WIDTHS), WIDTHS)
    return nn.Sequential(*(part for pair in pairs for part in (nn.Linear(*pair), nn.Sigmoid())))


class CorrNet(nn.Module):
    def __init__(self, left: int, right: int) -> None:
        super().__init__()
        self.left, self.right, self.decoder = _encoder(left), _encoder(right), nn.Linear(WIDTHS[-1], left + right)

    def forward(self, left: Tensor, right: Tensor) -> Tensor:
        return self.left(left) + self.right(right)

    def loss(self, left: Tensor, right: Tensor) -> Tensor:
        """Both views rebuilt from each and from both, less the summed correlation of their codes."""
        # A last row of zeros gives the code of a view that is absent.
        coded = self.left(functional.pad(left, (0, 0, 0, 1))), self.right(functional.pad(right, (0, 0, 0, 1)))
        codes, absent = zip(*(code.split([len(left), 1]) for code in coded))
        rebuilt = self.decoder(torch.stack([codes[0] + absent[1], absent[0] + codes[1], codes[0] + codes[1]]))
        errors = (rebuilt - torch.cat([left, right], dim=1)).square().mean(dim=1).sum(dim=0)
        first, second = (code - code.mean(dim=0) for code in codes)
        correlation = functional.cosine_similarity(first, second, dim=0).sum()
        return errors[: left.shape[1]].mean() + errors[left.shape[1] :].mean() - CORRELATION_WEIGHT * correlation


@dataclass(frozen=True)
class Joined:
    """A method that clusters the joint code of `base`'s embedding and the variables."""

    base: Recipe

    def fit(self, scaled: np.ndarray, graph: Graph, classes: int, options: MethodOptions) -> Fitted:
        with stage(0, 0.6):
            state = self.base.fit(scaled, graph, classes, options).state
        embedding = self.base.apply(state, scaled, graph, options).space
        steps = options.steps or 200 + min(len(scaled) // 200, 100)
        schedule = Schedule.of(steps, 10, options.learning_rate or RATE)

        def learn(device: torch.device) -> Fitted:
            network = CorrNet(embedding.shape[1], scaled.shape[1]).to(device)
            left, right = tensor(embedding, device), tensor(scaled, device)

            def losses() -> Iterator[Tensor]:
                while True:
                    rows = torch.randint(len(left), (BATCH_SIZE,), device=device)
                    yield network.loss(left[rows], right[rows])

            curve = train(network, losses(), schedule, optimiser=Soap)
            joined = grouped("base", state) | grouped("corrnet", weights_of(network))
            return Fitted(joined, curve, schedule.total)

        with stage(0.6, 1):
            return run_on(options.learning.device, 0, learn, seed=options.learning.seed)

    def apply(self, state: State, scaled: np.ndarray, graph: Graph, options: MethodOptions) -> View:
        embedding = self.base.apply(within(state, "base"), scaled, graph, options).space

        def join(device: torch.device) -> View:
            network = restore(lambda: CorrNet(embedding.shape[1], scaled.shape[1]), within(state, "corrnet"), device)
            code = network(tensor(embedding, device), tensor(scaled, device)).cpu().numpy()
            return View(code, code)

        return run_on(options.learning.device, 0, join)
