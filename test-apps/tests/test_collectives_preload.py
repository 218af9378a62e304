"""The MPI preloads among libraries, languages and tools, and what they leave behind."""

import os
import re
import signal
import stat
import threading
from contextlib import suppress
from pathlib import Path

import pytest

from harness.commands import MPI_FLAVOURS, mpirun, preloaded
from harness.paths import MEMPLACE, PRELOAD, TEST_BIN
from support.collectives import (
    ALGORITHMS,
    assert_ranks_agree,
    calls_by_path,
    counts,
    handovers,
    mpi_preload,
    program,
    run_mixed,
    run_ranks,
    sped_up,
    write_policy,
)
from support.needs import app, require, require_mpi, require_program, require_two_cpus
from support.process import finish, run, start, stop

ONCE_EACH = dict.fromkeys(ALGORITHMS, 1)
BINDINGS = ["mpif_h", "mpi", "mpi_f08"]


def situation(flavour, *arguments):
    return [program("situations", flavour), *arguments]


def test_the_summary_counts_calls_by_path(flavour):
    broadcast = '[{ use = "library", max_size = 3 }, { use = "tree", min_ranks = 3 }, "centralized"]'
    policy = write_policy({"barrier": '"library"', "broadcast": broadcast})
    run_ranks(flavour, 2, situation(flavour, "each", 7), policy=policy)
    assert counts()["barrier"] == {"shared_memory": {}, "library": {"chosen": 7}}
    assert counts()["broadcast"] == {"shared_memory": {"centralized": 7}, "library": {}}
    assert_ranks_agree(2)


def test_before_the_launcher_the_summary_adds_up_all_ranks(flavour):
    job = mpirun(flavour, 2, situation(flavour, "each", 3))
    assert run([MEMPLACE, "run", "--collectives", "--summary", "summary.0.json", "--", *job]).messages == []
    assert calls_by_path("shared_memory") == dict.fromkeys(ALGORITHMS, 6)


@pytest.mark.parametrize("libraries", ["main", "mpi", "both"])
def test_a_bare_preload(flavour, libraries):
    preloads = {"main": [PRELOAD], "mpi": [mpi_preload(flavour)], "both": [PRELOAD, mpi_preload(flavour)]}[libraries]
    variables = {"MEMPLACE_POLICY": write_policy({"barrier": '"binomial"'}), "MEMPLACE_SUMMARY": "summary.%r.json"}
    if libraries == "main":
        variables["MEMPLACE_COLLECTIVES"] = 1
    assert run(mpirun(flavour, 2, preloaded(situation(flavour, "each"), preloads, **variables))).messages == []
    assert calls_by_path("shared_memory") == ONCE_EACH
    assert counts()["barrier"]["shared_memory"] == {"binomial": 1}


def test_fortran_and_c_ranks_take_the_same_path(flavour):
    require((TEST_BIN / f"collectives-mpi-{flavour}").exists(), "a Fortran compiler (package gfortran)")
    commands = [[program(binding, flavour)] for binding in BINDINGS] + [situation(flavour, "each")]
    run_mixed(flavour, [sped_up(command) for command in commands])
    assert calls_by_path("shared_memory") == ONCE_EACH
    assert_ranks_agree(4)


def test_mpi4py_loads_its_library_late():
    require_mpi("openmpi")
    python = "/usr/bin/python3"
    require(run([python, "-c", "import mpi4py"], status=None).status == 0, "mpi4py (package python3-mpi4py)")
    script = """
import array
from mpi4py import MPI
total = array.array("d", [MPI.COMM_WORLD.rank + 1])
MPI.COMM_WORLD.Allreduce(MPI.IN_PLACE, total)
assert total[0] == 3
assert MPI.COMM_WORLD.bcast({"rank": MPI.COMM_WORLD.rank}, root=1) == {"rank": 1}
"""
    assert run_ranks("openmpi", 2, [python, "-c", script]).messages == []
    assert calls_by_path("shared_memory")["allreduce"] == 1
    assert calls_by_path("shared_memory")["broadcast"] > 0


def test_a_library_that_is_loaded_late_and_privately(flavour):
    script = "import ctypes, sys; ctypes.CDLL(sys.argv[1]).main(2, (ctypes.c_char_p * 3)(b'', b'each'))"
    plugin = app(f"libcollectives-situations-plugin-{flavour}.so")
    assert run_ranks(flavour, 2, ["/usr/bin/python3", "-c", script, plugin]).messages == []
    assert calls_by_path("shared_memory") == ONCE_EACH


