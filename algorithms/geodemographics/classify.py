"""The job behind `classify`, and that of `applymodel` for its models."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass

import numpy as np

from ..data import Categories, Features, Figure, Result, Table, spread
from ..feedback import InputError, listed, log, stage
from ..graphs.graph import Graph
from ..graphs.options import Edges
from ..learning.kmeans import class_means, kmeans, squared_distances
from ..learning.modelfile import reading
from ..palettes import shade
from .methods import Fitted, View, method_for
from .model import Classifier
from .options import ClassifyOptions, MethodOptions
from .partition import Assignment, Partition
from .profiles import Profiles
from .refine import refine
from .scaling import Scaling
from .study import Judge, Study
from .tiers import fit_tiers


@dataclass(frozen=True)
class Embedded:
    """A method fitted to some areas, and applied to them as a saved model would be."""

    scaling: Scaling
    scaled: np.ndarray
    fitted: Fitted
    view: View

    @classmethod
    def fit(cls, values: np.ndarray, fields: list[str], graph: Graph, classes: int, options: MethodOptions) -> Embedded:
        method = method_for(options)
        scaling = Scaling.fit(values, fields, options.scaling)
        scaled = scaling.apply(values, fields, options.scaling.transform, graph)
        fitted = method.fit(scaled, graph, classes, options)
        return cls(scaling, scaled, fitted, method.apply(fitted.state, scaled, graph, options))


def classify(
    features: Features,
    options: ClassifyOptions = ClassifyOptions(),
    *,
    edges: Edges | None = None,
    earlier_model: str | None = None,
) -> Result:
    """Classify `features` by all their numbers, keeping the class numbers of the model file `earlier_model`, if any."""
    how, earlier = options.how, Classifier.load(earlier_model) if earlier_model else None
    if how.cohesion is not None and not how.refines:
        log.warning("COHESION has no effect while REFINE is off.")
    study = Study.of(features)
    study.require_classes(options.classes)
    if earlier:
        earlier.check_successor(study.fields, options.classes)
    judge = study.judge(how.graph_in_use, edges)
    graph = judge.graph
    with stage(0.05, 0.55):
        embedded = Embedded.fit(study.values, study.fields, graph, options.classes, how)
    view, scaled = embedded.view, embedded.scaled
    with stage(0.55, 0.8):
        partition = Partition.fit(view, scaled, graph, options.classes, how)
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
    result = _result(study, judge, model, assignment, view, scaled, profiles)
    reached = judge.score(labels)["same_links"] if how.cohesion is not None and how.refines else None
    if reached is not None and abs(reached - (how.cohesion or 0)) > 0.02:
        log.warning(
            f"A COHESION of {how.cohesion:g} can't be had with these classes and this graph; it is {reached:.2f}."
        )
    result.files["MODEL"] = model.to_bytes()

    def report() -> bytes:
        from ..reports.classification import classification_report

        rivals = _rivals(judge, scaled, labels, options)
        return classification_report(study, model, labels, profiles, embedded.fitted, rivals, result.figures)

    return dataclasses.replace(result, report=report)


def _rivals(
    judge: Judge, scaled: np.ndarray, labels: np.ndarray, options: ClassifyOptions
) -> dict[str, dict[str, float]]:
    """The run's scores, and those of k-means as it is and refined to the same cohesion."""
    how, ours = options.how, judge.score(labels)
    plain = squared_distances(
        scaled, kmeans(scaled, options.classes, seed=how.learning.seed, starts=how.starts)
    ).argmin(axis=1)
    refined = refine(scaled, judge.graph, plain, options.classes, ours["same_links"])
    return {
        f"This run: {how.method}{', refined' * how.refines}": ours,
        "k-means": judge.score(plain),
        "k-means, refined to the same cohesion": judge.score(refined[1] if refined else plain),
    }


def _result(
    study: Study,
    judge: Judge,
    model: Classifier,
    assignment: Assignment,
    view: View,
    scaled: np.ndarray,
    profiles: Profiles,
) -> Result:
    columns, scores = model.columns(assignment, view, scaled, judge.graph), judge.score(assignment.labels)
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


def check_applicable(study: Study, seen: np.ndarray, needs_edges: bool, edges: Edges | None) -> int:
    """Check that a model suits a layer, and count the values outside the range `seen` in training."""
    if needs_edges and edges is None:
        raise InputError("This model was trained on your own edges. Give this layer's in EDGES.")
    margin = 1e-6 * (seen[1] - seen[0])
    outside = ((study.values < seen[0] - margin) | (study.values > seen[1] + margin)).sum(axis=0)
    if outside.any():
        worst = [study.fields[i] for i in np.argsort(-outside, kind="stable") if outside[i]]
        log.warning(
            f"{outside.sum():,} values ({outside.sum() / study.values.size:.1%}) lie outside the range that the model "
            f"was trained on, most of them in {listed(worst, 3)}."
        )
    return int(outside.sum())


def apply_classifier(features: Features, model: str, *, edges: Edges | None = None, device: str = "Auto") -> Result:
    """Classify `features` with the model file at `model`, and its stored scaling."""
    saved = Classifier.load(model)
    how = MethodOptions.from_flat(saved.options.flat() | {"DEVICE": device})
    study = Study.of(features, saved.fields)
    outside = check_applicable(study, saved.scaling.seen, saved.own_edges, edges)
    judge = study.judge(how.graph_in_use, edges)
    scaled = saved.scaling.apply(study.values, study.fields, how.scaling.transform, judge.graph)
    with reading():
        view = method_for(how).apply(saved.state, scaled, judge.graph, how)
    assignment = saved.partition.apply(view, scaled, judge.graph)
    profiles = Profiles.of(study.values, assignment.labels, len(saved.legend), study.fields, study.titles)
    result = _result(study, judge, saved, assignment, view, scaled, profiles)
    result.figures["OUT_OF_RANGE"] = outside
    return result
