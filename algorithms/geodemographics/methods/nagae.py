"""NAGAE: the node-attribute graph autoencoder of De Sabbata & Liu (2023).

What makes it spatial is that it trains on nearly lone areas, and meets their neighbours only when it embeds the
whole graph. The paper's sampler does that by chance, on a layer of London's size; the short schedule does it by design.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ...graphs.graph import Graph, ranges
from ...learning.device import run_on, tensor
from ...learning.kmeans import principal_axes
from ...learning.layers import GAT, Links
from ...learning.loop import Schedule, train
from ...learning.weights import restore, weights_of
from ...runtime.limits import require_memory
from ..method_options import NagaeOptions
from ..options import MethodOptions
from . import Fitted, State, View

SLOPE = 0.02
SHORT_STEPS, SHORT_RATE, SHORT_BATCH = 100, 1e-3, 512
PAPER_RATE, PAPER_BATCH = 1e-4, 1024
BATCHES_AHEAD = 100
"""Batches go to the device so many at a time, so that it doesn't wait at each step."""
LINKS_PER_AREA = 0.3
"""What one of the paper's batches keeps on London."""
HEADROOM = 2.5
"""How many standard deviations above its bend each unit starts."""


def _dense(widths: list[int]) -> nn.Sequential:
    """Linear layers, with LeakyReLU after each."""
    return nn.Sequential(
        *(part for pair in zip(widths, widths[1:]) for part in (nn.Linear(*pair), nn.LeakyReLU(SLOPE)))
    )


class Nagae(nn.Module):
    """Linear; GAT layers, the last averaging its heads; Linear; BatchNorm. The decoder rebuilds the variables."""

    def __init__(self, variables: int, options: NagaeOptions) -> None:
        super().__init__()
        second, width = options.design == "d2", options.width
        dropout = 0.5 * second if options.dropout is None else options.dropout
        self.first = _dense([variables, options.first_width])
        self.attend = nn.ModuleList(
            GAT(
                width * options.heads if depth else options.first_width,
                width,
                options.heads,
                concat=depth < options.gat_layers - 1,
                slope=SLOPE,
                dropout=dropout,
                pace=0.1 if options.schedule == "Short" else 1,
            )
            for depth in range(options.gat_layers)
        )
        self.last = _dense([width] * (1 + (options.last_layers or 1 + second)))
        self.norm = nn.BatchNorm1d(width)
        self.hidden = _dense([width] * options.decoder_layers)
        self.out = nn.Linear(width, variables)

    def encode(self, values: Tensor, links: Links) -> Tensor:
        values = self.first(values)
        for layer in self.attend:
            values = layer(values, links)
        return self.norm(self.last(values))

    def forward(self, values: Tensor, links: Links) -> Tensor:
        return self.out(self.hidden(self.encode(values, links)))


def _paper_batches(
    graph: Graph, size: int, rng: np.random.Generator, device: torch.device
) -> Iterator[tuple[Tensor, Links]]:
    """GraphSAINT's node sampler: areas drawn in proportion to their degree, and every link among them."""
    place = np.full(len(graph), -1)
    while True:
        parts = []
        for _ in range(BATCHES_AHEAD):
            areas = np.unique(graph.sources[rng.integers(len(graph.targets), size=size)])
            place[areas] = np.arange(len(areas))
            links = ranges(graph.starts[areas], graph.degrees[areas])
            links = links[place[graph.targets[links]] >= 0]
            parts += [areas, place[graph.sources[links]], place[graph.targets[links]]]
            place[areas] = -1
        moved = tensor(np.concatenate(parts), device).split([len(part) for part in parts])
        for first in range(0, len(moved), 3):
            yield moved[first], Links(*moved[first + 1 : first + 3])


def _short_batches(
    graph: Graph, size: int, steps: int, rng: np.random.Generator, device: torch.device
) -> Iterator[tuple[Tensor, Links]]:
    """Mostly lone areas, and a fixed share of neighbouring pairs, whatever the layer's size."""
    pairs = int(size * LINKS_PER_AREA / 2) if len(graph.targets) else 0
    paired = torch.arange(2 * pairs, device=device)
    links = Links(paired, paired.roll(pairs))
    while True:
        drawn = rng.integers(max(len(graph.targets), 1), size=(min(steps, 1000), pairs))
        lone = rng.integers(len(graph), size=(len(drawn), size - 2 * pairs))
        for areas in tensor(np.hstack([graph.sources[drawn], graph.targets[drawn], lone]), device):
            yield areas, links


