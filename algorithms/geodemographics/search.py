"""The job behind `searchdesigns`."""

from __future__ import annotations

import contextlib
import dataclasses
import hashlib
import itertools
import json
import math
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np

from ..about import VERSION
from ..data import Columns, Features, Result, Table
from ..feedback import InputError, log, progress, stage
from ..graphs.options import Edges
from .classify import classify
from .options import METHODS, PAPER_SPACE, ClassifyOptions, SearchOptions
from .study import Study
from .trials import Bench, Outcome, Trial, one_thread, run_locally, run_on_cluster

MOST_TRIALS = 10_000
SCORES = ("sed", "clustered", "same_links", "seconds")


def parse_space(typed: str) -> dict[str, list[Any]]:
    """The values to try for each parameter, from text such as METHOD=NAGAE,SFCM;HEADS=2,4."""
    settings, space = ClassifyOptions.settings(), {}
    for rule in filter(str.strip, typed.replace("\n", ";").split(";")):
        name, _, values = (part.strip() for part in rule.partition("="))
        if (name := name.upper()) not in settings or not values:
            raise InputError(f"SPACE has '{rule}'. Each part must be a parameter of classify with values: HEADS=2,4.")
        space[name] = list(dict.fromkeys(settings[name][0].parse(name, value.strip()) for value in values.split(",")))
    return space


def plan(options: SearchOptions) -> list[dict[str, Any]]:
    """What each trial changes."""
    if options.search == "Comparison":
        methods = [{"METHOD": method, "REFINE": False} for method in METHODS]
        methods += [{"METHOD": method, "REFINE": True} for method in ("NAGAE", "k-means")]
        space = parse_space(options.space)
        if space.keys() & methods[0].keys():
            raise InputError("A Comparison sets METHOD and REFINE itself. Choose a Grid search to vary them in SPACE.")
    else:
        methods, space = [{}], parse_space(options.space or PAPER_SPACE)
    total = math.prod(map(len, space.values()))
    if options.search == "Random" and total > options.trials:
        rng = np.random.default_rng(options.base.how.learning.seed)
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

    def __init__(self, folder: str | None, bench: Bench, trials: list[Trial]) -> None:
        self.outcomes: dict[int, Outcome] = {}
        self._path = None
        if folder is None:
            return
        digest = hashlib.sha256(json.dumps([VERSION, bench.fields, [t.options.flat() for t in trials]]).encode())
        for part in (
            bench.values,
            *(a for j in bench.judges for a in (j.graph.starts, j.graph.targets, j.graph.weights)),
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


def search_designs(
    features: Features,
    options: SearchOptions = SearchOptions(),
    *,
    edges: Edges | None = None,
    journal_folder: str | None = None,
    wanted: Collection[str] = ("OUTPUT", "MODEL"),
) -> Result:
    """Score every planned trial, and fit the one with the best balance of SED and clustered %."""
    changes = plan(options)
    designs: list[ClassifyOptions] = [ClassifyOptions.from_flat(options.base.flat() | change) for change in changes]
    study = Study.of(features)
    study.require_classes(max(design.classes for design in designs))
    graphs = list(dict.fromkeys(design.how.graph_in_use for design in designs))
    bench = Bench(study.values, study.fields, [study.judge(graph, edges) for graph in graphs])
    trials = [Trial(number, graphs.index(design.how.graph_in_use), design) for number, design in enumerate(designs)]
    journal = Journal(journal_folder, bench, trials)
    if resumed := len(journal.outcomes):
        log.info(f"Resuming: {resumed:,} of the {len(trials):,} trials were finished before.")
    if waiting := [trial for trial in trials if trial.number not in journal.outcomes]:
        address = options.scheduler
        for number, outcome in run_on_cluster(address, bench, waiting) if address else run_locally(bench, waiting):
            journal.add(number, outcome)
            said = outcome.get("problem") or f"SED {outcome['sed']:.2f}, {outcome['clustered']:.1f}% clustered"
            log.info(f"Trial {number + 1} ({describe(changes[number])}): {said}")
            progress(0.9 * len(journal.outcomes) / len(trials))

    outcomes = [journal.outcomes[trial.number] for trial in trials]
    found: Columns = {key: np.array([outcome.get(key, np.nan) for outcome in outcomes]) for key in SCORES}
    front = pareto_front(found["sed"], found["clustered"])
    if not front.any():
        raise InputError(f"Every trial failed. The first said: {outcomes[0]['problem']}")
    best = best_balance(found["sed"], found["clustered"], front)
    columns = {
        "trial": np.arange(1, len(trials) + 1),
        "method": np.array([design.how.method for design in designs]),
        "refined": np.array([design.how.refines for design in designs]),
        "graph": np.array([design.how.graph_in_use.graph for design in designs]),
        "settings": np.array([describe(change) for change in changes]),
        **found,
        "pareto": front,
        "chosen": np.arange(len(trials)) == best,
        "problem": np.array([outcome.get("problem", "") for outcome in outcomes]),
    }
    figures = {"BEST": describe(changes[best]), "SED": found["sed"][best], "CLUSTERED": found["clustered"][best]}
    result = Result({"OUTPUT": Table(columns)}, {}, figures | {"TRIAL_COUNT": len(trials), "RESUMED": resumed})
    if "MODEL" in wanted:
        log.info(f"Fitting the chosen design: {figures['BEST']}")
        with stage(0.9, 1), one_thread(designs[best].how):
            result.files["MODEL"] = classify(features, designs[best], edges=edges).files["MODEL"]

    def report() -> bytes:
        from ..reports.comparison import search_report

        return search_report(features.name, columns, options.flat())

    journal.close()
    return dataclasses.replace(result, report=report)
