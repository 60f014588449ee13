"""NAGAE, the node-attribute graph autoencoder, in the designs d1 and d2 of De Sabbata & Liu (2023).

What makes it spatial is that it trains on nearly lone areas, and meets their neighbours only when it embeds the
whole graph. The paper's sampler does that by chance, on a layer of London's size; the short schedule does it by design.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ...graphs.graph import Graph, ranges
from ...learning.device import run_on, tensor
from ...learning.kmeans import principal_axes
from ...learning.layers import Links
from ...learning.loop import Schedule, train
from ...learning.pyg import GATConv
from ...learning.weights import restore, weights_of
from ...runtime.limits import require_memory
from ..method_options import PublishedDesign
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
    """Linear; graph attention layers, the last averaging its heads; Linear; BatchNorm; and a decoder.

    For each head, attention (Veličković et al. 2018) gives x'_i = Σ_j a_ij W x_j over i and its neighbours, where
    a_ij = softmax_j LeakyReLU(u · W x_i + v · W x_j).
    """

    def __init__(self, variables: int, options: PublishedDesign) -> None:
        super().__init__()
        width, heads = options.width, options.heads
        inputs = [options.first_width] + [width * heads] * (options.gat_layers - 1)
        self.first = _dense([variables, options.first_width])
        self.attend = nn.ModuleList(
            GATConv(size, width, heads, concat=depth < len(inputs), negative_slope=SLOPE, dropout=options.dropout)
            for depth, size in enumerate(inputs, 1)
        )
        self.last = _dense([width] * (1 + options.last_layers))
        if len(self.last) > 2:  # d1 ends Linear, LeakyReLU; d2 ends Linear, LeakyReLU, Linear
            del self.last[-1]
        self.norm = nn.BatchNorm1d(width)
        self.hidden = _dense([width] * options.decoder_layers)
        self.out = nn.Linear(width, variables)

    def encode(self, values: Tensor, links: Tensor | Links) -> Tensor:
        """`links` is a batch's `edge_index`, or the whole graph in blocks."""
        values = self.first(values)
        for layer in self.attend:
            values = links(layer, values) if isinstance(links, Links) else layer(values, links)
        return self.norm(self.last(values))

    def forward(self, values: Tensor, edge_index: Tensor) -> Tensor:
        return self.out(self.hidden(self.encode(values, edge_index)))


def _paper_batches(
    graph: Graph, size: int, rng: np.random.Generator, device: torch.device
) -> Iterator[tuple[Tensor, Tensor]]:
    """GraphSAINT's node sampler: areas drawn in proportion to their degree, and every link among them."""
    place = np.full(len(graph), -1)
    while True:
        parts = []
        for _ in range(BATCHES_AHEAD):
            areas = np.unique(graph.sources[rng.integers(len(graph.targets), size=size)])
            place[areas] = np.arange(len(areas))
            links = ranges(graph.starts[areas], graph.degrees[areas])
            links = links[place[graph.targets[links]] >= 0]
            parts += [areas, place[graph.targets[links]], place[graph.sources[links]]]
            place[areas] = -1
        moved = tensor(np.concatenate(parts), device).split([len(part) for part in parts])
        for first in range(0, len(moved), 3):
            yield moved[first], torch.stack(moved[first + 1 : first + 3])


def _short_batches(
    graph: Graph, size: int, steps: int, rng: np.random.Generator, device: torch.device
) -> Iterator[tuple[Tensor, Tensor]]:
    """Mostly lone areas, and a fixed share of neighbouring pairs, whatever the layer's size."""
    pairs = int(size * LINKS_PER_AREA / 2) if len(graph.targets) else 0
    paired = torch.arange(2 * pairs, device=device)
    links = torch.stack([paired.roll(pairs), paired])
    while True:
        drawn = rng.integers(max(len(graph.targets), 1), size=(min(steps, 1000), pairs))
        lone = rng.integers(len(graph), size=(len(drawn), size - 2 * pairs))
        for areas in tensor(np.hstack([graph.sources[drawn], graph.targets[drawn], lone]), device):
            yield areas, links


