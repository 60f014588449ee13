"""The job behind `chooseclasses`: scores a range of class counts from one embedding."""

from __future__ import annotations

import dataclasses

import numpy as np

from ..geodemographics import scores
from ..geodemographics.choice import stability, suggest
from ..geodemographics.embedding import Embedded
from ..geodemographics.methods import method_for
from ..geodemographics.options import ChooseOptions
from ..geodemographics.partition import Partition
from ..geodemographics.scores import Scorer
from ..graphs.options import Edges
from ..graphs.study import Study
from ..learning.kmeans import class_means, principal_axes
from ..runtime.feedback import log, stage
from ..tables.data import Features, Result, Table


def choose_classes(
    features: Features,
    options: ChooseOptions = ChooseOptions(),
    *,
    edges: Edges | None = None,
) -> Result:
    """Classify `features` into each number of classes in the range, and suggest one."""
    fitting, study = options.fitting, Study.of(features)
    study.require_classes(options.most)
    scorer, counts = Scorer.of(study, fitting.graph_in_use, edges), np.arange(options.fewest, options.most + 1)
    with stage(0, 0.3):
        embedded = Embedded.fit(study.values, study.fields, scorer.graph, options.fewest, fitting)
    view, scaled, rows, labelings = embedded.view, embedded.scaled, [], []
    compact = view.space @ principal_axes(view.space, 2 * options.most)
    for turn, count in enumerate(counts.tolist()):
        with stage(0.3 + 0.7 * turn / len(counts), 0.3 + 0.7 * (turn + 1) / len(counts)):
            if view.costs is not None and turn:  # the method finds the classes itself
                method = method_for(fitting)
                view = method.apply(
                    method.fit(scaled, scorer.graph, count, fitting).state, scaled, scorer.graph, fitting
                )
            labels = Partition.fit(view, scaled, scorer.graph, count, fitting).apply(view, scaled, scorer.graph).labels
        steady = stability(compact, count, fitting.learning.seed)
        rows.append(
            scorer.score(labels) | {"stability": steady, "smallest": np.bincount(labels, minlength=count).min()}
        )
        labelings.append(labels)
        log.info(f"{count} classes: SED {rows[-1]['sed']:.2f}, stability {steady:.2f}")
    columns = {"classes": counts} | {key: np.array([row[key] for row in rows]) for key in rows[0]}
    total = scores.sed(scorer.z_scores, np.zeros(len(study), np.int64))
    best = suggest(counts, columns["sed"], total, columns["stability"])
    log.info(f"Suggested number of classes: {best}.")
    result = Result(
        {"OUTPUT": Table(columns | {"suggested": counts == best})}, {}, {"BEST_CLASSES": best} | study.counts()
    )

    def report() -> bytes:
        from ..reports.comparison import choice_report

        main = scaled @ principal_axes(scaled, 1)
        heights = [class_means(main, labels, count)[:, 0] for labels, count in zip(labelings, counts.tolist())]
        return choice_report(features.name, columns, best, labelings, heights, options.flat())

    return dataclasses.replace(result, report=report)
