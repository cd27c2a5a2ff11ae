"""PyTorch's and CuPy's arrays on an NVIDIA GPU."""

import gcnkit
import numpy as np
import pytest

torch = pytest.importorskip("torch")


@pytest.fixture(autouse=True)
def on_cuda(device):
    if device.kind != "cuda":
        pytest.skip("this is about cuda")


@pytest.mark.parametrize("first", [0, 1, 2, 63])
def test_a_tensor_is_used_in_place_within_its_bounds(add, kernels, first):
    a, whole = torch.rand(1000, device="cuda"), torch.zeros(1100, device="cuda")
    add(a[first:], a[first:], whole[first:1000], 1000 - first, grid=1000)
    assert torch.equal(whole[first:1000], 2 * a[first:])
    assert whole[:first].count_nonzero() + whole[1000:].count_nonzero() == 0
    for shift in -1, 1:
        with pytest.raises(gcnkit.KernelError, match="a buffer of 256 bytes"):
            kernels("copy")(whole, a[first + 1 : first + 65], shift, grid=64)


@pytest.mark.parametrize("dtype", ["bfloat16", "float8_e4m3fn", "float8_e4m3fnuz", "float8_e5m2"])
def test_narrow_floats(kernels, dtype):
    source = torch.rand(256, device="cuda").to(getattr(torch, dtype))
    out = torch.zeros_like(source)
    kernels("copy")(out, source, 0, grid=source.nbytes // 4)
    assert torch.equal(out.float(), source.float())


@pytest.mark.parametrize("on_default_stream", [True, False])
def test_a_launch_follows_the_frameworks_stream(add, on_default_stream):
    with torch.cuda.stream(torch.cuda.default_stream() if on_default_stream else torch.cuda.Stream()):
        a, total = torch.zeros(256, device="cuda"), torch.zeros(256, device="cuda")
        add(a, a, total, 256, grid=256)  # compiles it, which would hide a race
        torch.cuda._sleep(200_000_000)
        a.fill_(3)
        add(a, a, total, 256, grid=256)
        assert total.sum().item() == 6 * 256


def test_bounds_follow_what_is_borrowed(kernels):
    """A launch that borrows the last one's memory sends no table, and one that borrows less must."""
    source, out = torch.arange(128.0, device="cuda"), torch.zeros(64, device="cuda")
    for _ in range(2):
        kernels("copy")(out, source, 64, grid=64)
        assert torch.equal(out, source[64:])
    with pytest.raises(gcnkit.KernelError, match="a buffer of 256 bytes"):
        kernels("copy")(out, source[:64], 64, grid=64)


def test_buffers_and_tensors_convert_without_a_copy(device, add):
    buffer = device.upload(torch.arange(256.0, device="cuda"))
    shared = torch.from_dlpack(buffer)
    add(buffer, buffer, buffer, 256, grid=256)
    assert torch.equal(shared.cpu(), 2 * torch.arange(256.0))


def test_a_tensor_on_the_gpu_is_refused_by_the_checker(add):
    a = torch.zeros(16, 16, device="cuda")
    with pytest.raises(gcnkit.Error, match="is on 'cuda', but the device is 'cpu'"):
        add.check(a, a, a, 256, grid=256)


@pytest.mark.parametrize("on_default_stream", [True, False])
def test_a_launch_follows_cupys_stream(add, on_default_stream):
    cupy = pytest.importorskip("cupy")
    with cupy.cuda.Stream(null=on_default_stream, non_blocking=not on_default_stream) as stream:
        a, total, late = (cupy.asarray(np.full(256, value, np.float32)) for value in (0, 0, 3))
        add(a, a, total, 256, grid=256)
        with torch.cuda.stream(
            torch.cuda.default_stream() if on_default_stream else torch.cuda.ExternalStream(stream.ptr)
        ):
            torch.cuda._sleep(200_000_000)
        a.data.copy_from_device_async(late.data, late.nbytes, stream)
        add(a, a, total, 256, grid=256)
        assert (total.get() == 6).all()
