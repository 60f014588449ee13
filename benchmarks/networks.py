"""What NAGAE's attention and embedding gain by learning, beside rivals that learn nothing."""

from __future__ import annotations

import dataclasses

import numpy as np
from sklearn.decomposition import PCA
from sklearn.linear_model import Ridge
from sklearn.metrics import r2_score

from .. import algorithms as sg
from ..algorithms.geodemographics.areas import Areas
from ..algorithms.geodemographics.embedding import Embedded
from ..algorithms.geodemographics.scores import Scorer
from ..algorithms.graphs.study import Study
from ..algorithms.learning.kmeans import kmeans, squared_distances
from .layers import rates
from .measure import table

CLASSES = {
    "london_2021_rates": 8,
    "se_england_lsoa_2011": 8,
    "london_lsoa_2021_rates": 8,
    "leicestershire_2021_rates": 7,
    "leicestershire_oa_2011": 8,
    "lyon_iris": 5,
    "midwest_counties": 5,
}
UNTRAINED = {"steps": 10, "learning_rate": 1e-6}
AVERAGING_ROUNDS = (1, 2, 3, 6)


class Comparison:
    """Scores classifications of one layer, with no refinement, against plain averaging."""

    def __init__(self, name: str) -> None:
        self.study, self.classes = Study.of(rates(name)), CLASSES[name]
        self.scorer = Scorer.of(self.study, sg.GraphOptions(), None)
        self.averaging = [self.score(method="k-means")]
        self.averaging += [self.score(method="Averaging", rounds=rounds) for rounds in AVERAGING_ROUNDS]

    def embed(self, **settings: object) -> Embedded:
        options = sg.ClassifyOptions.of(**settings).fitting
        areas = Areas.of(self.study.values, self.study.fields, self.scorer.graph, options.scaling)
        return Embedded.fit(areas, self.classes, options)

    def score_space(self, space: np.ndarray) -> dict[str, float]:
        return self.scorer.score(squared_distances(space, kmeans(space, self.classes, seed=1)).argmin(axis=1))

    def score(self, **settings: object) -> dict[str, float]:
        return self.score_space(self.embed(**settings).view.space)

    def excess(self, scores: dict[str, float]) -> float:
        """The SED above k-means', as a share of what averaging has above it at the same clustered %.

        It is NaN for classes that are no more clustered than k-means'.
        """
        clustered, seds = ([each[key] for each in self.averaging] for key in ("clustered", "sed"))
        averaged = np.interp(scores["clustered"], np.maximum.accumulate(clustered), seds)
        return (
            float((scores["sed"] - seds[0]) / (averaged - seds[0]))
            if scores["clustered"] > clustered[0] + 1
            else np.nan
        )


def attention() -> str:
    rows = []
    for name in CLASSES:
        layer = Comparison(name)
        trained = layer.score()
        refined = sg.AreaClassifier(classes=layer.classes, method="k-means", cohesion=trained["same_links"])
        runs = [trained, layer.score(**UNTRAINED), layer.score(design="d1")]
        runs.append(refined.fit(rates(name)).scores_)
        cells = [f"{layer.excess(run):.2f} at {run['clustered']:.1f}%" for run in runs]
        rows.append([f"`{name}`", *(cell.replace("nan", "none") for cell in cells)])
    return table(["layer", "**Likeness**", "untrained", "d1, Short", "refined k-means"], rows)


def _table_of(field: str, position: int) -> str:
    """A field's census table, where its name shows it. Other fields are taken ten at a time."""
    if field.startswith("ts"):
        return field[:5]
    return field.split("_")[1] if field.startswith("pct_") else f"{position // 10:03}"


def held_out(name: str, half: int) -> tuple[int, int, float, float]:
    """Embed every other table, and explain the rest by ridge regressions fitted to a random half of the areas.

    Returns the numbers of inputs and of emb_ fields, the fields' R², and that of as many principal components.
    """
    layer = rates(name)
    study = Study.of(layer)
    scores = dict(zip(study.fields, study.z_scores.T))
    tables = np.unique([_table_of(field, place) for place, field in enumerate(scores)], return_inverse=True)[1]
    given = [field for field, number in zip(scores, tables) if number % 2 == half]
    wanted = np.column_stack([values for field, values in scores.items() if field not in given])
    inputs = Study.of(dataclasses.replace(layer, numbers={field: layer.numbers[field] for field in given}))
    options, known = sg.ClassifyOptions().fitting, np.random.default_rng(0).random(len(wanted)) < 0.5
    areas = Areas.of(inputs.values, given, inputs.graph(options.graph, None), options.scaling)
    embedding = Embedded.fit(areas, CLASSES[name], options).view.embedding

    def explained(values: np.ndarray) -> float:
        return r2_score(wanted[~known], Ridge().fit(values[known], wanted[known]).predict(values[~known]))

    components = PCA(embedding.shape[1], svd_solver="full").fit_transform(areas.scaled)
    return len(given), embedding.shape[1], explained(embedding), explained(components)


def embedding() -> str:
    rows = [[f"`{name}`", *held_out(name, half)] for name in list(CLASSES)[:5] for half in (0, 1)]
    return table(["layer", "input variables", "`emb_` fields", "their R²", "that of principal components"], rows)
