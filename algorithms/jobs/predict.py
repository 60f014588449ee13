"""The job behind `predict`, and that of `applymodel` for its models."""

from __future__ import annotations

import dataclasses

import numpy as np
from scipy import special

from ..graphs.options import Edges
from ..graphs.study import Study
from ..graphs.weighting import weighted
from ..learning.applicability import check_applicable
from ..learning.checks import check_device
from ..learning.modelfile import damaged
from ..prediction import linear
from ..prediction.fitting import Rung
from ..prediction.model import PredictionModel
from ..prediction.options import LINEAR_METHODS, PredictOptions
from ..prediction.validation import Folds, errors, morans_i, score
from ..runtime.feedback import InputError, listed, log, stage
from ..tables.categories import Classes
from ..tables.data import Categories, Columns, Features, Grades, Result, Table, numbered, spread
from ..tables.fieldlists import distinct, match, slug
from ..tables.numerals import NumberOptions, is_missing, mostly_numbers, numbers_in
from ..tables.options import ScalingOptions
from ..tables.palettes import SEQUENTIAL, class_colours
from ..tables.scaling import Scaling

SCALING = ScalingOptions(tame_extremes=False)
MOST_CLASSES = 100
MOST_CODES = 20
"""Whole numbers in a text field are taken for the codes of classes, up to this many different ones."""


def _read_target(features: Features, target: str, task: str, codes: NumberOptions) -> tuple[np.ndarray, list[str]]:
    """Each row's target, with NaN for none; and the classes' names, if it is a class and so a place among them."""
    if task == "Auto":
        task = "Regression" if target in features.numbers else "Classification"
        if target not in features.numbers and mostly_numbers(features.text[target], codes):
            found = np.unique(numbers_in(features, target, codes))
            if len(found) > MOST_CODES or (found[np.isfinite(found)] % 1).any():
                task = "Regression"
    log.info(f"{task} of '{target}'.")
    if task == "Regression":
        return numbers_in(features, target, codes), []
    texts = features.text.get(target) or [f"{value:.15g}" for value in features.matrix([target])[:, 0]]
    absent = {text for text in set(texts) if is_missing(text, codes)}
    if len(set(texts) - absent) > MOST_CLASSES:
        raise InputError(
            f"'{target}' has over {MOST_CLASSES} different values, too many for classes. Set TASK to Regression."
        )
    cleaned = dataclasses.replace(features, text={target: ["" if text in absent else text for text in texts]})
    classes = Classes.of(cleaned, target, np.arange(len(features)))
    return np.where(classes.labels < 0, np.nan, classes.labels), classes.names


def _rung(study: Study, scaling: Scaling, options: PredictOptions, edges: Edges | None) -> Rung:
    graph = weighted(study.graph(options.links.graph, edges), study.places, options.links.weights)
    if options.links.weights != "Binary" and len(graph.weights):  # so that an area's own weight of 1 is of like size
        graph = dataclasses.replace(graph, weights=graph.weights / np.median(graph.weights))
    return Rung(
        scaling.apply(study.values, study.fields, SCALING.transform, graph.to_scipy(), np.float64), graph, options
    )


def _output(study: Study, model: PredictionModel, rung: Rung, observed: np.ndarray) -> tuple[Table, np.ndarray]:
    """The new fields, and the model's raw outputs."""
    outputs, hidden = rung.predictor(model.fit)(rung.scaled)
    style: Categories | Grades
    aliases = {}
    if model.classes:
        chances = special.softmax(outputs, axis=1)
        names = distinct([f"prob_{slug(name) or number}" for number, name in enumerate(model.classes, 1)])
        columns: Columns = {
            "predicted": np.array(model.classes)[chances.argmax(axis=1)],
            "probability": chances.max(axis=1),
        }
        columns |= dict(zip(names, chances.T))
        aliases = {name: f"Probability of {label}" for name, label in zip(names, model.classes)}
        style = Categories("predicted", model.classes, model.classes, class_colours(len(model.classes)))
    else:
        columns = {"predicted": outputs[:, 0], "residual": observed - outputs[:, 0]}
        style = Grades(["predicted"], [np.quantile(outputs, [0.2, 0.4, 0.6, 0.8]).tolist()], list(SEQUENTIAL))
    if model.options.hidden:
        columns |= numbered("hidden", hidden)
    return Table(
        spread(columns, study.places.rows, len(study.features)), extends=True, style=style, aliases=aliases
    ), outputs


