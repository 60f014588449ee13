"""PyTorch Geometric's layers. Every network takes them from here, where they are made to work on Python 3.15."""

from __future__ import annotations

import sys
import warnings
from types import SimpleNamespace
from typing import Any, get_type_hints

with warnings.catch_warnings():
    warnings.filterwarnings("ignore", "`torch.jit.script` is")  # PyG calls it for pooling layers, which we don't use
    from torch_geometric import inspector
    from torch_geometric.nn import (
        GATConv,
        GCNConv,
        GINConv,
        GINEConv,
        GraphConv,
        MessagePassing,
        SAGEConv,
        SimpleConv,
    )
    from torch_geometric.utils import scatter

__all__ = [
    "GATConv",
    "GCNConv",
    "GINConv",
    "GINEConv",
    "GraphConv",
    "MessagePassing",
    "SAGEConv",
    "SimpleConv",
    "scatter",
]


def _evaluate_hint(hint: Any, namespace: dict[str, Any]) -> Any:
    return get_type_hints(SimpleNamespace(__annotations__={"hint": hint}), namespace)["hint"]


# Each layer reads its own type hints as it is built. PyG 2.8 does that through a private function of `typing`, whose
# arguments changed in Python 3.15.
if sys.version_info >= (3, 15):
    inspector.eval_type = _evaluate_hint
