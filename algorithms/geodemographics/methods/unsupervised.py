"""What the paper's neural rivals share: random walks, the skip-gram loss, and being fitted and applied."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ...graphs.graph import AMPLE_NEIGHBOURS, Graph
from ...learning.device import run_on, tensor
from ...learning.layers import Neighbourhood
from ...learning.loop import Schedule, train
from ...learning.weights import restore, weights_of
from ..method_options import RivalOptions
from ..options import MethodOptions
from . import Fitted, State, View

MOST_WALKS = 50_000
"""Walks in one step of training. On a smaller layer, one starts from every area."""


def random_walks(graph: Graph, starts: np.ndarray, options: RivalOptions, rng: np.random.Generator) -> np.ndarray:
    """A row of areas for each start, following links in proportion to their weight. An island's walk stays put.

    Turning back is 1/p as likely, and moving away from the last area's neighbours 1/q (Grover & Leskovec 2016).
    """
    reach = np.concatenate([[0], np.cumsum(graph.weights)])
    keys = graph.sources.astype(np.int64) * len(graph) + graph.targets if options.walk_q != 1 else np.zeros(1)
    odds = np.array([1 / options.walk_p, 1, 1 / options.walk_q])
    walks = np.repeat(starts[:, None], options.walk_length, axis=1)
    for step in range(1, options.walk_length):
        walks[:, step] = walks[:, step - 1]
        waiting = np.flatnonzero(graph.degrees[walks[:, step]])
        while len(waiting):
            here, last = walks[waiting, step - 1], walks[waiting, max(step - 2, 0)]
            first, end = graph.starts[here], graph.starts[here + 1]
            drawn = reach[first] + rng.random(len(here)) * (reach[end] - reach[first])
            there = graph.targets[np.clip(np.searchsorted(reach, drawn, "right") - 1, first, end - 1)]
            walks[waiting, step] = there
            pairs = last.astype(np.int64) * len(graph) + there
            kinds = np.where(there == last, 0, 2 - (keys[np.searchsorted(keys, pairs) % len(keys)] == pairs))
            waiting = waiting[(rng.random(len(here)) * odds.max() > odds[kinds]) & (step > 1)]
    return walks


def walk_pairs(graph: Graph, options: MethodOptions, device: torch.device) -> Iterator[Tensor]:
    """Endless batches of three rows: an area, one from later in a walk from it, and a random one."""
    rng = np.random.default_rng(options.learning.seed)
    while True:
        starts = np.sort(rng.permutation(len(graph))[:MOST_WALKS])
        walks = random_walks(graph, starts, options.rivals, rng)
        # One set of walks serves a batch for each of its steps.
        others = rng.integers(len(graph), size=walks[:, 1:].T.shape)
        later = rng.permuted(walks[:, 1:], axis=1).T
        yield from tensor(np.stack([np.broadcast_to(starts, later.shape), later, others], axis=1), device)


def skip_gram(areas: Tensor, contexts: Tensor, pairs: Tensor, sharpness: float = 1.0) -> Tensor:
    """The loss of telling, by inner product, the second row of `pairs` from the third."""
    own = areas.index_select(0, pairs[0]) * sharpness
    near, far = ((own * contexts.index_select(0, row)).sum(dim=1) for row in pairs[1:])
    return functional.softplus(-near).mean() + functional.softplus(far).mean()


class Embedder(nn.Module):
    """A network whose `forward(values, around)` embeds every area."""

    def losses(self, values: Tensor, around: Neighbourhood, pairs: Iterator[Tensor]) -> Iterator[Tensor]:
        raise NotImplementedError


@dataclass(frozen=True)
class Recipe:
    """A method, from a network's design for so many variables and its own schedule."""

    design: Callable[[int, int, MethodOptions], Embedder]
    """Takes the numbers of variables and of the areas trained on."""
    steps: int
    rate: float

    def fit(self, scaled: np.ndarray, graph: Graph, classes: int, options: MethodOptions) -> Fitted:
        schedule = Schedule.of(options.steps or self.steps, 10, options.learning_rate or self.rate)
        graph = graph.thinned(AMPLE_NEIGHBOURS)

        def learn(device: torch.device) -> Fitted:
            network = self.design(scaled.shape[1], len(scaled), options).to(device)
            losses = network.losses(
                tensor(scaled, device), Neighbourhood(graph, device), walk_pairs(graph, options, device)
            )
            curve = train(network, losses, schedule)
            return Fitted(weights_of(network), curve, schedule.total)

        work = 300.0 * schedule.total * scaled.size
        return run_on(options.learning.device, work, learn, seed=options.learning.seed)

    def apply(self, state: State, scaled: np.ndarray, graph: Graph, options: MethodOptions) -> View:
        def embed(device: torch.device) -> View:
            # A table with a row for each training area is kept only where it is the embedding itself.
            network = restore(lambda: self.design(scaled.shape[1], len(state.get("table", ())), options), state, device)
            embedding = network(tensor(scaled, device), Neighbourhood(graph, device)).cpu().numpy()
            return View(embedding, embedding)

        return run_on(options.learning.device, 100.0 * scaled.size, embed)
