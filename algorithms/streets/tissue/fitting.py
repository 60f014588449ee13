"""Fits a model of the design Tissue to some cities."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch

from ...learning.device import run_on
from ...learning.kmeans import kmeans
from ...learning.weights import weights_of
from ...runtime.feedback import InputError, log, progress, stage
from ...tables.data import Columns
from ..linefields import LineFields
from ..measures import stacked
from ..model import City, Embedding, Sample, Training, Trial
from ..options import TissueDesign, TrainOptions
from ..typology import colour_breaks
from .inputs import Scaler
from .lanes import fabric_network
from .measures import scaled
from .model import TissueEmbedding, TissueModel, encode, fitted_classes, flags_of
from .network import TissueAutoencoder, TissueEncoder
from .sites import Sites
from .training import BATCH_TILES, TILE_SITES, Lesson, fit_network, pair_scores, score, urban_weights

FEWEST_SITES = 10
FEWEST_STEPS, STEPS_A_CITY = 300, 20
SAMPLE_PLACES = 20_000


def _draws(weights: np.ndarray, cities: int) -> np.ndarray:
    """One city's part of an even sample of them all: rows in proportion to their weights, with nothing random."""
    count = SAMPLE_PLACES // cities if cities > 1 else min(SAMPLE_PLACES, 2 * len(weights))
    return np.searchsorted(np.cumsum(weights) / weights.sum(), (np.arange(count) + 0.5) / count)


def even_sample(embeddings: Sequence[Embedding], names: Sequence[str]) -> tuple[np.ndarray, Columns]:
    """The pooled embeddings and the named measures of as many junctions from each city."""
    pooled, measures = [], []
    for embedding in embeddings:
        rows = _draws(np.ones(len(embedding.network)), len(embeddings))
        found = embedding.measures(rows)
        pooled.append(embedding.junctions.pooled[rows])
        measures.append({name: found.get(name, np.full(len(rows), np.nan)) for name in names})
    return np.concatenate(pooled), stacked(measures)


@torch.no_grad()
def _orient(encoder: TissueEncoder, pooled: np.ndarray, measures: Columns) -> None:
    """Centre and turn the embedding so that its first axis rises with density, and its second with regular blocks.

    The others are the principal axes of what is left. No distance changes.
    """
    middle = pooled.mean(axis=0)
    centred = (pooled - middle).astype(float)
    leading = centred.T @ scaled(measures, ["density", "square_blocks"])
    axes, sizes = np.linalg.qr(leading, mode="complete")
    axes[:, :2] *= np.where(np.diag(sizes) < 0, -1, 1)
    rest = centred @ axes[:, 2:]
    axes[:, 2:] = axes[:, 2:] @ np.linalg.eigh(rest.T @ rest)[1][:, ::-1]
    axes[:, 2:] *= np.where(((centred @ axes[:, 2:]) ** 3).sum(axis=0) < 0, -1, 1)
    turn, out = encoder.out.bias.new_tensor(axes.T), encoder.out
    out.weight.copy_(turn @ out.weight)
    out.bias.copy_(turn @ (out.bias - out.bias.new_tensor(middle)))


def fit_tissue_model(
    taught: Sequence[City], held_out: Sequence[City], counts: Sequence[str], options: TrainOptions
) -> Training:
    """Train on the cities `taught`, and test on a fifth of each and on all of those `held_out`."""
    design: TissueDesign = options.stored(TissueDesign)
    cities, seed = [*taught, *held_out], options.learning.seed
    networks = [fabric_network(city, design.network, options.joining) for city in cities]
    fields = LineFields.fit([(city.streets, network) for city, network in zip(taught, networks)], counts)
    surveyed: list[Sites] = []
    for city, network in zip(cities, networks):
        own = dict(zip(fields.names, fields.apply(city.streets, network)))
        surveyed.append(Sites.of(city, network, own, next((s.categories for s in surveyed if s.categories), None)))
        if len(surveyed[-1]) < FEWEST_SITES:
            raise InputError(
                f"The streets of '{city.streets.name}' cover too little ground to learn from. Use a layer that is at "
                "least 500 m across, and check its CRS."
            )
        progress(0.2 * len(surveyed) / len(cities))
    drawn = [(sites, _draws(urban_weights(sites), len(taught))) for sites in surveyed[: len(taught)]]
    samples = [{name: values[rows] for name, values in sites.measures.items()} for sites, rows in drawn]
    scaler = Scaler.fit(samples)
    lessons = [Lesson.of(sites, scaler, design.radius) for sites in surveyed]
    steps = options.steps or max(FEWEST_STEPS, STEPS_A_CITY * len(taught))
    log.info(f"Training on {sum(len(sites) for sites, _ in drawn):,} sites, each with {len(scaler.names)} measures.")

    def learn(device: torch.device) -> tuple[np.ndarray, dict[str, np.ndarray], list[tuple[np.ndarray, np.ndarray]]]:
        network = TissueAutoencoder(len(scaler.names), design.width, design.dimensions).to(device)
        with stage(0.2, 0.9):
            curve = fit_network(network, lessons[: len(taught)], steps, seed)
        encoder = network.encoder
        pooled = [encode(encoder, lesson.inputs, lesson.links)[1][rows] for lesson, (_, rows) in zip(lessons, drawn)]
        anchors = stacked([{name: sample[name] for name in ("density", "square_blocks")} for sample in samples])
        _orient(encoder, np.concatenate(pooled), anchors)
        return curve, weights_of(encoder), [encode(encoder, lesson.inputs, lesson.links) for lesson in lessons]

    work = steps * BATCH_TILES * TILE_SITES * design.width**2
    curve, weights, values = run_on(options.learning.device, work, learn, seed=seed)
    trials, pairs = [], []
    for number, (city, network, lesson) in enumerate(zip(cities, networks, lessons)):
        flags = flags_of(lesson.sites, scaler.unfamiliar(lesson.sites.measures))
        at_sites, unseen = Sample(*values[number], flags), number >= len(taught)
        pairs.append(pair_scores(lesson, at_sites.pooled, held_out=unseen))
        embedding = TissueEmbedding.of(city, network, lesson.sites, at_sites)
        trials.append(Trial(embedding, unseen, score(pairs[-1])))
    pooled, measures = even_sample([trial.embedding for trial in trials[: len(taught)]], scaler.names)
    classes = fitted_classes(kmeans(pooled, options.classes, seed=seed), pooled, measures, seed)
    categories = next((sites.categories for sites, _ in drawn if sites.categories), [])
    names = [city.streets.name for city in taught]
    model = TissueModel(design, weights, classes, colour_breaks(pooled), names, fields, scaler, categories)
    return Training(model, score(np.concatenate(pairs[: len(taught)])), trials, curve, steps)
