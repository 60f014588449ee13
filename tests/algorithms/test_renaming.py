import shutil
from pathlib import Path

import pytest

from spatial_gnn.algorithms.learning.legend import read_legends
from spatial_gnn.algorithms.learning.modelfile import ModelFile
from spatial_gnn.algorithms.learning.renaming import rename_classes
from spatial_gnn.algorithms.runtime.feedback import InputError


@pytest.fixture
def model(tmp_path):
    """A file of format 1 with two tiers, which names only the top one."""
    found = (path for path in sorted((Path(__file__).parents[1] / "fixtures").glob("*.v1.safetensors")))
    return shutil.copy(next(path for path in found if ModelFile.load(path).facts.get("tiers")), tmp_path)


def legends(path):
    return read_legends(ModelFile.load(path).facts)


def test_only_the_names_that_were_changed_become_the_users(model):
    top = legends(model)[0]
    shown = dict(zip(top.codes, top.names)) | {"1a": "old", "2b": "old"}
    rename_classes(model, {"1": top.names[0], "2": "Suburbs", "1a": "Estates"}, shown)
    rename_classes(model, {"2b": "Villages"}, shown)
    renamed, lower = legends(model)
    assert renamed.names[:2] == [top.names[0], "Suburbs"] and [bool(each) for each in renamed.given[:2]] == [
        False,
        True,
    ]
    assert (lower.codes, lower.names, lower.given) == (["1a", "2b"], ["Estates", "Villages"], [True, True])


def test_another_classifications_model_is_refused(model):
    before = Path(model).read_bytes()
    with pytest.raises(InputError, match="aren't those of"):
        rename_classes(model, {"1": "Suburbs"}, dict.fromkeys("12", "old"))
    assert Path(model).read_bytes() == before
