"""What an analyst would otherwise predict with. Each rival takes a `Split` and predicts its hidden features."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.linear_model import RidgeCV

from ..algorithms.tables.moments import z_scores

SMALL = 2000
"""Above this many known features, the variogram and GWR's bandwidth are fitted on a sample of this size."""
FIXED_COVARIANCE = 5000
"""Above this many, GPBoost keeps the covariance of the sample, since fitting it in every round takes minutes."""
GWR_VARIABLES = 12


@dataclass(frozen=True)
class Split:
    """Z-scored variables, coordinates and targets of the known features, and all but the targets of the hidden."""

    values: np.ndarray
    xy: np.ndarray
    target: np.ndarray
    hidden_values: np.ndarray
    hidden_xy: np.ndarray

    def sample(self) -> np.ndarray:
        return np.random.default_rng(0).permutation(len(self.target))[:SMALL]


def boosting(split: Split) -> np.ndarray:
    """scikit-learn's histogram boosting, with the coordinates among the variables."""
    large = len(split.target) > SMALL
    model = HistGradientBoostingRegressor(
        max_iter=600 if large else 150,
        learning_rate=0.05,
        min_samples_leaf=20 if large else 10,
        early_stopping=large,
        n_iter_no_change=30,
        random_state=0,
    )
    model.fit(np.hstack([split.values, split.xy]), split.target)
    return model.predict(np.hstack([split.hidden_values, split.hidden_xy]))


def regression_kriging(split: Split) -> np.ndarray:
    """A ridge regression, and PyKrige's ordinary kriging of its residuals from the nearest 32."""
    from pykrige.ok import OrdinaryKriging

    trend, sample = RidgeCV(np.logspace(-2, 4, 13)).fit(split.values, split.target), split.sample()
    residuals = split.target - trend.predict(split.values)
    xy = split.xy + np.random.default_rng(0).normal(0, 1e-6, split.xy.shape)  # twins make its matrix singular
    fitted = OrdinaryKriging(*xy[sample].T, residuals[sample], "exponential", nlags=40, weight=True)
    partial_sill, reach, nugget = fitted.variogram_model_parameters
    parameters = {"psill": partial_sill, "range": reach, "nugget": nugget}
    kriged = np.zeros(len(split.hidden_xy))
    # PyKrige makes a matrix of all pairs, so a large layer is kriged in strips, each from the known features near it.
    for strip in np.array_split(np.argsort(split.hidden_xy[:, 0]), len(xy) // SMALL + 1):
        low, high = split.hidden_xy[strip, 0].min(), split.hidden_xy[strip, 0].max()
        near = np.argsort(np.maximum(low - xy[:, 0], xy[:, 0] - high))[: 2 * SMALL]
        model = OrdinaryKriging(*xy[near].T, residuals[near], "exponential", parameters)
        kriged[strip] = model.execute("points", *split.hidden_xy[strip].T, backend="loop", n_closest_points=32)[0]
    return trend.predict(split.hidden_values) + kriged


def gwr(split: Split) -> np.ndarray:
    """mgwr's geographically weighted regression, with an adaptive Gaussian kernel chosen by AICc.

    A wide layer keeps the variables that a random forest ranks highest, since local fits can't take many.
    """
    from mgwr.gwr import GWR
    from mgwr.sel_bw import Sel_BW

    sample, kept = split.sample(), np.arange(split.values.shape[1])
    if len(kept) > 1.5 * GWR_VARIABLES:
        forest = RandomForestRegressor(30, max_features=0.3, min_samples_leaf=5, random_state=0)
        kept = np.argsort(-forest.fit(split.values[sample], split.target[sample]).feature_importances_)[:GWR_VARIABLES]
    values, target = split.values[:, kept], split.target[:, None]
    search = Sel_BW(split.xy[sample], target[sample], values[sample], kernel="gaussian", n_jobs=1)
    bandwidth = search.search(bw_min=8, tol=1e-2)
    parts = np.array_split(np.arange(len(split.hidden_xy)), len(split.hidden_xy) // len(values) + 1)
    return np.concatenate(
        [
            GWR(split.xy, target, values, bandwidth, kernel="gaussian", n_jobs=1)
            .predict(split.hidden_xy[part], split.hidden_values[part][:, kept], exog_scale=1, exog_resid=target)
            .predictions[:, 0]
            for part in parts
        ]
    )


def gp_boost(split: Split) -> np.ndarray:
    """GPBoost: boosted trees with a Gaussian process, for as many rounds as help on a fifth that is kept back.

    A large layer finds that number on the sample, and takes two or three times as many. All but the smallest
    layers use Vecchia's approximation.
    """
    import gpboost

    xy = split.xy + np.random.default_rng(0).normal(0, 1e-6, split.xy.shape)
    target, sample, large = z_scores(split.target[:, None])[:, 0], split.sample(), len(xy) > SMALL
    settings = {"verbose": -1, "learning_rate": 0.02, "max_depth": 5 if large else 3, "min_data_in_leaf": 10}

    def process(rows: np.ndarray) -> gpboost.GPModel:
        approximation = "vecchia" if len(xy) > 200 else "none"
        return gpboost.GPModel(
            gp_coords=xy[rows], cov_function="exponential", gp_approx=approximation, num_neighbors=15
        )

    held, rest = np.split(sample, [len(sample) // 5])
    trial, data = process(rest), gpboost.Dataset(split.values[rest], target[rest])
    trial.set_prediction_data(gp_coords_pred=xy[held])
    checks = {"valid_sets": gpboost.Dataset(split.values[held], target[held], reference=data), "verbose_eval": False}
    rounds = gpboost.train(
        settings | {"metric": "mse"}, data, 300, trial, early_stopping_rounds=15, **checks
    ).best_iteration
    final = process(np.arange(len(xy)))
    if kept := len(xy) > FIXED_COVARIANCE:
        final.set_optim_params({"init_cov_pars": np.ravel(trial.get_cov_pars())[:3]})
    data = gpboost.Dataset(split.values, target)
    model = gpboost.train(settings, data, rounds * (1 + large + kept), final, train_gp_model_cov_pars=not kept)
    predicted = model.predict(split.hidden_values, gp_coords_pred=split.hidden_xy)["response_mean"]
    return split.target.mean() + split.target.std(ddof=1) * predicted


RIVALS = {"boosting": boosting, "regression kriging": regression_kriging, "GWR": gwr, "GPBoost": gp_boost}
