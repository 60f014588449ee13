import doctest
import inspect
import re

import pytest

from spatial_gnn import algorithms as sg
from spatial_gnn.algorithms.runtime.about import ROOT


def test_the_manuals_example_runs():
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "python.md").read_text(encoding="utf-8"), re.DOTALL)
    exec("".join(examples), names := {})
    assert set(names["labels"]) == {1, 2, 3, 4} and names["expected_score"] > 0.7 and names["street_classes"].min() > 0
    assert set(names["classes"].tolist()) == {1, 2, 3, 4} and b"<h1>" in names["page"] and len(names["lags"]) == 400


def test_every_public_name_exists():
    assert all(getattr(sg, name).__name__ == name for name in dir(sg))


def test_settings_are_read_as_the_tools_read_them():
    assert sg.ClassifyOptions.of(refine="Off", classes="5", method="sfcm") == sg.ClassifyOptions.of(
        refine=False, classes=5, method="SFCM"
    )
    with pytest.raises(sg.InputError, match="METRICS must be True or False"):
        sg.EmbedOptions(metrics="no")


def documented(name):
    """A public name's own docstring, and those of its public methods."""
    thing = getattr(sg, name)
    members = (
        [getattr(thing, each) for each in vars(thing) if not each.startswith("_")] if isinstance(thing, type) else []
    )
    return [thing, *filter(inspect.isroutine, members)]


@pytest.mark.parametrize("name", dir(sg))
def test_every_public_name_has_a_docstring_whose_examples_run(name):
    thing, *methods = documented(name)
    assert "Examples\n--------\n" in inspect.getdoc(thing)
    assert name == "InputError" or re.search("(Parameters|Attributes)\n-{10}\n", inspect.getdoc(thing))
    for each in (thing, *methods):
        examples = doctest.DocTestParser().get_doctest(inspect.getdoc(each), {}, name, None, 0)
        assert not doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(examples).failed
