"""Gives a new classification the class numbers of an earlier one, so that its names and colours can carry over."""

from __future__ import annotations

import dataclasses

import numpy as np

from ..learning.agreement import best_pairs
from ..learning.kmeans import squared_distances
from ..runtime.feedback import InputError, log
from .model import ClassificationModel
from .options import ClassifyOptions
from .partition import Partition


class Succession:
    """Matches classes one to one by their mean scaled values, on the fields that both classifications have."""

    def __init__(self, earlier: ClassificationModel, fields: list[str], options: ClassifyOptions) -> None:
        before = earlier.options
        if options.classes != before.classes:
            raise InputError(
                f"The earlier model has {before.classes} classes. Set CLASSES to that to keep its numbers."
            )
        if min(options.tiers, len(earlier.legends)) > 1 and options.subclasses != before.subclasses:
            raise InputError(
                f"The earlier model has {before.subclasses} subclasses in each class. Set SUBCLASSES to that to keep "
                "their codes."
            )
        places = {name.casefold(): index for index, name in enumerate(earlier.fields)}
        self._earlier = earlier
        self._new_columns = [index for index, name in enumerate(fields) if name.casefold() in places]
        self._old_columns = [places[fields[index].casefold()] for index in self._new_columns]
        if 2 * len(self._new_columns) < len(fields):
            raise InputError(
                "The earlier model has under half of these fields, too few to match its classes. Rename them."
            )

    def _distances(self, old: np.ndarray, new: np.ndarray) -> np.ndarray:
        return squared_distances(old[:, self._old_columns], new[:, self._new_columns])

    def classes(self, partition: Partition, means: np.ndarray) -> Partition:
        """`partition`, whose classes have these `means`, with each numbered as the earlier class most like it."""
        distances = self._distances(self._earlier.means, means)
        matched = best_pairs(distances)[1]
        if changed := [str(i + 1) for i, j in enumerate(matched) if distances[:, j].argmin() != i]:
            log.warning(f"Classes {', '.join(changed)} are now more like another earlier class. Check their names.")
        return dataclasses.replace(partition, order=partition.order[matched])

    def subclasses(self, code: str, partition: Partition) -> Partition:
        """Likewise the subclasses of the class `code`. Any that the earlier model lacked come last."""
        old = self._earlier.subclass_means(code)
        if old is None:
            return partition
        matched = best_pairs(self._distances(old, partition.centres))[1]
        return dataclasses.replace(partition, order=np.append(matched, np.setdiff1d(partition.order, matched)))
