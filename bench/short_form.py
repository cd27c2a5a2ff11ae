"""Tries `gcnkit dis --short` on any code objects: unchanged, edited, and with regions shuffled under `.waits auto`.

Usage: PYTHONPATH=build/python python bench/short_form.py FILE...

It reads the ELF files itself, and has its own model of the wait counters. Only wait states are judged by gcnkit, through
its warnings. `pip install --group bench` installs what it needs.
"""

import collections
import functools
import random
import re
import struct
import sys
import time
import warnings
from pathlib import Path
from typing import Any, NamedTuple

import gcnkit
import msgpack

PADDING = {0, 0xBF800000, 0xBF9F0000}  # zeros, s_nop 0 and s_code_end
DERIVED_KEYS = {".vgpr_count", ".sgpr_count", ".agpr_count", ".vgpr_spill_count", ".sgpr_spill_count"}
USUAL_KEYS = {".uses_dynamic_stack": False, ".max_flat_workgroup_size": 1024, ".args": []}
REGIONS_PER_FILE = 6
MARK = "s_sleep 77"  # where a walk starts; it counts as one wait state, in the original too

totals: collections.Counter[str] = collections.Counter()


class Kernel(NamedTuple):
    words: tuple[int, ...]
    descriptor: bytes
    metadata: dict[str, Any]


