"""Model files are safe to open, and those of format 1 keep working."""

import json
import pickle
import struct

import pytest
from qgis.core import QgsProcessingException
from toolkit import ROOT, TEMP, Log, column, grid, run, town

from spatial_gnn.processing_provider.engine import client
from spatial_gnn.processing_provider.monitor import Monitor

FIXTURES = ROOT / "tests" / "fixtures"
EXPECTED = json.loads((FIXTURES / "expected.json").read_text())


def apply(path):
    return run("applymodel", INPUT=town() if "streets" in path.name else grid(), MODEL=path, OUTPUT=TEMP)["OUTPUT"]


@pytest.mark.parametrize("name", EXPECTED)
def test_format_1_gives_what_it_gave(name):
    output = apply(FIXTURES / name)
    for field, values in EXPECTED[name].items():
        assert column(output, field)[::12] == pytest.approx(values, abs=1e-3)


def altered(name, folder, change):
    content = (FIXTURES / name).read_bytes()
    (length,) = struct.unpack("<Q", content[:8])
    header = json.loads(content[8 : 8 + length])
    facts = json.loads(header["__metadata__"]["spatial_gnn"])
    change(facts)
    header["__metadata__"] = {"spatial_gnn": json.dumps(facts)} if facts else {}
    encoded = json.dumps(header).encode()
    (folder / name).write_bytes(struct.pack("<Q", len(encoded)) + encoded + content[8 + length :])
    return folder / name


@pytest.mark.parametrize(
    "name", ["nagae.v1.safetensors", "streets.v1.safetensors", "graphsage-prediction.v1.safetensors"]
)
@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda facts: facts.update(format=3), "newer Spatial GNN"),
        (lambda facts: facts.clear(), "another program's"),
        (lambda facts: facts["design"].update(WIDTH=10**9), "design that can't be built"),
        (lambda facts: facts["design"].update(WIDTH=500), "don't fit the design"),
        (lambda facts: facts.pop("design"), "damaged"),
        (lambda facts: facts.update(classes=7), "damaged"),
    ],
)
def test_a_bad_model_gets_a_clear_error(name, change, message, tmp_path):
    with pytest.raises(QgsProcessingException, match=message):
        apply(altered(name, tmp_path, change))


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_other_files_are_refused_and_never_run(tmp_path):
    whole = (FIXTURES / "nagae.v1.safetensors").read_bytes()
    for content in (whole[:-10], whole[:50], b"", pickle.dumps(Trap(tmp_path / "sprung"))):
        (tmp_path / "m.safetensors").write_bytes(content)
        with pytest.raises(QgsProcessingException, match="isn't a Spatial GNN model, or has been cut short"):
            apply(tmp_path / "m.safetensors")
    assert not (tmp_path / "sprung").exists()
    with pytest.raises(QgsProcessingException, match="is a classification model.*needs one made by trainstreets"):
        run("embedstreets", INPUT=town(), MODEL=FIXTURES / "nagae.v1.safetensors")


def test_new_names_go_into_a_model(tmp_path):
    path = altered("nagae.v1.safetensors", tmp_path, lambda facts: None)
    names = dict(zip("1234", "wxyz"))
    with client.borrow_worker([]) as worker:
        worker.run(
            "learning.renaming:rename_classes", {"path": str(path), "names": names, "shown": names}, Monitor(Log())
        )
    output = apply(path)
    assert [category.label() for category in output.renderer().categories()][:4] == ["1: w", "2: x", "3: y", "4: z"]
    assert column(output, "class") == column(apply(FIXTURES / "nagae.v1.safetensors"), "class")
