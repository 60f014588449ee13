"""Runs the trials of a search, on this machine's cores or on a Dask cluster. Both run the same function."""

from __future__ import annotations

import logging
import time
from collections.abc import Iterator
from concurrent.futures import as_completed
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from ..graphs.graph import Graph
from ..runtime.cluster import RETRIES, connected, explaining_failures
from ..runtime.feedback import InputError, log
from ..runtime.processes import processes
from .areas import Areas
from .baseline import Baseline
from .embedding import Embedded
from .methods import method_for
from .options import ClassifyOptions, MethodOptions
from .partition import Partition
from .scores import Scorer

Outcome = dict[str, Any]


@dataclass(frozen=True)
class SearchData:
    """The data of a search: the values, the trials' graphs, and the one scorer that judges them all."""

    values: np.ndarray
    fields: list[str]
    graphs: list[Graph]
    scorer: Scorer


@dataclass(frozen=True)
class Trial:
    number: int
    graph: int
    options: ClassifyOptions


@contextmanager
def one_thread(options: MethodOptions) -> Iterator[None]:
    """Sums round differently on more threads, and a trial must score alike wherever it runs."""
    method_for(options)  # a library can be limited only once it is loaded
    with threadpool_limits(1):
        yield


def run_trial(data: SearchData, trial: Trial) -> tuple[int, Outcome]:
    """A trial's scores, or why it has none."""
    graph, classes, fitting = data.graphs[trial.graph], trial.options.classes, trial.options.fitting
    started = time.perf_counter()
    log.setLevel(logging.ERROR)  # this process only runs trials, and each would repeat the same warnings
    try:
        with one_thread(fitting):
            areas = Areas.of(data.values, data.fields, graph, fitting.scaling)
            labels = Partition.fit(Embedded.fit(areas, classes, fitting).view, Baseline(areas, classes, fitting))[1]
    except InputError as error:
        return trial.number, {"problem": str(error)}
    return trial.number, data.scorer.score(labels) | {"seconds": time.perf_counter() - started}


def run_locally(data: SearchData, trials: list[Trial]) -> Iterator[tuple[int, Outcome]]:
    each = 5e8 + 6 * data.values.nbytes + sum(80 * len(graph.targets) for graph in data.graphs)
    try:
        with processes(len(trials), each) as (pool, count):
            log.info(f"Running {len(trials):,} trials in {count} processes.")
            for future in as_completed([pool.submit(run_trial, data, trial) for trial in trials]):
                yield future.result()
    except BrokenProcessPool as error:
        raise InputError("A trial's process died, perhaps out of memory. Run the search again to resume it.") from error


def _keep(data: SearchData) -> SearchData:
    return data


def run_on_cluster(address: str, data: SearchData, trials: list[Trial]) -> Iterator[tuple[int, Outcome]]:
    with connected(address) as client, explaining_failures("run the search again to resume it"):
        from distributed import as_completed

        log.info(f"Sending {len(trials):,} trials to the cluster.")
        # As a task, the data stays with the scheduler, which can supply it again if the workers that hold it die.
        shared = client.submit(_keep, data, pure=False)
        futures = [client.submit(run_trial, shared, trial, pure=False, retries=RETRIES) for trial in trials]
        for future in as_completed(futures, loop=client.loop):
            yield future.result()