def _coefficients(rung: Rung, model: PredictionModel, folds: Folds) -> Columns:
    names, weights = rung.terms.names(model.fields), model.fit.coefficients
    if model.classes:
        blank = dict.fromkeys(("std_error", "t", "p"), np.full(weights.size, np.nan))
        columns = {"term": np.tile(names, len(model.classes)), "estimate": weights.T.ravel()}
        return columns | blank | {"class": np.repeat(model.classes, len(names))}
    table = linear.coefficient_table(rung.design[folds.rows], folds.target, weights, names)
    if aliased := table["term"][np.isnan(table["estimate"])].tolist():
        log.warning(f"{listed(aliased)} add nothing to the terms before them, so they have no estimate.")
    return table


def predict(
    features: Features,
    target: str,
    options: PredictOptions = PredictOptions(),
    *,
    edges: Edges | None = None,
    codes: NumberOptions = NumberOptions(),
) -> Result:
    """Predict the field `target`, of numbers or of text, from all the layer's other numbers."""
    check_device(options.learning)
    if options.folds == 1:
        raise InputError("FOLDS must be 0, for no cross-validation, or at least 2.")
    observed, classes = _read_target(features, target, options.task, codes)
    others = {name: values for name, values in features.numbers.items() if name != target}
    if not others:
        raise InputError(f"Choose variables other than '{target}' to predict it from.")
    study = Study.of(dataclasses.replace(features, numbers=others), counts_mislead=False)
    observed = observed[study.places.rows]
    rows = np.flatnonzero(~np.isnan(observed))
    if len(rows) < 3 or len(np.unique(observed[rows])) < 2:
        raise InputError(
            f"'{target}' needs a value in at least 3 usable features, and not the same in all. Check the field."
        )
    if len(rows) < len(study):
        log.info(f"{len(study) - len(rows):,} features have no target. They are predicted, and not learnt from.")
    scaling = Scaling.fit(study.values, study.fields, SCALING)
    rung = _rung(study, scaling, options, edges)
    folds = Folds.of(
        study.places, rows, observed[rows].astype(np.int64 if classes else float), len(classes), options.folds
    )
    with stage(0.05, 0.2):
        fit = rung.fit(rows, folds.target, len(classes), folds.blocks)
    model = PredictionModel(options, study.fields, edges is not None, target, classes, scaling, fit)
    output, outputs = _output(study, model, rung, observed)

    labelled = rung.graph.subgraph(rows)
    moran = morans_i(labelled, errors(outputs[rows], folds.target))
    result = Result({"OUTPUT": output}, {"MODEL": model.to_bytes()}, study.counts())
    result.figures.update(FIT_SCORE=score(outputs[rows], folds.target), MORAN_I=moran[0], PREDICTED_FIELD="predicted")
    if rung.is_linear:
        result.tables["COEFFICIENTS"] = Table(_coefficients(rung, model, folds))
    validations = {}
    if folds.count:
        with stage(0.2, 0.85):
            validations[options.method] = folds.validate(rung)
        result.figures["CV_SCORE"] = score(validations[options.method].outputs, folds.target)
        for method in LINEAR_METHODS:
            name = (
                f"{method}, with the variables" if method == options.method == "SLX" and options.lags_only else method
            )
            if name not in validations:
                rival = dataclasses.replace(options, method=method, lags_only=False)
                with stage(0.85, 0.85):
                    validations[name] = folds.validate(Rung(rung.scaled, rung.graph, rival))
            result.figures[f"{method}_SCORE"] = score(validations[name].outputs, folds.target)
        scores = "; ".join(f"{name} {score(each.outputs, folds.target):.3f}" for name, each in validations.items())
        log.info(f"Cross-validated {'accuracy' if classes else 'R²'}: {scores}.")

    def report() -> bytes:
        from ..reports.prediction import prediction_report

        importance = folds.importance(rung, validations[options.method]) if validations else None
        coefficients = result.tables.get("COEFFICIENTS")
        return prediction_report(study, model, folds, labelled, outputs[rows], validations, importance, coefficients)

    return dataclasses.replace(result, report=report)


def apply_prediction(
    features: Features, model: str, *, edges: Edges | None = None, codes: NumberOptions = NumberOptions()
) -> Result:
    """Predict with the model file at `model`. Residuals need the layer to have the target too."""
    saved = PredictionModel.load(model)
    study = Study.of(features, saved.fields)
    outside = check_applicable(study, saved.scaling.seen, saved.own_edges, edges)
    rung = _rung(study, saved.scaling, saved.options, edges)
    if len(saved.fit.coefficients) != len(rung.terms.names(saved.fields)):
        raise damaged("its coefficients don't fit its method")
    target = None if saved.classes else match(saved.target, [*features.numbers, *features.text])
    observed = numbers_in(features, target, codes)[study.places.rows] if target else np.full(len(study), np.nan)
    return Result({"OUTPUT": _output(study, saved, rung, observed)[0]}, {}, study.counts() | {"OUT_OF_RANGE": outside})
