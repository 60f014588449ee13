"""The graph networks that predict: GCN, GraphSAGE, GAT and GIN."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ..graphs.graph import AMPLE_NEIGHBOURS, Graph
from ..learning.device import run_on, tensor
from ..learning.layers import GAT, GCN, GIN, SAGE, Neighbourhood
from ..learning.loop import Schedule, train
from ..learning.weights import restore, weights_of
from ..runtime.limits import require_memory
from .options import PredictOptions

ACTIVATIONS = {"ReLU": nn.ReLU, "ELU": nn.ELU, "Tanh": nn.Tanh, "None": nn.Identity}
LINEAR_STEPS, LINEAR_RATE = 600, 0.05
STEPS_BETWEEN_CHECKS = 5
HEADS = 2


class Attention(GAT):
    def __init__(self, inputs: int, width: int) -> None:
        heads = 1 if width % HEADS else HEADS
        super().__init__(inputs, width // heads, heads, concat=True)

    def forward(self, values: Tensor, around: Neighbourhood) -> Tensor:  # type: ignore[override]
        return super().forward(values, around.links)


LAYERS: dict[str, Callable[[int, int], nn.Module]] = {"GCN": GCN, "GraphSAGE": SAGE, "GAT": Attention, "GIN": GIN}


class Network(nn.Module):
    """Graph layers, each with its activation, then a linear output. A lone layer is itself the output."""

    def __init__(self, variables: int, outputs: int, options: PredictOptions) -> None:
        super().__init__()
        design, layer = options.network, LAYERS[options.method]
        self.deep, self.dropout = design.layers > 1, design.dropout
        # GIN's layer has a hidden layer of its own, which needs some width.
        direct = not self.deep and layer is not GIN
        width = outputs if direct else design.width
        self.layers = nn.ModuleList(layer(width if depth else variables, width) for depth in range(design.layers))
        self.activation = ACTIVATIONS[design.activation if self.deep else "None"]()
        self.out = nn.Identity() if direct else nn.Linear(width, outputs)
        for values in self.out.parameters():
            nn.init.zeros_(values)  # so that training starts from the linear model's predictions

    def forward(self, values: Tensor, around: Neighbourhood) -> tuple[Tensor, Tensor]:
        """The outputs, and the last hidden layer."""
        for layer in self.layers:
            values = self.activation(layer(values, around))
            if self.training and self.deep and self.dropout:
                values = values * _mask(values, self.dropout)
        return self.out(values), values


def _mask(values: Tensor, share: float) -> Tensor:
    """Dropout's factors, as rows drawn from a small pool: on a CPU, drawing each value costs more than the layer."""
    pool = functional.dropout(values.new_ones(1024, values.shape[1]), share)
    return pool.index_select(0, torch.randint(len(pool), (len(values),), device=values.device))


def _around(graph: Graph, options: PredictOptions, device: torch.device) -> Neighbourhood:
    if options.method == "GIN":  # sums of like size, however dense the graph or heavy its weights
        graph = Graph(graph.starts, graph.targets, graph.weights * 2 * len(graph) / max(graph.weights.sum(), 1e-30))
    return Neighbourhood(graph, device, symmetric=options.network.normalisation == "Symmetric")


def _work(scaled: np.ndarray, options: PredictOptions) -> float:
    design = options.network
    return 2.0 * len(scaled) * design.width * (scaled.shape[1] + design.width * (design.layers - 1))


def fit_network(
    scaled: np.ndarray,
    graph: Graph,
    base: np.ndarray,
    target: np.ndarray,
    rows: np.ndarray,
    stopping: np.ndarray,
    options: PredictOptions,
    *,
    quiet: bool,
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """Weights whose outputs, added to `base`, fit `target` on `rows`; and the loss curve.

    Training stops when it no longer helps on the `stopping` rows. A whole-number target is a class.
    """
    design = options.network
    if options.method == "GAT":
        graph = graph.thinned(AMPLE_NEIGHBOURS)
    size = 4.0 * design.layers * design.width * (12 * len(graph) + 3 * len(graph.targets) * (options.method == "GAT"))
    require_memory(size, "This network", "Use a smaller WIDTH or fewer LAYERS.")
    if len(stopping):
        checks, patience = design.epochs // STEPS_BETWEEN_CHECKS, -(-design.patience // STEPS_BETWEEN_CHECKS)
        schedule = Schedule(checks, STEPS_BETWEEN_CHECKS, design.learning_rate, patience=patience, decay=0.5)
    else:
        schedule = Schedule(20, max(design.epochs, LINEAR_STEPS) // 20, max(design.learning_rate, LINEAR_RATE), decay=0)

    def learn(device: torch.device) -> tuple[dict[str, np.ndarray], np.ndarray]:
        network, around = Network(scaled.shape[1], base.shape[1], options).to(device), _around(graph, options, device)
        values = tensor(scaled, device)

        def loss_on(chosen: np.ndarray) -> Callable[[], Tensor]:
            index, start, wanted = (tensor(part, device) for part in (chosen, base[chosen], target[chosen]))

            def loss() -> Tensor:
                outputs = network(values, around)[0].index_select(0, index) + start
                if wanted.is_floating_point():
                    return functional.mse_loss(outputs[:, 0], wanted)
                return functional.cross_entropy(outputs, wanted)

            return loss

        training, held = loss_on(rows), loss_on(stopping)

        def losses() -> Iterator[Tensor]:
            while True:
                yield training()

        curve = train(network, losses(), schedule, score=lambda: held().item(), quiet=quiet)
        return weights_of(network), np.repeat(curve, schedule.steps)

    work = 3 * design.epochs * _work(scaled, options)
    return run_on(options.learning.device, work, learn, seed=options.learning.seed)


def network_runner(
    weights: dict[str, np.ndarray], graph: Graph, variables: int, outputs: int, options: PredictOptions
) -> Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]:
    """A function from scaled values to the outputs and the last hidden layer. One pass is quickest on the CPU."""
    device = torch.device("cpu")
    network, around = (
        restore(lambda: Network(variables, outputs, options), weights, device),
        _around(graph, options, device),
    )

    def run(scaled: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        results, hidden = network(tensor(scaled, device), around)
        return results.numpy(), hidden.numpy()

    return run
