"""NAGAE's Likeness design: attention that learns which neighbours are alike, so that smoothing stops at borders.

The paper's attention scores a neighbour by adding a term for each end of the link, so it can't prefer neighbours that
resemble the area. Here the score falls with the distance between the two ends, in a projection that is learnt.
docs/networks.md explains the method.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import torch
from scipy.linalg import block_diag
from torch import Tensor, nn

from ...graphs.graph import AMPLE_NEIGHBOURS, Graph, ranges
from ...learning.device import run_on, tensor
from ...learning.kmeans import principal_axes
from ...learning.layers import Block, Links
from ...learning.loop import Schedule, train
from ...learning.pyg import MessagePassing, scatter
from ...learning.weights import restore, weights_of
from ...runtime.limits import require_memory
from ..method_options import NagaeOptions
from ..options import MethodOptions
from . import Fitted, State, View

CODE_SIZE = 32
ROUNDS, STEPS, RATE, BATCH_SIZE = 10, 150, 0.1, 384
HIDDEN_SHARE = 0.4
"""The share of an area's variables that training hides."""
MOST_ATTENTION, DECAY = 6.0, 0.75
"""The attention paid to an identical neighbour, where the area's own values get 1; and how fast it falls off."""
MEDIAN_GAP = 72.0
"""The squared distance between the keys of the median link, which sets how much is smoothed."""
SHRINKAGE = 0.35
"""The share of plain distance in the distance between keys, so that an area that is odd in any way keeps apart."""
USUAL_NEIGHBOURS = 6
"""Polygons have about this many. More neighbours than that share the same total weight."""
CONTEXT_WEIGHT = 0.5
"""How much the smoothed code counts in the embedding, beside the area's own values."""
SAMPLE_SIZE = 30_000


class LikenessConv(MessagePassing):
    """Blends each area's own values with those of the neighbours that are like it.

    x'_i = (own_i + Σ_j a_ij x_j) / (1 + Σ_j a_ij), where a_ij = 6 w_ij / (1 + |K c_i - K c_j|²)^0.75. The link's
    weight is w_ij, the codes c are what the areas are compared by, and the projection K is learnt.
    """

    def __init__(self, code_size: int) -> None:
        super().__init__(aggr="sum")
        self.key = nn.Linear(code_size, code_size, bias=False)
        nn.init.eye_(self.key.weight)  # untrained, it compares by plain distance

    def forward(
        self, own: Tensor, sent: Tensor, codes: tuple[Tensor, Tensor], edge_index: Tensor, weights: Tensor
    ) -> Tensor:
        """`codes` are the senders' and the receivers'."""
        attention = weights[:, None] * self.edge_updater(edge_index, key=(self.key(codes[0]), self.key(codes[1])))
        received = self.propagate(edge_index, x=(sent, own), attention=attention)
        return (own + received) / (1 + scatter(attention, edge_index[1], dim_size=len(own)))

    def edge_update(self, key_i: Tensor, key_j: Tensor) -> Tensor:
        return MOST_ATTENTION * (1 + (key_i - key_j).square().sum(dim=1, keepdim=True)) ** -DECAY

    def message(self, x_j: Tensor, attention: Tensor) -> Tensor:
        return attention * x_j


