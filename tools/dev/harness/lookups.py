"""The test app xs-lookup as a subject for replication."""

from harness.commands import words
from harness.paths import TEST_BIN

METHODS = ("nuclide", "unionized", "hash", "multipole")

# Selects what any method's library allocates, and not the tally.
TABLES: dict[str, object] = {"name": "tables", "function": ["xs::make_*_grid", "xs::make_multipole"]}


def lookups(method: str, size: str, batches: int, *more: str | int, program: str = "xs-lookup") -> list[str]:
    return words([TEST_BIN / program, "--method", method, "--size", size, "--batches", batches, *more])
