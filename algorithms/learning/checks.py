"""Checks on a run's settings that load PyTorch only if they must."""

from __future__ import annotations

from .options import Learning


def check_device(learning: Learning) -> None:
    """Asking for a GPU that isn't there is an error, even of a method that would never use it."""
    if learning.device == "GPU":
        from .device import require_gpu

        require_gpu()
