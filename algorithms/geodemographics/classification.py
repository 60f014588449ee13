"""A layer's areas once a model has classified them, and how a saved model is applied."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..graphs.options import Edges
from ..graphs.study import Study
from ..learning.applicability import check_values, is_training_layer
from ..learning.description import Tier, describe_tiers, name_columns
from ..learning.kmeans import class_means
from ..learning.legend import Legend
from ..learning.modelfile import reading
from ..runtime.feedback import InputError, log
from ..tables.data import Columns, Features, Figure, spread
from ..tables.fieldlists import match
from .methods import View, method_for
from .model import ClassificationModel
from .options import MethodOptions
from .scores import Scorer


@dataclass(frozen=True)
class Classification:
    """The arrays have a row for each usable area of `study`. `checks` counts how the layer differs from training."""

    study: Study
    scorer: Scorer
    view: View
    tiers: list[Tier]
    columns: Columns
    checks: dict[str, Figure] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        model: ClassificationModel,
        study: Study,
        scorer: Scorer,
        view: View,
        scaled: np.ndarray,
        earlier: Sequence[Legend] = (),
    ) -> Classification:
        """Assign and describe the areas. A model with no legends yet gets new names, following any `earlier` ones."""
        codes, details = model.assign(view, scaled, scorer.graph)
        counted = model.options.population and match(model.options.population, list(study.features.numbers))
        people = study.features.matrix([counted], study.places.rows)[:, 0] if counted else None
        if counted:
            log.info(f"The profiles and the classes' sizes are weighted by the people in '{counted}'.")
        tiers = describe_tiers(
            codes, study.values, study.fields, study.titles, people, earlier=earlier, saved=model.legends
        )
        return cls(study, scorer, view, tiers, codes | name_columns(tiers) | details)

    @property
    def labels(self) -> np.ndarray:
        """The top tier's classes, from 0."""
        return self.tiers[0].labels

    @cached_property
    def scores(self) -> dict[str, float]:
        return self.scorer.score(self.labels)

    def figures(self) -> dict[str, Figure]:
        """The scores and counts, named as the tools' results are."""
        scores: dict[str, Figure] = {name.upper(): value for name, value in self.scores.items()}
        return scores | self.study.counts() | {"MISFITS": int(self.columns["misfit"].sum())} | self.checks

    def by_row(self) -> Columns:
        """The new fields, with a row for each of the layer's own. They are masked where an area has no class."""
        return spread(self.columns, self.study.places.rows, len(self.study.features))

    def embedding_by_row(self) -> np.ndarray:
        """Likewise the embedding, with NaN. A method that has none gives the values that it clustered."""
        embedding = self.view.space if self.view.embedding is None else self.view.embedding
        whole = np.full((len(self.study.features), embedding.shape[1]), np.nan, embedding.dtype)
        whole[self.study.places.rows] = embedding
        return whole

    def log_scores(self) -> None:
        log.info(
            f"SED {self.scores['sed']:.2f}; {self.scores['clustered']:.1f}% of areas clustered; "
            f"{self.scores['same_links']:.3f} of links join the same class (the cohesion reached)."
        )


def apply_model(
    model: ClassificationModel, features: Features, edges: Edges | None, device: str, *, same_units: bool
) -> Classification:
    """Classify `features` with a fitted model, after checking that its units and its kind of graph suit them."""
    options = MethodOptions.from_flat(model.options.flat() | {"DEVICE": device})
    study, transform = Study.of(features, model.fields), options.scaling.transform
    outside = check_values(study, model.scaling, transform, same_units=same_units)
    familiar = is_training_layer(study, model.scaling, transform)
    graph = model.graph.rebuild(study, edges, same_units=same_units, training_layer=familiar)
    scaled = model.scaling.apply(study.values, study.fields, transform, graph.to_scipy())
    with reading():
        view = method_for(options).apply(model.state, scaled, graph, options)
    scorer = Scorer(study.z_scores, graph, study.touching(graph, model.graph.options, edges))
    found = Classification.of(model, study, scorer, view, scaled)
    if familiar and model.graph.options.graph == "Auto" and edges is None:
        _require_same_classes(model, study, scaled, found.labels)
    found.checks.update(model.graph.compare(study, graph, familiar), OUT_OF_RANGE=outside)
    return found


def _require_same_classes(model: ClassificationModel, study: Study, scaled: np.ndarray, labels: np.ndarray) -> None:
    """Format 1 doesn't record which graph Auto chose. On its own values, other class means betray another."""
    classes = len(model.means)
    shifts = (class_means(scaled, labels, classes) - model.means) * np.bincount(labels, minlength=classes)[:, None]
    moved = np.square(shifts).sum() / (2 * scaled.var(axis=0).sum())  # roughly, the areas that changed class
    if moved > max(2, len(study) / 100):
        shapes = "polygons" if study.located.are_polygons else "points"
        raise InputError(
            f"Layer '{study.features.name}' has the values that this model was trained on, but its {shapes} give "
            "another graph, and so other classes. Apply the model to the kind of geometry that it was trained on, or "
            "train a new one on this layer."
        )
