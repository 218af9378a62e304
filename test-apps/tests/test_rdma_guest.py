"""MPI's cached registrations stay right under the built-in policy. test_rdma_guest_sweep.py has the other modes."""

import pytest

from support.rdma import exchange

CASES = ["heap", "blocks"]


@pytest.fixture(scope="module")
def built_in(tmp_path_factory):
    return exchange(["built-in"], CASES, tmp_path_factory.mktemp("guest"))["built-in"]


@pytest.mark.parametrize("case", CASES)
def test_messages_arrive_right(built_in, case):
    built_in.assert_right(case)


def test_blocks_were_placed(built_in):
    built_in.assert_memplace_acted()
