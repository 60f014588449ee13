"""What the methods find on the reference layers."""

from __future__ import annotations

import itertools

import numpy as np
from sklearn.metrics import adjusted_rand_score

from .. import algorithms as sg
from ..algorithms.geodemographics.method_options import METHODS
from .layers import rates
from .measure import table

ESTATES = {"london_2021_rates": ("ts0540007", 50), "leicestershire_2021_rates": ("pct_tenure_of_social_rented", 40)}
"""The field of social renting, and the percentage from which an area is an estate."""


def _fit(name: str, **settings: object) -> sg.AreaClassifier:
    return sg.AreaClassifier(**settings).fit(rates(name))


def _scores(scores: dict[str, float]) -> list[str]:
    return [
        f"{scores['sed']:.{1 if scores['sed'] > 50 else 2}f}",
        f"{scores['clustered']:.1f}",
        f"{scores['same_links']:.3f}",
    ]


def methods() -> str:
    runs = [(method, {"method": method, "refine": False}) for method in METHODS]
    runs += [("k-means, refined", {"method": "k-means", "refine": True}), ("**NAGAE, refined: the default**", {})]
    runs += [(f"NAGAE, COHESION {cohesion}", {"cohesion": cohesion}) for cohesion in (0.6, 0.7, 0.76, 0.88, 0.92)]
    rows = [[title, *_scores(_fit("london_2021_rates", **settings).scores_)] for title, settings in runs]
    return table(["method", "SED", "clustered %", "same-class links"], rows)


def _hidden(renting: np.ndarray, least: float, classes: np.ndarray) -> np.ndarray:
    """The estates whose class has less social renting than the average area."""
    labels = np.unique(classes.data, return_inverse=True)[1]
    return (renting >= least) & ((np.bincount(labels, renting) / np.bincount(labels))[labels] < renting.mean())


def smoothing() -> str:
    rows = []
    for (name, (field, least)), classes in zip(ESTATES.items(), (8, 7)):
        renting = rates(name).numbers[field]
        for title, settings in (("k-means", {"method": "k-means"}), ("the default", {}), ("0.88", {"cohesion": 0.88})):
            fitted = _fit(name, classes=classes, tiers=2, **settings)
            columns, sed, plain = fitted.columns_, fitted.scores_["sed"], fitted.rivals_["k-means"]["sed"]
            hidden, misfit = _hidden(renting, least, columns["class"]), columns["misfit"].data
            rows.append(
                [
                    f"`{name}`, {(renting >= least).sum():,} estates" if title == "k-means" else "",
                    f"COHESION {title}" if "cohesion" in settings else title,
                    f"{100 * (sed - plain) / (len(fitted.feature_names_in_) - plain):.1f}",
                    hidden.sum(),
                    _hidden(renting, least, columns["class_2"]).sum(),
                    f"{100 * misfit.mean():.1f}",
                    f"{100 * misfit[hidden].mean():.0f}",
                    f"{np.median(columns['certainty'].data[misfit]):.2f}" if misfit.any() else "",
                ]
            )
    head = ["layer", "run", "k-means' fit given up, %", "hidden estates", "hidden in tier 2", "misfits, % of areas"]
    return table([*head, "hidden estates flagged, %", "median certainty of misfits"], rows)


def refinement() -> str:
    rows = []
    layers = ("midwest_counties", "lyon_iris", "leicestershire_2021_rates", "london_lsoa_2021_rates")
    for name, classes in itertools.product(layers, (5, 8)):
        default, rival = _fit(name, classes=classes), _fit(name, classes=classes, method="k-means", refine=True)
        rows.append([f"`{name}`", classes, *_scores(default.scores_)[::2], *_scores(rival.scores_)[::2]])
    return table(
        ["layer", "classes", "the default's SED", "its cohesion", "refined k-means' SED", "its cohesion"], rows
    )


def stability() -> str:
    rows = []
    for name, refine in itertools.product(
        ("london_2021_rates", "se_england_lsoa_2011", "leicestershire_oa_2011"), (False, True)
    ):
        fits = [_fit(name, refine=refine, seed=seed) for seed in range(1, 6)]
        spans = [f"{min(v):.1f} to {max(v):.1f}" for v in ([f.scores_[k] for f in fits] for k in ("sed", "clustered"))]
        agreement = min(adjusted_rand_score(a.labels_, b.labels_) for a, b in itertools.combinations(fits, 2))
        rows.append([f"`{name}`", "on" if refine else "off", *spans, f"{agreement:.2f}"])
    return table(["layer", "REFINE", "SED", "clustered %", "least adjusted Rand"], rows)
