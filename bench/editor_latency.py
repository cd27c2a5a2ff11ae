#!/usr/bin/env python3
"""Times `gcnkit lsp` as an editor sees it. Usage: bench/editor_latency.py FILE...

At 30 random instructions of each file it types a line, waits for the diagnostics, and asks each question. Beside the
time by the clock it gives the CPU time of the server, which holds on a busy machine too.
"""

import ctypes
import json
import random
import re
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path
from typing import Any


def measure(path: Path) -> dict[str, list[tuple[float, float]]]:
    server = subprocess.Popen(["gcnkit", "lsp"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert server.stdin and server.stdout
    requests, replies = server.stdin, server.stdout
    times = defaultdict(list)
    cpu_clock = ctypes.c_int()
    if error := ctypes.CDLL(None).clock_getcpuclockid(server.pid, ctypes.byref(cpu_clock)):
        raise OSError(error, "cannot read the server's CPU time")

    def exchange(label: str, method: str, params: dict[str, Any], **more: int) -> None:
        body = json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **more}).encode()
        start, cpu_start = time.perf_counter(), time.clock_gettime(cpu_clock.value)
        requests.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        requests.flush()
        length = int(replies.readline().split(b":")[1])
        replies.read(length + 2)
        times[label].append((time.perf_counter() - start, time.clock_gettime(cpu_clock.value) - cpu_start))

    text = path.read_text()
    document = {"uri": path.resolve().as_uri(), "version": 1}
    exchange("start", "initialize", {}, id=1)
    exchange("open", "textDocument/didOpen", {"textDocument": {**document, "languageId": "gcn", "text": text}})
    lines = text.split("\n")
    instructions = [number for number, line in enumerate(lines) if re.match(r"\s*v_", line)]
    for number in random.Random(1).choices(instructions, k=30):
        # The first edit is a whole instruction, the second spoils it, and the third takes it away.
        for label, end, typed in ("edit", 0, "s_nop 0\n"), ("faulty edit", 1, "s_no\n"), ("edit", 1, ""):
            span = {"start": {"line": number, "character": 0}, "end": {"line": number + end, "character": 0}}
            changes = [{"range": span, "text": typed}]
            exchange(label, "textDocument/didChange", {"textDocument": document, "contentChanges": changes})
        position = {"line": number, "character": lines[number].index("v_") + 2}
        for question in "hover", "definition", "completion":
            exchange(question, f"textDocument/{question}", {"textDocument": document, "position": position}, id=1)
    server.communicate()
    return times


for name in sys.argv[1:]:
    line_count = Path(name).read_text().count("\n")
    print(f"{name}, {line_count} lines: median and worst milliseconds, by the clock and of CPU")
    for label, each in measure(Path(name)).items():
        columns = (f"{1e3 * statistics.median(kind):9.1f} {1e3 * max(kind):7.1f}" for kind in zip(*each, strict=True))
        print(f"  {label:12}", *columns)
