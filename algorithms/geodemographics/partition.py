"""The clustering step that every method shares: from what a method sees to numbered classes."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass

import numpy as np
from scipy import special

from ..graphs.graph import Graph
from ..learning.kmeans import class_means, kmeans, largest_first, squared_distances
from ..learning.modelfile import check_shapes, damaged
from .methods import View
from .options import MethodOptions
from .potts import Potts
from .refine import Refinement, refine


@dataclass(frozen=True)
class Assignment:
    """Each area's class, from 0, and its membership of each class, which falls as its final cost for it rises."""

    labels: np.ndarray
    memberships: np.ndarray

    def runner_up(self) -> tuple[np.ndarray, np.ndarray]:
        """The second-best class, and the certainty: by how much the own class's membership leads that one's."""
        rows, others = np.arange(len(self.labels)), self.memberships.copy()
        others[rows, self.labels] = -1
        second = others.argmax(axis=1)
        return second, np.maximum(self.memberships[rows, self.labels] - others[rows, second], 0)


def _softness(points: np.ndarray, labels: np.ndarray, classes: int) -> float:
    """Twice the variance within classes along the lines between their means, which is what decides between them."""
    means = class_means(points, labels, classes)
    lengths, axes = np.linalg.svd(means - means.mean(axis=0), full_matrices=False)[1:]
    variances = (points @ axes.T - (means @ axes.T)[labels]).var(axis=0)
    shares = np.square(lengths) / max(np.square(lengths).sum(), 1e-30)
    return max(2 * float(variances @ shares), 1e-6 * float(lengths[0]) ** 2, 1e-30)


@dataclass(frozen=True)
class Partition:
    """Classes by the nearest of `centres` in a method's space, or by a `refinement` that replaces them.

    `order` lists the centres by class number. `softness` is the difference in cost that makes one class e times
    as likely as another.
    """

    centres: np.ndarray
    refinement: Refinement | None
    order: np.ndarray
    softness: float

    @classmethod
    def fit(cls, view: View, scaled: np.ndarray, graph: Graph, classes: int, options: MethodOptions) -> Partition:
        if view.costs is None:
            centres = kmeans(view.space, classes, seed=options.learning.seed, starts=options.starts)
        else:
            centres = class_means(view.space, view.costs.argmin(axis=1), classes)
        partition = cls(centres, None, np.arange(classes), 1.0)
        labels = partition.apply(view, scaled, graph).labels
        if options.refines and (refined := refine(scaled, graph, labels, classes, options.cohesion)):
            partition, labels = dataclasses.replace(partition, refinement=refined[0]), refined[1]
            softness = _softness(scaled, labels, classes)
        else:
            softness = _softness(view.space, labels, classes) if view.costs is None else 1.0
        return dataclasses.replace(partition, order=largest_first(labels, classes), softness=softness)

    def __len__(self) -> int:
        return len(self.order)

    def apply(self, view: View, scaled: np.ndarray, graph: Graph) -> Assignment:
        if self.refinement:
            labels, costs = self.refinement.apply(scaled, Potts(graph, len(self)))
        else:
            if view.space.shape[1] != self.centres.shape[1]:
                raise damaged("its classes' centres don't fit its method")
            costs = squared_distances(view.space, self.centres) if view.costs is None else view.costs
            labels = costs.argmin(axis=1)
        memberships = special.softmax(costs[:, self.order].astype(np.float64) / -self.softness, axis=1)
        return Assignment(np.argsort(self.order)[labels], memberships)

    def to_arrays(self) -> dict[str, np.ndarray]:
        values = {"centres": self.centres, "order": self.order, "softness": self.softness}
        return {
            name: np.asarray(value)
            for name, value in (values | (vars(self.refinement) if self.refinement else {})).items()
        }

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray], fields: int) -> Partition:
        classes, refinement = len(arrays["order"]), None
        check_shapes(arrays, centres=(classes, arrays["centres"].shape[1]), softness=())
        if sorted(arrays["order"].tolist()) != list(range(classes)) or classes < 2 or arrays["softness"] <= 0:
            raise damaged("its classes aren't numbered in order")
        if "means" in arrays:
            check_shapes(arrays, means=(classes, fields), margins=(classes,), penalty=())
            refinement = Refinement(arrays["means"], arrays["margins"], float(arrays["penalty"]))
        return cls(arrays["centres"], refinement, arrays["order"].astype(np.int64), float(arrays["softness"]))
