"""Spares the worker the import of PyTorch's compiler, which it never uses.

PyG and PyTorch's optimisers import `torch._dynamo` only to say what it must not compile, and that takes as long as the
rest of PyTorch. A stand-in gives the answers that hold when nothing is compiled. If a later version asks it for
anything else, the real module is imported after all.
"""

from __future__ import annotations

import importlib
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

COMPILER = "torch._dynamo"


class _StandIn(ModuleType):
    @staticmethod
    def disable(function: Callable[..., Any] | None = None, *_: Any, **__: Any) -> Callable[..., Any]:
        return function or (lambda decorated: decorated)

    @staticmethod
    def graph_break(*_: Any, **__: Any) -> None:
        return None

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") and name != "__path__":  # as when a library looks through all the loaded modules
            raise AttributeError(name)
        if sys.modules.get(COMPILER) is self:
            del sys.modules[COMPILER]
        return getattr(importlib.import_module(COMPILER), name)


def defer_compiler() -> None:
    """Call this only in a process of our own, before it imports PyTorch."""
    stand_in = _StandIn(COMPILER)
    stand_in.__spec__ = ModuleSpec(COMPILER, None)
    sys.modules.setdefault(COMPILER, stand_in)
