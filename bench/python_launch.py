"""Times a launch from Python beside the same one from C++, large arrays, and the import.

Usage: PYTHONPATH=build/python python bench/python_launch.py cpu|cuda [BUILD/bin/gcnkit-bench-launch]
"""

import importlib.util
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import gcnkit
import numpy as np

ROOT = Path(__file__).parents[1]
SOURCE = ROOT / "kernels/vector_add.s"


def best_microseconds(call: Callable[[], object], batch: int) -> float:
    """Returns the mean of the best of nine batches."""

    def mean() -> float:
        start = time.perf_counter()
        for _ in range(batch):
            call()
        return 1e6 * (time.perf_counter() - start) / batch

    return min(mean() for _ in range(9))


def time_launches(device: gcnkit.Device, count: int, batch: int) -> None:
    kernel = device.load(SOURCE).kernel()
    kinds: dict[str, Callable[[], object]] = {
        "Buffer": lambda: device.upload(np.ones(count, np.float32)),
        "NumPy": lambda: np.ones(count, np.float32),
    }
    if importlib.util.find_spec("torch"):
        kinds["PyTorch"] = lambda: importlib.import_module("torch").ones(count, device=device.kind)
    if device.kind == "cuda" and importlib.util.find_spec("cupy"):
        kinds["CuPy"] = lambda: importlib.import_module("cupy").asarray(np.ones(count, np.float32))
    for name, make in kinds.items():
        a, b, total = make(), make(), make()
        copies = name == "NumPy" and device.kind != "cpu"
        launches = batch // 20 if copies else batch
        taken = best_microseconds(lambda: kernel(a, b, total, count, grid=count), launches)  # noqa: B023
        print(f"{count:>10} {name:<8} {taken:12.1f} us", flush=True)


def main() -> None:
    kind, program = sys.argv[1], sys.argv[2] if len(sys.argv) > 2 else ROOT / "build/bin/gcnkit-bench-launch"
    for count, batch in (256, 500), (1 << 24, 20):
        subprocess.run([program, kind, SOURCE, str(count), str(batch)], check=True)
        time_launches(gcnkit.Device(kind), count, batch)
    timed_import = "import time; start = time.perf_counter(); import gcnkit; print(time.perf_counter() - start)"
    seconds = min(float(subprocess.check_output([sys.executable, "-c", timed_import])) for _ in range(5))
    print(f"import gcnkit: {1e3 * seconds:.1f} ms")


main()
