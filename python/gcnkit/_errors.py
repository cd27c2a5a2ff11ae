"""The exceptions and the warning. The C++ module raises them by name."""

import warnings


class Error(Exception):
    """A bad argument or file, a refused launch, or a missing device."""

    __module__ = "gcnkit"


class SourceError(Error):
    """The errors of a source or a formula, in a compiler's format."""

    __module__ = "gcnkit"


class KernelError(Error):
    """A kernel faulted, deadlocked or timed out."""

    __module__ = "gcnkit"


class SourceWarning(UserWarning):
    """A warning of the assembler, such as a missing wait."""

    __module__ = "gcnkit"


def warn(message: str) -> None:
    warnings.warn(message.rstrip(), SourceWarning, stacklevel=2)
