"""MPI's cached registrations stay right in every mode, for blocks of every size, and across sleeps."""

import pytest

from harness.policies import read_rules
from support.rdma import MODES, exchange

CASES = ["heap", "blocks", "large", "sleeping"]


@pytest.fixture(scope="module")
def exchanges(tmp_path_factory):
    return exchange(MODES, CASES, tmp_path_factory.mktemp("guest"))


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("mode", MODES)
def test_messages_arrive_right(exchanges, mode, case):
    exchanges[mode].assert_right(case)


@pytest.mark.parametrize("mode", [mode for mode in MODES if mode != "plain"])
def test_memplace_was_at_work(exchanges, mode):
    exchanges[mode].assert_memplace_acted()


def test_the_budget_spilled(exchanges):
    assert read_rules(exchanges["budget"].output)[0]["pages_by_node"].keys() & {"2", "3"}


def test_pages_were_sealed(exchanges):
    assert read_rules(exchanges["replicate"].output)[0]["replicas"]["sealed_bytes"] > 0
