"""Conjugate gradients in SciPy, beside two arrays of one size: a table that each step reads, and an unused archive."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import cg

SIDE = 700


def laplacian() -> sparse.csr_matrix:
    line = sparse.diags([-1.0, 2.0, -1.0], [-1, 0, 1], shape=(SIDE, SIDE))
    return sparse.kronsum(line, line, format="csr")


def random_values(seed: int) -> np.ndarray:
    return np.random.default_rng(seed).random(5 * SIDE * SIDE)


matrix = laplacian()
archive = random_values(0)
table = random_values(1)
sums = []
solution, _ = cg(matrix, np.ones(SIDE * SIDE), maxiter=500, callback=lambda _: sums.append(table.sum()))
print(solution.sum(), sum(sums))
