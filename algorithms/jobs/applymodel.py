"""The jobs of `applymodel`."""

from __future__ import annotations

from ..geodemographics.methods import method_for
from ..geodemographics.model import Classifier
from ..geodemographics.options import MethodOptions
from ..geodemographics.scores import Scorer
from ..graphs.options import Edges
from ..graphs.study import Study
from ..learning.applicability import check_applicable
from ..learning.modelfile import reading
from ..learning.profiles import Profiles
from ..tables.data import Features, Result
from .classify import classification_result


def apply_classifier(features: Features, model: str, *, edges: Edges | None = None, device: str = "Auto") -> Result:
    """Classify `features` with the model file at `model`, and its stored scaling."""
    saved = Classifier.load(model)
    fitting = MethodOptions.from_flat(saved.options.flat() | {"DEVICE": device})
    study = Study.of(features, saved.fields)
    outside = check_applicable(study, saved.scaling.seen, saved.own_edges, edges)
    scorer = Scorer.of(study, fitting.graph_in_use, edges)
    scaled = saved.scaling.apply(study.values, study.fields, fitting.scaling.transform, scorer.graph.to_scipy())
    with reading():
        view = method_for(fitting).apply(saved.state, scaled, scorer.graph, fitting)
    assignment = saved.partition.apply(view, scaled, scorer.graph)
    profiles = Profiles.of(study.values, assignment.labels, len(saved.legend), study.fields, study.titles)
    result = classification_result(study, scorer, saved, assignment, view, scaled, profiles)
    result.figures["OUT_OF_RANGE"] = outside
    return result
