"""Assembling, reports, stencils and the docs."""

import json
import re
import subprocess
import sys

import gcnkit
import numpy as np
import pytest
from conftest import ROOT


def test_code_goes_round(cpu):
    code = gcnkit.assemble((ROOT / "kernels/vector_add.s").read_text(), mcpu="gfx942")
    again = gcnkit.assemble(gcnkit.disassemble(bytes(code)))
    assert (again.target, again.kernels) == ("gfx942", ["vector_add"])
    total = np.zeros(4, np.float32)
    cpu.load(again).kernel()(np.ones(4, np.float32), np.ones(4, np.float32), total, 4, grid=4)
    assert total.tolist() == [2] * 4


def test_the_short_form_can_be_edited(cpu):
    text = gcnkit.disassemble(ROOT / "kernels/vector_add.s", short=True)
    assert ".args sum: f32* @ 0x10" in text
    kernel = cpu.load(gcnkit.assemble(text.replace("v_add_f32", "v_mul_f32"))).kernel()
    a = np.arange(4, dtype=np.float32)
    kernel(a, a, a, 4, grid=4)
    assert a.tolist() == [0, 1, 4, 9]


def test_the_model_times_and_profiles(cpu):
    path, count = ROOT / "kernels/vector_add.s", 1 << 14
    kernel = gcnkit.Device("model", mcpu="gfx942").load(path).kernel()
    a, total = np.ones(count, np.float32), np.zeros(count, np.float32)
    seconds = kernel(a, a, total, count, grid=count)
    assert (total == 2).all()
    profile = kernel.profile(a, a, total, count, grid=count)
    assert profile.card == "MI300X" and profile.seconds == pytest.approx(seconds, rel=0.2)
    assert "MI300X" in str(profile) and json.loads(profile.to_json())
    slowest = max(profile, key=lambda line: line.stall_cycles)
    assert max(slowest.stalls, key=slowest.stalls.get).endswith("memory")
    assert [line.executions for line in profile.lines if "v_add_f32" in line.instruction] == [count // 64]
    elsewhere = cpu.load(path).kernel().estimate(a, a, total, count, grid=count, timeline=True)
    assert elsewhere.card != profile.card and "<svg" in elsewhere.timeline_svg()


def test_errors_have_their_classes(cpu):
    with pytest.raises(gcnkit.SourceError, match=r"mine\.s:2:\d+: error"):
        gcnkit.assemble(".kernel k\nv_nonsense v0\n.end_kernel", name="mine.s")
    with pytest.raises(gcnkit.SourceError, match=r":1:\d+: error"):
        gcnkit.stencil("u = u +", steps=1, u=np.zeros(3), device=cpu)
    for call in lambda: gcnkit.Device("abacus"), lambda: cpu.load("missing.s"), lambda: cpu.load(b"\x7fELF?"):
        with pytest.raises(gcnkit.Error):
            call()


def test_a_warning_is_pythons():
    with pytest.warns(gcnkit.SourceWarning, match="s_waitcnt"):
        gcnkit.assemble(".kernel k\n.waits manual\nv_mov_b32 v1, 0\nds_read_b32 v2, v1\nv_mov_b32 v3, v2\n.end_kernel")


def test_opencl_prints_and_takes_lds(cpu, capsys):
    source = """kernel void k(local int* spare) {
                  spare[0] = ANSWER;
                  if (get_global_id(0) == 0) printf("%d of %d\\n", spare[0], (int)get_num_groups(0));
                }"""
    code = gcnkit.assemble(source, name="k.cl", defines={"ANSWER": 42})
    gcnkit.Device("cpu", compute_units=3).load(code).kernel()(gcnkit.Lds(30000), grid="max", group=64)
    assert capsys.readouterr().out == "42 of 6\n"


def test_what_a_kernel_printed_survives_its_fault(cpu, capsys):
    source = 'kernel void k(global int* p) { printf("before\\n"); p[1000] = 1; }'
    with pytest.raises(gcnkit.KernelError):
        cpu.load(gcnkit.assemble(source, name="k.cl")).kernel()(np.zeros(1, np.int32), grid=1)
    assert capsys.readouterr().out == "before\n"


def test_a_trace_has_lines_and_knows_shapes(add):
    a = np.arange(6, dtype=np.float32).reshape(2, 3)
    text = add.trace(a, a, np.empty_like(a), 6, grid=6, dump_at=[11], dump=["a[1]", "n"])
    assert text.splitlines()[1:] == ["  a[1] = {3.0, 4.0, 5.0}", "  n = 6"]


def test_reports_print(add):
    arguments = [np.ones(100, np.float32) for _ in range(3)] + [100]
    assert repr(add.check(*arguments, grid=256)).endswith("no findings")
    findings = add.check(*arguments[:3], 101, grid=256)
    assert findings[0].kind == "out-of-bounds"
    assert f"vector_add.s:{findings[0].line}: error: {findings[0].message}" in str(findings)
    assert "&#x27;a&#x27;" in findings._repr_html_()
    profile = add.profile(*arguments, grid=256)
    assert [(line.executions, line.active_lanes) for line in profile if "v_add_f32" in line.instruction] == [(4, 100)]
    assert re.search(r"v_add_f32.* 4 +25\.0", str(profile))
    assert profile._repr_html_().count("<tr>") == len(profile) + 1
    assert "v_add_f32" in add.trace(*arguments, grid=256, wave=1)
    assert "i = [0x104, 0x108]" in add.trace(
        *arguments, grid=256, dump_at=["vector_add.s:11 wave 1"], dump=["/x i"], lanes="1-2"
    )


def test_a_stencil_matches_numpy(device):
    start = np.random.default_rng(0).integers(0, 9, (37, 53))
    expected = start.astype(np.float32)
    for _ in range(5):
        expected = np.roll(expected, 1, 0) + 2 * np.roll(expected, -1, 1)
    fields = gcnkit.stencil(
        "u = u[-1,0] + steps * u[0,1]", {"steps": 2}, steps=5, boundary="periodic", device=device, u=start
    )
    assert list(fields) == ["u"]
    np.testing.assert_array_equal(fields["u"], expected)


def examples_of(page):
    return re.findall(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def test_the_manuals_examples_run(monkeypatch):
    monkeypatch.chdir(ROOT / "kernels")
    exec("\n".join(example for example in examples_of("python.md") if "Struct" not in example), {})  # noqa: S102


def test_the_page_on_testing_passes(tmp_path, monkeypatch):
    monkeypatch.setenv("TRITON_HOME", str(tmp_path))  # Its cache would remember the path of an earlier copy.
    monkeypatch.delenv("TRITON_CACHE_DIR", raising=False)
    pytest.importorskip("triton")
    (tmp_path / "test_page.py").write_text("\n\n".join(examples_of("testing.md")))
    run = subprocess.run(
        [sys.executable, "-m", "pytest", "-q"], cwd=tmp_path, capture_output=True, text=True, check=False
    )
    assert "5 passed" in run.stdout, run.stdout
