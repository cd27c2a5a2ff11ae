"""Arrays, numbers and structs as arguments, and buffers."""

import array
import ctypes
import struct

import gcnkit
import ml_dtypes
import numpy as np
import pytest


class OnlyDlpack:
    def __init__(self, values):
        self.__dlpack__ = values.__dlpack__
        self.__dlpack_device__ = values.__dlpack_device__


def floats(count):
    return np.random.default_rng(count).random(count, np.float32)


@pytest.mark.parametrize("first", [0, 1, 3, 64])
def test_a_slice_is_written_in_place_and_nothing_around_it(add, first):
    a, b, whole = floats(1000)[first:], floats(1001)[first + 1 :], np.zeros(1100, np.float32)
    add(a, b, whole[first:1000], len(a), grid=len(a))
    np.testing.assert_array_equal(whole, np.concatenate([np.zeros(first), a + b, np.zeros(100)]))


@pytest.mark.parametrize("shift", [-1, 1])
def test_a_slice_has_its_own_bounds(kernels, shift):
    with pytest.raises(gcnkit.KernelError, match="a buffer of 256 bytes"):
        kernels("copy")(np.zeros(64, np.uint32), floats(100)[5:69], shift, grid=64)


def test_overlapping_arrays_share_their_memory(add):
    values = floats(512)
    expected = np.concatenate([values[:256] + values[256:], values[256:]])
    add(values, values[256:], values[:256], 256, grid=256)
    np.testing.assert_array_equal(values, expected)


def test_the_checker_sees_a_race_between_overlapping_arrays(kernels):
    values = floats(129)
    assert [finding.kind for finding in kernels("copy").check(values[1:], values[:-1], 0, grid=128)] == ["race-global"]


@pytest.mark.parametrize(
    "dtype", [np.float16, np.complex64, np.bool_, ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fnuz, "u2,u2"]
)
def test_bytes_take_any_type(kernels, dtype):
    source = np.random.default_rng(1).integers(0, 2, 256, np.uint8).view(dtype)
    out = np.zeros_like(source)
    kernels("copy")(out, source, 0, grid=64)
    assert out.tobytes() == source.tobytes()


def test_any_producer_serves(kernels):
    source = np.arange(64, dtype=np.uint32)
    for out in bytearray(256), array.array("I", bytes(256)), (ctypes.c_uint32 * 64)():
        kernels("copy")(out, OnlyDlpack(source), 0, grid=64)
        assert bytes(out) == source.tobytes()
    out = np.zeros_like(source)
    kernels("copy")(OnlyDlpack(out), source.tobytes(), 0, grid=64)
    np.testing.assert_array_equal(out, source)


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (np.zeros(8), "holds float64, but the kernel declares f32"),
        (np.zeros(8, np.int32), "holds int32"),
        (np.zeros(32, np.uint8), "holds uint8"),
        (np.zeros(16, ml_dtypes.bfloat16), "holds bfloat16"),
        (np.zeros(16, np.float32)[::2], "is a strided view"),
        (np.zeros(8, np.float32)[::-1], "is a strided view"),
        (np.zeros((2, 4), np.float32).T, "is a strided view"),
        (np.broadcast_to(np.float32(1), 8), "is a strided view"),
        (np.zeros(8, ">f4"), "wrong order"),
        (np.zeros(8, object), "Python objects"),
        ([0.0] * 8, "is a list"),
        (7, "is a number"),
    ],
)
def test_what_would_need_a_copy_is_refused(add, bad, message):
    with pytest.raises(gcnkit.Error, match=rf"argument 2 \('sum'\) of kernel 'vector_add' .*{message}"):
        add(floats(8), floats(8), bad, 8, grid=8)


def test_a_read_only_array_can_be_read_but_not_written(add):
    fixed, total = floats(256), np.zeros(256, np.float32)
    fixed.flags.writeable = False
    add(fixed, fixed, total, 256, grid=256)
    np.testing.assert_array_equal(total, 2 * floats(256))
    with pytest.raises(gcnkit.KernelError, match="read-only"):
        add(total, total, fixed, 256, grid=256)
    np.testing.assert_array_equal(fixed, floats(256))


def test_numbers_take_the_declared_types(kernels):
    out = np.zeros(16, np.uint32)
    values = (2**32 - 1, -5, 3, True, 0.1, 2**64 - 1, np.uint8(7), np.int64(8), 9, 10)
    kernels("show")(out, *values, grid=16)
    assert out.tobytes() == struct.pack("<IifId5Q", *values)


@pytest.mark.parametrize(("position", "value"), [(0, -1), (0, 2**32), (0, 1.5), (1, 2**31), (2, 1e39), (5, 2**64)])
def test_a_number_that_would_change_is_refused(kernels, position, value):
    values = [value if i == position else 0 for i in range(10)]
    with pytest.raises(gcnkit.Error, match=f"argument {position + 1} "):
        kernels("show")(np.zeros(16, np.uint32), *values, grid=16)


def test_a_struct_is_laid_out_as_c_does(kernels):
    out = np.zeros(16, np.uint32)
    kernels("show")(gcnkit.Struct([out, np.uint8(1), np.int16(-2), 3.0, -4, np.float64(5), None]), grid=16)
    assert out.tobytes() == struct.pack("@BhfidQ32x", 1, -2, 3.0, -4, 5.0, 0)
    kernels("show")(gcnkit.Struct({"out": out, "n": 7, "scale": 0.5}, align=16), grid=16)
    assert out.tobytes() == struct.pack("<8xI12xf36x", 7, 0.5)
    with pytest.raises(gcnkit.Error, match="member 'n' of argument 0"):
        kernels("show")(gcnkit.Struct({"out": out, "n": 2**40}), grid=16)


def test_buffers_stay_on_the_device(device, add):
    rows = floats(600).reshape(3, 200)
    buffer, spare = device.upload(rows), device.zeros((3, 200))
    add(buffer[:1], buffer[1:2], buffer[-1:], 200, grid=200)
    spare.write(buffer)
    spare[:1].write(np.ones((1, 200), np.float32))
    np.testing.assert_array_equal(spare.numpy(), [np.ones(200), rows[1], rows[0] + rows[1]])
    assert (spare.shape, spare.dtype, spare.nbytes) == ((3, 200), "float32", 2400)
    with pytest.raises(gcnkit.Error, match="cannot write float64"):
        spare.write(np.zeros((3, 200)))
    with pytest.raises(gcnkit.Error, match="overlap"):
        spare[:2].write(spare[1:])


def test_a_buffer_keeps_a_narrow_type(device):
    values = np.array([1.5, -2], ml_dtypes.bfloat16)
    assert device.upload(values).numpy().tolist() == [1.5, -2]
    assert device.zeros(3, ml_dtypes.float8_e5m2).nbytes == 3


def test_a_shared_buffer_outlives_its_owner():
    shared = np.from_dlpack(gcnkit.Device("cpu").upload(floats(100))[10:])
    np.testing.assert_array_equal(shared, floats(100)[10:])
