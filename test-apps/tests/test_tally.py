"""Tally servers give the results of the local baseline, in every mode and at every ratio."""

import numpy as np
import pytest

from harness.commands import with_variables
from support.needs import require_mpi
from support.tally import (
    BINS,
    MODES,
    Events,
    Script,
    assert_equal_to_baseline,
    assert_estimates,
    load_results,
    random_batches,
)


@pytest.mark.parametrize(("ranks", "server_counts"), [(4, [2]), (8, [2, 1]), (16, [1])])
def test_whole_scores_are_exact_at_ratios_1_3_7_and_15(flavour, ranks, server_counts):
    assert_equal_to_baseline(flavour, ranks, server_counts)


def test_real_scores_agree_to_rounding_at_uneven_ratios(flavour):
    assert_equal_to_baseline(flavour, 5, [2, 4], whole=False)


def test_threads_score_at_once(flavour):
    assert_equal_to_baseline(flavour, 3, [2], threads=4, events=1000)


def test_small_buffers_lose_nothing(flavour):
    assert_equal_to_baseline(flavour, 2, [1], options={"message_bytes": 8000, "in_flight": 1}, events=20)


def test_scores_cross_between_two_hosts():
    """MPICH takes odd and even ranks for two hosts. Not over TCP, where its MPI_Finalize can hang."""
    require_mpi("mpich")
    two_hosts = {"MPIR_CVAR_NUM_CLIQUES": 2}
    created = assert_equal_to_baseline("mpich", 4, [2], wrap=lambda program: with_variables(two_hosts, program))
    servers = [rank for rank, answer in created[2].answers.items() if not answer]
    assert servers == [2, 3], "each host has one server; on one host they would be ranks 1 and 3"


def test_scores_cross_tcp_where_memory_cannot_be_shared():
    require_mpi("openmpi")
    tcp = {"OMPI_MCA_btl": "self,tcp", "OMPI_MCA_btl_tcp_if_include": "lo", "OMPI_MCA_osc": "pt2pt"}
    assert_equal_to_baseline("openmpi", 4, [2], wrap=lambda program: with_variables(tcp, program))


def test_any_rank_reads_any_range_of_the_ended_batches(flavour):
    batches = random_batches(BINS, 3, 20)
    script, reads = Script(), []
    for servers in (0, 2):
        script.open(BINS, servers)
        for batch in batches[:2]:
            script.batch(batch)
        script("compute", "begin")
        script("compute", "replay", batches[2].path, 1, 1)
        reads.append((script(2, "read", 30_000, 80_000), 2, batches[:2], slice(30_000, 110_000)))
        script("compute", "end")
        reads.append((script(0, "read", BINS - 1, 1), 0, batches, slice(-1, None)))
        script("all", "destroy")
    script.run(flavour, 4)
    for read, rank, ended, bins in reads:
        assert_estimates(read.estimates(rank), ended, bins)


@pytest.mark.parametrize("mode", MODES)
def test_no_score_crosses_into_another_batch(flavour, mode):
    """Senders race ahead of servers that start late, and each server hears nothing in some batches."""
    bins = [0, 0, 2, 2, 0, 2, 2, 2, 0, None, None, 0, 2]
    batches = [
        Events(f"{n}.events", 4, [] if first is None else [(first, [n + 1.0, 1.0])] * 5) for n, first in enumerate(bins)
    ]
    script = Script()
    script.create(4, 2, mode)
    script("servers", "sleep", 0.2)
    script("servers", "serve")
    for batch in batches:
        script.batch(batch)
    read = script(0, "read", 0, 4)
    script("all", "destroy")
    script.run(flavour, 4)
    assert_estimates(read.estimates(), batches)


def test_a_server_may_hold_no_bins(flavour):
    batches = random_batches(1, 2, 5)
    script = Script()
    script.open(1, 2)
    for batch in batches:
        script.batch(batch)
    script("compute", "write", "one.npy")
    script("all", "destroy")
    script.run(flavour, 3)
    assert_estimates(load_results("one.npy"), batches)


@pytest.mark.parametrize(("mode", "events"), [("packed", 200), ("nonblocking", 20), ("blocking", 20)])
def test_a_slow_server_slows_its_sender_and_loses_nothing(flavour, mode, events):
    """The events are so few and short that MPI would queue them all, if the library let it."""
    event = Events("one.events", 1, [(0, [1.0])])
    script = Script()
    script.create(1, 1, mode, message_bytes=256 if mode == "packed" else 0, in_flight=4)
    script("servers", "sleep", 0.5)
    woke = script("servers", "clock")
    script("servers", "serve")
    script("compute", "begin")
    script("compute", "replay", event.path, 1, events)
    sent = script("compute", "clock")
    script("compute", "end")
    read = script("compute", "read", 0, 1)
    script("all", "destroy")
    script.run(flavour, 2)
    assert sent.numbers(0) > woke.numbers(1)
    assert read.estimates()[0] == events


def test_a_compute_rank_holds_no_bins(flavour):
    event = Events("one.events", 1920, [(0, np.ones(1920))])
    script, peaks = Script(), []
    for bins in (10_000, 10_000_000):
        script.open(bins, 1)
        script.batch(event)
        script("all", "destroy")
        peaks.append(script("all", "peak-memory"))
    script.run(flavour, 2)
    compute, server = (peaks[1].numbers(rank) - peaks[0].numbers(rank) for rank in (0, 1))
    assert compute < 5e6
    assert 230e6 < server < 250e6
