"""Moves a network's weights to and from plain arrays."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
import torch
from torch.overrides import TorchFunctionMode

from .modelfile import damaged

Network = TypeVar("Network", bound=torch.nn.Module)


def weights_of(network: torch.nn.Module) -> dict[str, np.ndarray]:
    return {name: values.detach().cpu().numpy().copy() for name, values in network.state_dict().items()}


class _Unfilled(TorchFunctionMode):
    """Skips the filling of new weights, for which the meta device would import SymPy."""

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if (name := getattr(function, "__name__", "")) in ("uniform_", "kaiming_uniform_", "normal_"):
            return args[0] if args else kwargs["tensor"]
        if name == "eye" and "out" in (kwargs or {}):
            return kwargs["out"]
        return function(*args, **kwargs or {})


def restore(design: Callable[[], Network], weights: dict[str, np.ndarray], device: torch.device) -> Network:
    """A network of the given design with these weights, ready to apply.

    The design is first laid out without memory, so one that a model file overstates costs nothing to refuse.
    """
    with torch.device("meta"), _Unfilled():
        network = design()
    state = network.state_dict()
    if {name: tuple(values.shape) for name, values in state.items()} != {n: w.shape for n, w in weights.items()}:
        raise damaged("its weights don't fit the design that it states")
    loaded = {name: torch.tensor(weights[name], dtype=values.dtype, device=device) for name, values in state.items()}
    network.load_state_dict(loaded, assign=True)
    return network.eval().requires_grad_(False)
