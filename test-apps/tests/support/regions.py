"""Reads what the programs of test-apps/sources print about their pages."""

from collections import Counter
from dataclasses import dataclass


@dataclass(frozen=True)
class Pages:
    huge_kib: int
    letters: str  # a node's digit for each page, or "-" for one that is not there

    def share(self, node):
        return Counter(self.letters)[str(node)] / len(self.letters)


def pages_in(output):
    lines = [line.split() for line in output.splitlines()]
    return {words[0]: Pages(int(words[1]), words[2]) for words in lines if len(words) == 3}
