"""Assemble AMD GCN kernels, and run and check them on AMD, NVIDIA or the CPU.

>>> kernel = gcnkit.Device("cpu").load("vector_add.s").kernel()
>>> kernel(a, b, total, len(a), grid=256)
>>> print(kernel.check(a, b, total, len(a), grid=256))
no findings
"""

from ._core import (
    Buffer,
    Code,
    Device,
    Estimate,
    Finding,
    Kernel,
    Lds,
    LineEstimate,
    LineProfile,
    Module,
    Struct,
    assemble,
    disassemble,
)
from ._core import __version__ as __version__
from ._errors import Error, KernelError, SourceError, SourceWarning
from ._reports import Findings, Profile
from ._stencil import stencil

__all__ = [
    "Buffer",
    "Code",
    "Device",
    "Error",
    "Estimate",
    "Finding",
    "Findings",
    "Kernel",
    "KernelError",
    "Lds",
    "LineEstimate",
    "LineProfile",
    "Module",
    "Profile",
    "SourceError",
    "SourceWarning",
    "Struct",
    "assemble",
    "disassemble",
    "stencil",
]
