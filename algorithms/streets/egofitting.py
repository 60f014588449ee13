"""Fits a model of the design Paper or Geometric to some cities."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from ..learning.device import run_on
from ..learning.kmeans import kmeans
from ..learning.weights import weights_of
from ..runtime.feedback import InputError, log, stage
from ..runtime.limits import require_memory
from ..tables.data import Features
from .corpus import Corpus
from .egomodel import EgoEmbedding, EgoModel, embed_junctions, named_classes, refuse_surroundings
from .egos import Egos, check_radius, ego_graphs, mean_size
from .encoder import Encoder, work_per_junction
from .inputs import Inputs
from .linefields import LineFields
from .measures import Form, stacked
from .model import City, Sample, Training, Trial
from .network import StreetNetwork, build_network
from .options import EgoDesign, TrainOptions
from .sharing import embed_egos
from .training import BATCH_SIZE, fit_encoder, orient, score
from .typology import colour_breaks

MOST_EGOS = 60_000
MOST_MEMBERS = 4 * 10**6
"""Without a SAMPLE_SHARE, the sample stops at either of these."""
FEWEST_EGOS = 10
BYTES_PER_MEMBER = 250
TEST_SHARE = 0.2
EGOS_PER_STEP, FEWEST_STEPS = 12, 550


@dataclass(frozen=True)
class Sampled:
    """A city's network, its inputs, and its sample of ego-graphs in a random order."""

    city: City
    network: StreetNetwork
    inputs: Inputs
    egos: Egos

    def embedding(self, encoder: Encoder, design: EgoDesign) -> EgoEmbedding:
        everyone = np.arange(len(self.network))
        values = embed_junctions(self.network, self.inputs, everyone, encoder, design.ego)
        return EgoEmbedding(self.city, self.network, Sample(*values), design.ego.radius)


def _sample(features: Features, network: StreetNetwork, design: EgoDesign, share: float | None, layers: int) -> Egos:
    # The sample and its split ignore SEED, so that seeds are compared on the same test set.
    order = np.random.default_rng(0).permutation(len(network))
    size = mean_size(network, order, design.ego.radius)
    check_radius(size * len(network), design.ego.radius)
    if share is None:
        count = max(int(min(MOST_EGOS, MOST_MEMBERS / size) / layers), 10 * FEWEST_EGOS)
    else:
        count = int(np.ceil(share * len(network)))
    check_radius(size * min(count, len(network)) * layers, design.ego.radius, BYTES_PER_MEMBER)
    egos = ego_graphs(network, order[:count], design.ego.radius)
    egos = egos.take(np.flatnonzero(egos.sizes >= design.ego.least_size))
    if len(egos) < FEWEST_EGOS:
        raise InputError(
            f"The sample of '{features.name}' has {len(egos)} ego-graphs of {design.ego.least_size} junctions or more, "
            f"and training needs {FEWEST_EGOS}. Raise SAMPLE_SHARE or RADIUS, or check the layer's CRS."
        )
    return egos


def _model(
    encoder: Encoder, cities: list[Sampled], design: EgoDesign, fields: LineFields, options: TrainOptions
) -> EgoModel:
    """Orient the encoder, and fit classes and colours to an even sample of the cities."""
    each, parts = min(max(len(city.egos) for city in cities), MOST_EGOS // 2 // len(cities) + 1), []
    for city in cities:
        chosen = np.arange(each) % len(city.egos)
        parts.append((city, city.egos.take(chosen[np.argsort(city.egos.centres[chosen])])))
    measures = stacked([Form(city.network).statistics(egos) for city, egos in parts])
    own, pooled = np.concatenate([embed_egos(encoder, city.inputs, egos) for city, egos in parts], axis=1)
    order, signs = orient(encoder, own, np.concatenate([city.network.streets[egos.centres] for city, egos in parts]))
    pooled = pooled[:, order] * signs
    classes = named_classes(kmeans(pooled, options.classes, seed=options.learning.seed), pooled, measures)
    names = [city.city.streets.name for city in cities]
    return EgoModel(design, weights_of(encoder), classes, colour_breaks(pooled), names, fields)


def fit_ego_model(
    taught: Sequence[City], held_out: Sequence[City], counts: Sequence[str], options: TrainOptions
) -> Training:
    """Train on the cities `taught`, and test on a fifth of each and on all of those `held_out`."""
    design: EgoDesign = options.stored(EgoDesign)
    with stage(0, 0.1):
        drawn, cities = [], []
        for city in (*taught, *held_out):
            refuse_surroundings(city)
            drawn.append((city.streets, build_network(city.streets, design.network, options.joining)))
        fields = LineFields.fit(drawn[: len(taught)], counts)
        for city, (layer, network) in zip((*taught, *held_out), drawn):
            inputs = Inputs.of(network, design.encoder, fields.apply(layer, network))
            egos = _sample(layer, network, design, options.sample_share, len(taught))
            cities.append(Sampled(city, network, inputs, egos))
    members = BATCH_SIZE * max(city.egos.sizes.mean() for city in cities[: len(taught)])
    require_memory(
        members * design.encoder.width * design.encoder.gine_layers * 400,
        f"Training on ego-graphs of {members / BATCH_SIZE:,.0f} junctions",
        "Use a smaller RADIUS or WIDTH.",
    )
    sizes = np.array([len(city.egos) for city in cities])
    starts, learnt = np.cumsum(sizes) - sizes, np.round((1 - TEST_SHARE) * sizes).astype(int)
    learnt[len(taught) :] = 0
    training = [start + np.arange(count) for start, count in zip(starts, learnt[: len(taught)])]
    testing = [start + np.arange(count, size) for start, count, size in zip(starts, learnt, sizes)]
    steps = options.steps or max(int(learnt.sum()) // EGOS_PER_STEP, FEWEST_STEPS)
    log.info(f"Training on {learnt.sum():,} ego-graphs, and testing on {(sizes - learnt).sum():,}.")

    def learn(device: torch.device) -> Training:
        corpus = Corpus([(city.inputs, city.egos) for city in cities], design.encoder.gine_layers, device)
        encoder = Encoder(design.encoder, len(fields.names)).to(device)
        with stage(0.1, 0.9):
            curve = fit_encoder(encoder, corpus, training, steps, options.learning.seed)
        model = _model(encoder, cities[: len(taught)], design, fields, options)
        with stage(0.9, 1):
            trials = [
                Trial(city.embedding(encoder, design), number >= len(taught), score(encoder, corpus, egos))
                for number, (city, egos) in enumerate(zip(cities, testing))
            ]
        return Training(model, score(encoder, corpus, np.concatenate(testing[: len(taught)])), trials, curve, steps)

    work = 3 * steps * members * work_per_junction(design.encoder)
    # Small batches keep a GPU waiting, so it must have far more to do here before it gains.
    return run_on(options.learning.device, work / 20, learn, seed=options.learning.seed)
