"""The clustering step that every method shares: from what a method sees to numbered classes."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import special

from ..graphs.graph import Graph
from ..learning.kmeans import class_means, distinct_rows, largest_first, squared_distances
from ..learning.modelfile import check_shapes, damaged
from ..runtime.feedback import InputError
from .baseline import Baseline
from .labelling import own_classes, refined_classes
from .methods import View
from .potts import Potts
from .refinement import Refinement


@dataclass(frozen=True)
class Assignment:
    """Each area's class, from 0, and its membership of each class, which falls as its final cost for it rises."""

    labels: np.ndarray
    memberships: np.ndarray

    def runner_up(self) -> tuple[np.ndarray, np.ndarray]:
        """The second-best class, and by how much the membership of the given class leads that one's."""
        rows, others = np.arange(len(self.labels)), self.memberships.copy()
        others[rows, self.labels] = -1
        second = others.argmax(axis=1)
        return second, np.maximum(self.memberships[rows, self.labels] - others[rows, second], 0)


def softness_of(points: np.ndarray, labels: np.ndarray, classes: int) -> float:
    """Twice the variance within classes along the lines between their means, which is what decides between them."""
    means = class_means(points, labels, classes)
    lengths, axes = np.linalg.svd(means - means.mean(axis=0), full_matrices=False)[1:]
    variances = (points @ axes.T - (means @ axes.T)[labels]).var(axis=0)
    shares = np.square(lengths) / max(np.square(lengths).sum(), 1e-30)
    return max(2 * float(variances @ shares), 1e-6 * float(lengths[0]) ** 2, 1e-30)


def stretched(points: np.ndarray, axes: np.ndarray | None) -> np.ndarray:
    """The points, twice as far out along the orthonormal columns of `axes`."""
    return points if axes is None else points + points @ axes @ axes.T


@dataclass(frozen=True)
class Partition:
    """Classes by the nearest of `centres` in a method's space, or by a `refinement` that replaces them.

    `order` lists the centres by class number. `softness` is the difference in cost that makes one class e times
    as likely as another. Distances count double along the orthonormal columns of `emphasis`, if there is one.
    """

    centres: np.ndarray
    refinement: Refinement | None
    order: np.ndarray
    softness: float = 1.0
    emphasis: np.ndarray | None = None

    @classmethod
    def fit(cls, view: View, baseline: Baseline) -> tuple[Partition, np.ndarray]:
        """The partition of the areas of `baseline` into its number of classes, and their labels. No class is empty."""
        scaled, classes, options = baseline.areas.scaled, baseline.classes, baseline.options
        if (different := distinct_rows(scaled, classes)) < classes:
            raise InputError(
                f"The areas have only {different} different sets of values, too few for {classes} classes. Ask for "
                "fewer, or add variables."
            )
        if options.refines:
            refined = refined_classes(view, baseline)
            centres, refinement, labels = refined.refinement.means, refined.refinement, refined.labels
            softness = softness_of(scaled, labels, classes)
        elif found := own_classes(view, baseline):
            (centres, labels), refinement = found, None
            softness = softness_of(view.space, labels, classes) if view.costs is None else 1.0
        else:
            raise InputError(
                f"{options.method} makes these areas too much alike to tell {classes} classes apart. Ask for fewer, "
                "turn REFINE on, or use k-means."
            )
        order = largest_first(labels, classes)
        return cls(centres, refinement, order, softness), np.argsort(order)[labels]

    def __len__(self) -> int:
        return len(self.order)

    def distances(self, points: np.ndarray) -> np.ndarray:
        """The squared distance from each point to each of `centres`."""
        return squared_distances(stretched(points, self.emphasis), stretched(self.centres, self.emphasis))

    def apply(self, view: View, scaled: np.ndarray, graph: Graph) -> Assignment:
        if self.refinement:
            labels, costs = self.refinement.apply(scaled, Potts(graph))
        else:
            if view.space.shape[1] != self.centres.shape[1]:
                raise damaged("its classes' centres don't fit its method")
            costs = self.distances(view.space) if view.costs is None else view.costs
            labels = costs.argmin(axis=1)
        memberships = special.softmax(costs[:, self.order].astype(np.float64) / -self.softness, axis=1)
        return Assignment(np.argsort(self.order)[labels], memberships)

    def to_arrays(self) -> dict[str, np.ndarray]:
        values = {"centres": self.centres, "order": self.order, "softness": self.softness}
        values |= {} if self.emphasis is None else {"emphasis": self.emphasis}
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
        if "emphasis" in arrays:
            check_shapes(arrays, emphasis=(fields, arrays["emphasis"].shape[1]))
        order = arrays["order"].astype(np.int64)
        return cls(arrays["centres"], refinement, order, float(arrays["softness"]), arrays.get("emphasis"))
