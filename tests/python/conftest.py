from pathlib import Path

import gcnkit
import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="session", params=["cpu", "cuda"])
def device(request):
    try:
        return gcnkit.Device(request.param)
    except gcnkit.Error as error:
        pytest.skip(str(error))


@pytest.fixture(scope="session")
def cpu():
    return gcnkit.Device("cpu")


@pytest.fixture(scope="session")
def add(device):
    return device.load(ROOT / "kernels/vector_add.s").kernel()


@pytest.fixture(scope="session")
def kernels(device):
    return device.load(Path(__file__).with_name("kernels.s")).kernel