def _rotated(axes: np.ndarray, outputs: int, rng: np.random.Generator, device: torch.device) -> Tensor:
    """The weights of a layer that projects on the columns of `axes`, and turns the result at random."""
    inputs = axes.shape[1]
    turn = np.linalg.qr(rng.standard_normal((max(outputs, inputs), min(outputs, inputs))))[0]
    return tensor((turn if outputs >= inputs else turn.T) @ axes.T, device)


@torch.no_grad()
def _start_linear(network: Nagae, sample: Tensor, axes: np.ndarray, rng: np.random.Generator) -> None:
    """Start the network as a random rotation of the principal components: the best that a linear one could be.

    From random weights it takes thousands of steps to get that far, and each seed gets there differently. The sample
    passes through the layers in turn, as lone areas, and each is set to keep the most of what reaches it.
    """
    values, no_links = sample, sample.new_zeros((2, 0), dtype=torch.int64)
    network.eval()
    for layer in [*network.first, *network.attend, *network.last, network.norm, *network.hidden]:
        if isinstance(layer, GATConv):
            copies = 1 if layer.concat else layer.heads  # heads that are averaged start alike
            outputs = len(layer.bias)
            weight = _rotated(principal_axes(values.cpu().numpy(), outputs), outputs, rng, sample.device)
            layer.lin.weight.copy_(weight.repeat(copies, 1))
            layer.bias.copy_(-values.mean(dim=0) @ weight.T)
            layer.att_src.zero_()  # attention starts even
            layer.att_dst.zero_()
        elif isinstance(layer, nn.Linear):
            main = axes if layer is network.first[0] else principal_axes(values.cpu().numpy(), layer.out_features)
            weight = _rotated(main, layer.out_features, rng, sample.device)
            layer.weight.copy_(weight / (values @ weight.T).std(dim=0).mean().clamp(min=1e-6))
            spread, mean = torch.std_mean(values @ layer.weight.T, dim=0)
            layer.bias.copy_(HEADROOM * spread - mean)
        elif isinstance(layer, nn.BatchNorm1d):
            _set_statistics(layer, values)
        values = layer(values, no_links) if isinstance(layer, GATConv) else layer(values)
    _solve_output(network, values, sample)


def _set_statistics(norm: nn.BatchNorm1d, values: Tensor) -> None:
    norm.running_var, norm.running_mean = torch.var_mean(values, dim=0)


@torch.no_grad()
def _finish(network: Nagae, sample: Tensor) -> None:
    """Set BatchNorm's statistics, and the decoder's last layer, for lone areas."""
    values, no_links = network.first(sample), sample.new_zeros((2, 0), dtype=torch.int64)
    for layer in network.attend:
        values = layer(values, no_links)
    _set_statistics(network.norm, values := network.last(values))
    _solve_output(network, network.hidden(network.norm(values)), sample)


def _solve_output(network: Nagae, inputs: Tensor, sample: Tensor) -> None:
    """Fit the decoder's last layer exactly, by a light ridge regression of the variables on its `inputs`."""
    codes = inputs.cpu().numpy().astype(np.float64)
    wanted, middle = sample.cpu().numpy().astype(np.float64), codes.mean(axis=0)
    products = (codes - middle).T @ (codes - middle)
    ridge = 1e-3 * products.diagonal().mean() * np.eye(len(products)) + 1e-12
    weights = np.linalg.solve(products + ridge, (codes - middle).T @ wanted)
    network.out.weight.copy_(tensor(weights.T, sample.device))
    network.out.bias.copy_(tensor(wanted.mean(axis=0) - middle @ weights, sample.device))


