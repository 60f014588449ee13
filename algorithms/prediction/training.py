"""From a layer with a target to a model, its results for that layer, and its scores."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..graphs.graph import Graph
from ..graphs.options import Edges, GraphOptions
from ..graphs.places import Places
from ..graphs.study import Study
from ..learning.applicability import TrainingGraph
from ..learning.checks import check_device
from ..runtime.feedback import InputError, listed, log, stage
from ..tables.data import Columns, Features, Figure
from ..tables.numerals import NumberOptions
from . import linear
from .assessment import Assessment, Gaps, assess, calibrate
from .familiarity import Familiarity
from .fields import find_categories, typed
from .known import Known
from .leaks import refuse_leaks
from .model import PredictionModel, count_unfamiliar
from .options import KNOWN_VALUE_METHODS, LINEAR_METHODS, PredictOptions
from .outputs import Outputs
from .regression import Regression, terms_of, terms_used
from .scores import errors, morans_i, score
from .target import Target, read_target
from .validation import Validated, validate
from .variables import Prepared, Variables, study_of

LEAST_KNOWN = 3
MORAN_NEIGHBOURS = 8


@dataclass(frozen=True)
class Trained:
    """All that fitting finds. `rows` are the known features among the `layer`'s usable ones.

    `columns` are the results for that layer, and `elsewhere` those for a second one. `observed` are the known
    features' targets, in their own units or with a column for each class. `errors` are out of fold, if there were any.
    """

    model: PredictionModel
    layer: Prepared
    rows: np.ndarray
    observed: np.ndarray
    errors: np.ndarray
    validated: Validated
    assessment: Assessment | None
    coefficients: Columns | None
    figures: dict[str, Figure]
    columns: Columns
    elsewhere: Columns | None


def _known_rows(study: Study, name: str, observed: np.ndarray) -> np.ndarray:
    rows = np.flatnonzero(~np.isnan(observed))
    if len(np.unique(study.places.positions[rows], axis=0)) < LEAST_KNOWN or len(np.unique(observed[rows])) < 2:
        raise InputError(
            f"In layer '{study.features.name}', '{name}' needs a value in at least {LEAST_KNOWN} usable features in "
            "different places, and not the same in all. Check the field."
        )
    if len(rows) < len(study):
        log.info(f"{len(study) - len(rows):,} features have no target. They are predicted, and not learnt from.")
    return rows


def _graph(
    study: Study, variables: Variables, edges: Edges | None, other: Features | None, options: PredictOptions
) -> tuple[Graph | None, TrainingGraph | None]:
    if options.method in KNOWN_VALUE_METHODS and not variables.fields:
        if edges is not None or options.links.graph != GraphOptions():
            log.warning("The graph's settings and EDGES have no effect, since there are no quantities to lag.")
        return None, None
    if not variables.columns():
        raise InputError(
            f"{options.method} needs variables other than the target. Choose some in FIELDS, or set METHOD to Auto."
        )
    chosen = options.links.graph
    if (
        other is not None
        and chosen.graph == "Auto"
        and study.located.are_polygons
        and not Places.of(other).are_polygons
    ):
        chosen = dataclasses.replace(chosen, graph="KNN")  # the one kind that suits both layers
    graph = study.graph(chosen, edges)
    return graph, TrainingGraph.of(study, chosen, edges, graph)


def _among_known(layer: Prepared, rows: np.ndarray, known: Known) -> Graph:
    """The links for Moran's I: the graph's own, or where there is none, those to the nearest few."""
    if layer.graph is not None:
        return layer.graph.subgraph(rows)
    sources, ranks = np.nonzero(np.isfinite(known.own_neighbours.distances[:, :MORAN_NEIGHBOURS]))
    return Graph.from_links(len(known), sources, known.own_neighbours.rows[sources, ranks])


def _coefficients(model: PredictionModel, known: Known) -> Columns | None:
    fit, variables, classes = model.predictor, model.variables, model.target.classes
    if not isinstance(fit, Regression) or model.options.method not in LINEAR_METHODS:
        return None
    own, lags = terms_used(fit.options)
    names = ["intercept", *variables.column_names() * own, *[f"lag_{name}" for name in variables.fields] * lags]
    if classes:
        blank = dict.fromkeys(("std_error", "t", "p"), np.full(fit.coefficients.size, np.nan))
        columns = {"term": np.tile(names, len(classes)), "estimate": fit.coefficients.T.ravel()}
        return columns | blank | {"class": np.repeat(classes, len(names))}
    design = linear.with_intercept(terms_of(known.inputs, fit.options))
    table = linear.coefficient_table(design, known.targets[:, 0], fit.coefficients, names)
    levels = variables.column_names()[len(variables.fields) :]  # the last of each category is its reference
    if aliased := [term for term in table["term"][np.isnan(table["estimate"])].tolist() if term not in levels]:
        log.warning(f"{listed(aliased)} add nothing to the terms before them, so they have no estimate.")
    return table


def _log_scores(assessment: Assessment, target: Target) -> None:
    table, figures = assessment.table, assessment.figures
    measure = "accuracy" if target.classes else "R²"
    scores = "; ".join(f"{name} {value:.3f}" for name, value in zip(table["method"], table["score"]))
    log.info(f"Cross-validated {measure}: {scores}. In new regions: {figures['REGION_SCORE']:.3f}.")
    if target.classes:
        log.info(f"Balanced accuracy, in which each class counts alike: {figures['BALANCED_ACCURACY']:.3f}.")
        if table["score"][0] < table["score"][-1] + 0.005:
            log.warning(
                f"Always answering with the commonest class is as accurate ({table['score'][-1]:.3f}). Go by the "
                "probabilities, and not by the predicted class."
            )


def _read(
    features: Features, name: str, fields: Sequence[str], options: PredictOptions, codes: NumberOptions
) -> tuple[Study, Variables, Target, np.ndarray]:
    """The usable features, their variables and their target, and each one's value of it or NaN."""
    values, classes = read_target(features, name, options.target.task, codes)
    log.info(f"{'Classification' if classes else 'Regression'} of '{name}'.")
    categories = find_categories(features, fields, options.variables, codes)
    quantities = [field for field in fields if field not in categories]
    features = typed(features, quantities, categories, codes)
    # With the target among its numbers, even twins that differ in nothing else have an order.
    features = dataclasses.replace(features, numbers=features.numbers | {name: values})
    study = study_of(features, quantities, exactly=False)
    values = values[study.places.rows]
    rows = _known_rows(study, name, values)
    target = Target.fit(name, values[rows], classes, options)
    variables = Variables.fit(study, categories, study.places.rows[rows])
    if options.variables.check_leaks:
        labels = {key: np.array(features.text[key])[study.places.rows[rows]] for key in variables.categories}
        refuse_leaks(features.name, study.fields, study.values[rows], labels, values[rows], target)
    return study, variables, target, values