class Likeness(nn.Module):
    """A linear encoder; rounds of one attention layer; and a linear embedding of the own and the smoothed values."""

    mean: Tensor
    spread: Tensor

    def __init__(self, variables: int, options: NagaeOptions) -> None:
        super().__init__()
        size = min(variables, max(CODE_SIZE, options.width or 0))
        self.rounds = options.rounds or ROUNDS
        self.encoder = nn.Linear(variables, size, bias=False).requires_grad_(False)
        self.attend = LikenessConv(size)
        width = options.width or min(CODE_SIZE, (variables + 1) // 2)
        self.embedder = nn.Linear(variables + size, width, bias=False).requires_grad_(False)
        self.register_buffer("mean", torch.zeros(variables))
        self.register_buffer("spread", torch.ones(()))

    def standardise(self, values: Tensor) -> Tensor:
        """Centred values in one common unit, so that their own unit makes no difference if they aren't z-scores."""
        return (values - self.mean) / self.spread

    def forward(self, values: Tensor, links: Links) -> Tensor:
        """The smoothed codes. Each round compares the last round's, but starts again from the area's own."""
        own = smoothed = self.encoder(values)

        def update(block: Block, sent: Tensor) -> Tensor:
            return self.attend(own[block.receivers], sent, (sent, sent[: block.size]), block.edge_index, block.weights)

        for _ in range(self.rounds):
            smoothed = links.for_each_block(update, smoothed)
        return smoothed

    def loss(self, own: Tensor, neighbours: Tensor, hidden: Tensor, receivers: Tensor, weights: Tensor) -> Tensor:
        """Attend by the variables that aren't `hidden`, and rebuild the hidden ones from the neighbours alone.

        `neighbours` has a row for each link. The squared error is given as a share of that of the neighbours' plain
        mean, so that a value below 1 is what attention gains.
        """
        codes = self.encoder(neighbours * (1 - hidden).index_select(0, receivers)), self.encoder(own * (1 - hidden))
        edge_index = torch.stack([torch.arange(len(receivers), device=own.device), receivers])
        rebuilt = self.attend(torch.zeros_like(own), neighbours, codes, edge_index, weights)
        plain = scatter(weights[:, None] * neighbours, receivers) / scatter(weights[:, None], receivers)
        errors = [(hidden * (estimate - own).square()).mean() + 1e-3 for estimate in (rebuilt, plain)]
        return errors[0] / errors[1]


def _attended(graph: Graph) -> Graph:
    """The graph that attention works on. Only a link's share of its area's weight counts, so units don't matter."""
    graph = Graph.from_scipy(graph.thinned(AMPLE_NEIGHBOURS).to_scipy())  # with no link of weight 0
    total = np.minimum(graph.degrees, USUAL_NEIGHBOURS)
    return Graph(graph.starts, graph.targets, graph.normalised().data * total[graph.sources])


def _batches(values: Tensor, graph: Graph, size: int) -> Iterator[list[Tensor]]:
    """Endless arguments for `Likeness.loss`.

    They are the same for every seed: where k-means has two nearly equal answers, the least change would flip it.
    """
    rng, linked = np.random.default_rng(0), np.flatnonzero(graph.degrees)
    while True:
        areas = rng.choice(linked, size)
        hidden = (rng.random((size, values.shape[1]), np.float32) < HIDDEN_SHARE).astype(np.float32)
        links = ranges(graph.starts[areas], graph.degrees[areas])
        receivers = np.repeat(np.arange(size), graph.degrees[areas])
        parts = areas, graph.targets[links], hidden, receivers, graph.weights[links]
        own, neighbours, *rest = (tensor(part, values.device) for part in parts)
        yield [values.index_select(0, own), values.index_select(0, neighbours), *rest]


@torch.no_grad()
def _calibrate_keys(network: Likeness, values: Tensor, graph: Graph, gap: float, shrinkage: float) -> None:
    """Shrink the projection towards plain distance, and scale it so that the median link's squared distance is `gap`.

    Links count by their weight. Identical neighbours say nothing of the scale, and are left out.
    """
    codes, reach = network.encoder(values).cpu().numpy(), np.cumsum(graph.weights)
    links = np.searchsorted(reach, np.linspace(0, reach[-1], SAMPLE_SIZE, endpoint=False))
    differences = codes[graph.sources[links]] - codes[graph.targets[links]]
    differences = differences[np.abs(differences).max(axis=1) > 1e-5]

    def scaled_to(wanted: float, projection: np.ndarray) -> np.ndarray:
        return projection * np.sqrt(wanted / np.median(np.square(differences @ projection.T).sum(axis=1)))

    if len(differences):
        learnt = network.attend.key.weight.cpu().numpy()
        both = np.vstack([scaled_to(1 - shrinkage, learnt), scaled_to(shrinkage, np.eye(len(learnt)))])
        square = np.linalg.qr(both, mode="r")  # it gives the same distances as the two side by side
        network.attend.key.weight.copy_(tensor(scaled_to(gap, square), values.device))


@torch.no_grad()
def _fit_embedder(network: Likeness, values: Tensor, graph: Graph) -> None:
    """The embedding is the leading principal components of each area's own values beside its smoothed ones.

    A variable that neighbours don't share is mostly noise, so each is weighted a little by its spatial autocorrelation.
    """
    own, encoder = values.cpu().numpy(), network.encoder.weight.cpu().numpy()
    smoothed = network(values, Links.of(graph, values.device)).cpu().numpy()
    rows = slice(None, None, len(own) // SAMPLE_SIZE + 1)
    own, lagged, smoothed = own[rows], graph.lag(own)[rows], smoothed[rows]
    shared, *squares = (np.einsum("ij,ij->j", *pair) for pair in ((own, lagged), (own, own), (lagged, lagged)))
    weights = np.diag(np.maximum(shared / np.maximum(np.sqrt(squares).prod(axis=0), 1e-30), 0.1) ** 0.25)
    # The triangular factor measures the codes as the weights measure the variables that they stand for.
    mixing = block_diag(weights, CONTEXT_WEIGHT * np.linalg.qr(weights @ encoder.T, mode="r").T).astype(np.float32)
    axes = mixing @ principal_axes(np.hstack([own, smoothed]) @ mixing, network.embedder.out_features)
    network.embedder.weight.zero_()[: axes.shape[1]] = tensor(axes.T, values.device)


def fit(scaled: np.ndarray, graph: Graph, classes: int, options: MethodOptions) -> Fitted:
    graph, size = _attended(graph), options.nagae.batch_size or BATCH_SIZE
    schedule = Schedule.of(options.steps or STEPS, 30, options.learning_rate or RATE, decay=0)
    batch_values = size * scaled.shape[1] * (1 + len(graph.targets) / len(graph))
    require_memory(32 * batch_values, "Batches of this size", "Lower BATCH_SIZE.")

    def learn(device: torch.device) -> Fitted:
        network, values = Likeness(scaled.shape[1], options.nagae).to(device), tensor(scaled, device)
        network.mean, network.spread = values.mean(dim=0), values.var(dim=0).mean().sqrt().clamp(min=1e-30)
        values = network.standardise(values)
        # The best linear encoder is known: the principal axes.
        network.encoder.weight.copy_(tensor(principal_axes(scaled, network.encoder.out_features).T, device))
        curve = np.empty(0)
        if len(graph.targets):
            _calibrate_keys(network, values, graph, gap=1, shrinkage=0)  # training starts from gentle attention
            batches = _batches(values, graph, size)
            check = next(batches)
            losses = (network.loss(*batch) for batch in batches)
            curve = train(network, losses, schedule, monitor=lambda: network.loss(*check))
            _calibrate_keys(network, values, graph, MEDIAN_GAP, SHRINKAGE)
        _fit_embedder(network, values, graph)
        return Fitted(weights_of(network), curve, schedule.total if len(curve) else 0)

    return run_on(options.learning.device, schedule.total * batch_values * CODE_SIZE, learn)


def apply(state: State, scaled: np.ndarray, graph: Graph, options: MethodOptions) -> View:
    graph = _attended(graph)

    def embed(device: torch.device) -> View:
        network = restore(lambda: Likeness(scaled.shape[1], options.nagae), state, device)
        values = network.standardise(tensor(scaled, device))
        smoothed = network(values, Links.of(graph, device))
        return View(smoothed.cpu().numpy(), network.embedder(torch.cat([values, smoothed], dim=1)).cpu().numpy())

    return run_on(options.learning.device, len(graph.targets) * CODE_SIZE * ROUNDS, embed)
