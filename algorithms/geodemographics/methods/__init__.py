"""The classification methods. Each is a module with the functions of `Method`, listed in `METHODS`."""

from __future__ import annotations

import importlib
from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol, cast

import numpy as np

from ...graphs.graph import Graph
from ...learning.checks import check_device
from ...learning.kmeans import KMeans
from ..method_options import METHODS
from ..options import MethodOptions

State = dict[str, np.ndarray]


@dataclass(frozen=True)
class Fitted:
    """`state` is all that a model file needs. A network also gives its loss, over so many `steps`."""

    state: State
    curve: np.ndarray = field(default_factory=lambda: np.empty(0))
    steps: int = 0


@dataclass(frozen=True)
class View:
    """How a method sees the areas.

    Classes are found by k-means in `space`, unless the method gives its own `costs`, as minus log memberships.
    `embedding` is what the user gets.
    """

    space: np.ndarray
    embedding: np.ndarray | None = None
    costs: np.ndarray | None = None

    @cached_property
    def kmeans(self) -> KMeans:
        return KMeans(self.space)


class Method(Protocol):
    def fit(self, scaled: np.ndarray, graph: Graph, classes: int, options: MethodOptions) -> Fitted: ...

    def apply(self, state: State, scaled: np.ndarray, graph: Graph, options: MethodOptions) -> View: ...


def method_for(options: MethodOptions) -> Method:
    check_device(options.learning)
    likeness = (options.method, options.nagae.design_in_use) == ("NAGAE", "Likeness")
    return cast(Method, importlib.import_module(".likeness" if likeness else f".{METHODS[options.method]}", __name__))
