"""Threads, Ctrl-C, leaks and the end of the process."""

import gc
import itertools
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import gcnkit
import numpy as np
import pytest

KERNELS = Path(__file__).with_name("kernels.s")


def interrupt_after(seconds):
    threading.Timer(seconds, os.kill, (os.getpid(), signal.SIGINT)).start()


@pytest.mark.parametrize("how", ["__call__", "check", "profile"])
def test_ctrl_c_cancels_a_kernel(kernels, how):
    count = np.zeros(1, np.uint32)
    interrupt_after(1)  # The timer's thread can run only if the GIL is released.
    started = time.monotonic()
    with pytest.raises(KeyboardInterrupt):
        getattr(kernels("spin"), how)(count, grid=64, timeout=30)
    assert time.monotonic() - started < 20
    out = np.zeros(64, np.uint32)
    kernels("copy")(out, np.ones_like(out), 0, grid=64)
    assert out.all()


def test_ctrl_c_cancels_a_stencil(cpu):
    interrupt_after(2)
    with pytest.raises(KeyboardInterrupt):
        gcnkit.stencil("u = u[1] + 1", steps=10**12, device=cpu, u=np.zeros(1000))


def test_a_timeout_is_a_kernel_error(kernels):
    with pytest.raises(gcnkit.KernelError, match="timed out"):
        kernels("spin")(np.zeros(1, np.uint32), grid=64, timeout=0.2)


def test_threads_share_a_kernel(add):
    def count_to(limit, total):
        for _ in range(limit):
            add(total, np.ones(64, np.float32), total, 64, grid=64)

    totals = np.zeros((4, 64), np.float32)
    threads = [threading.Thread(target=count_to, args=(200 + i, totals[i])) for i in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert totals.min(axis=1).tolist() == [200, 201, 202, 203]


def resident_bytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def test_launches_leak_nothing(cpu):
    copy = cpu.load(KERNELS).kernel("copy")
    out, source = np.zeros(64, np.uint32), cpu.zeros(64)
    copy(out, source, 0, grid=64)
    before = resident_bytes(), sys.getrefcount(out), sys.getrefcount(source)
    for _ in range(100_000):
        copy(out, source, 0, grid=64)
    assert resident_bytes() - before[0] < 1 << 20
    assert (sys.getrefcount(out), sys.getrefcount(source)) == before[1:]


@pytest.mark.parametrize("order", list(itertools.permutations(["device", "module", "whole"])))
def test_objects_may_be_dropped_in_any_order(order):
    held = {"device": gcnkit.Device("cpu")}
    held |= {"module": held["device"].load(KERNELS), "whole": held["device"].zeros(128, np.uint32)}
    kernel, view = held["module"].kernel("copy"), held["whole"][64:]
    for number, name in enumerate(order):
        del held[name]
        gc.collect()
        kernel(view, np.full(64, number, np.uint32), 0, grid=64)
        assert (view.numpy() == number).all()


def test_the_process_may_end_while_a_thread_launches(device):
    program = f"""
import gcnkit, threading, time
device = gcnkit.Device({device.kind!r})
kernel, buffer = device.load({str(KERNELS)!r}).kernel("copy"), device.zeros(64)
kernel(buffer, buffer, 0, grid=64)
def launch():
    while True:
        kernel(buffer, buffer, 0, grid=64)
threading.Thread(target=launch, daemon=True).start()
time.sleep(0.1)
"""
    run = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=60, check=False)
    assert (run.returncode, run.stderr) == (0, "")


def test_a_forked_child_never_waits_for_its_parents_threads():
    program = f"""
import gcnkit, numpy as np, os, pytest, signal
def load():
    return gcnkit.Device("cpu", threads=2).load({str(KERNELS)!r}).kernel("copy")
def use(kernel):
    out = np.zeros(1 << 18, np.uint32)
    kernel(out, out + 1, 0, grid=len(out))
    assert out.all() and gcnkit.stencil("u = u + 1", steps=2, device="cpu", u=out)["u"].min() == 3
used, unused = load(), load()
use(used)
if os.fork() == 0:
    signal.alarm(50)
    with pytest.raises(gcnkit.Error, match="before the process forked"):
        use(used)
    del used
    use(unused)
    use(load())
else:
    assert os.wait()[1] == 0
    use(used)
"""
    subprocess.run([sys.executable, "-c", program], timeout=60, check=True)


def test_importing_does_not_import_numpy():
    subprocess.run([sys.executable, "-c", "import gcnkit, sys; assert 'numpy' not in sys.modules"], check=True)
