"""The job of `searchdesigns`."""

from __future__ import annotations

import dataclasses
from collections.abc import Collection, Sequence

import numpy as np

from ..geodemographics.estimator import AreaClassifier
from ..geodemographics.fitting import variables_of
from ..geodemographics.options import ClassifyOptions, SearchOptions
from ..geodemographics.scores import Scorer
from ..geodemographics.search import Journal, best_balance, describe, pareto_front, plan
from ..geodemographics.trials import SearchData, Trial, one_thread, run_locally, run_on_cluster
from ..graphs.options import Edges
from ..graphs.study import Study
from ..runtime.feedback import InputError, log, progress, stage
from ..tables.data import Columns, Features, Result, Table

SCORES = ("sed", "clustered", "same_links", "seconds")


def search_designs(
    features: Features,
    options: SearchOptions = SearchOptions(),
    *,
    fields: Sequence[str] | None = None,
    edges: Edges | None = None,
    journal_folder: str | None = None,
    wanted: Collection[str] = ("OUTPUT", "MODEL"),
) -> Result:
    """Classify a layer in many ways, score each, and fit the one with the best balance of SED and clustered %.

    Every trial is scored on the same graph, that of the search's own settings, whichever graph it was fitted on.

    Parameters
    ----------
    features : layer
        The areas, from `sg.layer`. All its numbers are the variables, except its population.
    options : SearchOptions
        The kind of search, the settings to vary, and those that the trials share.
    fields : sequence of str, optional
        The variables, if they aren't all the numbers.
    edges : Edges, optional
        Your own links, such as `sg.with_graph` gives.
    journal_folder : str, optional
        Where finished trials are noted, so that an interrupted search can resume.
    wanted : collection of str
        Leave out "MODEL" to skip fitting the chosen design again.

    Returns
    -------
    Result
        `tables["OUTPUT"]` has a row for each trial, `figures["BEST"]` gives the chosen one's settings, and
        `files["MODEL"]` is its model.

    Examples
    --------
    >>> from spatial_gnn import algorithms as sg
    >>> import shapely
    >>> renters = [10 + 30 * (x // 20) + x % 3 for x in range(60)]
    >>> areas = sg.layer([shapely.box(x, 0, x + 1, 1) for x in range(60)], numbers={"renters": renters})
    >>> options = sg.SearchOptions.of(search="Grid", space="CLASSES=2,3", method="k-means")
    >>> sg.search_designs(areas, options).tables["OUTPUT"].columns["sed"].round(2).tolist()
    [0.25, 0.0]
    """
    changes = plan(options)
    if options.search != "Random":
        options.warn_if_set(["TRIALS"], f"a {options.search} search")
    designs: list[ClassifyOptions] = [ClassifyOptions.from_flat(options.base.flat() | change) for change in changes]
    unused = set.intersection(*(design.fitting.unused() for design in designs))
    if varied := sorted(unused & changes[0].keys()):
        log.warning(f"SPACE varies {', '.join(varied)}, which no trial takes any notice of.")
    options.warn_if_set(unused, "any of the trials")
    study = Study.of(features, among=variables_of(features, fields, options.base.population))
    study.require_classes(max(design.classes for design in designs))
    scorer = Scorer.of(study, options.base.fitting.graph, edges)
    graphs = list(dict.fromkeys([options.base.fitting.graph, *(design.fitting.graph_in_use for design in designs)]))
    built = [scorer.graph, *(study.graph(graph, edges) for graph in graphs[1:])]
    data = SearchData(study.values, study.fields, built, scorer)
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
            chosen = AreaClassifier.from_options(designs[best]).fit(features, fields=fields, edges=edges)
        result.files["MODEL"] = chosen.to_bytes()

    def report() -> bytes:
        from ..reports.comparison import search_report

        return search_report(options.base.title or f"Designs tried on {features.name}", columns, options.flat())

    journal.close()
    return dataclasses.replace(result, report=report)
