"""Trains the street encoder on a corpus of ego-graphs, and scores it."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn

from ..learning.loop import Schedule, train
from ..learning.pyg import GINEConv
from ..learning.soap import Soap
from .corpus import Corpus
from .encoder import Batch, Encoder, InputDecoder, link_logits, link_loss
from .scores import Scores, ranking_scores

BATCH_SIZE = 32
"""Ego-graphs in a batch that is scored, and at most in one that is trained on."""
BATCH_MEMBERS, FEWEST_IN_BATCH = 800, 8
"""Large ego-graphs are trained on fewer at a time: a batch's noise depends on its junctions."""
NEGATIVES = 4
"""Random pairs for each junction. More than one for each link changes the loss's noise, and not its mean."""
PASS_STEPS = 100
PEAK_RATE = 1e-2


def _standardise(layer: nn.Linear, values: Tensor, spread: float = 1.0) -> Tensor:
    """Scale the layer's weights so that its outputs for `values` have that spread. Returns them, with no bias."""
    layer.weight.div_(((values @ layer.weight.T).std(dim=0).mean() / spread).nan_to_num().clamp(min=0.01))
    return values @ layer.weight.T


def _start_hidden(layer: nn.Linear, values: Tensor) -> Tensor:
    """Standardise the layer, put each unit's zero at a random one of `values`, and return its outputs."""
    outputs = _standardise(layer, values)
    rows = torch.randint(len(outputs), (1, layer.out_features), device=outputs.device)
    layer.bias.copy_(-outputs.gather(0, rows)[0])
    return outputs + layer.bias


@torch.no_grad()
def _initialise(encoder: Encoder, batch: Batch) -> None:
    """Pass a batch through the layers in turn, scaling each to what reaches it.

    The first layer sees a single number, so from random weights most of its units start dead or linear, and seeds
    end in different, often poor, optima.
    """
    values = batch.junctions
    if isinstance(encoder.widen, nn.Linear):
        values = _start_hidden(encoder.widen, values)
    else:
        # The first layer adds lengths and street counts into one number, where each blurs the other, and seeds settle
        # on different mixes. Holding it to the counts, and leaving lengths to the later layers, makes them agree.
        alone = len(encoder.layers) == 1
        mix = encoder.get_submodule("layers.0.lin").requires_grad_(alone)
        mix.load_state_dict({"weight": torch.full((1, 1), float(alone)), "bias": torch.full((1,), 0.1)})
    layer: GINEConv
    for layer, read in zip(encoder.layers, batch.rounds):
        summed = values + layer.propagate(read.edge_index, x=(values, values), edge_attr=read.segments, size=None)
        first, _, second = layer.nn
        values = _start_hidden(second, _start_hidden(first, summed).relu()).relu()
    encoder.out.bias.copy_(-_standardise(encoder.out, values, spread=0.5).mean(dim=0))


def fit_encoder(encoder: Encoder, corpus: Corpus, cities: list[np.ndarray], steps: int, seed: int) -> np.ndarray:
    """Train on the ego-graphs listed in `cities`, equally often from each list, and return the loss curve."""
    rng = np.random.default_rng(seed)

    def draw(count: int) -> np.ndarray:
        each = -(-count // len(cities))
        drawn = [rng.choice(city, each, replace=len(city) < each) for city in cities]
        return rng.permutation(np.concatenate(drawn))[:count]

    sample = next(corpus.batches(256, draw(256)))
    _initialise(encoder, sample)
    size = int(np.clip(round(BATCH_MEMBERS * 256 / len(sample.junctions)), FEWEST_IN_BATCH, BATCH_SIZE))
    decoder = InputDecoder(encoder.out.out_features, sample) if encoder.extended else None

    def losses() -> Iterator[Tensor]:
        while True:
            for batch in corpus.batches(size, draw(size * PASS_STEPS)):
                embeddings = encoder(batch)
                loss = link_loss(*link_logits(embeddings, batch.rounds[0].edge_index, NEGATIVES))
                yield loss + decoder(embeddings, batch) if decoder else loss

    rate = PEAK_RATE * min(64 / encoder.out.in_features, 1) ** 0.5
    schedule = Schedule.of(steps, min(steps // 10, 50), rate, clip=1.0)
    return train(nn.ModuleList([encoder, decoder]) if decoder else encoder, losses(), schedule, optimiser=Soap)


@torch.no_grad()
def score(encoder: Encoder, corpus: Corpus, egos: np.ndarray) -> Scores:
    """Scores over shuffled batches of `egos`, against uniform random pairs. The draws are the same every time."""
    torch.manual_seed(0)
    batches = corpus.batches(BATCH_SIZE, np.random.default_rng(0).permutation(egos))
    logits = [link_logits(encoder(batch), batch.rounds[0].edge_index, NEGATIVES) for batch in batches]
    loss = torch.stack([link_loss(*pair) for pair in logits]).mean().item()
    real, random = (torch.cat(side).cpu().numpy() for side in zip(*logits))
    return Scores(loss, *ranking_scores(real, random))


@torch.no_grad()
def orient(encoder: Encoder, own: np.ndarray, streets: np.ndarray) -> tuple[list[int], list[float]]:
    """Reorder and flip the encoder's axes so that the first rises at crossroads and the second at T-junctions.

    No other turn leaves both tanh and the inner product unchanged. `own` embeds junctions with so many `streets`.
    Returns the axes' order and signs.
    """

    def standard(values: np.ndarray) -> np.ndarray:
        centred = values - values.mean(axis=0)
        return centred / np.maximum(np.linalg.norm(centred, axis=0), 1e-12)

    anchors = np.column_stack([streets >= 4, streets == 3, streets == 1]).astype(float)
    fits, remaining = standard(own).T @ standard(anchors), list(range(own.shape[1]))
    order: list[int] = []
    signs = []
    while remaining:
        anchor = len(order) % anchors.shape[1]
        order.append(remaining.pop(int(np.argmax(np.abs(fits[remaining, anchor])))))
        signs.append(-1.0 if fits[order[-1], anchor] < 0 else 1.0)
    flips = encoder.out.bias.new_tensor(signs)
    encoder.out.weight.copy_(encoder.out.weight[order] * flips[:, None])
    encoder.out.bias.copy_(encoder.out.bias[order] * flips)
    return order, signs
