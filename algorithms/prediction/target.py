"""The field to predict: its classes, or its range and the scale on which it is learnt."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import stats

from ..runtime.feedback import InputError, log
from ..tables.categories import natural_order
from ..tables.data import Features
from ..tables.numerals import NumberOptions, mostly_numbers, numbers_in
from .fields import are_whole, is_category, labels_in
from .options import KNOWN_VALUE_METHODS, PredictOptions

MOST_CLASSES = 100
MOST_CODES = 20
"""A target of whole numbers is taken for classes only up to this many different ones."""
RANGES = {"0 to 1": (0.0, 1.0), "0 to 100": (0.0, 100.0), "Positive": (0.0, None), "Any": (None, None)}
Transform = Callable[[np.ndarray], np.ndarray]
TRANSFORMS: dict[str, Transform] = {"None": np.asarray, "Square root": np.sqrt, "Log": np.log}
INVERSES: dict[str, Transform] = {"None": np.asarray, "Square root": lambda roots: roots.clip(0) ** 2, "Log": np.exp}
SKEWED = 1.5
ENOUGH_FOR_A_CEILING = 20
"""Fewer known values than this may all lie under 100 by chance."""


def read_target(features: Features, name: str, task: str, codes: NumberOptions) -> tuple[np.ndarray, list[str]]:
    """Each row's target, with NaN for none; and the classes' names, if it is a class and so a place among them."""
    is_text = name not in features.numbers
    if task == "Regression" or (task == "Auto" and not is_text and not is_category(features, name, codes)):
        return numbers_in(features, name, codes), []
    labels = labels_in(features, name, codes)
    classes = natural_order(set(labels) - {""})
    numeric = not is_text or mostly_numbers(features.text[name], codes)
    if task == "Auto" and numeric and (len(classes) > MOST_CODES or not are_whole(classes)):
        return numbers_in(features, name, codes), []
    if len(classes) > MOST_CLASSES:
        raise InputError(
            f"'{name}' has over {MOST_CLASSES} different values, too many for classes. Set TASK to Regression."
        )
    places = {label: float(place) for place, label in enumerate(classes)}
    return np.array([places.get(label, np.nan) for label in labels]), classes


def _range(name: str, values: np.ndarray, choice: str) -> tuple[float | None, float | None]:
    def holds(low: float | None, high: float | None) -> bool:
        return (low is None or values.min() >= low) and (high is None or values.max() <= high + 1e-9)

    if choice == "Auto":
        candidates = list(RANGES)[0 if len(values) >= ENOUGH_FOR_A_CEILING else 2 :]
        choice = next(candidate for candidate in candidates if holds(*RANGES[candidate]))
        if choice != "Any":
            log.info(
                f"Every known '{name}' is {choice.lower()}, so the predictions are too. TARGET_RANGE changes that."
            )
    elif not holds(*RANGES[choice]):
        raise InputError(
            f"TARGET_RANGE is {choice}, but '{name}' runs from {values.min():.4g} to {values.max():.4g}. Choose "
            "another range, or list any code for no data in MISSING."
        )
    low, high = RANGES[choice]
    # What is never 0, such as a price, isn't predicted to be.
    return (float(values.min()) / 10 if low == 0 else low), high


def _transform(name: str, values: np.ndarray, options: PredictOptions, bounded: bool) -> str:
    choice = options.target.target_transform
    possible = list(TRANSFORMS)[: 1 + int(values.min() >= 0) + int(values.min() > 0)]
    if choice == "Auto":
        if bounded or options.method not in KNOWN_VALUE_METHODS or not stats.skew(values) > SKEWED:
            return "None"
        choice = min(possible, key=lambda each: abs(stats.skew(TRANSFORMS[each](values))))
        if choice != "None":
            log.info(f"'{name}' is skewed, so its {choice.lower()} is learnt. The results are in its own units.")
    elif choice not in possible:
        raise InputError(f"TARGET_TRANSFORM can't be {choice}, since '{name}' goes down to {values.min():.4g}.")
    return choice


@dataclass(frozen=True)
class Target:
    """Methods learn a number as `(transform(value) - centre) / spread`, and a class as a column of 0 and 1.

    Predictions are kept from `low` to `high`. On the learnt scale they are first kept under `ceiling`, since undoing
    a transform would make a wild value far wilder.
    """

    name: str
    classes: list[str]
    transform: str = "None"
    centre: float = 0.0
    spread: float = 1.0
    low: float | None = None
    high: float | None = None
    ceiling: float | None = None

    @classmethod
    def fit(cls, name: str, values: np.ndarray, classes: list[str], options: PredictOptions) -> Target:
        if classes:
            return cls(name, classes)
        low, high = _range(name, values, options.target.target_range)
        transform = _transform(name, values, options, bounded=high is not None)
        learnt, centre, spread = TRANSFORMS[transform](values), 0.0, 1.0
        if options.method in KNOWN_VALUE_METHODS:  # a regression's coefficients stay in the target's units
            centre, spread = float(learnt.mean()), float(learnt.std())
        ceiling = None if transform == "None" else float(learnt.max() + learnt.std())
        return cls(name, [], transform, centre, spread, low, high, ceiling)

    def encode(self, values: np.ndarray) -> np.ndarray:
        if self.classes:
            return (values[:, None] == np.arange(len(self.classes))).astype(float)
        return (TRANSFORMS[self.transform](values)[:, None] - self.centre) / self.spread

    def decode(self, learnt: np.ndarray, *, bounded: bool = True) -> np.ndarray:
        """Numbers on the learnt scale, in the target's own units."""
        values = INVERSES[self.transform](np.clip(learnt * self.spread + self.centre, -np.inf, self.ceiling))
        return np.clip(values, -np.inf if self.low is None else self.low, self.high) if bounded else values

    def expected(self, learnt: np.ndarray, errors: np.ndarray) -> np.ndarray:
        """The mean value in the target's units, where each row of `errors` samples a prediction's likely errors.

        Undoing a transform gives a median. Averaging over the errors gives the mean (Duan's smearing estimate).
        """
        if self.transform == "None":
            return self.decode(learnt)
        return self.decode(learnt[:, None] + errors - errors.mean(axis=1, keepdims=True)).mean(axis=1)
