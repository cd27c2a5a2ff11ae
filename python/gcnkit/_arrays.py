"""What needs NumPy. It is imported on first use, since that takes longer than all of gcnkit."""

import importlib
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._errors import Error


def dtype_name(dtype: Any) -> str:
    """Returns NumPy's name for a type of NumPy, ml_dtypes or PyTorch."""
    try:
        return str(np.dtype(dtype).name)
    except TypeError:
        return str(dtype).removeprefix("torch.")


def empty(shape: Sequence[int], name: str) -> NDArray[Any]:
    if hasattr(np, name) or name == "bool":
        return np.empty(shape, name)
    try:
        return np.empty(shape, getattr(importlib.import_module("ml_dtypes"), name))
    except ImportError:
        raise Error(f"NumPy has no {name}; install ml_dtypes") from None


def as_stencil_value(name: str, value: Any) -> object:
    """Returns a float or an array of float32. An array that is on a GPU stays there."""
    if hasattr(value, "detach") and not value.is_complex():  # NumPy cannot convert all of PyTorch's tensors.
        value = value.detach().float().resolve_neg().contiguous()
    if hasattr(value, "__dlpack_device__"):
        is_on_host = value.__dlpack_device__()[0] == 1
        if not is_on_host:
            return value
        if not hasattr(value, "__array__"):
            value = np.from_dlpack(value)
    array = np.asarray(value)
    if array.dtype.kind not in "biufV" or array.dtype.names:
        raise Error(f"'{name}' must hold real numbers, not {array.dtype}")
    return float(array) if array.ndim == 0 else np.ascontiguousarray(array, np.float32)
