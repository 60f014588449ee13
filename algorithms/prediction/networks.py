"""The graph networks that predict: GCN, GraphSAGE, GAT and GIN."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ..graphs.graph import AMPLE_NEIGHBOURS, Graph
from ..learning.device import run_on, tensor
from ..learning.layers import Links, Neighbourhood, WeightedLinks
from ..learning.loop import Schedule, train
from ..learning.pyg import GATConv, GCNConv, GINConv, SAGEConv
from ..learning.weights import restore, weights_of
from ..runtime.limits import require_memory
from .options import PredictOptions
from .variables import Prepared

ACTIVATIONS = {"ReLU": nn.ReLU, "ELU": nn.ELU, "Tanh": nn.Tanh, "None": nn.Identity}
WIDTH, DROPOUT = 64, 0.2
EPOCHS, RATE = 100, 0.02
LINEAR_EPOCHS, LINEAR_RATE = 600, 0.05
"""What blank settings stand for, where the network is trained to the end on all rows."""
STEPS_BETWEEN_CHECKS = 5
HEADS = 2


def _gcn(inputs: int, width: int) -> GCNConv:
    """X' = Â X W + b, where Â is the normalised A + I (Kipf & Welling 2017)."""
    return GCNConv(inputs, width, normalize=False)


def _graphsage(inputs: int, width: int) -> SAGEConv:
    """x'_i = W x_i + V mean_j x_j + b (Hamilton et al. 2017). The links' weights make the sum a mean."""
    return SAGEConv(inputs, width, aggr="sum")


