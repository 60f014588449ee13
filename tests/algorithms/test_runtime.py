"""What the worker rests on: its transport, its memory of the last run, and its stand-in for PyTorch's compiler."""

import json
import logging
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from spatial_gnn.algorithms.runtime import transport
from spatial_gnn.algorithms.runtime.feedback import log
from spatial_gnn.algorithms.runtime.memo import Memo

KINDS = st.sampled_from(["f4", "f8", "i4", "i8", "?", "U3"])


@given(arrays.arrays(KINDS, arrays.array_shapes(min_dims=0, min_side=0)), st.binary(), st.booleans())
def test_arrays_arrive_as_they_were_sent(values, content, turned):
    values = values.T if turned else values
    with tempfile.TemporaryDirectory() as folder:
        sent = transport.encode({"a": values, "b": [content, np.ma.masked_equal([1, 2], 2)]}, Path(folder))
        found = transport.decode(json.loads(json.dumps(sent)), Path(folder))
    np.testing.assert_array_equal(found["a"], values, strict=True)
    assert found["b"][0] == content and found["b"][1].tolist() == [1, None]


def test_work_is_done_again_only_for_other_inputs_and_says_the_same_each_time(caplog):
    memo, done = Memo(), []

    def work():
        log.warning("Careful.")
        done.append(True)
        return len(done)

    with caplog.at_level(logging.WARNING):
        found = [memo.get([np.array(values), "a"], work) for values in ([1, 2], [1, 2], [1, 3], [[1, 3]], [1, 2])]
    assert found == [1, 1, 2, 3, 4] and caplog.messages == ["Careful."] * 5


def test_a_network_trains_without_the_compiler_which_still_loads_on_demand():
    script = """
import sys
from spatial_gnn.algorithms.runtime.uncompiled import defer_compiler
defer_compiler()
import numpy as np, shapely, torch
from spatial_gnn import algorithms as sg
values = np.random.default_rng(0).normal(size=(40, 3))
sg.AreaClassifier(classes=2).fit(sg.layer(shapely.points(values[:, :2]), "EPSG:4326", numbers=values))
print("torch._dynamo.eval_frame" in sys.modules, torch.compile(torch.neg, backend="eager")(torch.ones(())).item())
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["False", "-1.0"]


def test_background_threads_cannot_meet_a_half_imported_pandas():
    code = """
import sys
from spatial_gnn.algorithms.runtime.threads import background
with background(1) as pool:
    print(pool.submit(lambda: sys.modules["pandas"].DataFrame.__name__).result())
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "DataFrame"
