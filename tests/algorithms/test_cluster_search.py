"""A design search on a real Dask scheduler with two worker processes, on loopback."""

import logging

import pytest

from spatial_gnn import algorithms as sg
from spatial_gnn.algorithms.runtime.about import ROOT
from spatial_gnn.benchmarks.layers import read

distributed = pytest.importorskip("distributed")


def test_a_cluster_scores_as_this_machine_does_and_outlives_a_worker(caplog):
    counties = read(ROOT / "resources/samples/midwest_counties.gpkg", numbers="pct_")
    space = {"search": "Grid", "space": "METHOD=NAGAE,SFCM;CLASSES=4,5,6;GRAPH=Queen,KNN"}
    local = sg.search_designs(counties, sg.SearchOptions.of(**space), wanted=[]).tables["OUTPUT"].columns
    settings = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**settings) as cluster, caplog.at_level(logging.INFO, "spatial_gnn"):
        victims = [cluster.workers[0].process.process]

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