def test_a_mismatched_library_runs_untouched_with_one_message(flavour):
    other = next(other for other in MPI_FLAVOURS if other != flavour)
    require_mpi(other)
    command = preloaded([program("differential", flavour), 1, "rounding"], [mpi_preload(other)])
    result = run(mpirun(flavour, 2, command))
    assert "checks passed" in result.stdout
    (message,) = result.messages
    assert {"openmpi": "Open MPI", "mpich": "MPICH"}[flavour] in message
    assert "untouched" in message


def test_an_unknown_library_runs_untouched_with_one_message():
    result = run(sped_up([app("collectives-other-mpi-program")]))
    assert result.stdout == "42 42\n"
    (message,) = result.messages
    assert "Other MPI 1.0" in message


def test_a_program_without_mpi_gets_no_new_libraries():
    result = run([MEMPLACE, "run", "--collectives", "--", "cat", "/proc/self/maps"])
    assert "libmemplace-mpi-" in result.stdout
    assert not re.search(r"/lib(mpi|stdc\+\+|gcc_s|hwloc)", result.stdout)
    assert result.messages == []


def test_the_preload_exports_only_its_mpi_functions(flavour):
    listing = run([require_program("nm", "binutils"), "-D", "--defined-only", mpi_preload(flavour)]).stdout
    names = ["Barrier", "Init", "Init_thread", "Intercomm_merge", "Comm_free", "Comm_disconnect"]
    names += [name + form for name in ["Bcast", "Reduce", "Allreduce", "Allgather"] for form in ["", "_c"]]
    expected = {prefix + name for name in names for prefix in ["MPI_", "PMPI_"]} | {"memplace_mpi_preload"}
    assert {line.split()[-1] for line in listing.splitlines()} == expected


@pytest.mark.parametrize("tool_first", [True, False])
def test_a_profiling_tool_still_sees_the_calls(flavour, tool_first):
    tool, ours = app(f"libcollectives-tracer-{flavour}.so"), [PRELOAD, mpi_preload(flavour)]
    preloads = [tool, *ours] if tool_first else [*ours, tool]
    command = preloaded(situation(flavour, "each"), preloads, MEMPLACE_SUMMARY="summary.%r.json")
    assert run(mpirun(flavour, 2, command)).stdout.count("traced a barrier") == 2
    assert calls_by_path("shared_memory") == ONCE_EACH


@pytest.mark.parametrize("ranks", [2, 3])
def test_a_pending_send_progresses_while_its_rank_waits(flavour, ranks):
    run_ranks(flavour, ranks, situation(flavour, "pending-send"), timeout=40)
    assert handovers() == set()


def test_collectives_in_attribute_callbacks(flavour):
    run_ranks(flavour, 3, situation(flavour, "callbacks", 5))
    assert calls_by_path("shared_memory")["allreduce"] == 6


def test_collective_file_io(flavour):
    run_ranks(flavour, 3, situation(flavour, "file-io"), variables={"OMPI_MCA_io": "romio321"})
    assert Path("ranks.bin").stat().st_size == 12


def test_wrong_calls_get_the_librarys_errors(flavour):
    expected = run(mpirun(flavour, 2, situation(flavour, "errors"))).stdout
    assert len(expected.split()) == 9
    assert "0" not in expected.split()
    assert run_ranks(flavour, 2, situation(flavour, "errors")).stdout == expected


def assert_all_hand_over(flavour, commands, reason, words):
    (message,) = run_mixed(flavour, commands).messages
    assert words in message
    assert handovers() == {reason}
    assert calls_by_path("library") == ONCE_EACH
    assert_ranks_agree(len(commands))


def test_without_shared_memory_all_ranks_hand_over(flavour):
    each = sped_up(situation(flavour, "each"))
    commands = [[app("refuse_call"), "memfd_create", *each], each]
    assert_all_hand_over(flavour, commands, "no-shared-memory", "cannot share memory")


def test_with_different_policies_all_ranks_hand_over(flavour):
    each = situation(flavour, "each")
    commands = [sped_up(each), sped_up(each, write_policy({"barrier": '"tree"'}))]
    assert_all_hand_over(flavour, commands, "policies-differ", "policies differ")


def test_with_a_gpu_driver_in_one_rank_all_hand_over(flavour, tmp_path):
    driver = tmp_path / "libcuda.so.1"
    driver.write_bytes(app("libcollectives-refuse.so").read_bytes())
    each = situation(flavour, "each")
    assert_all_hand_over(flavour, [sped_up(each), sped_up(each, preloads=[driver])], "gpu", "GPU")


