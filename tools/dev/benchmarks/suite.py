"""What a suite is: a module in suites/ with a docstring and

    def run(options: Options) -> Iterator[Table]

Speed is judged as a ratio to a peer measured in the same run, never as a time of its own.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Options:
    rounds: int
    only: Sequence[str]
    quick: bool  # shrink the work: shows that the suite runs, and measures nothing worth keeping
    instructions: bool  # also count instructions where that is slow
    stress: bool  # only check results, under replication and sampling
    scratch: Path  # an empty folder, removed afterwards

    def wants(self, row: str) -> bool:
        return not self.only or any(word.lower() in row.lower() for word in self.only)
