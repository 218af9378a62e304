"""MPI's cached registrations stay right in every mode, for blocks of every size, and across sleeps."""

import pytest

from harness.commands import placed
from harness.policies import read_rules, write_policy
from harness.tables import TABLES, TWO_COPIES
from support.guest import mpirun_over_rdma, run_in_guest
from support.needs import app, require_mpi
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


def test_tables_that_were_sealed_are_right_on_the_device(tmp_path):
    require_mpi("mpich")
    commands = {
        name: mpirun_over_rdma(2, placed([app("sealed_buffers")], write_policy(tmp_path / f"{name}.toml", rule)))
        for name, rule in {"usual": TABLES, "two copies": TWO_COPIES}.items()
    }
    for result in run_in_guest(commands, tmp_path, rdma=True, timeout=900).values():
        assert (result.expect(0).stdout, result.messages) == (4 * "0 wrong\n" + "kept\n", [])
