"""A graph network that attends to the known values of a feature's nearest neighbours.

It follows the kriging convolutional network of Appleby, Liu and Liu (2020) in giving a network the neighbours' targets.
It departs from it in starting from regression kriging, and in having a single round of attention.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ..learning.device import cpu_threads, run_on, tensor
from ..learning.loop import Schedule, train
from ..learning.pyg import MessagePassing
from ..learning.weights import restore, weights_of
from ..runtime.threads import cores
from .known import NEIGHBOURS
from .kriging import LEAST_PROBABILITY, Description, Kriged
from .linear import AMPLE_ROWS
from .networks import ACTIVATIONS, DROPOUT, WIDTH
from .options import PredictOptions

HEADS = 4
KEY_SIZE = 8
BATCH, RUN = 256, 32
"""A batch is made of runs of features that lie together, since they share most of their neighbours."""
APPLIED_BATCH = 2048
RATE = 0.01
EPOCHS, MOST_STEPS = 4, 800
"""Unless EPOCHS is given, training makes this many passes over the known features. A small layer gets more."""


class KnownValueAttention(MessagePassing):
    """Each feature takes weighted means of its known neighbours' values: one by kriging, and one for each head.

    Head h scores the link from neighbour j to feature i by `f_h(link) - sum_k a_hk (key_ik - key_jk)^2`, so that it can
    prefer neighbours that are near, or alike, or both. Every feature has `NEIGHBOURS` links, listed together.
    The links run along the tensors' last axis, where PyTorch is quickest, since there are so few values on each.
    """

    def __init__(self) -> None:
        super().__init__(aggr="sum", node_dim=-1)
        self.by_link = nn.Linear(3, HEADS)
        self.by_key = nn.Parameter(torch.linspace(0.1, 1, HEADS, device="cpu").repeat(KEY_SIZE, 1))

    def forward(self, keys: tuple[Tensor, Tensor], values: Tensor, edge_index: Tensor, links: Tensor) -> Tensor:
        """`keys` are the neighbours' and the features' own; `links` are as `_links` makes them."""
        sent = torch.cat([keys[0], values], dim=1).T.contiguous()
        return self.propagate(edge_index, sent=(sent, None), own=keys[1].T.contiguous(), links=links).flatten(0, 1).T

    def message(self, sent_j: Tensor, own: Tensor, links: Tensor) -> Tensor:  # type: ignore[override]
        sent_j = sent_j.view(len(sent_j), -1, NEIGHBOURS)
        keys, values = sent_j.split([KEY_SIZE, len(sent_j) - KEY_SIZE])
        gaps = (own[:, :, None] - keys).square().flatten(1)
        scores = torch.addmm(links[3] + self.by_link.bias[:, None], self.by_link.weight, links[:3])
        attention = torch.addmm(scores, self.by_key.square().T, gaps, alpha=-1).view(HEADS, -1, NEIGHBOURS).softmax(2)
        return torch.cat([links[0].view(1, -1, NEIGHBOURS), attention])[:, None] * values

    def aggregate(self, inputs: Tensor) -> Tensor:  # type: ignore[override]
        return inputs.sum(dim=-1)


class AttentionNetwork(nn.Module):
    """A perceptron bends the regression's trend, and attention corrects it from the neighbours' residuals.

    The layers that give outputs start at zero, so the untrained network is regression kriging.
    """

    def __init__(self, inputs: int, outputs: int, options: PredictOptions) -> None:
        super().__init__()
        design = options.network
        width, activation = design.width or WIDTH, ACTIVATIONS.get(design.activation, nn.ReLU)
        layers = [nn.Linear(width if depth else inputs, width) for depth in range(design.layers)]
        self.encoder = nn.Sequential(*(part for layer in layers for part in (layer, activation())))
        self.bend, self.key = nn.Linear(width, outputs), nn.Linear(width, KEY_SIZE)
        self.attention = KnownValueAttention()
        gathered = 2 * outputs * (HEADS + 1)
        self.mix = nn.Sequential(nn.Linear(width + gathered + outputs + 1, width), activation())
        self.dropout = nn.Dropout(DROPOUT if design.dropout is None else design.dropout)
        self.out = nn.Linear(width + gathered, outputs)
        for values in (*self.bend.parameters(), *self.out.parameters()):
            nn.init.zeros_(values)

    def forward(self, batch: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
        """The outputs (a number, or a logit for each class) and the last hidden layer."""
        count, outputs = len(batch["error"]), batch["targets"].shape[1]
        codes = self.encoder(batch["inputs"])  # the batch's own features, then their neighbours
        trend, keys = batch["trend"] + self.bend(codes), self.key(codes)
        values = torch.cat([batch["targets"] - trend[count:], batch["targets"]], dim=1)
        gathered = self.attention((keys[count:], keys[:count]), values, batch["edge_index"], batch["links"])
        kriged = trend[:count] + gathered[:, :outputs]
        hidden = self.mix(torch.cat([codes[:count], gathered, kriged, batch["error"]], dim=1))
        start = kriged.clamp(min=LEAST_PROBABILITY).log() if outputs > 1 else kriged
        return start + self.out(torch.cat([self.dropout(hidden), gathered], dim=1)), hidden


def _inputs(described: Description) -> np.ndarray:
    return np.hstack([described.variables, described.lags[:, :8], described.coordinates, described.trend], dtype="f4")


def _links(kriged: Kriged) -> np.ndarray:
    """For each link: its kriging weight, its length on two scales, and a penalty that shuts out a missing neighbour."""
    found = np.isfinite(kriged.neighbours.distances)
    lengths = np.where(found, kriged.neighbours.distances, 0) / kriged.radius
    relative = lengths / np.maximum(lengths.max(axis=1, keepdims=True), 1e-9)
    return np.stack([kriged.weights, np.log(lengths + 0.02), 3 * relative, -1e4 * ~found], dtype="f4")


class _Batches:
    """Cuts out the bipartite graph of some features and their known neighbours."""

    def __init__(self, kriged: Kriged, device: torch.device) -> None:
        self._kriged, self._device = kriged, device
        self._own, self._known, self._links = _inputs(kriged.own), _inputs(kriged.known), _links(kriged)
        self.width = self._own.shape[1]

    def of(self, rows: np.ndarray) -> dict[str, Tensor]:
        kriged = self._kriged
        known, neighbours = kriged.neighbours.take(rows).among_themselves(len(self._known))
        senders = neighbours.rows.ravel()
        arrays = {
            "inputs": np.vstack([self._own[rows], self._known[known]]),
            "trend": np.vstack([kriged.own.trend[rows], kriged.known.trend[known]]),
            "targets": kriged.targets[known],
            "error": kriged.error[rows, None],
            "edge_index": np.stack([senders, np.repeat(np.arange(len(rows)), NEIGHBOURS)]),
            "links": self._links[:, rows].reshape(-1, len(senders)),
        }
        return {name: tensor(values, self._device) for name, values in arrays.items()}


def fit(kriged: Kriged, options: PredictOptions) -> dict[str, np.ndarray]:
    """Weights fitted to the known features, which `kriged` has kriged from each other."""
    (count, outputs), design, seed = kriged.targets.shape, options.network, options.learning.seed
    rows = np.arange(count)
    stopping = rows[3::7] if design.patience else rows[:0]
    rows = np.setdiff1d(rows, stopping)
    # Smaller steps keep a network from learning a small layer by heart.
    each_epoch, rate = -(-len(rows) // BATCH), design.learning_rate or RATE * min(np.sqrt(count / AMPLE_ROWS), 1.0)
    least = np.clip(count // 8, 30, 100)
    steps = design.epochs * each_epoch if design.epochs else int(np.clip(EPOCHS * each_epoch, least, MOST_STEPS))
    patience = design.patience if len(stopping) else None
    schedule = Schedule.of(steps, max(steps // each_epoch, 1), rate, clip=1.0, decay=0.5, patience=patience)

    def learn(device: torch.device) -> dict[str, np.ndarray]:
        batches, random = _Batches(kriged, device), np.random.default_rng(seed)
        network = AttentionNetwork(batches.width, outputs, options).to(device)

        def loss(batch: np.ndarray) -> Tensor:
            predicted, wanted = network(batches.of(batch))[0], tensor(kriged.targets[batch], device)
            return (
                functional.cross_entropy(predicted, wanted) if outputs > 1 else functional.mse_loss(predicted, wanted)
            )

        def losses() -> Iterator[Tensor]:
            while True:
                order = np.argsort(random.permutation(count // RUN + 1)[rows // RUN], kind="stable")
                yield from map(loss, np.array_split(rows[order], each_epoch))

        train(network, losses(), schedule, score=lambda: loss(stopping).item(), quiet=True)
        return weights_of(network)

    work = 3.0 * steps * BATCH * NEIGHBOURS * design.layers * (design.width or WIDTH) ** 2 / RUN
    with cpu_threads(1 + cores() // 4):  # its steps are too small to keep more busy, and boosting runs meanwhile
        return run_on(options.learning.device, work, learn, seed=seed)


def _run(state: dict[str, np.ndarray], kriged: Kriged, options: PredictOptions) -> Iterator[tuple[Tensor, Tensor]]:
    device, count, outputs = torch.device("cpu"), len(kriged.error), kriged.targets.shape[1]
    batches = _Batches(kriged, device)
    network = restore(lambda: AttentionNetwork(batches.width, outputs, options), state, device)
    return (network(batches.of(rows)) for rows in np.array_split(np.arange(count), -(-count // APPLIED_BATCH)))


def apply(state: dict[str, np.ndarray], kriged: Kriged, options: PredictOptions) -> np.ndarray:
    """The predicted number, or each class's probability."""
    found = torch.cat([outputs for outputs, _ in _run(state, kriged, options)])
    return (found.softmax(dim=1) if found.shape[1] > 1 else found).numpy().astype(float)


def hidden(state: dict[str, np.ndarray], kriged: Kriged, options: PredictOptions) -> np.ndarray:
    """The network's last hidden layer."""
    return torch.cat([layer for _, layer in _run(state, kriged, options)]).numpy()
