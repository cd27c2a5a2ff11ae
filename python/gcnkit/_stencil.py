"""Iterative stencils, from a formula."""

from __future__ import annotations

import functools
import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Literal

from ._core import Device, solve_stencil
from ._errors import Error

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


@functools.cache
def _open(name: str | None) -> Device:
    return Device(name)


os.register_at_fork(after_in_child=_open.cache_clear)


def stencil(
    text: str,
    values: Mapping[str, object] | None = None,
    /,
    *,
    steps: int,
    boundary: Literal["fixed", "zero", "periodic"] = "fixed",
    device: Device | str | None = None,
    **more_values: object,
) -> dict[str, NDArray[np.float32]]:
    """Takes `steps` steps of a formula, and returns the fields that change as new arrays.

    Each name in the formula gets an array or a number, as a keyword. One that is called `steps`, `boundary` or
    `device` goes in `values`. The arrays are converted to float32, and are not changed.

    >>> stencil("u = u + rate * (u[-1] + u[1] - 2*u)", steps=100, u=start, rate=0.2)["u"]
    """
    from ._arrays import as_stencil_value

    if steps < 0:
        raise Error(f"cannot take {steps} steps")
    given = {name: as_stencil_value(name, value) for name, value in {**(values or {}), **more_values}.items()}
    return solve_stencil(device if isinstance(device, Device) else _open(device), text, steps, boundary, given)
