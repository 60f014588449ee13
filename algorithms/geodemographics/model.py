"""A fitted classification, which holds all that is needed to classify areas again."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..graphs.graph import Graph
from ..learning.agreement import best_pairs
from ..learning.kmeans import squared_distances
from ..learning.legend import Legend
from ..learning.modelfile import ModelFile, check_shapes, damaged, grouped, reading, within
from ..runtime.feedback import InputError, log
from ..tables.data import Columns, class_numbers, numbered
from ..tables.scaling import Scaling
from .methods import View
from .options import ClassifyOptions
from .partition import Assignment, Partition
from .tiers import split_classes


@dataclass(frozen=True)
class Classifier:
    """`state` is the method's own. `means` are the classes' mean scaled values, in order of class number."""

    options: ClassifyOptions
    fields: list[str]
    own_edges: bool
    scaling: Scaling
    state: dict[str, np.ndarray]
    partition: Partition
    tiers: dict[str, Partition]
    means: np.ndarray
    legend: Legend

    def columns(self, assignment: Assignment, view: View, scaled: np.ndarray, graph: Graph) -> Columns:
        """The fields that `classify` and `applymodel` write."""
        labels, (second, certainty) = assignment.labels, assignment.runner_up()
        columns: Columns = {"class": class_numbers(labels)}
        columns |= split_classes(labels, view, scaled, graph, self.options.tiers, lambda code, *_: self.tiers.get(code))
        own, misfit = self._by_own_values(scaled, labels)
        columns |= {
            "runner_up": class_numbers(second),
            "certainty": certainty,
            "own_class": class_numbers(own),
            "misfit": misfit,
        }
        if self.options.memberships:
            columns |= numbered("member", assignment.memberships)
        return columns | ({} if view.embedding is None else numbered("emb", view.embedding))

    def _by_own_values(self, scaled: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The class whose mean is nearest, and whether the area lies beyond that mean as seen from its given class."""
        distances, rows = squared_distances(scaled, self.means), np.arange(len(labels))
        own = distances.argmin(axis=1)
        gain = distances[rows, labels] - distances[rows, own]
        return own, (own != labels) & (gain >= squared_distances(self.means, self.means)[labels, own])

    def to_bytes(self) -> bytes:
        facts = {
            "design": self.options.flat(),
            "fields": self.fields,
            "own_edges": self.own_edges,
            "classes": self.legend.to_facts(),
            "tiers": list(self.tiers),
        }
        arrays = {"means": self.means} | grouped("scaling", vars(self.scaling)) | grouped("method", self.state)
        for code, partition in {"top": self.partition, **self.tiers}.items():
            arrays |= grouped(f"classes/{code}", partition.to_arrays())
        return ModelFile("classification", facts, arrays).to_bytes()

    @classmethod
    def load(cls, path: str | Path) -> Classifier:
        file = ModelFile.load(path, "classification")
        facts, arrays = file.facts, file.arrays
        with reading():
            options, fields = file.design(ClassifyOptions), [str(name) for name in facts["fields"]]
            legend = Legend.from_facts(facts["classes"])
            top, *lower = (
                Partition.from_arrays(within(arrays, f"classes/{c}"), len(fields)) for c in ["top", *facts["tiers"]]
            )
            check_shapes(arrays, means=(options.classes, len(fields)))
            if not len(top) == len(legend) == options.classes or any(len(part) > options.subclasses for part in lower):
                raise damaged("it disagrees with itself on the number of classes")
            scaling, tiers = (
                file.scaling(),
                dict(zip(facts["tiers"], lower)),
            )
            state = within(arrays, "method")
            return cls(options, fields, bool(facts["own_edges"]), scaling, state, top, tiers, arrays["means"], legend)

    def check_successor(self, fields: list[str], classes: int) -> list[tuple[int, int]]:
        """The places of the fields that a new classification shares with this one, whose numbers it is to keep."""
        if classes != len(self.legend):
            raise InputError(
                f"The earlier model has {len(self.legend)} classes. Set CLASSES to that to keep its numbers."
            )
        mine = {name.casefold(): index for index, name in enumerate(self.fields)}
        shared = [(mine[name.casefold()], index) for index, name in enumerate(fields) if name.casefold() in mine]
        if 2 * len(shared) < len(fields):
            raise InputError(
                "The earlier model has under half of these fields, too few to match its classes. Rename them."
            )
        return shared

    def renumber(self, partition: Partition, means: np.ndarray, fields: list[str]) -> Partition:
        """`partition`, whose classes have these mean scaled values, numbered as the most alike of this model's."""
        mine, theirs = map(list, zip(*self.check_successor(fields, len(partition))))
        distances = squared_distances(self.means[:, mine], means[:, theirs])
        matched = best_pairs(distances)[1]
        if changed := [str(i + 1) for i, j in enumerate(matched) if distances[:, j].argmin() != i]:
            log.warning(f"Classes {', '.join(changed)} are now more like another earlier class. Check their names.")
        return dataclasses.replace(partition, order=partition.order[matched])
