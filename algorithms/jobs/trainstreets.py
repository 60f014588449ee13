"""The job behind `trainstreets`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from ..learning.device import run_on
from ..learning.kmeans import kmeans
from ..learning.legend import Legend
from ..learning.weights import weights_of
from ..runtime.feedback import InputError, log, stage
from ..runtime.limits import require_memory
from ..streets.corpus import Corpus
from ..streets.egos import Egos, check_radius, ego_graphs, mean_size
from ..streets.encoder import Encoder, work_per_junction
from ..streets.inputs import Inputs
from ..streets.linefields import LineFields
from ..streets.measures import Form, stacked
from ..streets.model import COLOUR_STEPS, StreetModel
from ..streets.network import StreetNetwork, build_network
from ..streets.options import TrainOptions
from ..streets.sharing import embed_egos
from ..streets.training import BATCH_SIZE, CityResult, Scores, fit_encoder, orient, score
from ..streets.typology import embed_junctions, length_by_class, name_classes, nearest_class
from ..tables.data import Features, Figure, Result
from ..tables.fieldlists import require

MOST_EGOS = 60_000
MOST_MEMBERS = 4 * 10**6
"""Without a SAMPLE_SHARE, the sample stops at either of these."""
FEWEST_EGOS = 10
BYTES_PER_MEMBER = 250
TEST_SHARE = 0.2
EGOS_PER_STEP, FEWEST_STEPS = 12, 550


@dataclass(frozen=True)
class City:
    """A layer's network, its inputs, and its sample of ego-graphs in a random order."""

    network: StreetNetwork
    inputs: Inputs
    egos: Egos
    held_out: bool


def _sample(features: Features, network: StreetNetwork, options: TrainOptions, layers: int) -> Egos:
    design = options.design
    # The sample and its split ignore SEED, so that seeds are compared on the same test set.
    order = np.random.default_rng(0).permutation(len(network))
    size = mean_size(network, order, design.ego.radius)
    check_radius(size * len(network), design.ego.radius)
    if options.sample_share is None:
        count = max(int(min(MOST_EGOS, MOST_MEMBERS / size) / layers), 10 * FEWEST_EGOS)
    else:
        count = int(np.ceil(options.sample_share * len(network)))
    check_radius(size * min(count, len(network)) * layers, design.ego.radius, BYTES_PER_MEMBER)
    egos = ego_graphs(network, order[:count], design.ego.radius)
    egos = egos.take(np.flatnonzero(egos.sizes >= design.ego.least_size))
    if len(egos) < FEWEST_EGOS:
        raise InputError(
            f"The sample of '{features.name}' has {len(egos)} ego-graphs of {design.ego.least_size} junctions or more, "
            f"and training needs {FEWEST_EGOS}. Raise SAMPLE_SHARE or RADIUS, or check the layer's CRS and that its "
            "lines join (JOIN_CROSSINGS)."
        )
    return egos


