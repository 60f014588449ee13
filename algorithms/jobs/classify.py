"""The job behind `classify`, and that of `applymodel` for its models."""

from __future__ import annotations

import dataclasses

import numpy as np

from ..geodemographics.embedding import Embedded
from ..geodemographics.methods import View
from ..geodemographics.model import Classifier
from ..geodemographics.options import ClassifyOptions
from ..geodemographics.partition import Assignment, Partition
from ..geodemographics.refine import refine
from ..geodemographics.scores import Scorer
from ..geodemographics.tiers import fit_tiers
from ..graphs.options import Edges
from ..graphs.study import Study
from ..learning.kmeans import class_means, kmeans, squared_distances
from ..learning.profiles import Profiles
from ..runtime.feedback import log, stage
from ..tables.data import Categories, Features, Figure, Result, Table, spread
from ..tables.palettes import shade


def classify(
    features: Features,
    options: ClassifyOptions = ClassifyOptions(),
    *,
    edges: Edges | None = None,
    earlier_model: str | None = None,
) -> Result:
    """Classify `features` by all their numbers, keeping the class numbers of the model file `earlier_model`, if any."""
    fitting, earlier = options.fitting, Classifier.load(earlier_model) if earlier_model else None
    if fitting.cohesion is not None and not fitting.refines:
        log.warning("COHESION has no effect while REFINE is off.")
    study = Study.of(features)
    study.require_classes(options.classes)
    if earlier:
        earlier.check_successor(study.fields, options.classes)
    scorer = Scorer.of(study, fitting.graph_in_use, edges)
    graph = scorer.graph
    with stage(0.05, 0.55):
        embedded = Embedded.fit(study.values, study.fields, graph, options.classes, fitting)
    view, scaled = embedded.view, embedded.scaled
    with stage(0.55, 0.8):
        partition = Partition.fit(view, scaled, graph, options.classes, fitting)
    assignment = partition.apply(view, scaled, graph)
    if earlier:
        partition = earlier.renumber(partition, class_means(scaled, assignment.labels, options.classes), study.fields)
        assignment = partition.apply(view, scaled, graph)
    labels = assignment.labels
    with stage(0.8, 0.8):
        tiers = fit_tiers(labels, view, scaled, graph, options)
    profiles = Profiles.of(study.values, labels, options.classes, study.fields, study.titles)
    model = Classifier(
        options,
        study.fields,
        edges is not None,
        embedded.scaling,
        embedded.fitted.state,
        partition,
        tiers,
        class_means(scaled, labels, options.classes),
        earlier.legend if earlier else profiles.legend(),
    )
    result = classification_result(study, scorer, model, assignment, view, scaled, profiles)
    reached = scorer.score(labels)["same_links"] if fitting.cohesion is not None and fitting.refines else None
    if reached is not None and abs(reached - (fitting.cohesion or 0)) > 0.02:
        log.warning(
            f"A COHESION of {fitting.cohesion:g} can't be had with these classes and this graph; it is {reached:.2f}."
        )
    result.files["MODEL"] = model.to_bytes()

    def report() -> bytes:
        from ..reports.classification import classification_report

        rivals = _rivals(scorer, scaled, labels, options)
        return classification_report(study, model, labels, profiles, embedded.fitted, rivals, result.figures)

    return dataclasses.replace(result, report=report)


def _rivals(
    scorer: Scorer, scaled: np.ndarray, labels: np.ndarray, options: ClassifyOptions
) -> dict[str, dict[str, float]]:
    """The run's scores, and those of k-means as it is and refined to the same cohesion."""
    fitting, ours = options.fitting, scorer.score(labels)
    plain = squared_distances(
        scaled, kmeans(scaled, options.classes, seed=fitting.learning.seed, starts=fitting.starts)
    ).argmin(axis=1)
    refined = refine(scaled, scorer.graph, plain, options.classes, ours["same_links"])
    return {
        f"This run: {fitting.method}{', refined' * fitting.refines}": ours,
        "k-means": scorer.score(plain),
        "k-means, refined to the same cohesion": scorer.score(refined[1] if refined else plain),
    }


def classification_result(
    study: Study,
    scorer: Scorer,
    model: Classifier,
    assignment: Assignment,
    view: View,
    scaled: np.ndarray,
    profiles: Profiles,
) -> Result:
    columns, scores = model.columns(assignment, view, scaled, scorer.graph), scorer.score(assignment.labels)
    log.info(
        f"SED {scores['sed']:.2f}; {scores['clustered']:.1f}% of areas clustered; {scores['same_links']:.3f} of links "
        "join the same class (the cohesion reached)."
    )
    style = model.legend.style()
    if "class_2" in columns:
        codes = sorted(np.unique(columns["class_2"]).tolist(), key=lambda code: (int(code[:-1]), code))
        parents = [int(code[:-1]) - 1 for code in codes]
        tints = [0.8 * (ord(code[-1]) - ord("a")) / (model.options.subclasses - 1) - 0.3 for code in codes]
        names = [f"{code}: {model.legend.names[parent]}" for code, parent in zip(codes, parents)]
        style = Categories("class_2", codes, names, [shade(model.legend.colours[p], t) for p, t in zip(parents, tints)])
    figures: dict[str, Figure] = {name.upper(): value for name, value in scores.items()}
    figures |= study.counts() | {"MISFITS": int(columns["misfit"].sum()), "CLASS_FIELD": "class"}
    output = Table(spread(columns, study.places.rows, len(study.features)), extends=True, style=style)
    return Result({"OUTPUT": output, "PROFILES": profiles.table(model.legend)}, {}, figures)
