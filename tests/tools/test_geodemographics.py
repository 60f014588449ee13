import numpy as np
import pytest
from qgis.core import QgsProcessingException
from toolkit import (
    COUNTIES,
    ROOT,
    TEMP,
    Log,
    by,
    classify,
    column,
    grid,
    grid_parts,
    layer,
    line,
    run,
    same_partition,
)

from spatial_gnn.algorithms.geodemographics.method_options import METHODS

COUNTY = {"INPUT": COUNTIES, "FIELD_PATTERN": "pct_*", "OUTPUT": TEMP}
VARIANTS = [{"METHOD": method} for method in METHODS] + [
    {"DESIGN": "d2", "GRAPH": "KNN", "TRANSFORM": "Log"},
    {"SCHEDULE": "Paper", "EPOCHS": 30, "REFINE": False, "GRAPH": "Distance"},
    {
        "GAT_LAYERS": 4,
        "HEADS": 4,
        "FIRST_WIDTH": 167,
        "DECODER_LAYERS": 3,
        "LAST_LAYERS": 2,
        "BATCH_SIZE": 256,
        "STEPS": 30,
    },
    {"METHOD": "k-means", "COMPONENTS": 3, "TRANSFORM": "IHS", "REFINE": "On", "TIERS": 3},
    {"METHOD": "GraphSAGE", "AGGREGATION": "Pooling", "GRAPH": "Delaunay"},
    {"METHOD": "GraphSAGE", "AGGREGATION": "Attention", "WALK_P": 2, "WALK_Q": 0.5},
    *({"METHOD": "SFCM", "SFCM_FORM": form} for form in ("Carver", "Mason-Jacobson", "Grekousis")),
]


@pytest.mark.parametrize("variant", VARIANTS, ids=str)
def test_every_method_classifies_and_its_model_repeats_it(variant, tmp_path):
    results = run("classify", **COUNTY, CLASSES=5, MEMBERSHIPS=True, MODEL=tmp_path / "m.safetensors", **variant)
    output, new = results["OUTPUT"], results["NEW_FIELDS"].split(";")
    classes = np.array(column(output, "class"))
    sizes = np.bincount(classes)[1:].tolist()
    assert len(sizes) == 5 and sizes == sorted(sizes, reverse=True) and sizes[-1] > 0
    assert results["SAME_LINKS"] > 0.35  # unrelated classes would give 0.2
    assert results["SED"] < 8.2 or variant == {"METHOD": "Node2Vec"}  # and 9, as may a method that sees no variable
    memberships = np.array([column(output, f"member_0{number}") for number in range(1, 6)]).T
    assert memberships.sum(axis=1) == pytest.approx(1)
    assert (memberships.argmax(axis=1) + 1 == classes).all() and (classes != column(output, "runner_up")).all()
    certainty, lead = np.array(column(output, "certainty")), np.diff(np.sort(memberships)[:, -2:]).ravel()
    suited = classes == column(output, "own_class")
    assert certainty[suited] == pytest.approx(lead[suited]) and (certainty[~suited] < lead[~suited]).all()
    again = run("applymodel", INPUT=COUNTIES, MODEL=results["MODEL"], OUTPUT=TEMP)
    assert again["NEW_FIELDS"] == results["NEW_FIELDS"] and again["OUT_OF_RANGE"] == 0
    assert all(column(again["OUTPUT"], name) == column(output, name) for name in new[:9] + new[-1:])


def test_cohesion_is_a_dial_that_empties_no_class():
    runs = [run("classify", **COUNTY, COHESION=cohesion) for cohesion in (0.6, 0.7, 0.8, 1.0)]
    assert [each["SAME_LINKS"] for each in runs[:3]] == pytest.approx([0.6, 0.7, 0.8], abs=0.02)
    assert [each["SED"] for each in runs] == sorted(each["SED"] for each in runs)
    assert all(set(column(each["OUTPUT"], "class")) == set(range(1, 9)) for each in runs)
    assert "can't be had" in runs[-1]["warnings"]


def test_a_pocket_is_flagged():
    shapes, columns = grid_parts()
    columns["a"][14], columns["b"][14], columns["c"][14] = 44.0, 19.0, 16.0
    output = classify(layer(shapes, **columns), METHOD="Averaging")["OUTPUT"]
    classes = column(output, "class")
    assert classes[14] == classes[0]
    assert column(output, "misfit")[14] == 1 and sum(column(output, "misfit")) == 1
    assert column(output, "own_class")[14] == classes[130 - 10]


def test_tiers_nest():
    output = run("classify", **COUNTY, CLASSES=3, TIERS=3, SUBCLASSES=2)["OUTPUT"]
    top, middle, low = (column(output, name) for name in ("class", "class_2", "class_3"))
    assert set(middle) == {"1a", "1b", "2a", "2b", "3a", "3b"}
    assert all(second[:-1] == str(first) and third[:-1] == second for first, second, third in zip(top, middle, low))
    assert len(set(low)) > 9


