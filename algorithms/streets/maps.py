"""A city as a street model sees it: the fields of its junctions, its streets and its buildings."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely
from scipy import sparse

from ..graphs.places import parsed
from ..learning.kmeans import kmeans
from ..runtime.feedback import InputError, log
from ..tables.data import Columns, class_numbers, numbered, spread
from .extent import near_edge, studied
from .linefields import means_along
from .model import RUN_LINES, Embedding, Sample, StreetModel
from .summary import Summary, metres_of_classes, summarise
from .tissue.model import TissueEmbedding
from .typology import longest_class, metres_by_class, nearest_class


def _joined(parts: Iterator[Columns], count: int) -> Columns:
    """Runs of rows, end to end. Each is let go before the next is made."""
    whole: Columns = {}
    start = 0
    for part in parts:
        for name, values in part.items():
            if name not in whole:
                whole[name] = (np.ma.empty if np.ma.isMaskedArray(values) else np.empty)(count, values.dtype)
            whole[name][start : start + len(values)] = values
        start += len(values)
    return whole


@dataclass(frozen=True)
class StreetMap:
    """What `StreetEncoder.embed` gives. Each method returns the fields of an output of `embedstreets`, as arrays.

    With an `outline`, only what lies within it has values, such as the junctions `inside`. With `compact`, the
    embeddings are in single precision, as the networks are, and `class_name` holds Python's strings.
    """

    model: StreetModel
    embedding: Embedding
    outline: shapely.Geometry | None = None
    inside: np.ndarray | None = None
    compact: bool = False

    @property
    def studied(self) -> np.ndarray:
        """The junctions that are to get a result."""
        return np.arange(len(self.embedding.network)) if self.inside is None else self.inside

    @cached_property
    def labels(self) -> np.ndarray:
        """Each junction's class from 0, or -1 if it has none."""
        return nearest_class(self.embedding.junctions.pooled, self.model.classes.centres)

    @cached_property
    def classed(self) -> np.ndarray:
        """The junctions that have a class."""
        return np.flatnonzero(self.labels >= 0)

    @cached_property
    def measures(self) -> Columns:
        """Readable measures of the places around the junctions that have a class. `model.titles` says what they are."""
        found = self.embedding.measures(self.classed)
        return {name: found[name] for name in self.model.titles if name in found}

    @property
    def metres(self) -> np.ndarray:
        """The length of street in each class."""
        return metres_of_classes(self.embedding.network, self.labels, len(self.model.classes.centres))

    def summary(self) -> Summary:
        """What the report shows: each class's size, median measures and typical places."""
        return summarise(self.embedding, self.model.classes, self.measures)

    def within(self, outline: shapely.Geometry) -> StreetMap:
        """The same map, with values only for what lies within `outline`, which is in the streets' CRS."""
        embedding = self.embedding
        inside = studied(embedding.network, outline)
        own, pooled = np.full((2, *embedding.junctions.own.shape), np.nan)
        own[inside], pooled[inside] = embedding.junctions.own[inside], embedding.junctions.pooled[inside]
        junctions = Sample(own, pooled, embedding.junctions.flags)
        return StreetMap(self.model, dataclasses.replace(embedding, junctions=junctions), outline, inside)

    def with_new_classes(self, count: int, seed: int) -> StreetMap:
        """The same embedding, with `count` classes that k-means fits to this city's junctions."""
        pooled = self.embedding.junctions.pooled[self.classed]
        if len(pooled) < count:
            raise InputError(
                f"Only {len(pooled):,} junctions have an embedding, too few for {count} classes. Lower CLASSES."
            )
        classes = self.model.classes_at(kmeans(pooled, count, seed=seed), pooled, self.measures, seed)
        log.info(f"Fitted {count} new classes to this layer. They can't be compared with another city's.")
        return dataclasses.replace(self, model=dataclasses.replace(self.model, classes=classes))

    def junctions(self) -> Columns:
        """A row for each junction of `embedding.network`."""
        network, inside = self.embedding.network, self.studied
        edge = spread({"near_edge": near_edge(network, self.model.radius)[inside]}, inside, len(network))
        runs = (self.embedding.junctions.take(slice(at, at + RUN_LINES)) for at in range(0, len(network), RUN_LINES))
        parts = (self._columns(sparse.eye_array(len(run.own), format="csr"), run) for run in runs)
        return _joined(parts, len(network)) | edge

    def lines(self) -> Columns:
        """A row for each line of the input: its mean embedding by length, and the class along most of it."""
        embedding = self.embedding

        def parts() -> Iterator[Columns]:
            for (start, stop), (shares, sample) in zip(embedding.runs_of_lines(), embedding.along_lines()):
                if self.outline is not None:
                    inside = shapely.intersects(self.outline, parsed(embedding.city.streets.shapes.part(start, stop)))
                    shares = shares.multiply(inside[:, None]).tocsr()
                yield self._columns(shares, sample)

        return _joined(parts(), len(embedding.city.streets))

    def line_measures(self) -> Columns:
        """A row for each line of the input, with the readable measures of the places along it. Tissue only."""
        return self._tissue("measures of lines").line_measures()

    def buildings(self) -> Columns:
        """A row for each footprint, with the embedding and class of the place where it stands. Tissue only."""
        return self._columns(*self._tissue("classes of buildings").at_buildings(self.outline))

    def _tissue(self, wanted: str) -> TissueEmbedding:
        if not isinstance(self.embedding, TissueEmbedding):
            raise InputError(f"Only a model of the design Tissue gives the {wanted}.")
        return self.embedding

    def _columns(self, shares: sparse.csr_array, sample: Sample) -> Columns:
        """The fields of some features, each made of the points of `sample` in the proportions of a row of `shares`."""
        classes = self.model.classes
        at_points = nearest_class(sample.pooled, classes.centres)
        labels = longest_class(metres_by_class(shares, at_points, len(classes.centres)))
        number, text = (np.float32, object) if self.compact else (np.float64, str)
        own, pooled = (means_along(shares, each).astype(number) for each in (sample.own, sample.pooled))
        columns = numbered("emb", own) | numbered("pool", pooled)
        columns["class"] = class_numbers(labels)
        if len(classes.legends) > 1:
            # What lies in another class has no say in a line's subclass, and lowers its certainty.
            agreeing = shares.copy()
            agreeing.data *= at_points[shares.indices] == np.repeat(labels, np.diff(shares.indptr))
            sublabels = classes.sublabels(sample.pooled, at_points)
            chosen = longest_class(metres_by_class(agreeing, sublabels, len(classes.subcentres)))
            certainty = agreeing @ np.nan_to_num(classes.certainty(sample.pooled))
            columns["class_name"] = np.array([*classes.legends[0].names, ""], text)[labels]
            columns["class_2"] = np.array([*classes.legends[1].codes, ""])[chosen]
            columns["certainty"] = certainty / np.where(labels < 0, np.nan, shares.sum(axis=1))
        for name, values in sample.flags.items():
            columns[name] = np.ma.masked_array(means_along(shares, values[:, None])[:, 0] > 0.5, labels < 0)
        return columns
