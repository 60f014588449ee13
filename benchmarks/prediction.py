"""How well, how honestly and how quickly `predict` fills gaps."""

from __future__ import annotations

import time
from collections.abc import Iterator
from dataclasses import dataclass

import geopandas
import libpysal
import numpy as np
import shapely
from sklearn.metrics import r2_score

from .. import algorithms as sg
from ..algorithms.prediction.ensemble import methods_of
from ..algorithms.runtime.about import ROOT
from ..algorithms.tables.moments import z_scores
from .layers import reference, scratch
from .measure import ratio, table, tool
from .prediction_rivals import RIVALS, Split

SPLITS = 5
"""A small layer's score is the mean over this many random splits."""
HOUSE_FIELDS = slice(2, 14)
LYON_FIELDS = ["VegHautPrt", "Pct0_14", "Pct_65", "Pct_Img", "TxChom1564", "Pct_brevet"]


@dataclass(frozen=True)
class Case:
    """A layer with its `target` and variables alone, and each split's hidden features."""

    name: str
    frame: geopandas.GeoDataFrame
    splits: list[np.ndarray]

    @classmethod
    def of(cls, name: str, frame: geopandas.GeoDataFrame, target: str, fields: list[str], share: float = 0.3) -> Case:
        frame = frame.set_crs(frame.crs or 3857).dropna(subset=[target, *fields])
        splits = [np.random.default_rng(seed).random(len(frame)) < share for seed in range(SPLITS)]
        if "hidden" in frame:
            splits = [frame["hidden"].to_numpy(bool)]
        frame = frame[[*fields, target, "geometry"]].rename(columns={target: "target"})
        return cls(name, frame, splits[: 1 if len(frame) > 2000 else SPLITS])

    def with_gaps(self, hidden: np.ndarray) -> geopandas.GeoDataFrame:
        return self.frame.assign(target=self.frame["target"].where(~hidden))

    def split(self, hidden: np.ndarray) -> Split:
        flat = self.frame.to_crs(self.frame.estimate_utm_crs()) if self.frame.crs.is_geographic else self.frame
        xy = flat.centroid.get_coordinates().to_numpy()
        xy = (xy - xy.mean(axis=0)) / xy.std(axis=0).mean()
        values = z_scores(self.frame.drop(columns=["target", "geometry"]).to_numpy(float))
        return Split(
            values[~hidden], xy[~hidden], self.frame["target"].to_numpy(float)[~hidden], values[hidden], xy[hidden]
        )


def _king_county() -> Case:
    sales = geopandas.read_file(reference("king_county_sales"))
    return Case.of(
        "King County, log price", sales.assign(price=np.log(sales["price"])), "price", list(sales)[HOUSE_FIELDS]
    )


def _london(name: str, target: str) -> Case:
    areas = geopandas.read_file(reference("london_2021_rates"))
    fields = [field for field in areas if field.startswith("ts") and field[:5] != target[:5]]
    return Case.of(f"London, {name}", areas, target, fields, 0.7)


def _degrees() -> tuple[Case, np.ndarray]:
    """London's LSOAs, and the borough of each."""
    areas = geopandas.read_file(reference("london_lsoa_2021_rates")).dropna()
    return Case.of("London's LSOAs, degrees", areas, "pct_degree", list(areas)[2:10]), areas["LAD"].to_numpy()


def _cases() -> Iterator[Case]:
    yield _king_county()
    yield _london("cycling", "ts0610010")
    yield _london("electric heating", "ts0460005")
    yield _degrees()[0]
    lyon = geopandas.read_file(reference("lyon_iris"))
    yield Case.of("Lyon, income", lyon, "NivVieMed", LYON_FIELDS)
    yield Case.of("Lyon, NO₂", lyon, "NO2", LYON_FIELDS)
    counties = geopandas.read_file(ROOT / "resources" / "samples" / "midwest_counties.gpkg")
    yield Case.of("Midwest, adult poverty", counties, "pct_adult_poverty", list(counties)[3:9])
    sales = geopandas.read_file(libpysal.examples.get_path("baltim.shp"))
    yield Case.of("Baltimore, price", sales, "PRICE", list(sales)[2:15])
    georgia = geopandas.read_file(libpysal.examples.get_path("G_utm.shp"))
    yield Case.of("Georgia, degrees", georgia, "PctBach", ["PctRural", "PctEld", "PctFB", "PctPov", "PctBlack"])
    fields = ["crime_pers", "crime_prop", "donations", "infants", "wealth", "commerce", "clergy", "lottery"]
    yield Case.of("Guerry, literacy", geopandas.read_file(reference("guerry85")), "literacy", fields)


def _ours(case: Case, hidden: np.ndarray) -> dict[str, float]:
    """The R² of Auto and of each of its methods on the hidden features, and what Auto said of itself."""
    predictor, truth = sg.SpatialPredictor().fit(case.with_gaps(hidden), "target"), case.frame["target"].to_numpy()
    columns, trained = (
        {name: values.data[hidden] for name, values in predictor.predictions_.items()},
        predictor.trained_,
    )
    rows = trained.layer.study.places.rows
    each = trained.model.target.decode(trained.validated.outputs.values[hidden[rows], :, 0])
    found = {
        name: r2_score(truth[rows][hidden[rows]], values)
        for name, values in zip(methods_of(trained.model.options), each.T)
    }
    covered = (columns["lower"] <= truth[hidden]) & (truth[hidden] <= columns["upper"])
    return found | {
        "Auto": r2_score(truth[hidden], columns["predicted"]),
        "CV_SCORE": predictor.figures_["CV_SCORE"],
        "covered": covered.mean(),
    }


