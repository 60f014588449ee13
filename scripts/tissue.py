"""Trains the bundled model Tissue: `python3 scripts/run.py tissue`.

It reads the cities from the folder that SPATIAL_GNN_DATA names. docs/data.md says where they come from.
"""

from __future__ import annotations

import dataclasses
import logging

from spatial_gnn.algorithms.streets.designs import BUNDLED
from spatial_gnn.algorithms.streets.estimator import StreetEncoder
from spatial_gnn.algorithms.streets.networkoptions import FIELDS
from spatial_gnn.algorithms.streets.tissue.fitting import even_sample
from spatial_gnn.algorithms.streets.tissue.naming import classes_of_kinds
from spatial_gnn.benchmarks.layers import read, reference

CITIES = {
    "Africa": "beira mamelodi mopti_sevare nairobi_west port_louis_south swellendam youssoufia",
    "Asia": "bengaluru_se cebu da_lat da_nang haikou hanoi hong_kong hyderabad jerusalem kaohsiung manila nanjing "
    "seoul tel_aviv tokyo_shibuya xian yangzhou",
    "Europe": "cambridge_uk copenhagen heidelberg krems mannheim maribor mostar muenster oslo_east tetovo",
    "North America": "baltimore portland vancouver",
    "Oceania": "melbourne sydney",
    "South America": "campo_grande duitama sao_paulo",
}
"""None of these is a city that the benchmarks score on."""
SEED = 1


def train(**settings: object) -> StreetEncoder:
    """The network, trained with no labels, and with classes that k-means found."""
    layers = [read(reference(name), text=FIELDS) for names in CITIES.values() for name in names.split()]
    return StreetEncoder(**{"seed": SEED, "device": "CPU"} | settings).fit(layers)


def main() -> None:
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    encoder = train()
    sample = even_sample([mapped.embedding for mapped in encoder.maps_], list(encoder.model_.titles))
    encoder.model_ = dataclasses.replace(encoder.model_, classes=classes_of_kinds(*sample, SEED))
    encoder.save(BUNDLED["Tissue"])


if __name__ == "__main__":
    main()
