"""The methods that use the known values nearby, each fitted once for every fold.

A feature at a known address is predicted by the fit that left that address out, from neighbours at other addresses, so
its own target never reaches its prediction. Any other feature gets the mean of all the fits.
"""

from __future__ import annotations

import importlib
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from itertools import islice
from types import ModuleType
from typing import Any

import numpy as np

from ..learning.modelfile import ModelFile, check_shapes, grouped, within
from ..runtime.feedback import progress, stage
from ..runtime.limits import free_memory
from ..runtime.threads import background, cores
from . import linear
from .covariance import TERMS
from .known import Inputs, Known, Neighbours
from .kriging import Kriged, Kriging
from .options import PredictOptions
from .outputs import Change, Outputs
from .variables import Prepared

CORRECTIONS = ("Boosting", "Attention")
"""Each starts from kriging, and is a module of the same name with the functions `fit` and `apply`."""
BLOCK_ROWS = 50_000
BYTES_PER_VALUE, BYTES_PER_FEATURE = 100, 4000
"""About what a fit takes while it runs."""
CHANGED_VALUES = 2**25
"""Each change needs its own copy of the features, so they are made about so many values at a time."""
VARIETY_NEIGHBOURS = 12
DEVIATION_SAMPLE = 1000


def methods_of(options: PredictOptions) -> list[str]:
    """The methods that are fitted: those that Auto blends, or the chosen one after its simpler rivals."""
    return ["SLX", "Kriging", *(name for name in CORRECTIONS if options.method in ("Auto", name))]


def _module(method: str) -> ModuleType:
    """Imported on demand, since Attention needs PyTorch."""
    return importlib.import_module(f".{method.lower()}", __package__)


def _slx_terms(inputs: Inputs) -> np.ndarray:
    return np.hstack([inputs.values, inputs.lags])


