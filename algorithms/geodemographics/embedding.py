"""The steps from a layer to a method's view of its areas, which come before any classes are found."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from ..graphs.options import Edges
from ..graphs.study import Study
from ..runtime.memo import Memo, between_runs
from ..tables.data import Features
from .areas import Areas
from .methods import Fitted, View, method_for
from .options import MethodOptions
from .scores import Scorer

FIND_THEIR_OWN_CLASSES = ("SFCM",)


@dataclass(frozen=True)
class Embedded:
    """A method fitted to some areas, and applied to them as a saved model would be."""

    fitted: Fitted
    view: View

    @classmethod
    def fit(cls, areas: Areas, classes: int, options: MethodOptions) -> Embedded:
        method = method_for(options)
        fitted = method.fit(areas.scaled, areas.graph, classes, options)
        return cls(fitted, method.apply(fitted.state, areas.scaled, areas.graph, options))


@dataclass(frozen=True)
class Prepared:
    """A layer with its graph built and its values scaled. A tool that is run again on the same layer reuses it."""

    study: Study
    scorer: Scorer
    areas: Areas
    _embedded: Memo = field(default_factory=Memo)

    @classmethod
    def of(
        cls,
        features: Features,
        fields: Sequence[str] | None,
        edges: Edges | None,
        classes: int,
        options: MethodOptions,
    ) -> Prepared:
        """The variables are those among `fields` that vary. There must be more areas than `classes`."""

        def prepare() -> Prepared:
            study = Study.of(features, among=fields)
            study.require_classes(classes)
            scorer = Scorer.of(study, options.graph_in_use, edges)
            return cls(study, scorer, Areas.of(study.values, study.fields, scorer.graph, options.scaling))

        prepared = between_runs([features, fields, edges, options.graph_in_use, options.scaling], prepare)
        prepared.study.require_classes(classes)
        return prepared

    def embed(self, classes: int, options: MethodOptions) -> Embedded:
        """The method is fitted again only if a setting that it reads has changed."""
        settings = options.flat() | {"COHESION": None, "REFINE": None}
        settings["CLASSES"] = classes if options.method in FIND_THEIR_OWN_CLASSES else None
        return self._embedded.get(settings, lambda: Embedded.fit(self.areas, classes, options))
