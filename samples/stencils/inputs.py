#!/usr/bin/env python3
"""Writes the arrays that the formulas beside this file start from, into the current folder. It needs NumPy."""

import numpy as np

height, width = 200, 320
y, x = np.mgrid[:height, :width]
random = np.random.default_rng(1)

# A hot ring, and a hot left edge that `fixed` keeps so.
np.save("plate.npy", (abs(np.hypot(y - 100, x - 190) - 55) < 9) | (x == 0))

np.save("seeds.npy", 0.5 * np.kron(random.random((height // 8, width // 8)) < 0.01, np.ones((8, 8))))

np.save("soup.npy", random.random((height, width)) < 0.3)

# Three layers in metres a second, for cells of 10 m and steps of 1 ms. The second boundary dips.
velocity = np.select([y < 60, y < 100 + x / 8], [1500, 2300], 3400)
inside = np.minimum(np.minimum(x, width - 1 - x), height - 1 - y)
np.save("layers.npy", velocity)
np.save("courant.npy", (velocity * 0.001 / 10) ** 2)
np.save("source.npy", (y == 5) & (x == 160))
np.save("keep.npy", np.exp(-0.06 * np.clip(1 - inside / 40, 0, 1) ** 2))
