"""The job of `searchdesigns`."""

from __future__ import annotations

import dataclasses
from collections.abc import Collection

import numpy as np

from ..geodemographics.options import ClassifyOptions, SearchOptions
from ..geodemographics.scores import Scorer
from ..geodemographics.search import Journal, best_balance, describe, pareto_front, plan
from ..geodemographics.trials import SearchData, Trial, one_thread, run_locally, run_on_cluster
from ..graphs.options import Edges
from ..graphs.study import Study
from ..runtime.feedback import InputError, log, progress, stage
from ..tables.data import Columns, Features, Result, Table
from .classify import classify

SCORES = ("sed", "clustered", "same_links", "seconds")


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
    graphs = list(dict.fromkeys(design.fitting.graph_in_use for design in designs))
    data = SearchData(study.values, study.fields, [Scorer.of(study, graph, edges) for graph in graphs])
    trials = [Trial(number, graphs.index(design.fitting.graph_in_use), design) for number, design in enumerate(designs)]
    journal = Journal(journal_folder, data, trials)
    if resumed := len(journal.outcomes):
        log.info(f"Resuming: {resumed:,} of the {len(trials):,} trials were finished before.")
    if waiting := [trial for trial in trials if trial.number not in journal.outcomes]:
        address = options.scheduler
        for number, outcome in run_on_cluster(address, data, waiting) if address else run_locally(data, waiting):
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
        "method": np.array([design.fitting.method for design in designs]),
        "refined": np.array([design.fitting.refines for design in designs]),
        "graph": np.array([design.fitting.graph_in_use.graph for design in designs]),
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
        with stage(0.9, 1), one_thread(designs[best].fitting):
            result.files["MODEL"] = classify(features, designs[best], edges=edges).files["MODEL"]

    def report() -> bytes:
        from ..reports.comparison import search_report

        return search_report(features.name, columns, options.flat())

    journal.close()
    return dataclasses.replace(result, report=report)