def _fitted(model: PredictionModel, outputs: Outputs, quantities: np.ndarray) -> np.ndarray:
    """The known features' predictions. Those of OLS and SLX are left unbounded, to give a regression's own R²."""
    if model.options.method in LINEAR_METHODS and not model.target.classes:
        return model.target.decode(outputs.values[:, 0], bounded=False)
    return model.prediction(outputs, quantities).values


def train(
    features: Features,
    name: str,
    fields: Sequence[str],
    options: PredictOptions,
    edges: Edges | None,
    codes: NumberOptions,
    other: Features | None,
) -> Trained:
    """Learn the field `name` from `fields`. The features to be predicted are the `other` layer's, or else the gaps."""
    check_device(options.learning)
    if options.folds == 1:
        raise InputError("FOLDS must be 0, for no cross-validation, or at least 2.")
    if other is not None and edges is not None:
        raise InputError("EDGES links one layer, so it can't be used with PREDICT_ON. Save a model, and apply that.")
    options.warn_of_unused()
    study, variables, target, values = _read(features, name, fields, options, codes)
    graph, training_graph = _graph(study, variables, edges, other, options)
    layer, second = variables.prepare(study, graph, options), None
    if other is not None:
        second = variables.prepare_other(other, training_graph, None, codes, options, options.variables.same_units)
    rows = np.flatnonzero(~np.isnan(values))
    known, quantities = Known.of(layer.inputs.take(rows), target.encode(values[rows])), layer.quantities[rows]
    wanted = second.inputs if second else layer.inputs.take(np.flatnonzero(np.isnan(values)))
    gaps = known.neighbours(wanted.positions, known.addresses_at(wanted.positions)).remoteness()

    with stage(0.05, 0.95):
        validated = validate(layer, rows, known, gaps, options)
    scattered, regional, calibrations = validated.scattered, validated.regional, None
    familiarity = Familiarity.fit(quantities, regional.remoteness.max() if regional else None)
    if scattered:
        calibrations = calibrate(scattered, regional or scattered, known, quantities, familiarity, gaps, options)
    model = PredictionModel(options, target, variables, training_graph, validated.predictor, calibrations, familiarity)

    observed, links = known.targets if target.classes else values[rows, None], _among_known(layer, rows, known)
    fitted, assessment = _fitted(model, validated.outputs.take(rows), quantities), None
    columns, missed = model.columns(layer, validated.outputs, values), errors(fitted, observed)
    figures = study.counts() | {"FIT_SCORE": score(fitted, observed), "MORAN_I": morans_i(links, missed)[0]}
    elsewhere = None if second is None else model.columns(second, model.predictor.outputs(second), None)
    unknown = np.delete(study.places.rows, rows)
    if scattered and regional:
        filled = np.ma.compressed(elsewhere["predicted"] if elsewhere else columns["predicted"][unknown])
        assessment = assess(
            model, [scattered, regional], known, observed, quantities, Gaps(wanted, gaps, filled), links
        )
        figures, missed = figures | assessment.figures, errors(assessment.predicted, observed)
        _log_scores(assessment, target)
        if not target.classes:
            columns["residual"][study.places.rows[rows]] = missed

    if second and elsewhere:
        elsewhere.pop("residual", None)
        figures |= second.figures | count_unfamiliar(elsewhere)
    else:
        figures |= count_unfamiliar(columns, unknown)
    coefficients = _coefficients(model, known)
    return Trained(
        model, layer, rows, observed, missed, validated, assessment, coefficients, figures, columns, elsewhere
    )