@dataclass(frozen=True)
class Fit:
    """Every method, fitted to one set of known features."""

    slx: np.ndarray
    kriging: Kriging
    corrections: dict[str, dict[str, np.ndarray]]

    @classmethod
    def each(cls, known: Known, subsets: Sequence[np.ndarray], options: PredictOptions) -> list[Fit]:
        """A fit to each subset of the rows. This thread trains the networks, while others krige and grow trees."""
        corrections = methods_of(options)[2:]
        boosting = _module("Boosting") if "Boosting" in corrections else None

        def krige(rows: np.ndarray) -> tuple[Fit, Kriged]:
            part = known.take(rows)
            slx = linear.fit(_slx_terms(part.inputs), part.targets, penalised=True)
            kriging, kriged = Kriging.fit(part)
            return cls(slx, kriging, {name: {} for name in corrections}), kriged

        def correct(method: str, begun: Future[tuple[Fit, Kriged]]) -> None:
            fit, kriged = begun.result()
            fit.corrections[method] = _module(method).fit(kriged, options)

        bytes_each = BYTES_PER_VALUE * known.inputs.values.size + BYTES_PER_FEATURE * len(known)
        is_busy = "Attention" in corrections and 2 * known.inputs.values.shape[1] <= linear.MANY_TERMS
        threads = max(min(cores() - is_busy, free_memory() // bytes_each), 1)
        with background(threads) as pool:
            begun = [pool.submit(krige, rows) for rows in subsets]
            boosted = [pool.submit(correct, "Boosting", each) for each in begun] if boosting else []
            if "Attention" in corrections:
                _module("Attention")
                for turn, each in enumerate(begun):
                    with stage(turn / len(begun), (turn + 1) / len(begun)):
                        correct("Attention", each)
                for waiting, each in zip(boosted[::-1], begun[::-1]):
                    if waiting.cancel():  # this thread is free now
                        correct("Boosting", each)
            tasks: list[Future[Any]] = [*(boosted or begun)]
            for turn, task in enumerate(tasks):
                if not task.cancelled():
                    task.result()
                progress(1 if "Attention" in corrections else (turn + 1) / len(begun))
            return [each.result()[0] for each in begun]

    def krige(self, inputs: Inputs, known: Known, neighbours: Neighbours) -> Iterator[tuple[Inputs, Kriged]]:
        """The features, kriged a block at a time to keep memory down."""
        for start in range(0, len(inputs), BLOCK_ROWS):
            rows = slice(start, start + BLOCK_ROWS)
            block, (used, around) = inputs.take(rows), neighbours.take(rows).among_themselves(len(known))
            described = self.kriging.describe(known.inputs.take(used))
            yield block, self.kriging.apply(self.kriging.describe(block), described, known.targets[used], around)

    def outputs(self, inputs: Inputs, known: Known, neighbours: Neighbours, options: PredictOptions) -> np.ndarray:
        blocks = []
        for block, kriged in self.krige(inputs, known, neighbours):
            corrected = [_module(name).apply(state, kriged, options) for name, state in self.corrections.items()]
            blocks.append(np.stack([linear.apply(self.slx, _slx_terms(block)), kriged.outputs(), *corrected], axis=1))
        return np.concatenate(blocks)

    def arrays(self) -> dict[str, np.ndarray]:
        arrays = {"slx": self.slx} | grouped("kriging", vars(self.kriging))
        for name, state in self.corrections.items():
            arrays |= grouped(name.lower(), state)
        return arrays

    @classmethod
    def read(cls, arrays: dict[str, np.ndarray], options: PredictOptions) -> Fit:
        check_shapes(within(arrays, "kriging"), variances=(TERMS,), origin=(3,))
        corrections = {name: within(arrays, name.lower()) for name in methods_of(options)[2:]}
        return cls(arrays["slx"], Kriging(**within(arrays, "kriging")), corrections)


def _variety(neighbours: Neighbours, targets: np.ndarray) -> np.ndarray:
    means, squares = (neighbours.mean(values, VARIETY_NEIGHBOURS) for values in (targets, targets**2))
    return np.sqrt((squares - means**2).sum(axis=1).clip(0))


@dataclass(frozen=True)
class Ensemble:
    """The `known` features, the fold of each, and the fit that leaves out each fold."""

    options: PredictOptions
    known: Known
    folds: np.ndarray
    fits: list[Fit]

    @classmethod
    def each(cls, known: Known, ways: Sequence[np.ndarray], options: PredictOptions) -> list[Ensemble]:
        """An ensemble for each way of giving the known features folds."""
        subsets = [np.flatnonzero(folds != fold) for folds in ways for fold in range(folds.max() + 1)]
        fits = iter(Fit.each(known, subsets, options))
        return [cls(options, known, folds, list(islice(fits, folds.max() + 1))) for folds in ways]

    def _outputs(self, inputs: Inputs, addresses: np.ndarray, neighbours: Neighbours) -> np.ndarray:
        fold_at = np.full(self.known.addresses.max() + 2, -1)  # the last is for features at no known address
        fold_at[self.known.addresses] = self.folds
        folds = fold_at[addresses]
        values = np.zeros((len(inputs), len(methods_of(self.options)), self.known.targets.shape[1]))
        for fold, fit in enumerate(self.fits):
            if len(rows := np.flatnonzero((folds == fold) | (folds < 0))):
                values[rows] += fit.outputs(inputs.take(rows), self.known, neighbours.take(rows), self.options)
        values[folds < 0] /= len(self.fits)
        return values

    def _locate(self, inputs: Inputs) -> tuple[np.ndarray, Neighbours]:
        addresses = self.known.addresses_at(inputs.positions)
        return addresses, self.known.neighbours(inputs.positions, addresses)

    def outputs(self, layer: Prepared) -> Outputs:
        addresses, neighbours = self._locate(layer.inputs)
        values = self._outputs(layer.inputs, addresses, neighbours)
        return Outputs(values, neighbours.remoteness(), _variety(neighbours, self.known.targets))

    def outputs_in_isolation(self) -> Outputs:
        """The known features' outputs when their whole fold is missing, even as neighbours."""
        values = np.zeros((len(self.known), len(methods_of(self.options)), self.known.targets.shape[1]))
        remoteness, variety = np.zeros((2, len(self.known)))
        for fold, fit in enumerate(self.fits):
            rows = np.flatnonzero(self.folds == fold)
            held, rest = self.known.take(rows), self.known.take(np.flatnonzero(self.folds != fold))
            neighbours = rest.neighbours(held.inputs.positions, held.addresses)
            values[rows] = fit.outputs(held.inputs, rest, neighbours, self.options)
            remoteness[rows], variety[rows] = neighbours.remoteness(), _variety(neighbours, rest.targets)
        return Outputs(values, remoteness, variety)

    def deviations(self, inputs: Inputs) -> np.ndarray:
        """How far each fit's outputs lie from the mean of all, for a sample of features: 0 at a known address."""
        sample = inputs.take(slice(None, None, len(inputs) // DEVIATION_SAMPLE + 1))
        addresses, neighbours = self._locate(sample)
        each = np.array([fit.outputs(sample, self.known, neighbours, self.options) for fit in self.fits])
        return (each - each.mean(axis=0)) * (addresses < 0)[:, None, None]

    def hidden(self, layer: Prepared) -> np.ndarray:
        """The first fit's last hidden layer, since those of different fits can't be compared."""
        fit = self.fits[0]
        if "Attention" not in fit.corrections:
            return layer.inputs.values[:, :0]
        blocks = fit.krige(layer.inputs, self.known, self._locate(layer.inputs)[1])
        state = fit.corrections["Attention"]
        return np.concatenate([_module("Attention").hidden(state, kriged, self.options) for _, kriged in blocks])

    def outputs_after(self, changes: Sequence[Change], layer: Prepared, rows: np.ndarray) -> np.ndarray:
        """The outputs of `rows` after each change in turn. Their neighbours stay as they are."""
        step = max(CHANGED_VALUES // max(len(rows) * layer.inputs.values.shape[1], 1), 1)
        runs = (changes[start : start + step] for start in range(0, len(changes), step))
        return np.concatenate([self._outputs_after(run, layer, rows) for run in runs])

    def _outputs_after(self, changes: Sequence[Change], layer: Prepared, rows: np.ndarray) -> np.ndarray:
        repeated = np.tile(np.arange(len(rows)), len(changes))
        donors = np.random.default_rng(0).permutation(len(layer.inputs))[: len(rows)]
        inputs, (addresses, neighbours) = layer.inputs.take(rows[repeated]), self._locate(layer.inputs.take(rows))
        for index, change in enumerate(changes):
            part, columns = slice(index * len(rows), (index + 1) * len(rows)), change.columns
            if change.values is None:
                inputs.values[part, columns] = layer.inputs.values[donors, columns]
                inputs.lags[part, columns] = layer.inputs.lags[donors, columns]
            else:
                inputs.values[part, columns] = change.values
        values = self._outputs(inputs, addresses[repeated], neighbours.take(repeated))
        return values.reshape(len(changes), len(rows), *values.shape[1:])

    def outputs_by_location(self, layer: Prepared) -> np.ndarray | None:
        """The first fit's outputs for an average feature, put in each feature's place."""
        typical = np.broadcast_to(self.known.inputs.values.mean(axis=0), layer.inputs.values.shape)
        inputs = Inputs(typical, layer.inputs.lags, layer.inputs.positions)
        return self.fits[0].outputs(inputs, self.known, self._locate(inputs)[1], self.options)

    def contents(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """Its facts and arrays in a model file."""
        known = self.known
        arrays = grouped("known", vars(known.inputs) | {"targets": known.targets, "addresses": known.addresses})
        for fold, fit in enumerate(self.fits):
            arrays |= grouped(f"fits/{fold}", fit.arrays())
        return {"address_tolerance": known.tolerance}, arrays | {"known/folds": self.folds}

    @classmethod
    def read(cls, file: ModelFile, options: PredictOptions) -> Ensemble:
        arrays = within(file.arrays, "known")
        count = len(arrays["targets"])
        check_shapes(arrays, positions=(count, 3), addresses=(count,), folds=(count,))
        inputs = Inputs(arrays["values"], arrays["lags"], arrays["positions"])
        known = Known(inputs, arrays["targets"], arrays["addresses"], float(file.facts["address_tolerance"]))
        fits = [Fit.read(within(file.arrays, f"fits/{fold}"), options) for fold in range(arrays["folds"].max() + 1)]
        return cls(options, known, arrays["folds"], fits)