def _gat(inputs: int, width: int) -> GATConv:
    """x'_i = Σ_j a_ij W x_j for each head, over i and its neighbours, with learnt a_ij (Veličković et al. 2018)."""
    heads = 1 if width % HEADS else HEADS
    return GATConv(inputs, width // heads, heads)


def _gin(inputs: int, width: int) -> GINConv:
    """x'_i = MLP((1 + ε) x_i + Σ_j x_j), with ε learnt (Xu et al. 2019)."""
    return GINConv(nn.Sequential(nn.Linear(inputs, width), nn.ReLU(), nn.Linear(width, width)), train_eps=True)


LAYERS = {"GCN": _gcn, "GraphSAGE": _graphsage, "GAT": _gat, "GIN": _gin}


class Network(nn.Module):
    """Graph layers, each with its activation and dropout, then a linear output.

    A lone layer with no activation or width of its own is itself the output, and any dropout falls on its inputs.
    """

    def __init__(self, variables: int, outputs: int, options: PredictOptions) -> None:
        super().__init__()
        design, layer, deep = options.network, LAYERS[options.method], options.network.layers > 1
        activation = ("ReLU" if deep else "None") if design.activation == "Auto" else design.activation
        # GIN's layer has a hidden layer of its own, which needs some width.
        self.direct = not deep and activation == "None" and design.width is None and options.method != "GIN"
        self.dropout = DROPOUT * deep if design.dropout is None else design.dropout
        width = outputs if self.direct else design.width or WIDTH
        self.layers = nn.ModuleList(layer(width if depth else variables, width) for depth in range(design.layers))
        self.activation = ACTIVATIONS[activation]()
        self.out = nn.Identity() if self.direct else nn.Linear(width, outputs)
        for values in self.out.parameters():
            nn.init.zeros_(values)  # so that training starts from the linear model's predictions

    def forward(self, values: Tensor, links: Links | WeightedLinks) -> tuple[Tensor, Tensor]:
        """The outputs, and the last hidden layer."""
        if self.direct:
            values = links(self.layers[0], self._drop(values))
            return values, values
        for layer in self.layers:
            values = self._drop(self.activation(links(layer, values)))
        return self.out(values), values

    def _drop(self, values: Tensor) -> Tensor:
        return values * _mask(values, self.dropout) if self.training and self.dropout else values


def _mask(values: Tensor, share: float) -> Tensor:
    """Dropout's factors, as rows drawn from a small pool: on a CPU, drawing each value costs more than the layer."""
    pool = functional.dropout(values.new_ones(1024, values.shape[1]), share)
    return pool.index_select(0, torch.randint(len(pool), (len(values),), device=values.device))


def _links(graph: Graph, options: PredictOptions, device: torch.device) -> Links | WeightedLinks:
    if options.method == "GIN":  # sums of like size, however dense the graph or heavy its weights
        graph = Graph(graph.starts, graph.targets, graph.weights * 2 * len(graph) / max(graph.weights.sum(), 1e-30))
    around = Neighbourhood(graph, device, symmetric=options.network.normalisation == "Symmetric")
    form = {"GCN": "convolution", "GraphSAGE": "mean", "GAT": "attention", "GIN": "total"}[options.method]
    return getattr(around, form)


def _aggregate_once(layer: Any) -> None:
    """Make a layer keep its neighbours' sums, for when its inputs never change and no weight comes before the sums."""
    propagate = layer.propagate
    kept: list[Tensor] = []

    def remembered(*arguments: Any, **named: Any) -> Tensor:
        if not kept:
            kept.append(propagate(*arguments, **named))
        return kept[0]

    layer.propagate = remembered


def _work(scaled: np.ndarray, options: PredictOptions) -> float:
    width = options.network.width or WIDTH
    return 2.0 * len(scaled) * width * (scaled.shape[1] + width * (options.network.layers - 1))


def fit_network(
    layer: Prepared,
    base: np.ndarray,
    target: np.ndarray,
    rows: np.ndarray,
    stopping: np.ndarray,
    options: PredictOptions,
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """Weights whose outputs, added to `base`, fit `target` on `rows`; and the loss curve.

    The weights that do best on the `stopping` rows are kept. A whole-number target is a class.
    """
    design, scaled, graph = options.network, layer.inputs.values, cast(Graph, layer.graph)
    if options.method == "GAT":
        graph = graph.thinned(AMPLE_NEIGHBOURS)
    rows_held = 12 * len(graph) + 3 * len(graph.targets) * (options.method == "GAT")
    size = 4.0 * design.layers * (design.width or WIDTH) * rows_held
    require_memory(size, "This network", "Use a smaller WIDTH or fewer LAYERS.")
    if len(stopping):
        steps, rate = design.epochs or EPOCHS, design.learning_rate or RATE
        # The gain often shows only as the learning rate falls, so by default the whole cycle is run.
        patience = -(-(design.patience or steps) // STEPS_BETWEEN_CHECKS)
        schedule = Schedule.of(steps, max(steps // STEPS_BETWEEN_CHECKS, 1), rate, patience=patience, decay=0.5)
    else:
        steps, rate = design.epochs or LINEAR_EPOCHS, design.learning_rate or LINEAR_RATE
        schedule = Schedule.of(steps, 20, rate, decay=0)

    def learn(device: torch.device) -> tuple[dict[str, np.ndarray], np.ndarray]:
        network, links = Network(scaled.shape[1], base.shape[1], options).to(device), _links(graph, options, device)
        values = tensor(scaled, device)
        if options.method in ("GraphSAGE", "GIN") and not network.direct:
            _aggregate_once(network.layers[0])

        def loss_on(chosen: np.ndarray) -> Callable[[], Tensor]:
            index, start, wanted = (tensor(part, device) for part in (chosen, base[chosen], target[chosen]))

            def loss() -> Tensor:
                outputs = network(values, links)[0].index_select(0, index) + start
                if wanted.is_floating_point():
                    return functional.mse_loss(outputs[:, 0], wanted)
                return functional.cross_entropy(outputs, wanted)

            return loss

        training, held = loss_on(rows), loss_on(stopping)

        def losses() -> Iterator[Tensor]:
            while True:
                yield training()

        curve = train(network, losses(), schedule, score=lambda: held().item(), quiet=True)
        return weights_of(network), np.repeat(curve, schedule.steps)

    work = 3 * steps * _work(scaled, options)
    return run_on(options.learning.device, work, learn, seed=options.learning.seed)


def network_runner(
    weights: dict[str, np.ndarray], layer: Prepared, outputs: int, options: PredictOptions
) -> Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]:
    """A function from scaled values to the outputs and the last hidden layer. One pass is quickest on the CPU."""
    device, variables, graph = torch.device("cpu"), layer.inputs.values.shape[1], cast(Graph, layer.graph)
    network, links = (
        restore(lambda: Network(variables, outputs, options), weights, device),
        _links(graph, options, device),
    )

    def run(scaled: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        results, hidden = network(tensor(scaled, device), links)
        return results.numpy(), hidden.numpy()

    return run