def test_weights_decide_what_matters():
    output = classify(grid(), CLASSES=2, VARIABLE_WEIGHTS="a=0.01; c=0")["OUTPUT"]
    assert same_partition(column(output, "class"), [quarter % 2 for quarter in column(output, "quarter")])
    with pytest.raises(QgsProcessingException, match="VARIABLE_WEIGHTS should read"):
        classify(grid(), VARIABLE_WEIGHTS="a:2")


def test_profiles_and_report_use_original_units_and_aliases(tmp_path):
    source = grid()
    source.setFieldAlias(2, "Share of renters")
    results = classify(source, PROFILES=TEMP, REPORT=tmp_path / "r.html")
    a, classes = np.array(column(source, "a")), np.array(column(results["OUTPUT"], "class"))
    for row in results["PROFILES"].getFeatures("field = 'a'"):
        assert row["mean"] == pytest.approx(a[classes == row["class"]].mean())
        assert row["index"] == pytest.approx(100 * row["mean"] / a.mean())
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert all(
        text in page
        for text in ("hare of renters", "k-means, refined", "averaged", "image/png", "loss", "SEED", "torch")
    )
    assert any("share of renters" in category.label().lower() for category in results["OUTPUT"].renderer().categories())


def test_a_model_serves_another_year(tmp_path):
    first = classify(grid(), MODEL=tmp_path / "m.safetensors")
    shapes, columns = grid_parts(seed=1)
    later = layer(shapes, C=columns["c"], B=columns["b"], a=columns["a"][:-1] + [60.0])
    results = run("applymodel", INPUT=later, MODEL=first["MODEL"], OUTPUT=TEMP)
    assert column(results["OUTPUT"], "class") == column(first["OUTPUT"], "class")
    assert results["OUT_OF_RANGE"] >= 1
    with pytest.raises(QgsProcessingException, match="lacks the model's fields 'c'"):
        run("applymodel", INPUT=layer(shapes, a=columns["a"], b=columns["b"]), MODEL=first["MODEL"])


def test_a_refit_keeps_an_earlier_models_classes(tmp_path):
    first = classify(grid(), MODEL=tmp_path / "m.safetensors")
    shapes, columns = grid_parts(seed=1)
    later = layer(shapes[20:], **{name: values[20:] for name, values in columns.items()})  # other sizes, so other ranks
    plain, kept = classify(later), classify(later, EARLIER_MODEL=first["MODEL"])
    wanted = by(first["OUTPUT"], "quarter", "class")
    assert by(kept["OUTPUT"], "quarter", "class") == wanted != by(plain["OUTPUT"], "quarter", "class")
    legends = (
        [(c.label(), c.symbol().color()) for c in each["OUTPUT"].renderer().categories()] for each in (first, kept)
    )
    assert next(legends) == next(legends)


def test_node2vec_says_that_it_cannot_embed_new_areas(tmp_path):
    model = classify(grid(), METHOD="Node2Vec", MODEL=tmp_path / "m.safetensors")["MODEL"]
    with pytest.raises(QgsProcessingException, match="Node2Vec can't embed new areas"):
        run("applymodel", INPUT=grid(10), MODEL=model, OUTPUT=TEMP)


def test_evaluate_agrees_with_classify_and_marks_areas(tmp_path):
    made = classify(grid(other=["x"] * 72 + ["y"] * 71 + [None]))
    results = run(
        "evaluate",
        INPUT=made["OUTPUT"],
        CLASS_FIELDS="class;other",
        FIELDS="a;b;c",
        REFERENCE="quarter",
        OUTPUT=TEMP,
        CLASS_TESTS=TEMP,
        AREAS=TEMP,
        REPORT=tmp_path / "r.html",
    )
    ours = next(results["OUTPUT"].getFeatures())
    assert [ours[name] for name in ("sed", "clustered", "same_links")] == pytest.approx(
        [made[n] for n in ("SED", "CLUSTERED", "SAME_LINKS")], rel=1e-4
    )
    assert by(results["OUTPUT"], "field", "matching") == {"class": 144, "other": 72}
    assert column(results["CLASS_TESTS"], "areas") == [36] * 4 + [72, 71]
    assert (
        set(column(results["AREAS"], "differs_class")) == {0}
        and column(results["AREAS"], "clustered_other")[-1] is None
    )
    assert column(run("evaluate", INPUT=grid(), CLASS_FIELDS="quarter", OUTPUT=TEMP)["OUTPUT"], "sed") == [None]


