"""What every design of street model provides. `designs.py` lists the designs."""

from __future__ import annotations

import itertools
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import torch
from scipy import sparse

from ..learning.modelfile import ModelFile, check_shapes, grouped, within
from ..runtime.cluster import Runner
from ..runtime.options import Options
from ..tables.data import Columns, Features, Grades
from ..tables.palettes import two_way_colours
from .linefields import LineFields
from .lines import Lines
from .network import StreetNetwork
from .networkoptions import JoiningOptions
from .scores import Scores
from .typology import COLOUR_STEPS, Classes

RUN_LINES = 100_000
"""The fields of so many lines are worked out at a time."""


@dataclass(frozen=True)
class City:
    """A layer of streets, with any building footprints and points of interest."""

    streets: Features
    buildings: Features | None = None
    places: Features | None = None

    @cached_property
    def lines(self) -> Lines:
        return Lines.of(self.streets)


@dataclass(frozen=True)
class Sample:
    """The embeddings of some points: of each `own` spot, and `pooled` over its neighbourhood. NaN is no value.

    `flags` are further fields to write, each of which is true where it is above a half.
    """

    own: np.ndarray
    pooled: np.ndarray
    flags: Columns = field(default_factory=dict)

    def take(self, points: np.ndarray | slice) -> Sample:
        return Sample(self.own[points], self.pooled[points], {name: v[points] for name, v in self.flags.items()})


@dataclass(frozen=True)
class Embedding(ABC):
    """How a model sees one city."""

    city: City
    network: StreetNetwork
    junctions: Sample

    @abstractmethod
    def measures(self, junctions: np.ndarray) -> Columns:
        """Readable measures of the places around these junctions, by which classes are named and described."""

    @abstractmethod
    def along_lines(self) -> Iterator[tuple[sparse.csr_array, Sample]]:
        """For each run of the input's lines: the metres of each line that each point stands for, and those points."""

    def runs_of_lines(self) -> Iterator[tuple[int, int]]:
        count = len(self.city.streets)
        return ((start, min(start + RUN_LINES, count)) for start in range(0, count, RUN_LINES))


@dataclass(frozen=True)
class StreetModel(ABC):
    """A trained model, with all that makes its colours and classes mean the same in every city.

    `breaks` cut the first two dimensions for the two-way colours, and `cities` names the layers that it learnt from.
    """

    design: Options
    weights: dict[str, np.ndarray]
    classes: Classes
    breaks: np.ndarray
    cities: list[str]
    fields: LineFields

    family: ClassVar[str]
    """What a model file calls this kind of street model."""
    design_type: ClassVar[type[Options]]
    axis_words: ClassVar[tuple[tuple[str, ...], tuple[str, ...]]]
    """Words for the steps of the first two dimensions, from low to high."""

    @property
    @abstractmethod
    def radius(self) -> float:
        """How far, in metres, the neighbourhood of a place reaches."""

    @property
    @abstractmethod
    def titles(self) -> dict[str, str]:
        """A title for each of its embeddings' measures."""

    @abstractmethod
    def encoder(self, device: torch.device) -> torch.nn.Module:
        """The trained network."""

    @abstractmethod
    def embed(
        self, city: City, joining: JoiningOptions, device: str, run: Runner[Any] = itertools.starmap
    ) -> Embedding:
        """Apply the network to a city, a tile at a time. `run` does the tiles' work."""

    @abstractmethod
    def classes_at(self, centres: np.ndarray, pooled: np.ndarray, measures: Columns, seed: int) -> Classes:
        """Classes with these centres, named from places that have these embeddings and measures."""

    def two_way_style(self, columns: list[str]) -> Grades:
        labels = [", ".join(words).capitalize().replace("t-j", "T-j") for words in itertools.product(*self.axis_words)]
        return Grades(columns[:2], self.breaks.tolist(), two_way_colours(COLOUR_STEPS), labels)

    def to_file(self) -> ModelFile:
        facts, arrays = self.classes.to_file()
        facts |= {"family": self.family, "design": self.design.flat(), "trained_on": self.cities}
        arrays |= {"breaks": self.breaks, **grouped("encoder", self.weights)}
        if self.fields.names:
            facts |= {"fields": self.fields.names, "counts": self.fields.counts}
            arrays["ranges"] = self.fields.ranges
        return ModelFile("streets", facts, arrays)

    @classmethod
    def parts_of(cls, file: ModelFile) -> dict[str, Any]:
        """The constructor's arguments: the reverse of `to_file`."""
        design, fields = file.design(cls.design_type), LineFields()
        check_shapes(file.arrays, breaks=(2, COLOUR_STEPS - 1))
        if file.facts.get("fields"):
            names, counts = ([str(name) for name in file.facts[key]] for key in ("fields", "counts"))
            check_shapes(file.arrays, ranges=(3, len(names)))
            fields = LineFields(names, counts, file.arrays["ranges"])
        return {
            "design": design,
            "weights": within(file.arrays, "encoder"),
            "classes": Classes.from_file(file, design.flat()["DIMENSIONS"]),
            "breaks": file.arrays["breaks"],
            "cities": [str(city) for city in file.facts["trained_on"]],
            "fields": fields,
        }


@dataclass(frozen=True)
class Trial:
    """How a new model does in one city: on its test fifth or, if it was `held_out` of training, on all of it."""

    embedding: Embedding
    held_out: bool
    scores: Scores


@dataclass(frozen=True)
class Training:
    """A new model, its scores on the test fifth of all its cities, and the loss over its `steps` of training."""

    model: StreetModel
    scores: Scores
    trials: list[Trial]
    curve: np.ndarray
    steps: int
