"""A NumPy stencil. Each temporary has 46 MB, above the 32 MiB up to which glibc keeps freed blocks."""

import numpy as np

u = np.random.default_rng(0).random((2400, 2400))
for _ in range(30):
    u = u + 0.1 * (np.roll(u, 1, 0) + np.roll(u, -1, 0) + np.roll(u, 1, 1) + np.roll(u, -1, 1) - 4 * u)
print(u.sum())