@pytest.mark.parametrize("method", ["NAGAE", "SFCM"])
def test_the_true_number_of_classes_is_suggested(method, tmp_path):
    results = run(
        "chooseclasses", INPUT=grid(16), FIELDS="a;b;c", MOST=8, METHOD=method, OUTPUT=TEMP, REPORT=tmp_path / "r.html"
    )
    assert results["BEST_CLASSES"] == 4
    assert column(results["OUTPUT"], "classes") == list(range(2, 9))
    assert "Clustergram" in (tmp_path / "r.html").read_text(encoding="utf-8")


def test_a_search_resumes_and_saves_its_choice(tmp_path):
    search = {**COUNTY, "SEARCH": "Grid", "SPACE": "METHOD=k-means,SFCM,NAGAE;GRAPH=Queen,KNN", "CLASSES": 5}
    with pytest.raises(QgsProcessingException, match="Cancelled"):
        run("searchdesigns", log=Log(lambda log, text: text.startswith("Trial") and log.cancel()), **search)
    results = run("searchdesigns", **search, MODEL=tmp_path / "m.safetensors", REPORT=tmp_path / "r.html")
    assert 1 <= results["RESUMED"] < results["TRIAL_COUNT"] == 6
    scores = list(zip(column(results["OUTPUT"], "sed"), column(results["OUTPUT"], "clustered")))
    beaten = [
        any(s <= sed and c >= clustered and (s, c) != (sed, clustered) for s, c in scores) for sed, clustered in scores
    ]
    assert column(results["OUTPUT"], "pareto") == [int(not each) for each in beaten]
    assert run("applymodel", INPUT=COUNTIES, MODEL=results["MODEL"])["SED"] == pytest.approx(results["SED"], rel=1e-6)


@pytest.mark.parametrize("method", ["k-means", "Fuzzy c-means", "Ward", "Bagged", "DBSCAN", "HDBSCAN"])
def test_cluster_finds_groups_with_automatic_settings(method, tmp_path):
    columns = {
        name: values + [value]
        for (name, values), value in zip(grid_parts(20)[1].items(), ("far", 9, 30.0, 30.0, 255.0))
    }
    results = run(
        "cluster", INPUT=layer(None, **columns), FIELDS="a;b;c", METHOD=method, OUTPUT=TEMP, REPORT=tmp_path / "r.html"
    )
    *classes, stray = column(results["OUTPUT"], "class")
    classed = [pair for pair in zip(classes, columns["quarter"]) if pair[0]]
    assert results["CLASS_COUNT"] == 4 and len(classed) > 380 and same_partition(*zip(*classed))
    assert (stray is None) == ("DBSCAN" in method)


def test_people_a_title_and_the_names_of_two_tiers(tmp_path):
    people, (shapes, columns) = list(range(144)), grid_parts()  # as prepare leaves an earlier census's areas
    results = classify(
        layer(shapes, Total_Population=[1] * 144, **columns, total_population_2=people),
        TIERS=2,
        TITLE="Our <towns>",
        PROFILES=TEMP,
        REPORT=tmp_path / "r.html",
        METHOD="k-means",
    )
    output, profiles = results["OUTPUT"], results["PROFILES"]
    assert sum(by(profiles, "code", "population").values()) == 2 * sum(people)
    assert set(column(profiles, "field")) == set("abc")
    names = by(output, "class_2", "class_2_name")
    assert len({*column(output, "class_name"), *names.values()}) == 4 + 12
    labels = {category.value(): category.label() for category in output.renderer().categories()}
    assert all(labels[code] == f"{code}: {name}" for code, name in names.items())
    assert "Our &lt;towns&gt;" in (tmp_path / "r.html").read_text(encoding="utf-8")


def test_a_street_model_is_applied_with_the_layers_own_joining():
    model, ticks = ROOT / "tests/fixtures/streets.v1.safetensors", range(0, 800, 100)
    lines = [line((-50, at), (750, at)) for at in ticks] + [line((at, -50), (at, 750)) for at in ticks]
    streets = layer(lines, level=[0] * 15 + [1])
    found = []
    for joining in ({"JOIN_CROSSINGS": True}, {"JOIN_CROSSINGS": True, "LEVEL_FIELD": "level"}):
        applied, embedded = (
            column(run(tool, INPUT=streets, MODEL=model, OUTPUT=TEMP, **joining)["OUTPUT"], "emb_01")
            for tool in ("applymodel", "embedstreets")
        )
        assert applied == embedded
        found.append(applied)
    assert found[0] != found[1]


def test_a_code_for_no_data_is_no_class():
    source = {"INPUT": grid(other=[1] * 70 + [2] * 70 + [-999] * 4), "CLASS_FIELDS": "other", "OUTPUT": TEMP}
    with pytest.raises(QgsProcessingException, match="MISSING"):
        run("evaluate", **source)
    scores = run("evaluate", **source, MISSING="-999")["OUTPUT"]
    assert (column(scores, "classes"), column(scores, "areas")) == ([2], [140])
