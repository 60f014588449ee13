import re

from spatial_gnn import algorithms as sg
from spatial_gnn.algorithms.about import ROOT


def test_the_manuals_example_runs():
    (code,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "python.md").read_text(encoding="utf-8"), re.DOTALL)
    exec(code, names := {})
    assert set(names["classes"].tolist()) == {1, 2, 3, 4} and b"<h1>" in names["page"] and len(names["lags"]) == 400


def test_every_public_name_exists():
    assert all(getattr(sg, name).__name__ == name for name in dir(sg))
