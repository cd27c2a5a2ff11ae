"""The commands that a wheel installs. Each becomes the real program, which lies in the package."""

import os
import signal
import sys


def _become(name: str) -> None:
    # Python ignores these, and a program would inherit that.
    for ignored in signal.SIGPIPE, signal.SIGXFSZ:
        signal.signal(ignored, signal.SIG_DFL)
    os.execv(os.path.join(os.path.dirname(__file__), "bin", name), [name, *sys.argv[1:]])


def gcnkit() -> None:
    _become("gcnkit")


def gcnkit_wave() -> None:
    _become("gcnkit-wave")
