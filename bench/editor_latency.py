#!/usr/bin/env python3
"""Times `gcnkit lsp` as an editor sees it. Usage: bench/editor_latency.py FILE...

At 30 random instructions of each file it types a line, waits for the diagnostics, and asks each question.
"""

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


def measure(path: Path) -> dict[str, list[float]]:
    server = subprocess.Popen(["gcnkit", "lsp"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert server.stdin and server.stdout
    requests, replies = server.stdin, server.stdout
    times = defaultdict(list)

    def exchange(label: str, method: str, params: dict[str, Any], **more: int) -> None:
        body = json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **more}).encode()
        start = time.perf_counter()
        requests.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        requests.flush()
        length = int(replies.readline().split(b":")[1])
        replies.read(length + 2)
        times[label].append(1e3 * (time.perf_counter() - start))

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
    print(f"{name}, {Path(name).read_text().count(chr(10))} lines: median and worst milliseconds")
    for label, each in measure(Path(name)).items():
        print(f"  {label:12} {statistics.median(each):7.1f} {max(each):7.1f}")
