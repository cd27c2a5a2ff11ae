"""PyTorch's tensors on every device. They come through DLPack's C exchange API where PyTorch has it."""

import gcnkit
import pytest

torch = pytest.importorskip("torch")


def test_a_tensor_is_written_in_place(device, add):
    a = torch.arange(300.0, device=device.kind)
    total = torch.nn.Parameter(torch.zeros_like(a), requires_grad=False)
    for first in 0, 7, 7, 100:
        total.zero_()
        add(a[first:], a[first:], total[first:], 300 - first, grid=300)
        assert total[:first].count_nonzero() == 0 and torch.equal(total[first:], 2 * a[first:])
    add(a[:0], a[:0], torch.zeros(0, device=device.kind), 0, grid=1)


def test_what_cannot_be_shared_is_refused(device, add):
    a = torch.zeros(16, 16, device=device.kind)
    for bad, message in (
        (a.T, "strided"),
        (a.double(), "float64"),
        (a.clone().requires_grad_(), "detach"),
        (a.cfloat().conj(), "conjugate"),
        (a.cfloat()[0, :1].conj().imag, "negated"),
        (a.to_sparse(), "layout"),
        (a.to("meta"), "meta"),
    ):
        with pytest.raises(gcnkit.Error, match=message):
            add(a, a, bad, 256, grid=256)


def test_a_stencil_converts_tensors(device):
    start = torch.arange(9.0, device=device.kind, requires_grad=True).bfloat16()[::2]
    fields = gcnkit.stencil("u = u[-1]", steps=2, boundary="periodic", device=device, u=start)
    assert fields["u"].tolist() == [6, 8, 0, 2, 4]
