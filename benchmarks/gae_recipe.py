"""The street autoencoder as De Sabbata, Ballatore, Liu & Tate (2023) describe it, in NetworkX and stock PyG.

As a script, it trains on a layer for some steps, and prints the test loss as it goes, as JSON:
python -m spatial_gnn.benchmarks.gae_recipe INPUT STEPS
"""

import json
import sys
import time

import networkx as nx
import numpy as np
import torch
from torch import nn
from torch_geometric.data import Data
from torch_geometric.loader import DataLoader
from torch_geometric.nn import GAE, GINEConv

from ..algorithms.jobs.streetgraph import street_graph
from .layers import read

RADIUS, LEAST, BATCH, FULL_STEPS, CHECK_STEPS = 500, 8, 32, 276_000, 2000


class Encoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.ModuleList(
            GINEConv(nn.Sequential(nn.Linear(inputs, 64), nn.ReLU(), nn.Linear(64, 64)), edge_dim=1)
            for inputs in (1, 64)
        )
        self.out = nn.Linear(64, 2)

    def forward(self, x, edges, lengths):
        for layer in self.layers:
            x = layer(x, edges, lengths).relu()
        return self.out(x).tanh()

    def load_model(self, weights):
        """Take the weights of a Spatial GNN model file, which have these names."""
        self.load_state_dict(self.state_dict() | {name: torch.tensor(values) for name, values in weights.items()})


def street_network(features):
    """The same junctions and segments as ours, so that only the learning is compared."""
    tables = street_graph(features).tables
    junctions, segments = tables["JUNCTIONS"].columns, tables["SEGMENTS"].columns
    graph = nx.MultiGraph()
    graph.add_nodes_from(
        (node, {"streets": n}) for node, n in zip(junctions["node_id"].tolist(), junctions["streets"].tolist())
    )
    graph.add_weighted_edges_from(zip(*(column.tolist() for column in segments.values())), weight="length")
    return graph


def ego_data(graph, node):
    """A junction's ego-graph, with the junction first; None if it is too small."""
    places = {
        member: i for i, member in enumerate(nx.single_source_dijkstra_path_length(graph, node, RADIUS, "length"))
    }
    if len(places) < LEAST:
        return None
    links = [
        (place, places[other], segment["length"])
        for member, place in places.items()
        for other, parallel in graph.adj[member].items()
        if other in places
        for segment in parallel.values()
    ]
    streets, links = torch.tensor([[graph.nodes[member]["streets"]] for member in places]), torch.tensor(links)
    return Data(
        x=((streets - 1) / 3).clamp(0, 1),
        edge_index=links[:, :2].T.long(),
        edge_attr=((links[:, 2:] - 50) / 450).clamp(0, 1),
    )


@torch.no_grad()
def embed(graph, encoder, nodes):
    """Each junction's own and pooled embedding, one ego-graph at a time."""
    found = np.full((len(nodes), 4), np.nan)
    for row, node in enumerate(nodes):
        if (ego := ego_data(graph, node)) is not None:
            z = encoder(ego.x, ego.edge_index, ego.edge_attr)
            found[row] = torch.cat([z[0], z.mean(dim=0)]).numpy()
    return found


def main(source, steps):
    graph = street_network(read(source, text=["highway"]))
    egos = [
        ego
        for i in np.random.default_rng(0).permutation(len(graph))
        if (ego := ego_data(graph, int(i) + 1)) is not None
    ]
    cut = round(0.8 * len(egos))  # the split that trainstreets makes
    torch.manual_seed(0)
    model = GAE(Encoder())
    optimiser = torch.optim.AdamW(model.parameters(), lr=1e-4)

    def loss_of(batch):
        pairs = torch.randint(batch.num_nodes, batch.edge_index.shape)
        return model.recon_loss(model.encode(batch.x, batch.edge_index, batch.edge_attr), batch.edge_index, pairs)

    loader, tests = DataLoader(egos[:cut], BATCH, shuffle=True), list(DataLoader(egos[cut:], BATCH))
    checks, step, seconds, looped = [], 0, 0.0, time.perf_counter()
    started = looped
    while step < int(steps):
        for batch in loader:
            optimiser.zero_grad()
            loss_of(batch).backward()
            optimiser.step()
            step += 1
            if step % CHECK_STEPS == 0:
                seconds += time.perf_counter() - started
                with torch.no_grad():
                    checks.append((step, seconds, float(np.mean([loss_of(each) for each in tests * 4]))))
                started = time.perf_counter()
    print(json.dumps({"loop": time.perf_counter() - looped, "checks": checks}))


if __name__ == "__main__":
    main(*sys.argv[1:])
