"""Plans the trials of a search, keeps a journal of them, and picks the best."""

from __future__ import annotations

import contextlib
import hashlib
import itertools
import json
import math
from pathlib import Path
from typing import Any

import numpy as np

from ..runtime.about import VERSION
from ..runtime.feedback import InputError, listed
from ..tables.typed import items, rules
from .method_options import METHODS
from .options import PAPER_SPACE, ClassifyOptions, SearchOptions
from .trials import Outcome, SearchData, Trial

MOST_TRIALS = 10_000


def parse_space(typed: str) -> dict[str, list[Any]]:
    """The values to try for each parameter, from text such as METHOD=NAGAE,SFCM;HEADS=2,4."""
    settings, space = ClassifyOptions.settings(), {}
    for name, values in rules(typed, lambda text: not {";", "\n"} & set(text), "SPACE", "METHOD=NAGAE,SFCM;HEADS=2,4"):
        if (name := name.upper()) not in settings:
            raise InputError(f"SPACE has '{name}'. Each part must be a parameter of classify with values: HEADS=2,4.")
        space[name] = list(dict.fromkeys(settings[name][0].parse(name, value.strip()) for value in items(values)))
    return space


def plan(options: SearchOptions) -> list[dict[str, Any]]:
    """What each trial changes."""
    space, defaults = parse_space(options.space), ClassifyOptions().flat()
    given = {name for name, value in options.base.flat().items() if value != defaults[name]}
    if twice := sorted(given & space.keys()):
        raise InputError(f"You set {listed(twice)}, and SPACE varies it too. Leave it out of one of them.")
    methods: list[dict[str, Any]] = [{}]
    if options.search == "Comparison":
        if {"METHOD", "REFINE"} & (given | space.keys()):
            raise InputError("A Comparison sets METHOD and REFINE itself. To choose them, use a Grid search and SPACE.")
        methods = [{"METHOD": method, "REFINE": False} for method in METHODS]
        methods += [{"METHOD": method, "REFINE": True} for method in ("NAGAE", "k-means")]
    elif not space:
        if "METHOD" in given:
            raise InputError(
                f"A blank SPACE varies only NAGAE. Say in SPACE what to vary for {options.base.fitting.method}."
            )
        space = {name: values for name, values in parse_space(PAPER_SPACE).items() if name not in given}
    total = math.prod(map(len, space.values()))
    if options.search == "Random" and total > options.trials:
        rng = np.random.default_rng(options.base.fitting.learning.seed)
        drawn: dict[tuple[Any, ...], bool] = {}
        while len(drawn) < options.trials:
            drawn[tuple(values[rng.integers(len(values))] for values in space.values())] = True
        combinations = list(drawn)
    elif total * len(methods) > MOST_TRIALS:
        raise InputError(f"That is {total * len(methods):,} trials; the limit is {MOST_TRIALS:,}. Use a Random search.")
    else:
        combinations = list(itertools.product(*space.values()))
    return [method | dict(zip(space, values)) for values in combinations for method in methods]


def pareto_front(sed: np.ndarray, clustered: np.ndarray) -> np.ndarray:
    """Whether each trial is beaten by none on both scores."""
    return np.array(
        [not ((sed <= s) & (clustered >= c) & ((sed < s) | (clustered > c))).any() for s, c in zip(sed, clustered)]
    ) & np.isfinite(sed)


def best_balance(sed: np.ndarray, clustered: np.ndarray, front: np.ndarray) -> int:
    """The trial on the front that is nearest to having both of its best scores, in shares of the front's extent."""
    gaps = np.array([sed - sed[front].min(), clustered[front].max() - clustered])
    distances = np.hypot(*(gaps / np.maximum(gaps[:, front].max(axis=1, keepdims=True), 1e-12)))
    return int(np.lexsort([-clustered, np.where(front, distances.round(9), np.inf)])[0])


class Journal:
    """The finished trials of one search on one layer, a line each, so that an interrupted search can resume."""

    def __init__(self, folder: str | None, data: SearchData, trials: list[Trial]) -> None:
        self.outcomes: dict[int, Outcome] = {}
        self._path = None
        if folder is None:
            return
        digest = hashlib.sha256(json.dumps([VERSION, data.fields, [t.options.flat() for t in trials]]).encode())
        for part in (
            data.values,
            *(a for g in (data.scorer.touching, *data.graphs) for a in (g.starts, g.targets, g.weights)),
        ):
            digest.update(part.tobytes())
        self._path = Path(folder) / f"search-{digest.hexdigest()[:24]}.jsonl"
        self._path.parent.mkdir(parents=True, exist_ok=True)
        for line in self._path.read_text(encoding="utf-8").splitlines() if self._path.exists() else ():
            with contextlib.suppress(ValueError):  # a line that the interruption cut short
                number, outcome = json.loads(line)
                self.outcomes[number] = outcome

    def add(self, number: int, outcome: Outcome) -> None:
        self.outcomes[number] = outcome
        if self._path and "problem" not in outcome:
            with self._path.open("a", encoding="utf-8") as file:
                file.write("\n" + json.dumps([number, outcome]))

    def close(self) -> None:
        if self._path:
            self._path.unlink(missing_ok=True)


def describe(change: dict[str, Any]) -> str:
    return ";".join(f"{name}={value}" for name, value in change.items())
