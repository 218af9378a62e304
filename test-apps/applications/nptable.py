"""NumPy reads two large tables that never change, at random and in order."""

import numpy as np

rng = np.random.default_rng(0)
grid = np.sort(rng.random(2_000_000))
values = rng.random(grid.size)
total = 0.0
for _ in range(100):
    points = np.searchsorted(grid, rng.random(50_000)).clip(max=grid.size - 1)
    total += float(values.take(points).sum() + (grid * values).sum())
print(total)
