"""Conjugate gradients in SciPy, beside two arrays of one size: a table that each step reads, and an unused archive."""

import sys

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import cg

SIDE = 700
STEPS = int(sys.argv[1]) if len(sys.argv) > 1 else 500


def laplacian() -> sparse.csr_matrix:
    line = sparse.diags([-1.0, 2.0, -1.0], [-1, 0, 1], shape=(SIDE, SIDE))
    return sparse.kronsum(line, line, format="csr")


def random_values(seed: int) -> np.ndarray:
    return np.random.default_rng(seed).random(5 * SIDE * SIDE)


matrix = laplacian()
archive = random_values(0)
table = random_values(1)
sums = []
solution, _ = cg(matrix, np.ones(SIDE * SIDE), maxiter=STEPS, callback=lambda _: sums.append(table.sum()))
print(solution.sum(), sum(sums))
