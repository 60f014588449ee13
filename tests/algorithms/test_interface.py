import re

import pytest

from spatial_gnn import algorithms as sg
from spatial_gnn.algorithms.runtime.about import ROOT


def test_the_manuals_example_runs():
    (code,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "python.md").read_text(encoding="utf-8"), re.DOTALL)
    exec(code, names := {})
    assert set(names["classes"].tolist()) == {1, 2, 3, 4} and b"<h1>" in names["page"] and len(names["lags"]) == 400


def test_every_public_name_exists():
    assert all(getattr(sg, name).__name__ == name for name in dir(sg))


def test_settings_are_read_as_the_tools_read_them():
    assert sg.ClassifyOptions.of(refine="Off", classes="5", method="sfcm") == sg.ClassifyOptions.of(
        refine=False, classes=5, method="SFCM"
    )
    with pytest.raises(sg.InputError, match="METRICS must be True or False"):
        sg.EmbedOptions(metrics="no")