@torch.no_grad()
def _start_linear(network: Nagae, sample: Tensor, axes: np.ndarray, rng: np.random.Generator) -> None:
    """Start the network as a random rotation of the principal components: the best that a linear one could be.

    From random weights it takes thousands of steps to get that far, and each seed gets there differently.
    """

    def rotation(outputs: int, inputs: int) -> Tensor:
        turn = np.linalg.qr(rng.standard_normal((max(outputs, inputs), min(outputs, inputs))))[0]
        return tensor(turn if outputs >= inputs else turn.T, sample.device)

    def carry(weight: Tensor, values: Tensor, copies: int = 1) -> None:
        main = tensor(principal_axes(values.cpu().numpy(), len(weight) // copies), sample.device)
        weight.copy_((rotation(len(weight) // copies, main.shape[1]) @ main.T).repeat(copies, 1))

    def start_dense(layer: nn.Linear, inputs: tuple[Tensor, ...]) -> None:
        if layer is network.first[0]:
            main = tensor(axes, sample.device)
            layer.weight.copy_(rotation(layer.out_features, main.shape[1]) @ main.T)
        else:
            carry(layer.weight, inputs[0])
        outputs = inputs[0] @ layer.weight.T
        layer.weight.div_(spread := outputs.std(dim=0).mean().clamp(min=1e-6))
        layer.bias.copy_((HEADROOM * outputs.std(dim=0) - outputs.mean(dim=0)) / spread)

    def start_attention(layer: GAT, inputs: tuple[Tensor, ...]) -> None:
        carry(layer.weight, inputs[0], 1 if layer.concat else layer.heads)
        layer.bias.copy_(-(inputs[0].mean(dim=0) @ layer.weight.T)[: len(layer.bias)])

    dense = [layer for layer in network.modules() if isinstance(layer, nn.Linear) and layer is not network.out]
    hooks = [layer.register_forward_pre_hook(start_dense) for layer in dense]
    hooks += [layer.register_forward_pre_hook(start_attention) for layer in network.attend]
    _fit_ends(network, sample)
    for hook in hooks:
        hook.remove()


@torch.no_grad()
def _fit_ends(network: Nagae, sample: Tensor) -> None:
    """Set BatchNorm's statistics, and solve the decoder's last layer exactly, on lone areas."""
    none = sample.new_zeros(0, dtype=torch.int64)
    network.eval()
    momentum, network.norm.momentum = network.norm.momentum, 1.0
    network.norm.train()
    codes = network.hidden(network.encode(sample, Links(none, none))).cpu().numpy().astype(np.float64)
    network.norm.momentum = momentum
    network.eval()
    wanted, middle = sample.cpu().numpy().astype(np.float64), codes.mean(axis=0)
    products = (codes - middle).T @ (codes - middle)
    ridge = 1e-3 * products.diagonal().mean() * np.eye(len(products)) + 1e-12
    weights = np.linalg.solve(products + ridge, (codes - middle).T @ wanted)
    network.out.weight.copy_(tensor(weights.T, sample.device))
    network.out.bias.copy_(tensor(wanted.mean(axis=0) - middle @ weights, sample.device))


def _work(variables: int, options: NagaeOptions) -> float:
    """About the multiply-adds in passing one area through."""
    return 2.0 * variables * options.width + options.gat_layers * (options.heads * options.width) ** 2


def _check_size(areas: int, graph: Graph, options: NagaeOptions) -> None:
    size = 4.0 * options.heads * (4 * areas * options.width + 5 * len(graph.targets)) + 16 * _work(1, options)
    require_memory(size, "This NAGAE design", "Use fewer HEADS, a smaller WIDTH or a sparser graph.")


def fit(scaled: np.ndarray, graph: Graph, classes: int, options: MethodOptions) -> Fitted:
    design, short = options.nagae, options.nagae.schedule == "Short" or not len(graph.targets)
    size = design.batch_size or (SHORT_BATCH if short else PAPER_BATCH)
    _check_size(max(len(graph), size * design.gat_layers), graph, design)
    if short:
        schedule = Schedule(10, (options.steps or SHORT_STEPS) // 10, options.learning_rate or SHORT_RATE)
    else:
        rate, steps = options.learning_rate or PAPER_RATE, -(-len(graph) // size)
        schedule = Schedule(design.epochs, steps, rate, cycle=False, patience=design.patience)

    def learn(device: torch.device) -> Fitted:
        rng, values = np.random.default_rng(options.learning.seed), tensor(scaled, device)
        network, sample = Nagae(scaled.shape[1], design).to(device), values[:: len(values) // 30_000 + 1]
        if short:
            axes = principal_axes(scaled, min(design.first_width, design.width))
            _start_linear(network, sample[:: len(sample) // 4000 + 1], axes, rng)
            batches = _short_batches(graph, size, schedule.epochs * schedule.steps, rng, device)
        else:
            bound = (6 / (design.heads + design.width)) ** 0.5  # Glorot's, as the published code has it
            for layer in network.attend:
                nn.init.uniform_(layer.get_parameter("attention"), -bound, bound)
            batches = _paper_batches(graph, size, rng, device)
        losses = (functional.mse_loss(network(batch := values[areas], links), batch) for areas, links in batches)
        curve = train(network, losses, schedule)
        if short:
            _fit_ends(network, sample)
        return Fitted(weights_of(network), curve, len(curve) * schedule.steps)

    work = 3 * schedule.epochs * schedule.steps * size * _work(scaled.shape[1], design)
    return run_on(options.learning.device, work, learn, seed=options.learning.seed)


def apply(state: State, scaled: np.ndarray, graph: Graph, options: MethodOptions) -> View:
    design = options.nagae

    def embed(device: torch.device) -> View:
        network = restore(lambda: Nagae(scaled.shape[1], design), state, device)
        _check_size(len(graph), graph, design)
        codes = network.encode(tensor(scaled, device), Links.of(graph, device))
        embedding = codes.cpu().numpy()
        if design.schedule == "Paper":
            return View(embedding, embedding)
        # BatchNorm weighs every axis alike, noise and all. Distances between the decoder's outputs don't, and are
        # those between its inputs under the triangular factor of its weights.
        metric = np.linalg.qr(state["out.weight"].astype(np.float64), mode="r").astype(np.float32)
        return View(network.hidden(codes).cpu().numpy() @ (metric.T * np.sign(metric.diagonal() + 1e-30)), embedding)

    return run_on(options.learning.device, len(graph) * _work(scaled.shape[1], design), embed)
