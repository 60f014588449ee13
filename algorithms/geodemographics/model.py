"""A fitted classification, which holds all that is needed to classify areas again."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..graphs.graph import Graph
from ..learning.applicability import TrainingGraph
from ..learning.legend import Legend, legends_to_facts, read_legends
from ..learning.modelfile import ModelFile, check_shapes, damaged, grouped, reading, within
from ..tables.data import Columns, class_numbers, numbered
from ..tables.scaling import Scaling
from .methods import View
from .misfits import MisfitRule
from .options import ClassifyOptions
from .partition import Partition
from .tiers import split_classes


@dataclass(frozen=True)
class ClassificationModel:
    """`state` is the method's own. `means` are the classes' mean scaled values, in order of class number.

    `tiers` holds the partition of each class that was split, by its code. Models from format 1 have neither
    `own_tiers` nor `weighted_links`: they split classes in the method's space, and refined as if every link weighed 1.
    """

    options: ClassifyOptions
    fields: list[str]
    graph: TrainingGraph
    scaling: Scaling
    state: dict[str, np.ndarray]
    partition: Partition
    tiers: dict[str, Partition]
    means: np.ndarray
    misfits: MisfitRule
    legends: list[Legend]
    own_tiers: bool = True
    weighted_links: bool = True

    def assign(self, view: View, scaled: np.ndarray, graph: Graph) -> tuple[Columns, Columns]:
        """The class field of each tier; and the fields that say how well each area fits, with its embedding."""
        graph = graph if self.weighted_links else graph.unweighted()
        assignment, space = self.partition.apply(view, scaled, graph), scaled if self.own_tiers else view.space

        def split(code: str, areas: np.ndarray) -> np.ndarray | int:
            part = self.tiers.get(code)
            return part.apply(View(space[areas]), scaled[areas], graph.subgraph(areas)).labels if part else 0

        labels, (second, lead) = assignment.labels, assignment.runner_up()
        own, misfit, likelihood = self.misfits.apply(scaled, self.means, labels)
        details = {
            "runner_up": class_numbers(second),
            "certainty": lead * likelihood,
            "own_class": class_numbers(own),
            "misfit": misfit,
        }
        if self.options.memberships:
            details |= numbered("member", assignment.memberships)
        if view.embedding is not None:
            details |= numbered("emb", view.embedding)
        return {"class": class_numbers(labels)} | split_classes(labels, self.options.tiers, split), details

    def subclass_means(self, code: str) -> np.ndarray | None:
        """The mean scaled values of a class's subclasses, in order, if the model has them."""
        part = self.tiers.get(code)
        if part and part.refinement:
            return part.refinement.means[part.order]
        return part.centres[part.order] if part and self.own_tiers else None

    def to_bytes(self) -> bytes:
        facts = {
            "design": self.options.flat(),
            "fields": self.fields,
            "tiers": list(self.tiers),
            "own_tiers": self.own_tiers,
            "weighted_links": self.weighted_links,
            **self.graph.facts(),
            **legends_to_facts(self.legends),
        }
        arrays = {"means": self.means} | self.graph.arrays() | grouped("misfits", self.misfits.to_arrays())
        arrays |= grouped("scaling", vars(self.scaling)) | grouped("method", self.state)
        for code, partition in {"top": self.partition, **self.tiers}.items():
            arrays |= grouped(f"classes/{code}", partition.to_arrays())
        return ModelFile("classification", facts, arrays).to_bytes()

    @classmethod
    def load(cls, path: str | Path) -> ClassificationModel:
        file = ModelFile.load(path, "classification")
        facts, arrays = file.facts, file.arrays
        with reading():
            options, fields = file.design(ClassifyOptions), [str(name) for name in facts["fields"]]
            top, *lower = (
                Partition.from_arrays(within(arrays, f"classes/{c}"), len(fields)) for c in ["top", *facts["tiers"]]
            )
            legends = read_legends(facts)
            check_shapes(arrays, means=(options.classes, len(fields)))
            if not len(top) == len(legends[0]) == options.classes or any(len(p) > options.subclasses for p in lower):
                raise damaged("it disagrees with itself on the number of classes")
            return cls(
                options=options,
                fields=fields,
                graph=TrainingGraph.read(file, options.fitting.graph_in_use),
                scaling=file.scaling(),
                state=within(arrays, "method"),
                partition=top,
                tiers=dict(zip(facts["tiers"], lower)),
                means=arrays["means"],
                misfits=MisfitRule.from_arrays(within(arrays, "misfits"), options.classes),
                legends=legends,
                own_tiers=bool(facts["own_tiers"]),
                weighted_links=bool(facts["weighted_links"]),
            )