@pytest.mark.parametrize("count", [3, 100_000])
def test_a_gpu_driver_that_comes_late_is_noticed(flavour, count):
    Path("libcuda.so.1").write_bytes(app("libcollectives-refuse.so").read_bytes())
    policy = write_policy({name: f'"{algorithms[0]}"' for name, algorithms in ALGORITHMS.items()})
    result = run_ranks(
        flavour, 2, situation(flavour, "late-gpu", count), policy=policy, preloads=[app("libcollectives-device.so")]
    )
    assert ["GPU driver was loaded after" in message for message in result.messages] == [True]
    assert calls_by_path("shared_memory") == dict.fromkeys(ALGORITHMS, 2) | {"barrier": 1}


def test_a_rank_that_waits_for_one_without_the_flag_says_so(flavour):
    each = situation(flavour, "each")
    job = start(mpirun(flavour, 1, [*sped_up(each), ":", "-n", 1, "nice", *each]))
    watchdog = threading.Timer(60, stop, [job])
    watchdog.start()
    try:
        assert "rank 0 has waited 5 s" in next(line for line in job.stderr if line.startswith("memplace:"))
    finally:
        watchdog.cancel()
        stop(job)
        finish(job)


def test_a_communicator_with_a_spawned_process_is_the_librarys():
    require_mpi("openmpi")  # Debian's MPICH cannot spawn
    loopback = ["--mca", "btl", "self,tcp", "--mca", "btl_tcp_if_include", "lo"]
    run_ranks("openmpi", 2, situation("openmpi", "spawn"), options=loopback, timeout=60)
    assert counts()["allreduce"]["library"] == {"intercommunicator": 1}


def test_ten_thousand_communicators_leave_memory_flat(flavour):
    result = run_ranks(
        flavour, 2, situation(flavour, "churn", 10_000), policy=write_policy({"probation": 0}), timeout=600
    )
    early, late = (map(int, line.split()) for line in result.stdout.splitlines())
    more_kib, more_mappings, more_descriptors = (after - before for before, after in zip(early, late, strict=True))
    assert more_kib < 256
    assert more_mappings <= 2  # the summary maps a stack, for a moment, whenever it counts pages
    assert more_descriptors == 0
    assert calls_by_path("shared_memory")["allreduce"] == 10_000


def test_after_many_short_lived_communicators_a_new_one_must_last_first(flavour):
    run_ranks(flavour, 2, situation(flavour, "brief-then-long", 50), policy=write_policy({"probation": 20}))
    assert counts()["allreduce"]["library"] == {"probation": (50 - 16) + 20}
    assert calls_by_path("shared_memory")["allreduce"] == 16 + (50 - 20) + 1
    assert_ranks_agree(2)


def test_long_messages_race_the_library_unless_the_policy_has_chosen(flavour):
    require_two_cpus()
    run_ranks(flavour, 2, situation(flavour, "long-messages", 300), policy=write_policy({"allgather": '"flat"'}))
    assert counts()["allreduce"]["library"]["timed"] >= 3 and calls_by_path("shared_memory")["allreduce"] >= 3
    assert counts()["allgather"] == {"shared_memory": {"flat": 300}, "library": {}}
    assert_ranks_agree(2)


def test_communicators_beyond_the_limit_are_the_librarys(flavour):
    run_ranks(flavour, 2, situation(flavour, "hoard", 300))
    assert counts()["allreduce"]["library"] == {"too-many-communicators": 300 - 256}
    assert_ranks_agree(2)


def test_a_segment_is_private_and_dies_with_its_ranks(flavour):
    job = start(mpirun(flavour, 2, sped_up(situation(flavour, "linger", 60))))
    try:
        pids = [int(job.stdout.readline()) for _ in range(2)]
        for pid in pids:
            mappings = Path(f"/proc/{pid}/maps").read_text().splitlines()
            line = next(line for line in mappings if "memfd:memplace-coll" in line)
            # It has no name, and no descriptor leads to it any more.
            assert line.endswith("(deleted)")
            assert not [fd for fd in Path(f"/proc/{pid}/fd").iterdir() if "memplace-coll" in os.path.realpath(fd)]
            if os.geteuid() == 0:
                assert stat.S_IMODE(Path(f"/proc/{pid}/map_files/{line.split()[0]}").stat().st_mode) == 0o600
    except BaseException:
        stop(job)
        raise
    for pid in pids:
        with suppress(ProcessLookupError):  # the launcher may have killed the second already
            os.kill(pid, signal.SIGKILL)
    assert finish(job).status != 0
    assert not list(Path("/dev/shm").glob("*memplace*"))
