"""A matrix product and attention in Triton, which bench/matrix/run compiles both for AMD and for NVIDIA."""

import triton
import triton.language as tl


@triton.jit
def product(a, b, c, n, ROWS: tl.constexpr, COLUMNS: tl.constexpr, DEPTH: tl.constexpr):
    rows = tl.program_id(0) * ROWS + tl.arange(0, ROWS)[:, None]
    columns = tl.program_id(1) * COLUMNS + tl.arange(0, COLUMNS)[None, :]
    ks = tl.arange(0, DEPTH)
    a += rows * n + ks[None, :]
    b += ks[:, None] * n + columns
    sums = tl.zeros((ROWS, COLUMNS), tl.float32)
    for k in range(0, n, DEPTH):
        left = tl.load(a, mask=(rows < n) & (ks[None, :] < n - k), other=0.0)
        right = tl.load(b, mask=(ks[:, None] < n - k) & (columns < n), other=0.0)
        sums = tl.dot(left, right, sums)
        a += DEPTH
        b += DEPTH * n
    tl.store(c + rows * n + columns, sums.to(tl.float16), mask=(rows < n) & (columns < n))


@triton.jit
def attention(q, k, v, out, n, QUERIES: tl.constexpr, KEYS: tl.constexpr, WIDTH: tl.constexpr):
    head = tl.program_id(1) * n * WIDTH
    keys, features = tl.arange(0, KEYS), tl.arange(0, WIDTH)
    own = head + (tl.program_id(0) * QUERIES + tl.arange(0, QUERIES))[:, None] * WIDTH + features[None, :]
    queries = tl.load(q + own)
    highest = tl.full((QUERIES,), float("-inf"), tl.float32)
    total = tl.zeros((QUERIES,), tl.float32)
    sums = tl.zeros((QUERIES, WIDTH), tl.float32)
    for first in range(0, n, KEYS):
        scores = tl.dot(queries, tl.load(k + head + (first + keys)[None, :] * WIDTH + features[:, None]))
        scores *= 1.44269504 / WIDTH**0.5
        higher = tl.maximum(highest, tl.max(scores, 1))
        weights, shrink = tl.exp2(scores - higher[:, None]), tl.exp2(highest - higher)
        total = total * shrink + tl.sum(weights, 1)
        highest = higher
        values = tl.load(v + head + (first + keys)[:, None] * WIDTH + features[None, :])
        sums = tl.dot(weights.to(tl.float16), values, sums * shrink[:, None])
    tl.store(out + own, (sums / total[:, None]).to(tl.float16))