def _describe(encoder: Encoder, cities: list[City], fields: LineFields, options: TrainOptions) -> StreetModel:
    """Orient the encoder, and fit classes and colours to an even sample of the cities."""
    each, parts = min(max(len(city.egos) for city in cities), MOST_EGOS // 2 // len(cities) + 1), []
    for city in cities:
        chosen = np.arange(each) % len(city.egos)
        parts.append((city, city.egos.take(chosen[np.argsort(city.egos.centres[chosen])])))
    measures = stacked([Form(city.network).statistics(egos) for city, egos in parts])
    own, pooled = np.concatenate([embed_egos(encoder, city.inputs, egos) for city, egos in parts], axis=1)
    order, signs = orient(encoder, own, np.concatenate([city.network.streets[egos.centres] for city, egos in parts]))
    pooled = pooled[:, order] * signs
    centres = kmeans(pooled, options.classes, seed=options.learning.seed)
    legend = Legend.named(name_classes(measures, nearest_class(pooled, centres), options.classes))
    breaks = np.quantile(pooled[:, :2], np.arange(1, COLOUR_STEPS) / COLOUR_STEPS, axis=0).T
    names = [city.network.ground.layer for city in cities]
    return StreetModel(options.design, weights_of(encoder), centres, breaks, legend, names, fields)


def train_streets(
    layers: Sequence[Features],
    options: TrainOptions = TrainOptions(),
    *,
    held_out: Sequence[Features] = (),
    counts: Sequence[str] = (),
) -> Result:
    """Train a street model on `layers`. Those `held_out` are only scored.

    It also learns from the first layer's numbers, which all must have. Those named in `counts` count things on a line.
    """
    if not layers:
        raise InputError("Choose at least one street layer in LAYERS.")
    design = options.design
    with stage(0, 0.1):
        drawn = [(layer, build_network(layer, design.network, options.joining)) for layer in (*layers, *held_out)]
        names = list(layers[0].numbers)
        fields = LineFields.fit(drawn[: len(layers)], names, [require(n, names, layers[0].name) for n in counts])
        cities = []
        for number, (layer, network) in enumerate(drawn):
            inputs = Inputs.of(network, design.encoder, fields.apply(layer, network))
            cities.append(City(network, inputs, _sample(layer, network, options, len(layers)), number >= len(layers)))
    trained = cities[: len(layers)]
    members = BATCH_SIZE * max(city.egos.sizes.mean() for city in trained)
    require_memory(
        members * design.encoder.width * design.encoder.gine_layers * 400,
        f"Training on ego-graphs of {members / BATCH_SIZE:,.0f} junctions",
        "Use a smaller RADIUS or WIDTH.",
    )
    bounds = np.cumsum([0] + [len(city.egos) for city in cities])
    cuts = [start + round((1 - TEST_SHARE) * len(c.egos)) * (not c.held_out) for start, c in zip(bounds, cities)]
    training = [np.arange(start, cut) for start, cut in zip(bounds, cuts[: len(trained)])]
    testing = [np.arange(cut, end) for cut, end in zip(cuts, bounds[1:])]
    count = sum(map(len, training))
    steps = options.steps or max(count // EGOS_PER_STEP, FEWEST_STEPS)
    log.info(f"Training on {count:,} ego-graphs, and testing on {sum(map(len, testing)):,}.")

    def learn(device: torch.device) -> Result:
        corpus = Corpus([(city.inputs, city.egos) for city in cities], design.encoder.gine_layers, device)
        encoder = Encoder(design.encoder, len(fields.names)).to(device)
        with stage(0.1, 0.9):
            curve = fit_encoder(encoder, corpus, training, steps, options.learning.seed)
        model = _describe(encoder, trained, fields, options)
        test = score(encoder, corpus, np.concatenate(testing[: len(trained)]))
        log.info(f"Test loss {test.loss:.4f} (chance is 1.386), AUC {test.auc:.3f}, precision {test.precision:.3f}.")
        figures: dict[str, Figure] = {"TEST_LOSS": test.loss, "AUC": test.auc, "AVERAGE_PRECISION": test.precision}
        if held_out:
            figures["HELD_OUT_LOSS"] = float(np.mean([score(encoder, corpus, e).loss for e in testing[len(trained) :]]))
        files = {"MODEL": model.to_bytes()}

        def report() -> bytes:
            from ..reports.streets import training_report

            standings = [_stand(c, model, encoder, score(encoder, corpus, e)) for c, e in zip(cities, testing)]
            return training_report(model, test, standings, curve, steps, options)

        return Result(files=files, figures=figures, report=report)

    work = 3 * steps * members * work_per_junction(design.encoder)
    # Small batches keep a GPU waiting, so it must have far more to do here before it gains.
    return run_on(options.learning.device, work / 20, learn, seed=options.learning.seed)


def _stand(city: City, model: StreetModel, encoder: Encoder, scores: Scores) -> CityResult:
    network = city.network
    pooled = embed_junctions(network, city.inputs, np.arange(len(network)), encoder, model.design.ego)[1]
    metres = length_by_class(network, nearest_class(pooled, model.centres), len(model.legend))
    return CityResult(network.ground.layer, city.held_out, len(network), len(city.egos), scores, metres)