def _adamw(network: Nagae, short: bool, parameters: list[Tensor], lr: float, weight_decay: float) -> torch.optim.AdamW:
    """In the short schedule attention learns at a tenth of the rate, or it would soon look past the neighbours."""
    attention = {values for layer in network.attend for values in (layer.att_src, layer.att_dst)}
    groups: list[dict[str, Any]] = [
        {"params": [values for values in parameters if values not in attention]},
        {"params": [values for values in parameters if values in attention], "lr": lr / 10 if short else lr},
    ]
    return torch.optim.AdamW(groups, lr, weight_decay=weight_decay, fused=True)


def _work(variables: int, options: PublishedDesign) -> float:
    """About the multiply-adds in passing one area through."""
    return 2.0 * variables * options.width + options.gat_layers * (options.heads * options.width) ** 2


def _check_size(areas: int, graph: Graph, options: PublishedDesign) -> None:
    size = 16.0 * (options.heads * areas * options.width + len(graph.targets)) + 16 * _work(1, options)
    require_memory(size, "This NAGAE design", "Use fewer HEADS, a smaller WIDTH or a sparser graph.")


def fit(scaled: np.ndarray, graph: Graph, classes: int, options: MethodOptions) -> Fitted:
    settings, design = options.nagae, options.nagae.published()
    short = settings.schedule == "Short" or not len(graph.targets)
    size = settings.batch_size or (SHORT_BATCH if short else PAPER_BATCH)
    _check_size(max(len(graph), size * design.gat_layers), graph, design)
    if short:
        schedule = Schedule.of(options.steps or SHORT_STEPS, 10, options.learning_rate or SHORT_RATE)
    else:
        rate, steps = options.learning_rate or PAPER_RATE, -(-len(graph) // size)
        total = min(settings.epochs * steps, options.steps) if options.steps else settings.epochs * steps
        schedule = Schedule.of(total, -(-total // steps), rate, cycle=False, patience=settings.patience)

    def learn(device: torch.device) -> Fitted:
        rng, values = np.random.default_rng(options.learning.seed), tensor(scaled, device)
        network, sample = Nagae(scaled.shape[1], design).to(device), values[:: len(values) // 30_000 + 1]
        if short:
            axes = principal_axes(scaled, min(design.first_width, design.width))
            _start_linear(network, sample[:: len(sample) // 4000 + 1], axes, rng)
            batches = _short_batches(graph, size, schedule.total, rng, device)
        else:
            batches = _paper_batches(graph, size, rng, device)
        losses = (functional.mse_loss(network(batch := values[areas], links), batch) for areas, links in batches)
        curve = train(network, losses, schedule, optimiser=partial(_adamw, network, short))
        if short:
            _finish(network, sample)
        return Fitted(weights_of(network), curve, schedule.steps_in(len(curve) - 1).stop)

    work = 3 * schedule.total * size * _work(scaled.shape[1], design)
    return run_on(options.learning.device, work, learn, seed=options.learning.seed)


def apply(state: State, scaled: np.ndarray, graph: Graph, options: MethodOptions) -> View:
    design = options.nagae.published()

    def embed(device: torch.device) -> View:
        network = restore(lambda: Nagae(scaled.shape[1], design), state, device)
        _check_size(len(graph), graph, design)
        codes = network.encode(tensor(scaled, device), Links.of(graph, device))
        embedding = codes.cpu().numpy()
        if options.nagae.schedule == "Paper":
            return View(embedding, embedding)
        # BatchNorm weighs every axis alike, noise and all. Distances between the decoder's outputs don't, and are
        # those between its inputs under the triangular factor of its weights.
        metric = np.linalg.qr(state["out.weight"].astype(np.float64), mode="r").astype(np.float32)
        return View(network.hidden(codes).cpu().numpy() @ (metric.T * np.sign(metric.diagonal() + 1e-30)), embedding)

    return run_on(options.learning.device, len(graph) * _work(scaled.shape[1], design), embed)
