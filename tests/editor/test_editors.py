import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).parent
EDITORS = HERE.parents[1] / "editors"

SOURCE = """.kernel add
.args a: f32*
.vgpr i, x
    v_lshlrev_b32 i, 2, local_id_x  // bytes
    global_load_dword x, i, a offset:4
    v_add_f32 x, x, v9
.end_kernel
"""


@pytest.mark.skipif(shutil.which("nvim") is None, reason="Neovim is not installed")
def test_neovim(tmp_path):
    (tmp_path / "add.s").write_text(SOURCE.replace("v9", "x"))
    start = ["nvim", "--headless", "--clean", "-n", "--cmd", f"set runtimepath^={EDITORS / 'vim'}", "add.s"]
    environment = {**os.environ, "XDG_CACHE_HOME": str(tmp_path), "XDG_STATE_HOME": str(tmp_path)}
    subprocess.run([*start, "-S", HERE / "neovim.lua"], cwd=tmp_path, env=environment, check=True, timeout=120)
    seen = json.loads((tmp_path / "seen.json").read_text())
    assert seen.get("problem") is None
    assert seen["filetype"] == "gcn"
    assert seen["groups"] == ["gcnDirective", "gcnType", "gcnInstruction", "gcnNumber", "gcnBuiltin", "gcnComment"]
    assert "s_waitcnt vmcnt(0)  // inserted" in seen["hover"]
    assert seen["definition"] == {"line": 2, "character": 9}
    assert (seen["error"]["lnum"], seen["error"]["col"], seen["error"]["end_col"]) == (5, 4, 21)
    assert seen["is_mended"]


def scopes(line):
    """Each step takes the pattern that matches earliest, and the first of those, as TextMate does."""
    patterns = json.loads((EDITORS / "textmate/gcn.tmLanguage.json").read_text())["patterns"]
    found, at = {}, 0
    while True:
        matches = [(re.compile(each.get("match") or each["begin"]).search(line, at), each) for each in patterns]
        if not any(match for match, _ in matches):
            return found
        match, pattern = min((pair for pair in matches if pair[0]), key=lambda pair: pair[0].start())
        for group, scope in pattern.get("captures", {"0": pattern}).items():
            if match[int(group)]:
                found[match[int(group)]] = scope["name"].split(".")[-2]
        at = match.end()


def test_textmate_grammar():
    lines = SOURCE.splitlines()
    assert scopes(lines[1]) == {".args": "directive", "f32": "type"}
    assert scopes(lines[3]) == {
        "v_lshlrev_b32": "instruction",
        "2": "numeric",
        "local_id_x": "constant",
        "// bytes": "line",
    }
    assert scopes(lines[4]) == {"global_load_dword": "instruction", "offset:": "modifier", "4": "numeric"}
    assert scopes(".Lend: S_MOV_B32 m0, \\n") == {
        ".Lend:": "label",
        "S_MOV_B32": "instruction",
        "m0": "register",
        "\\n": "parameter",
    }