def _theirs(case: Case, hidden: np.ndarray) -> dict[str, float]:
    split, truth = case.split(hidden), case.frame["target"][hidden]
    found = {}
    for name, rival in RIVALS.items():
        started = time.perf_counter()
        found[name] = r2_score(truth, rival(split))
        found[f"{name} seconds"] = time.perf_counter() - started
    return found


def _against_gpboost(case: Case, theirs: dict[str, float]) -> list[object]:
    """The first of our methods, from the quickest on, that is as accurate. Like GPBoost, it gives no scores."""
    hidden = case.splits[0]
    for method in ("Kriging", "Boosting", "Auto"):
        started = time.perf_counter()
        predictor = sg.SpatialPredictor(method=method, folds=0).fit(case.with_gaps(hidden), "target")
        ours = time.perf_counter() - started
        score = r2_score(case.frame["target"][hidden], predictor.predictions_["predicted"].data[hidden])
        if score >= theirs["GPBoost"]:
            break
    its = theirs["GPBoost seconds"]
    return [case.name, f"{theirs['GPBoost']:.3f}", its, method, f"{score:.3f}", ours, ratio(its, ours)]


def prediction() -> str:
    against, within, ours = [], [], ["SLX", "Kriging", "Boosting", "Attention", "Auto", "CV_SCORE"]
    timed = []
    for case in _cases():
        runs = [_ours(case, hidden) | _theirs(case, hidden) for hidden in case.splits]
        mean = {name: float(np.mean([run[name] for run in runs])) for name in runs[0]}
        timed += [_against_gpboost(case, mean)] if len(case.splits) == 1 else []
        saved = 1 - (1 - mean["Auto"]) / (1 - max(mean[name] for name in RIVALS))
        scores = [f"{mean[name]:.3f}" for name in (*RIVALS, "Auto")]
        against.append([case.name, f"{len(case.frame):,}", *scores, f"{saved:.0%}"])
        within.append([case.name, *(f"{mean[name]:.3f}" for name in ours), f"{mean['covered']:.1%}"])
    rivals = table(["layer", "features", *RIVALS, "Auto", "less squared error than the best"], against)
    speeds = table(["layer", "GPBoost's R²", "its seconds", "our method", "its R²", "its seconds", "ratio"], timed)
    return f"{rivals}\n\n{table(['layer', *ours, 'within the 90% interval'], within)}\n\n{speeds}"


def districts() -> str:
    case, boroughs = _degrees()
    rows = []
    for borough in np.unique(boroughs)[::5]:  # by the order of their codes, and so not by their results
        found = _ours(case, boroughs == borough)
        rows.append(
            [
                borough,
                (boroughs == borough).sum(),
                f"{found['Auto']:.3f}",
                f"{found['CV_SCORE']:.3f}",
                f"{found['covered']:.1%}",
            ]
        )
    return table(["hidden borough", "areas", "R² there", "CV_SCORE", "within the 90% interval"], rows)


def _timed(name: str, frame: geopandas.GeoDataFrame, suffix: str = ".gpkg") -> list[object]:
    frame.to_file(path := scratch() / f"{len(frame)}{suffix}")
    fields = [field for field in frame if field not in ("target", "geometry")]
    outputs = {"OUTPUT": scratch() / f"predicted{suffix}", "REPORT": scratch() / "predicted.html"}
    run = tool("predict", INPUT=path, TARGET="target", FIELDS=fields, **outputs)
    return [name, f"{len(frame):,}", f"{frame['target'].count():,}", len(fields), run.seconds, run.gigabytes]


def prediction_speed() -> str:
    cases = _king_county(), _london("cycling", "ts0610010")
    rows = [_timed(case.name, case.with_gaps(case.splits[0])) for case in cases]
    return table(["layer", "features", "known", "variables", "seconds", "peak GB"], rows)


def _made_up(count: int, variables: int) -> geopandas.GeoDataFrame:
    random = np.random.default_rng(0)
    xy, values = random.uniform(0, 1e5, (count, 2)), random.normal(size=(count, variables))
    target = np.sin(xy / 900).sum(axis=1) + values[:, 0] * values[:, 1] + values[:, 2] + random.normal(0, 0.5, count)
    columns = {f"v{index}": column for index, column in enumerate(values.T)}
    columns["target"] = np.where(random.random(count) < 0.3, np.nan, target)
    return geopandas.GeoDataFrame(columns, geometry=shapely.points(xy), crs=3857)


def prediction_scale() -> str:
    rows = [_timed("made-up points", _made_up(200_000, 12))]
    # A GeoPackage can't hold so many fields.
    rows += [_timed("made-up points, in FlatGeobuf", _made_up(count, 2000), ".fgb") for count in (2000, 5000)]
    return table(["layer", "features", "known", "variables", "seconds", "peak GB"], rows)
