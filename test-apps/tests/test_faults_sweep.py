"""Single uses of each system call fail: once, and from then on."""

import pytest

from test_faults import FOR_EVER, SCENARIOS, fail_in_turn

# A job that nears its limit on memory or mappings can meet a failure at any use of these.
AT_EVERY_USE = {"mmap", "mprotect", "mremap"}


def spread(count, most):
    """At most so many of the uses 1 to `count`, evenly spaced, with the first and the last."""
    return sorted({1 + step * (count - 1) // (most - 1) for step in range(most)})


def turns(name, count):
    if name == "rt_sigprocmask":  # only a filter makes it fail, and at every use
        return []
    once = range(1, count + 1) if name in AT_EVERY_USE else spread(count, 12)
    onwards = spread(count, 12 if name in AT_EVERY_USE else 4)[1:]  # test_faults.py starts from the first
    return [(use, use) for use in once] + [(use, FOR_EVER) for use in onwards]


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_single_uses_of_each_call_fail(scenario):
    fail_in_turn(scenario, turns)
