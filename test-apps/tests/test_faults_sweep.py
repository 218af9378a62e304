"""Each use of each system call fails once, and from then on."""

import pytest

from test_faults import FOR_EVER, SCENARIOS, fail_in_turn


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_each_use_of_each_call_fails(scenario):
    fail_in_turn(scenario, lambda count: [(use, last) for use in range(1, count + 1) for last in (use, FOR_EVER)])
