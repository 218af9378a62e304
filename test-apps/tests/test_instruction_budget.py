"""What memplace adds to a small malloc and free stays within a budget of instructions, as valgrind counts them."""

import platform
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from benchmarks.measure import count_with_valgrind
from harness.commands import placed, profiled
from harness.policies import write_policy
from support.needs import app, require_program

PAIRS = 50_000
BUDGETS = {
    "behind a size gate": ({"min_size": "1 MiB", "place": "local"}, 14),
    "under a function rule": ({"function": "allocate_table", "place": "local"}, 120),
    "placed by size": ({"max_size": "1 KiB", "place": "pool"}, -48),
    "placed by function": ({"function": "allocate_nodes", "place": "pool"}, 14),
    "profiled": (None, 125),
}

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="the budgets are in x86-64 instructions")


def per_pair(command):
    """The difference between two lengths of run leaves out the start-up."""
    counts = []
    for pairs in (PAIRS, 2 * PAIRS):
        with TemporaryDirectory() as output:
            counts.append(count_with_valgrind([*command, pairs], None, Path(output)))
    return (counts[1] - counts[0]) / PAIRS


@cache
def without_us():
    return per_pair([app("malloc_loop"), 1])


@pytest.mark.parametrize("case", BUDGETS)
def test_added_instructions(case):
    require_program("valgrind", "valgrind")
    rule, budget = BUDGETS[case]
    loop = [app("malloc_loop"), 1]
    command = placed(loop, write_policy("policy.toml", rule)) if rule else profiled(loop, "profile")
    added = per_pair(command) - without_us()
    assert added != 0
    assert added <= budget
