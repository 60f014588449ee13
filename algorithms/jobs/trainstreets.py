"""Trains a model of street form."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..runtime.feedback import log
from ..streets.estimator import StreetEncoder
from ..streets.options import TrainOptions
from ..streets.summary import class_mixes
from ..tables.data import Features, Figure, Result


def train_streets(
    layers: Sequence[Features],
    options: TrainOptions = TrainOptions(),
    *,
    held_out: Sequence[Features] = (),
    counts: Sequence[str] = (),
    buildings: Sequence[Features] = (),
    places: Sequence[Features] = (),
) -> Result:
    """Train a street model on one city or many, as the tool `trainstreets` does.

    Parameters
    ----------
    layers : sequence of sg.layer
        Street centre lines, with a layer for each city. The model also learns from the first layer's numbers, which
        every layer must then have.
    options : TrainOptions, optional
        The design, the number of classes and the other settings.
    held_out : sequence of sg.layer, optional
        Cities that the model is scored on and doesn't learn from.
    counts : sequence of str, optional
        Those of the numbers that count things on a line, such as shops. They are taken per 100 m.
    buildings, places : sequence of sg.layer, optional
        Footprints, whose one number is their height, and points, whose one text field is their category. Both fields
        are optional. Each city takes the layer that lies over it. Only the design Tissue reads them.

    Returns
    -------
    Result
        ``files["MODEL"]`` is the model file. ``figures`` has the ``TEST_LOSS``, ``AUC`` and ``AVERAGE_PRECISION`` on
        a fifth of each layer, and the mean ``HELD_OUT_LOSS``. A loss of 1.386 is no better than chance.

    Examples
    --------
    >>> from spatial_gnn import algorithms as sg
    >>> import shapely
    >>> steps = [*range(0, 600, 60), *range(600, 2001, 200)]
    >>> lines = [shapely.LineString([(a, b)[::way] for b in steps]) for a in steps for way in (1, -1)]
    >>> result = sg.train_streets([sg.layer(lines, "EPSG:3857")], sg.TrainOptions.of(classes=2, steps=20))
    >>> result.figures["TEST_LOSS"] < 1.386
    True
    """
    log.info(f"The design is {options.design}.")
    encoder: StreetEncoder = StreetEncoder.from_options(options)
    encoder.fit(list(layers), buildings=buildings, places=places, counts=counts, held_out=held_out)
    training, test = encoder.training_, encoder.training_.scores
    log.info(f"Test loss {test.loss:.4f} (chance is 1.386), AUC {test.auc:.3f}, precision {test.precision:.3f}.")
    figures: dict[str, Figure] = {"TEST_LOSS": test.loss, "AUC": test.auc, "AVERAGE_PRECISION": test.precision}
    if held_out:
        figures["HELD_OUT_LOSS"] = float(np.mean([trial.scores.loss for trial in training.trials if trial.held_out]))
    mixes = class_mixes([mapped.metres for mapped in encoder.maps_])

    def report() -> bytes:
        from ..reports.streets import training_report

        return training_report(training, *mixes, options)

    return Result(files={"MODEL": encoder.to_bytes()}, figures=figures, report=report)
