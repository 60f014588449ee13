"""NAGAE-d1 as De Sabbata & Liu (2023) describe it, in stock PyTorch Geometric, from a file to a file.

Usage: python nagae_recipe.py INPUT OUTPUT FIELD_PREFIX EPOCHS

It prints, as JSON, the seconds into training at which it kept each snapshot of the embedding, and saves the
snapshots beside OUTPUT. They let the benchmark find when the recipe first reaches its final quality.
"""

import json
import math
import sys
import time

import geopandas
import libpysal
import numpy as np
import torch
from sklearn.cluster import KMeans
from torch import nn
from torch_geometric.nn import GATConv
from torch_geometric.utils import from_scipy_sparse_matrix, subgraph

BATCH, SNAPSHOT_EPOCHS = 1024, 100


class Nagae(nn.Module):
    def __init__(self, variables):
        super().__init__()
        self.before = nn.Sequential(nn.Linear(variables, 60), nn.LeakyReLU(0.02))
        self.first = GATConv(60, 60, heads=2, negative_slope=0.02)
        self.second = GATConv(120, 60, heads=2, concat=False, negative_slope=0.02)
        self.after = nn.Sequential(nn.Linear(60, 60), nn.LeakyReLU(0.02), nn.BatchNorm1d(60))
        self.decoder = nn.Linear(60, variables)

    def forward(self, x, edges):
        return self.after(self.second(self.first(self.before(x), edges), edges))


def main(source, output, prefix, epochs):
    areas = geopandas.read_file(source)
    values = areas[[name for name in areas if name.startswith(prefix)]]
    x = torch.tensor(((values - values.mean()) / values.std()).to_numpy(), dtype=torch.float32)
    edges = from_scipy_sparse_matrix(libpysal.graph.Graph.build_contiguity(areas, rook=False).sparse)[0]
    torch.manual_seed(0)
    model = Nagae(x.shape[1])
    optimiser = torch.optim.AdamW(model.parameters(), lr=1e-4)

    def embed():
        with torch.no_grad():
            return model.eval()(x, edges).numpy()

    started, snapshots = time.perf_counter(), {}
    for epoch in range(1, int(epochs) + 1):
        model.train()
        for _ in range(math.ceil(len(x) / BATCH)):
            # GraphSAINT's node sampler. PyG's own needs torch_sparse.
            nodes = edges[0, torch.randint(edges.shape[1], (BATCH,))].unique()
            inside = subgraph(nodes, edges, relabel_nodes=True, num_nodes=len(x))[0]
            optimiser.zero_grad()
            nn.functional.mse_loss(model.decoder(model(x[nodes], inside)), x[nodes]).backward()
            optimiser.step()
        if epoch % SNAPSHOT_EPOCHS == 0:
            paused = time.perf_counter()
            snapshots[epoch] = paused - started
            np.save(f"{output}.{epoch}.npy", embed())
            started += time.perf_counter() - paused
    training = time.perf_counter() - started
    embedding = embed()
    areas["class"] = KMeans(8, n_init=100, random_state=0).fit_predict(embedding) + 1
    areas[[f"emb_{i + 1:02}" for i in range(60)]] = embedding
    areas.to_file(output)
    print(json.dumps({"training": training, "snapshots": snapshots}))


if __name__ == "__main__":
    main(*sys.argv[1:])
