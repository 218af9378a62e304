"""The wider and larger cases of test_tally.py."""

import numpy as np
import pytest

from harness.commands import with_variables
from support.needs import require_mpi
from support.tally import Script, assert_equal_to_baseline


def test_real_scores_from_threads_at_ratios_1_3_7_and_15(flavour):
    assert_equal_to_baseline(flavour, 16, [8, 4, 2, 1], whole=False, threads=2, events=2000)


def test_two_servers_at_ratio_15():
    require_mpi("openmpi")
    assert_equal_to_baseline("openmpi", 32, [2], events=2000)


@pytest.mark.parametrize(("message_bytes", "in_flight"), [(64, 1), (2056, 2), (5000, 1000), (1 << 22, 2)])
def test_any_buffer_size(flavour, message_bytes, in_flight):
    assert_equal_to_baseline(flavour, 4, [2], options={"message_bytes": message_bytes, "in_flight": in_flight})


def test_threads_on_four_hosts():
    require_mpi("mpich")
    hosts = {"MPIR_CVAR_NUM_CLIQUES": 4}
    assert_equal_to_baseline(
        "mpich", 8, [1, 4], threads=3, events=2000, wrap=lambda program: with_variables(hosts, program)
    )


def test_a_file_beyond_4_gibibytes(tmp_path):
    """It needs 6.5 GB of memory, and 4.3 GB on disk."""
    require_mpi("openmpi")
    bins = 2**28 + 2
    script = Script()
    script.open(bins, 1)
    script("compute", "begin")
    script("compute", "score", bins - 2, 3, 4)
    script("compute", "end")
    script("compute", "write", "large.npy")
    script("all", "destroy")
    try:
        script.run("openmpi", 2)
        assert list(np.load("large.npy", mmap_mode="r")["mean"][-3:]) == [0, 3, 4]
    finally:
        (tmp_path / "large.npy").unlink(missing_ok=True)
