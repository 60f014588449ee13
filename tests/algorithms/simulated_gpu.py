"""A second PyTorch device, whose tensors wrap CPU ones. It refuses what a real GPU would, but has no real kernels.

It refuses mixed devices, conversion to NumPy, float64 (which Apple's GPU lacks) and calls from a second thread (which
abort the process there).
"""

import contextlib
import functools
import threading
from unittest import mock

import torch
from torch.utils._python_dispatch import TorchDispatchMode, return_and_correct_aliasing
from torch.utils._pytree import tree_leaves, tree_map_only
from torch.utils.backend_registration import _setup_privateuseone_for_python_backend

aten = torch.ops.aten
CROSSING = (aten._to_copy.default, aten.copy_.default)
INDEXING = (aten.index.Tensor, aten.index_put.default, aten.index_put_.default, aten._index_put_impl_.default)
"""These take their indices from the CPU too."""


class Refused(AssertionError):
    """Not a RuntimeError, so that no fallback to the CPU can hide it."""


@functools.cache
def device():
    _setup_privateuseone_for_python_backend("simulated")
    # Two things pass the mode below by, and start with these operations: `torch.tensor`, and a second thread.
    library = device.library = torch.library.Library("aten", "IMPL")
    library.impl("empty.memory_format", _empty, "PrivateUse1")
    library.impl("empty_strided", _empty, "PrivateUse1")
    library.impl("_copy_from", lambda source, target, *_: (target.held.copy_(source), target)[1], "PrivateUse1")
    return torch.device("simulated", 0)


def _empty(size, *strides, dtype=None, **options):
    if threading.current_thread() is not threading.main_thread():
        raise Refused("the device was used by a second thread")
    return OnDevice(torch.empty(size, dtype=dtype))


class OnDevice(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    @staticmethod
    def __new__(cls, values):
        if values.dtype == torch.float64:
            raise Refused("float64 on the device")
        if values.layout != torch.strided:
            raise Refused("a sparse tensor on the device")
        layout = {"strides": values.stride(), "storage_offset": values.storage_offset()}
        wrapper = cls._make_wrapper_subclass(cls, values.shape, dtype=values.dtype, device=device(), **layout)
        wrapper.held = values
        return wrapper

    @classmethod
    def __torch_dispatch__(cls, func, types, args=(), kwargs=None):
        raise Refused("the device was used by a second thread")

    def numpy(self, *, force=False):
        if not force:
            raise Refused("a tensor on the device was converted to NumPy")
        return self.detach().cpu().numpy()

    def tolist(self):
        return self.cpu().tolist()

    def __repr__(self):
        return f"OnDevice({self.held})"


class Simulation(TorchDispatchMode):
    """Runs the device's operations, and counts them."""

    operations = 0

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        tensors = [each for each in tree_leaves((args, kwargs)) if isinstance(each, torch.Tensor)]
        wrappers = {id(each.held): each for each in tensors if isinstance(each, OnDevice)}
        asked = kwargs.get("device")
        stays = asked.type == "simulated" if asked else bool(wrappers)
        if not (wrappers or stays):
            return func(*args, **kwargs)
        self.operations += 1
        indices = {id(each) for each in args[1]} if func in INDEXING and isinstance(args[0], OnDevice) else ()
        if func not in CROSSING and any(each.is_cpu and each.dim() and id(each) not in indices for each in tensors):
            raise Refused(f"{func} was given tensors on two devices")
        if kwargs.get("generator") is not None:
            raise Refused(f"{func} on the device was given a CPU's generator")
        plain_args, plain_kwargs = tree_map_only(OnDevice, lambda each: each.held, (args, kwargs))
        result = func(*plain_args, **plain_kwargs | ({"device": torch.device("cpu")} if asked else {}))
        if not stays or (func is aten.copy_.default and args[0].is_cpu):
            return result
        wrapped = tree_map_only(torch.Tensor, OnDevice, result)
        return return_and_correct_aliasing(func, args, kwargs, wrapped)


@contextlib.contextmanager
def running():
    device()
    no_inference_mode = mock.patch.object(torch, "inference_mode", torch.no_grad)  # it can't take views of a wrapper
    with no_inference_mode, torch.autograd.set_multithreading_enabled(False), Simulation() as simulation:
        yield simulation
