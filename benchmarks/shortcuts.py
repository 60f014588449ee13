"""Our two departures from stock PyTorch and PyTorch Geometric, each beside the plain way that it replaces.

Either is worth keeping only while it makes a whole tool at least 1.5 times quicker.
"""

from __future__ import annotations

import time
from collections.abc import Callable
from functools import partial
from unittest import mock

import numpy as np
import torch

from .. import algorithms as sg
from ..algorithms.streets import egomodel, training
from ..algorithms.streets.corpus import Corpus
from ..algorithms.streets.egos import Egos
from ..algorithms.streets.encoder import Encoder
from ..algorithms.streets.inputs import Inputs
from .layers import read, reference, scratch
from .measure import ratio, table, tool

PLAIN_BATCH = 64
ADAMW_STEPS = (2000, 3000)


def embed_plainly(encoder: Encoder, inputs: Inputs, egos: Egos) -> tuple[np.ndarray, np.ndarray]:
    """What `embed_egos` gives, by passing every ego-graph through the encoder in ordinary batches."""
    corpus = Corpus([(inputs, egos)], len(encoder.layers), torch.device("cpu"))
    with torch.inference_mode():
        values = torch.cat([encoder(batch) for batch in corpus.batches(PLAIN_BATCH, np.arange(len(egos)))]).numpy()
    return values[egos.firsts], np.add.reduceat(values, egos.firsts, dtype=np.float64) / egos.sizes[:, None]


def _timed(job: Callable[[], object]) -> tuple[float, object]:
    started, result = time.perf_counter(), job()
    return time.perf_counter() - started, result


def _row(title: str, whole: float, ours: float, plain: float, note: str = "") -> list[object]:
    """The tool's time the plain way is its measured time, plus what that way adds to its job in this process."""
    return [title, whole, whole + plain - ours, ratio(whole + plain - ours, whole), note]


def shortcuts() -> str:
    rows = []
    for city in ("liege", "delhi"):
        job = partial(sg.embed_streets, read(reference(city), text=["highway"]), sg.EmbedOptions.of(bundled="Paper"))
        whole = tool("embedstreets", INPUT=reference(city), BUNDLED="Paper", OUTPUT=scratch() / "streets.gpkg").seconds
        ours = min(_timed(job)[0] for _ in range(2))
        with mock.patch.object(egomodel, "embed_egos", embed_plainly):
            rows.append(_row(f"shared work: `embedstreets`, Paper, `{city}`", whole, ours, _timed(job)[0]))

    def train(**settings: object) -> float:
        return sg.train_streets([liege], sg.TrainOptions.of(design="Paper", **settings)).figures["TEST_LOSS"]

    liege = read(reference("liege"), text=["highway"])
    whole = tool("trainstreets", LAYERS=[reference("liege")], DESIGN="Paper", MODEL=scratch() / "m.safetensors").seconds
    ours, loss = _timed(train)
    with mock.patch.object(training, "Soap", partial(torch.optim.AdamW, fused=True)):
        for steps in ADAMW_STEPS:
            plain, reached = _timed(partial(train, steps=steps))
            note = f"test loss {loss:.3f}, against {reached:.3f} for AdamW"
            rows.append(_row(f"SOAP: `trainstreets`, Paper, `liege`; {steps:,} AdamW steps", whole, ours, plain, note))
    return table(["shortcut", "seconds with it", "seconds without", "ratio", "quality"], rows)
