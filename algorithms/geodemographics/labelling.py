"""Finds the classes in what a method sees: as the method itself gives them, or refined."""

from __future__ import annotations

import dataclasses

import numpy as np

from ..learning.kmeans import class_means, distinct_rows, squared_distances
from ..runtime.feedback import log, stage
from .baseline import Baseline
from .methods import View
from .refine import CLOSE_ENOUGH, Refined, beats, refine


def own_classes(view: View, baseline: Baseline) -> tuple[np.ndarray, np.ndarray] | None:
    """The centres and labels that the method itself gives, or None if it can't fill every class."""
    classes, options = baseline.classes, baseline.options
    if view.costs is not None:
        labels = view.costs.argmin(axis=1)
        centres = class_means(view.space, labels, classes)
    elif view.space is baseline.areas.scaled:
        centres, labels = baseline.centres, baseline.labels
    elif distinct_rows(view.space, classes) == classes:
        centres = view.kmeans.centres(classes, seed=options.learning.seed, starts=options.starts)
        labels = squared_distances(view.space, centres).argmin(axis=1)
    else:
        return None
    return (centres, labels) if np.bincount(labels, minlength=classes).all() else None


def _best_refined(start: np.ndarray, baseline: Baseline) -> Refined:
    """The better of refined k-means and of NAGAE's labels `start`, refined to the same cohesion."""
    potts = baseline.areas.potts
    with stage(0, 0.4):
        best = rival = baseline.refined
    goal = dataclasses.replace(baseline.goal, cohesion=rival.cohesion + CLOSE_ENOUGH / 2)
    with stage(0.4, 0.7):
        found = refine(baseline.areas, start, baseline.classes, goal)
    if found and beats(found, rival, potts.mean_degree):
        best = found
    from_nagae = best is not rival
    if baseline.options.cohesion is None:  # k-means can take another path when it is asked for this cohesion outright
        with stage(0.7, 1):
            found = baseline.refined_to(best.cohesion)
        if found and beats(found, best, potts.mean_degree) and np.bincount(found.labels).min() >= goal.smallest:
            best, from_nagae = found, False
    kept = "NAGAE's, which beat k-means'" if from_nagae else "k-means', which were at least as good as NAGAE's"
    log.info(f"After refinement, the {baseline.classes} classes kept are {kept}.")
    return best


def refined_classes(view: View, baseline: Baseline) -> Refined:
    """The method's classes, refined. Those of NAGAE, the default, give way to refined k-means if that does better."""
    if view.space is baseline.areas.scaled and view.costs is None:
        return baseline.refined
    method, classes, own = baseline.options.method, baseline.classes, own_classes(view, baseline)
    if own and method == "NAGAE":
        return _best_refined(own[1], baseline)
    if found := own and refine(baseline.areas, own[1], classes, baseline.goal):
        return found
    log.warning(f"{method}'s classes couldn't be refined into {classes} that fit, so refinement began from k-means'.")
    return baseline.refined
