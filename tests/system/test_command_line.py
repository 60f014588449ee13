import contextlib
import csv
import json
import re
import resource
import signal
import subprocess

import psutil
import pyogrio
import pytest
from shell import COUNTIES, LINE_BY_LINE, ROOT, RUN, SAMPLES, STREETS, call, command, results, snapshot, with_temp

CLASSIFY = {"INPUT": COUNTIES, "FIELD_PATTERN": "pct_*"}


def test_json_comes_in_on_stdin_and_goes_out_whole(tmp_path):
    inputs = json.dumps({"inputs": CLASSIFY | {"REFINE": False, "CLASSES": 3, "OUTPUT": "out.gpkg"}})
    ended = call([*RUN, "process", "run", "spatialgnn:classify", "-"], input=inputs, cwd=tmp_path)
    found = json.loads(ended.stdout)["results"]
    assert 0 < found["SED"] < 9 and found["CLASS_FIELD"] == "class" and found["UNCLASSIFIED"] == 0
    assert set(pyogrio.read_dataframe(tmp_path / "out.gpkg", layer="out")["class"]) == {1, 2, 3}


def test_an_error_is_plain_and_exits_non_zero():
    ended = call(command("classify", INPUT=COUNTIES, FIELDS="pct_wite"))
    assert ended.returncode and "Did you mean 'pct_white'" in ended.stderr and "Traceback" not in ended.stderr


def test_guerrys_published_regression(data, tmp_path):
    given = {"TARGET": "instruction", "FIELDS": ["commerce", "crime_pers", "donations"], "METHOD": "SLX"}
    found = results(
        "predict",
        INPUT=data("guerry85"),
        **given,
        LAGS_ONLY="true",
        INCLUDE_SELF="true",
        COEFFICIENTS=tmp_path / "c.csv",
    )
    rows = list(csv.DictReader((tmp_path / "c.csv").read_text().splitlines()))
    assert [float(row["estimate"]) for row in rows] == pytest.approx([43.64726, 24.27125, -1.06314, 0.09644], abs=1e-5)
    assert [float(row["std_error"]) for row in rows] == pytest.approx([1.93599, 2.92102, 3.23981, 3.84151], abs=1e-5)
    assert found["FIT_SCORE"] == pytest.approx(0.5086, abs=1e-4)


@pytest.mark.parametrize(
    ("chain", "inputs"),
    [
        ("counts_to_classes", {"INPUT": COUNTIES, "TABLES": SAMPLES / "midwest_counts.csv"}),
        ("train_and_embed_streets", {"INPUT": STREETS, "LAYERS": STREETS, "STEPS": 100}),
        (
            "classify_with_street_form",
            {"INPUT": SAMPLES / "coquimbo_zones.gpkg", "FIELDS": "density", "STREETS": STREETS},
        ),
    ],
)
def test_chains(chain, inputs, tmp_path):
    results(chain, **inputs, CLASSES=4, output=tmp_path / "out.gpkg", report=tmp_path / "r.html")
    assert set(pyogrio.read_dataframe(tmp_path / "out.gpkg", layer="out")["class"].dropna()) == {1, 2, 3, 4}
    assert "<h1>" in (tmp_path / "r.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("blow", ["interrupt", "kill the worker", "kill QGIS", "terminate both"])
def test_an_interruption_leaves_nothing_changed_or_running(blow, tmp_path):
    (out := tmp_path / "out").mkdir()
    (out / "m.safetensors").write_text("yesterday")
    before = snapshot(out)
    words = command(
        "classify",
        **CLASSIFY,
        SCHEDULE="Paper",
        EPOCHS=10**6,
        PATIENCE=10**6,
        MODEL=out / "m.safetensors",
        OUTPUT=out / "o.gpkg",
    )
    with psutil.Popen(
        LINE_BY_LINE + words, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True, env=with_temp(tmp_path)
    ) as qgis:
        assert any("loss" in line for line in qgis.stdout)
        (worker,) = qgis.children(recursive=True)
        if blow == "interrupt":
            qgis.send_signal(signal.SIGINT)
        elif blow == "terminate both":  # as a scheduler or a shutdown does
            qgis.terminate()
            with contextlib.suppress(psutil.NoSuchProcess):
                worker.terminate()
        else:
            (worker if blow == "kill the worker" else qgis).kill()
        assert qgis.wait(60) != 0
    try:
        worker.wait(10)
    except psutil.TimeoutExpired:
        assert worker.status() == psutil.STATUS_ZOMBIE  # ended, in a container whose first process doesn't collect it
    assert snapshot(out) == before and not list(tmp_path.glob("spatial_gnn_*"))


@pytest.mark.parametrize("suffix", ["gpkg", "shp", "geojson", "fgb", "csv"])
def test_a_full_disk_leaves_the_earlier_file(suffix, tmp_path):
    """A limit on a file's size fails a write as a full disk does. It is set between the engine's files and this one."""
    (tmp_path / f"out.{suffix}").write_text("yesterday")
    before, limit = snapshot(tmp_path), 250_000
    words = command("buildgraph", INPUT=COUNTIES, GRAPH="KNN", NEIGHBOURS=8, OUTPUT=tmp_path / f"out.{suffix}")
    ended = call(words, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)))
    assert ended.returncode and "The disk is full" in ended.stderr, ended.stderr
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize(
    ("tool", "name", "inputs", "message"),
    [
        (
            "buildgraph",
            "london_oa_2011",
            {"GRAPH": "Distance", "DISTANCE": 30_000},
            r"[\d,]{11} links, would need about [\d.]+ GB.*shorter DISTANCE",
        ),
        ("trainstreets", "porto", {"RADIUS": 20_000, "SAMPLE_SHARE": 1}, r"junctions in all.*smaller RADIUS"),
    ],
)
def test_what_cannot_fit_is_refused_under_a_memory_cap(data, tool, name, inputs, message):
    layer = {"LAYERS" if tool == "trainstreets" else "INPUT": data(name)}
    ended = call(
        command(tool, **layer, **inputs), preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (6 * 10**9,) * 2)
    )
    assert ended.returncode and re.search(message, ended.stderr), ended.stderr


@pytest.mark.parametrize("page", ["classifying-areas", "finding-look-alikes", "mapping-street-form", "nightly-runs"])
def test_the_tutorials_commands_run(page, tmp_path):
    for name in ("scripts", "resources"):
        (tmp_path / name).symlink_to(ROOT / name)
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs" / f"{page}.md").read_text(encoding="utf-8"), re.DOTALL)
    ended = call(["bash", "-euo", "pipefail", "-c", "\n".join(blocks)], cwd=tmp_path)
    assert ended.returncode == 0, ended.stderr
    assert list(tmp_path.glob("out/*.gpkg")) and list(tmp_path.glob("out/*.html"))


def test_the_demo(tmp_path):
    assert call([*RUN, "demo", tmp_path]).returncode == 0
    assert {"demo.qgz", "county_classes.gpkg", "county_classes.html", "street_form.gpkg"} <= {
        p.name for p in tmp_path.iterdir()
    }
