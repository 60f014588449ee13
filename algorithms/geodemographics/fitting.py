"""The steps from a layer to a fitted classification: scale, embed, classify, split into tiers and describe."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from ..graphs.options import Edges
from ..learning.applicability import TrainingGraph
from ..learning.kmeans import class_means
from ..runtime.feedback import InputError, log, stage
from ..runtime.threads import while_importing
from ..tables.data import Columns, Features
from ..tables.fieldlists import match, require
from .baseline import Baseline
from .classification import Classification
from .embedding import Prepared
from .methods import Fitted, method_for
from .misfits import MisfitRule
from .model import ClassificationModel
from .options import ClassifyOptions
from .partition import Partition
from .rivals import rival_scores, smoothing_losses
from .succession import Succession
from .tiers import fit_tiers


@dataclass(frozen=True)
class Fit:
    """A new model, and what it makes of its own training areas. The rivals take time, so they run only if asked for."""

    model: ClassificationModel
    classification: Classification
    training: Fitted
    baseline: Baseline

    @cached_property
    def rivals(self) -> dict[str, dict[str, float]]:
        return rival_scores(self.classification.labels, self.baseline, self.classification.scorer)

    @cached_property
    def smoothing(self) -> Columns:
        return smoothing_losses(self.classification.study, self.classification.labels, self.baseline.labels)


def fit_model(
    features: Features,
    options: ClassifyOptions,
    fields: Sequence[str] | None,
    edges: Edges | None,
    earlier_model: str | Path | None,
) -> Fit:
    """Fitting ends by applying the model, so its results are those that it will give again."""
    fitting = options.fitting
    options.warn_of_unused()
    log.info(f"The method is {fitting.description}.")
    earlier = ClassificationModel.load(earlier_model) if earlier_model else None
    variables = variables_of(features, fields, options.population)

    def begin() -> tuple[Prepared, Succession | None, Baseline]:
        prepared = Prepared.of(features, variables, edges, options.classes, fitting)
        succession = Succession(earlier, prepared.study.fields, options) if earlier else None
        baseline = Baseline(prepared.areas, options.classes, fitting)
        baseline.work_ahead()
        return prepared, succession, baseline

    with stage(0, 0.3):
        prepared, succession, baseline = while_importing(lambda: method_for(fitting), begin)
    with stage(0.3, 0.6):
        embedded = prepared.embed(options.classes, fitting)
    study, scorer, scaled, view = prepared.study, prepared.scorer, prepared.areas.scaled, embedded.view
    with stage(0.6, 0.8):
        partition, labels = Partition.fit(view, baseline)
    if succession:
        by_size = partition.order
        partition = succession.classes(partition, class_means(scaled, labels, options.classes))
        labels = np.argsort(partition.order)[by_size[labels]]
    means = class_means(scaled, labels, options.classes)
    rule = MisfitRule.fit(scaled, means, labels)
    misfit = rule.apply(scaled, means, labels)[1]
    model = ClassificationModel(
        options=options,
        fields=study.fields,
        graph=TrainingGraph.of(study, fitting.graph_in_use, edges, scorer.graph),
        scaling=prepared.areas.scaling,
        state=embedded.fitted.state,
        partition=partition,
        tiers=fit_tiers(labels, scaled, misfit, options, succession.subclasses if succession else None),
        means=means,
        misfits=rule,
        legends=[],
    )
    found = Classification.of(model, study, scorer, view, scaled, earlier.legends if earlier else ())
    _warn_of_missed_cohesion(options, found.scores["same_links"])
    named = dataclasses.replace(model, legends=[tier.legend for tier in found.tiers])
    return Fit(named, found, embedded.fitted, baseline)


def variables_of(features: Features, fields: Sequence[str] | None, population: str | None) -> list[str]:
    """The names of the variables: `fields`, or else all the layer's numbers but its population."""
    numbers = list(features.numbers)
    if population and not match(population, numbers):
        raise InputError(f"Layer '{features.name}' has no numeric field '{population}'. Check POPULATION.")
    if fields is not None:
        return [require(name, numbers, features.name) for name in fields]
    return [name for name in numbers if name != match(population or "", numbers)]


def _warn_of_missed_cohesion(options: ClassifyOptions, reached: float) -> None:
    wanted = options.fitting.cohesion
    if wanted is not None and options.fitting.refines and abs(reached - wanted) > 0.02:
        log.warning(f"A COHESION of {wanted:g} can't be had with these classes and this graph; it is {reached:.2f}.")
