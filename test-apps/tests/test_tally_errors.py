"""Misuse of the tally library returns an error that names the cause. Nothing hangs, and the tally stays usable."""

import pytest

from support.tally import Events, Script, Status


@pytest.fixture(params=[0, 1], ids=["local", "served"])
def servers(request):
    return request.param


def test_a_refused_event_adds_nothing(flavour, servers):
    script = Script()
    script.open(4, servers)
    script("compute", "begin")
    script(0, "score", 4, 1).fails(Status.OUT_OF_RANGE, "bin 4 is out of range: the tally has bins 0 to 3")
    script(0, "score", 2, 1, 1, 1).fails(Status.OUT_OF_RANGE, "bin 4 is out")
    script(0, "score", -1, 1, 1).fails(Status.OUT_OF_RANGE, "bin -1 is out")
    script(0, "score", 2**32, 1).fails(Status.OUT_OF_RANGE, f"bin {2**32} is out")
    script(0, "score", 2**63 - 1, 1, 1).fails(Status.OUT_OF_RANGE, f"bin {2**63 - 1} is out")
    script(0, "score", 0, 1, 1, "nan", 1).fails(Status.NOT_FINITE, "the score for bin 2 is NaN")
    script(0, "score", 1, 1, 1, "-inf").fails(Status.NOT_FINITE, "the score for bin 3 is infinite")
    script(0, "score", 4)
    script(0, "score", 2, 1.7e308, 5)
    script("compute", "end")
    script(0, "read", 3, 2).fails(Status.OUT_OF_RANGE, "bin 4 is out")
    read = script(0, "read", 0, 4)
    script("all", "destroy")
    script.run(flavour, 2)
    assert list(read.estimates()[0]) == [0, 0, 1.7e308, 5]


def test_calls_out_of_order(flavour, servers):
    script = Script()

    def refused(who, *words, cause):
        script(who, *words).fails(Status.OUT_OF_ORDER, cause)

    script.create(1, servers)
    if servers:
        refused("servers", "begin", cause="this rank is a server")
        script("servers", "serve")
        refused("servers", "serve", cause="already served")
    refused("compute", "serve", cause="this rank computes")
    refused("compute", "score", 0, 1, cause="no batch is open")
    refused("compute", "end", cause="compute rank 0 has no batch to end")
    refused("compute", "read", 0, 1, cause="no batch has ended")
    refused("compute", "write", "out.npy", cause="no batch has ended")

    script(0, "begin")
    script(0, "score", 0, 7)
    refused(0, "begin", cause="already open")
    refused("compute", "checkpoint", "saved", cause="compute rank 0 called memplace_tally_checkpoint during a batch")
    refused("compute", "end", cause="compute rank 1 has no batch to end")
    for rank in range(1, 3 - servers):
        script(rank, "begin")
    script("compute", "end")

    script("compute", "checkpoint", "saved")
    refused("compute", "resume", "saved", cause="resume before the first")
    read = script(0, "read", 0, 1)
    script("all", "destroy")
    script("all", "begin").fails(Status.BAD_ARGUMENT, "the tally is NULL")
    script.run(flavour, 3)
    assert read.estimates()[0] == 7


def test_ranks_that_make_different_calls_are_told(flavour, servers):
    script = Script()
    script.open(1, servers)
    cause = "compute rank 0 called memplace_tally_end_batch while compute rank 1 called memplace_tally_checkpoint"
    script(0, "end").fails(Status.OUT_OF_ORDER, cause)
    script(1, "checkpoint", "saved").fails(Status.OUT_OF_ORDER, cause)
    for rank in (0, 1):
        script(rank, "checkpoint", f"saved-{rank}").fails(Status.BAD_ARGUMENT, "all ranks share one file")
    script("compute", "checkpoint").fails(Status.BAD_ARGUMENT, "the path is empty")

    # Rank 1 leaves a batch early.
    script(0, "begin")
    script(0, "score", 0, 1)
    for _ in range(2):
        script(0, "end").fails(Status.OUT_OF_ORDER, "while compute rank 1 called memplace_tally_destroy")
    script("compute", "destroy").fails(Status.OUT_OF_ORDER, "compute rank 0 never ended its last batch")
    script.run(flavour, 2 + servers)


def test_finalize_closes_a_tally_that_was_left_open(flavour):
    """The server does not even serve before it finalizes."""
    script = Script()
    script.create(1, 1)
    script("compute", "begin")
    script("compute", "score", 0, 1)
    result = script.run(flavour, 2)
    assert result.messages == ["memplace: compute rank 0 never ended its last batch, whose scores are lost"]


def test_bad_options(flavour):
    script = Script()
    script.create(0, 1).fails(Status.BAD_ARGUMENT, "bins is 0, and must be at least 1")
    script.create(1, -1).fails(Status.BAD_ARGUMENT, "servers is -1")
    script.create(1, 2).fails(Status.BAD_ARGUMENT, "2 servers leave none of the 2 ranks to compute")
    script.create(1, 1, 3).fails(Status.BAD_ARGUMENT, "mode is 3, and must be at most 2")
    script.create(1, 1, message_bytes=16).fails(Status.BAD_ARGUMENT, "message_bytes is 16")
    script.create(1, 1, in_flight=-1).fails(Status.BAD_ARGUMENT, "in_flight is -1")
    for rank in (0, 1):
        script.create(5 + rank, 1, who=rank).fails(Status.BAD_ARGUMENT, "bins differs between ranks: 5 and 6")
    script.run(flavour, 2)


def test_a_tally_too_large_for_its_servers(flavour):
    script = Script()
    script.create(2**62, 2).fails(Status.TOO_LARGE, "more than 8 EiB")
    script.create(10**14, 2).fails(Status.TOO_LARGE, f"need {24 * 10**14} bytes on host")
    script.create(1000, 2, host_memory=23_999).fails(Status.TOO_LARGE, "host_memory allows 23999; use servers on more")
    script.create(1000, 0, host_memory=24_000).fails(Status.TOO_LARGE, "need 72000 bytes")
    script.create(10**8, 2, host_memory=10**10).fails(Status.TOO_LARGE, "cannot allocate 1200")
    script.open(1000, 2, host_memory=24_000)
    script("all", "destroy")
    script.run(flavour, 3, wrap=lambda program: ["prlimit", f"--data={2**30}", *program])


def test_threads_need_support_from_mpi(flavour):
    events = Events("two.events", 1, [(0, [1.0])] * 2)
    script = Script()
    script.open(1, 1)
    script("compute", "begin")
    script("compute", "replay", events.path, 2, 1).fails(Status.THREAD_LEVEL, "MPI_THREAD_SERIALIZED")
    script("compute", "end")
    script("all", "destroy")
    script.run(flavour, 2, single_threaded=True)
