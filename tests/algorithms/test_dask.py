"""A design search and a city's tiles, on a real Dask scheduler with two worker processes, on loopback."""

import importlib
import itertools
import logging

import numpy as np
import psutil
import pytest

from spatial_gnn import algorithms as sg
from spatial_gnn.algorithms.runtime.about import ROOT
from spatial_gnn.algorithms.runtime.cluster import runner
from spatial_gnn.algorithms.streets import egomodel, maps, model
from spatial_gnn.algorithms.streets.tissue import measures, sight
from spatial_gnn.algorithms.streets.tissue import model as tissue
from spatial_gnn.benchmarks.layers import read

distributed = pytest.importorskip("distributed")


def test_a_cluster_scores_as_this_machine_does_and_outlives_a_worker(caplog):
    counties = read(ROOT / "resources/samples/midwest_counties.gpkg", numbers="pct_")
    space = {"search": "Grid", "space": "METHOD=NAGAE,SFCM;CLASSES=4,5,6;GRAPH=Queen,KNN"}
    local = sg.search_designs(counties, sg.SearchOptions.of(**space), wanted=[]).tables["OUTPUT"].columns
    settings = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**settings) as cluster, caplog.at_level(logging.INFO, "spatial_gnn"):
        victims = [psutil.Process(cluster.workers[0].pid)]

        def kill_one(record):
            if record.getMessage().startswith("Trial") and victims:
                victims.pop().kill()
            return True

        caplog.handler.addFilter(kill_one)
        options = sg.SearchOptions.of(**space, scheduler=cluster.scheduler_address)
        remote = sg.search_designs(counties, options, wanted=[]).tables["OUTPUT"].columns
        caplog.handler.removeFilter(kill_one)
    assert not victims
    for name in ("sed", "clustered", "same_links"):
        assert remote[name] == pytest.approx(local[name], rel=1e-6)


def test_tiles_give_the_values_of_the_whole_city_here_and_on_a_cluster(monkeypatch):
    city = read(ROOT / "resources/samples/coquimbo_streets.gpkg", text=["highway"])

    def embedded(bundled, **settings):
        tables = sg.embed_streets(city, sg.EmbedOptions.of(bundled=bundled, **settings)).tables
        return {(key, name): values for key, table in tables.items() for name, values in table.columns.items()}

    whole = {bundled: embedded(bundled) for bundled in ("Tissue", "Geometric")}
    for module, name in ((tissue, "TILE_SITES"), (measures, "TILE_SITES"), (egomodel, "TILE_JUNCTIONS")):
        monkeypatch.setattr(module, name, 400)
    for module, name in ((sight, "TILE_STRETCHES"), (model, "RUN_LINES"), (maps, "RUN_LINES")):
        monkeypatch.setattr(module, name, 900)
    settings = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**settings) as cluster:
        for bundled, address in itertools.product(whole, ("", cluster.scheduler_address)):
            before = cluster.scheduler.n_tasks
            for key, values in embedded(bundled, scheduler=address).items():
                if values.dtype.kind == "f":
                    np.testing.assert_allclose(values, whole[bundled][key], atol=2e-5)
                else:
                    assert values.tolist() == whole[bundled][key].tolist()
            assert (cluster.scheduler.n_tasks - before > 4) == bool(address)


def test_the_cluster_is_blamed_only_for_its_own_failures():
    settings = {"n_workers": 1, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**settings) as cluster:
        with pytest.raises(sg.InputError, match="The cluster failed.*absent"), runner(cluster.scheduler_address) as run:
            list(run(importlib.import_module, [("absent",)]))
        with pytest.raises(ImportError), runner(cluster.scheduler_address) as run:
            for name in run(str.lower, [("ABSENT",)]):
                importlib.import_module(name)