def kernels_of(elf: bytes) -> dict[str, Kernel]:
    table, count = struct.unpack_from("<Q", elf, 40)[0], struct.unpack_from("<H", elf, 60)[0]
    sections = [struct.unpack_from("<4xI8xQQQI", elf, table + 64 * i) for i in range(count)]
    contents = [elf[offset : offset + size] for _, _, offset, size, _ in sections]
    symbols, metadata = {}, {}
    for (kind, _, _, _, link), data in zip(sections, contents, strict=True):
        for name, section, address, size in struct.iter_unpack("<I2xHQQ", data if kind in (2, 11) else b""):
            if 0 < section < count:
                start = address - sections[section][1]
                symbols[contents[link][name : contents[link].index(0, name)].decode()] = section, start, size
        while kind == 7 and data:
            name_size, size, note = struct.unpack_from("<III", data)
            data = data[12 + (name_size + 3) // 4 * 4 :]
            if note == 32:
                metadata |= {each[".symbol"]: each for each in msgpack.unpackb(data[:size])["amdhsa.kernels"]}
            data = data[(size + 3) // 4 * 4 :]
    kernels = {}
    for name, (section, start, _) in symbols.items():
        if name.endswith(".kd"):
            text, entry, size = symbols[name[:-3]]
            code = contents[text][entry : entry + size if size else None]
            words = list(struct.unpack(f"<{len(code) // 4}I", code))
            while words[-1] in PADDING:
                words.pop()
            kernels[name[:-3]] = Kernel(tuple(words), contents[section][start : start + 64], metadata.get(name, {}))
    return kernels


def assembled(text: str) -> tuple[gcnkit.Code, collections.Counter[str]]:
    """Also counts the warnings by their text and instruction, but for reads that a shuffle put before their writes."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        code = gcnkit.assemble(text)
    texts = (re.sub(r"<source>:\d+", "", str(each.message)) for each in caught)
    return code, collections.Counter(each for each in texts if "no path to here writes it" not in each)


def lasting_facts(kernel: Kernel) -> dict[str, object]:
    """What must come back as it was: all but the counts of registers and the qualifiers of arguments."""
    lds, scratch, rsrc3, rsrc1, rest = struct.unpack("<II36xIIQ4x", kernel.descriptor)
    keys = {key: value for key, value in (USUAL_KEYS | kernel.metadata).items() if key not in DERIVED_KEYS}
    keys[".args"] = [(each[".offset"], each[".size"], each[".value_kind"]) for each in keys[".args"]]
    return keys | {"lds": lds, "scratch": scratch, "rsrc3": rsrc3 >> 6, "rsrc1": rsrc1 >> 10, "rest": rest}


def compare(before: dict[str, Kernel], after: dict[str, Kernel]) -> None:
    assert before.keys() == after.keys(), "the kernels differ"
    for name, old in before.items():
        new = after[name]
        assert len(old.words) == len(new.words), f"{name} has another length"
        for at in [at for at, word in enumerate(old.words) if word != new.words[at]]:
            follows_getpc = any(word & 0xFF80FFFF in (0xBE801C00, 0xBE801F00) for word in old.words[at - 2 : at - 1])
            assert follows_getpc, f"{name} differs at byte {4 * at}"
            totals["distances to data that moved"] += 1
        old_facts, new_facts = lasting_facts(old), lasting_facts(new)
        changed = {key: (value, new_facts.get(key)) for key, value in old_facts.items() if new_facts.get(key) != value}
        assert not changed, f"{name}: {changed}"
        totals["kernels that came back"] += 1


def edit(text: str, before: dict[str, Kernel]) -> None:
    """Each kernel gets the last VGPR, a late SGPR, another argument and more LDS."""
    header = ".args added: u64\n.lds more: u32[4]\n.waits manual\n  v_mov_b32 v255, 0\n  s_mov_b32 s93, 0\n"
    parts = text.split("\n.kernel ")
    is_unified = re.search("gfx9(0a|42|50)", parts[0]) is not None
    for index, part in enumerate(parts[1:], 1):
        old = before[part[: part.index("\n")]]
        # A kernel that is at a limit cannot take that part of the edit.
        lacks = [".args"] * (".metadata off" in part) + [".lds"] * (old.metadata[".group_segment_fixed_size"] >= 32752)
        lines = [line for line in header.splitlines(True) if not line.startswith(tuple(lacks))]
        unbound = re.sub(r"\n\.(group|lds dynamic_lds:) .*", "", part)
        parts[index] = unbound.replace(".waits manual\n", "".join(lines), 1)
    for name, new in kernels_of(bytes(assembled("\n.kernel ".join(parts))[0])).items():
        lds, size, rsrc1 = struct.unpack("<I4xI36xI12x", new.descriptor)
        old, keys = before[name].metadata, new.metadata
        assert 256 <= keys[".vgpr_count"] <= ((rsrc1 & 63) + 1) * (8 if is_unified else 4), f"VGPRs of {name}"
        assert 94 <= keys[".sgpr_count"] <= ((rsrc1 >> 6 & 15) + 1) * 8, f"SGPRs of {name}"
        assert keys[".max_flat_workgroup_size"] <= (512 if is_unified else 256), f"workgroup of {name}"
        assert keys[".args"][-1][".offset"] + 8 <= size == keys[".kernarg_segment_size"], f"arguments of {name}"
        old_lds = old[".group_segment_fixed_size"]
        assert old_lds + (16 if old_lds < 32752 else 0) <= lds == keys[".group_segment_fixed_size"], f"LDS of {name}"
        totals["kernels that followed an edit"] += 1


class Step(NamedTuple):
    queue: str | None
    loaded: frozenset[str]
    used: frozenset[str]
    touches_lds: bool


def registers_in(text: str) -> frozenset[str]:
    ranges = re.findall(r"\b([vsa])(?:(\d+)\b|\[(\d+):(\d+)\])", text)
    return frozenset(f"{kind}{i}" for kind, one, a, b in ranges for i in range(int(one or a), int(one or b) + 1))


@functools.cache
def step_of(line: str) -> Step:
    name, _, operands = line.partition(" ")
    queues = {
        "s_load|s_buffer_load": "scalar",
        "ds_": "lds",
        "(t?buffer|global|scratch|flat)_(load|store|atomic)": "vm",
    }
    queue = next((queue for pattern, queue in queues.items() if re.match(pattern, name)), None)
    fills_lds = "_lds_" in name or operands.endswith(" lds")
    if not queue or fills_lds or not re.search("load|read|rtn|permute|swizzle", name):
        return Step(queue, frozenset(), registers_in(operands), queue == "lds" or fills_lds)
    result, _, sources = operands.partition(",")
    return Step(queue, registers_in(result), registers_in(sources), queue == "lds")


class Walker:
    """Follows paths through a listing. Each operation ends as late as the waits let it."""

    def __init__(self, code: gcnkit.Code) -> None:
        listing = gcnkit.disassemble(code).partition("\n.amdgpu_metadata")[0]
        self.lines = [line.partition("//")[0].strip() for line in listing.splitlines()]
        self.labels = {line[:-1]: at for at, line in enumerate(self.lines) if line.endswith(":")}
        self.marks = [at for at, line in enumerate(self.lines) if line == MARK]
        self.most = {"vm": 63 if "gfx9" in code.target else 15, "lds": 15, "scalar": 1000}

    def faults(self, mark: int, seed: int) -> set[tuple[object, ...]]:
        """Returns the uses of a register that is still loading, and the accesses to LDS that pass a barrier."""
        choices, at, barriers = random.Random(seed), self.marks[mark], 0
        pending: dict[str, collections.deque[str]] = {q: collections.deque(maxlen=n) for q, n in self.most.items()}
        found: set[tuple[object, ...]] = set()
        left = 600
        while left > 0 and not re.match("s_endpgm|s_setpc|s_swappc|s_call", line := self.lines[at]):
            at += 1
            if line.startswith("s_waitcnt"):
                for counter, count in re.findall(r"(vm|lgkm)cnt\((\d+)\)", line):
                    queue = pending["vm" if counter == "vm" else "lds"]
                    while len(queue) > int(count):
                        queue.popleft()
                    if (counter, count) == ("lgkm", "0"):
                        pending["scalar"].clear()
            if not line or line.startswith(("s_waitcnt", "s_nop", "s_mov_b64 vcc, vcc", ".")) or line.endswith(":"):
                continue
            left -= 1
            if line.startswith("s_branch") or (line.startswith("s_cbranch") and choices.random() < 0.3):
                at = self.labels[line.split()[1]]
            barriers += line == "s_barrier"
            step = step_of(line)
            for name, operations in pending.items():
                held = step.used if step.queue == name != "scalar" else step.used | step.loaded
                for each in operations:
                    if not held.isdisjoint(step_of(each).loaded):
                        found.add((line, each))
                    if line == "s_barrier" and step_of(each).touches_lds:
                        found.add((barriers, each))
            if step.queue:
                pending[step.queue].append(line)
        return found


def shuffle_regions(text: str, chance: random.Random) -> None:
    lines = text.splitlines()
    fixed = re.compile(r"(?!  [a-z])|  s_(c?branch|barrier|endpgm|\w+pc|call|set_gpr|addc|subb)|.*(@|\.L)")
    in_kernel, starts = False, []
    for at, line in enumerate(lines):
        in_kernel = line == ".waits manual" or (in_kernel and line != ".end_kernel")
        if in_kernel and step_of(line.strip()).queue and not any(map(fixed.match, lines[at : at + 8])):
            starts.append(at)
    for first in chance.sample(starts, min(len(starts), REGIONS_PER_FILE)):
        end = next(at for at in range(first, first + 25) if at == first + 24 or fixed.match(lines[at]))
        lead = next(at for at in range(first, -1, -1) if at == first - 100 or fixed.match(lines[at - 1]))
        moved = [line for line in lines[first:end] if not line.startswith(("  s_waitcnt", "  s_nop"))]
        chance.shuffle(moved)
        versions = lines[first:end], moved, [".waits auto", *moved, ".waits manual"]
        old, by_hand, mended = (
            assembled("\n".join([*lines[:lead], MARK, *lines[lead:first], *each, *lines[end:]])) for each in versions
        )
        known = set().union(*map(functools.partial(Walker(old[0]).faults, 0), range(3)))
        broken, left = (
            set().union(*map(functools.partial(Walker(code).faults, 0), range(3))) - known
            for code, _ in (by_hand, mended)
        )
        assert not left, f"the region at line {first + 1} is unsafe: {sorted(map(str, left))[:3]}"
        assert mended[1].total() <= old[1].total(), f"the region at line {first + 1} draws {mended[1] - old[1]}"
        totals["regions that were safe under .waits auto"] += 1
        totals["of those, unsafe without it"] += bool(broken) or by_hand[1].total() > old[1].total()


def main() -> None:
    for path in map(Path, sys.argv[1:]):
        try:
            before = kernels_of(path.read_bytes())
            start = time.process_time()
            text = gcnkit.disassemble(path, short=True)
            again, _ = assembled(text)
            totals["CPU milliseconds there and back"] += round(1e3 * (time.process_time() - start))
            totals["instructions"] += len(re.findall(r"^  ([a-z]|\.inst)", text, re.MULTILINE))
            compare(before, kernels_of(bytes(again)))
            edit(text, before)
            shuffle_regions(text, random.Random(path.name))
        except (AssertionError, gcnkit.Error) as error:
            print(f"{path}: {str(error)[:600]}", flush=True)
            totals["FILES THAT FAILED"] += 1
    for name, total in totals.items():
        print(f"{total:>10,} {name}")
    sys.exit(totals["FILES THAT FAILED"] != 0)


main()
