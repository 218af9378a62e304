"""The collectives give the MPI library's own results."""

from pathlib import Path

import pytest

from harness.commands import mpirun
from harness.paths import ROOT
from support.collectives import (
    ALGORITHMS,
    assert_ranks_agree,
    calls_by_path,
    counts,
    handovers,
    program,
    run_ranks,
    write_policy,
)
from support.needs import app, require_mpi, require_program, require_two_cpus
from support.process import run

EVERYTHING = ["sizes", "operations", "datatypes", "user-operations", "rounding"]


def differential(flavour, ranks, parts, seed=1, **options):
    result = run_ranks(flavour, ranks, [program("differential", flavour), seed, *parts], **options)
    assert "checks passed" in result.stdout
    assert result.messages == []
    assert all(calls_by_path("shared_memory").values())
    return result


@pytest.mark.parametrize("ranks", [2, 3])
def test_every_size_operation_and_datatype(flavour, ranks):
    differential(flavour, ranks, EVERYTHING, seed=ranks)
    assert_ranks_agree(ranks)
    by_machine = {"chosen", "timed", *(["datatype"] if flavour == "openmpi" else [])}
    assert handovers() - by_machine == {"empty", "operation"}


def test_all_ranks_leave_a_long_message_with_gaps_to_a_library_that_streams_it(flavour):
    require_two_cpus()
    differential(flavour, 2, ["datatypes", "sizes"])
    assert_ranks_agree(2)
    for collective in ["broadcast", "allgather"]:
        assert ("datatype" in counts()[collective]["library"]) == (flavour == "openmpi")


def test_a_policy_keeps_long_messages_with_gaps_in_shared_memory(flavour):
    policy = write_policy({"broadcast": '"single-copy"', "allgather": '"flat"'})
    differential(flavour, 2, ["datatypes", "sizes"], policy=policy)
    assert "datatype" not in handovers()


def test_the_predefined_operations_stay_in_shared_memory(flavour):
    differential(flavour, 2, ["sizes", "operations"])
    # Only long arrays of pairs with gaps are handed over.
    assert calls_by_path("shared_memory")["allreduce"] > 20 * calls_by_path("library")["allreduce"]


def test_communicators_of_one_to_nine_ranks(flavour):
    differential(flavour, 9, ["communicators"])
    assert counts()["allreduce"]["library"]["intercommunicator"] == 1


@pytest.mark.parametrize("turn", range(len(ALGORITHMS["barrier"])))
def test_each_algorithm_can_be_selected(flavour, turn):
    chosen = {collective: names[turn % len(names)] for collective, names in ALGORITHMS.items()}
    policy = write_policy({"degree": 2} | {collective: f'"{name}"' for collective, name in chosen.items()})
    differential(flavour, 4 + turn % 2, ["sizes", "user-operations", "rounding"], seed=turn, policy=policy)
    assert {collective: list(paths["shared_memory"]) for collective, paths in counts().items()} == {
        collective: [name] for collective, name in chosen.items()
    }


def test_threads_with_communicators_of_their_own(flavour):
    differential(flavour, 3, ["threads"])
    assert_ranks_agree(3)


def test_rounding_is_the_same_in_every_run(flavour):
    digests = {differential(flavour, 5, ["rounding", "sizes"]).stdout for _ in range(2)}
    assert len(digests) == 1


@pytest.mark.parametrize(("ranks", "layout"), [(5, "MPIR_CVAR_CLIQUES_BY_BLOCK"), (4, None), (3, None)])
def test_two_hosts(ranks, layout):
    require_mpi("mpich")
    variables = {"MPIR_CVAR_NUM_CLIQUES": 2} | ({layout: 1} if layout else {})
    differential("mpich", ranks, EVERYTHING, variables=variables)
    assert_ranks_agree(ranks)
    assert "chosen" in handovers(), "large messages between hosts are the library's"


def test_communicators_over_three_hosts_with_large_messages():
    require_mpi("mpich")
    policy = write_policy(
        {"barrier": '"binomial"', "broadcast": '"single-copy"', "reduce": '"tree"', "allreduce": '"partitioned"'}
        | {"allgather": '"single-copy"'}
    )
    # On some of these communicators MPICH 4.0's own reduction by hosts is wrong, so the reference is its plain one.
    variables = {"MPIR_CVAR_NUM_CLIQUES": 3, "MPIR_CVAR_DEVICE_COLLECTIVES": "none"}
    differential("mpich", 5, ["communicators"], policy=policy, variables=variables)
    assert "chosen" not in handovers()


@pytest.mark.parametrize(("refused_from", "tried"), [(0, False), (1000, True)])
def test_a_kernel_that_refuses_single_copies(refused_from, tried):
    require_mpi("openmpi")
    variables = {
        "REFUSE": "process_vm",
        "REFUSE_FROM": refused_from,
        "OMPI_MCA_btl_vader_single_copy_mechanism": "none",
    }
    policy = write_policy({"broadcast": '"single-copy"', "allgather": '"single-copy"'})
    preloads = [app("libcollectives-refuse.so")]
    differential("openmpi", 3, ["sizes"], policy=policy, variables=variables, preloads=preloads)
    assert ("single-copy" in counts()["broadcast"]["shared_memory"]) == tried


@pytest.mark.parametrize(("name", "collective"), [("walkers", "reduce"), ("balance", "allgather")])
def test_the_papers_applications(flavour, name, collective):
    command = [program(name, flavour), 100]
    assert run_ranks(flavour, 2, command).stdout == run(mpirun(flavour, 2, command), timeout=240).stdout != ""
    assert calls_by_path("shared_memory")[collective] == 100


def test_lammps_prints_the_same_thermodynamics():
    require_mpi("openmpi")
    script = (ROOT / "test-apps/applications/lj.in").read_text().replace("0 40", "0 8").replace("run 20", "")
    Path("lj.in").write_text(script + "thermo_modify format float %.17g\nrun 100\n")
    command = [require_program("lmp", "lammps"), "-in", "lj.in", "-log", "none"]

    def thermodynamics(result):
        return result.stdout.partition("Step ")[2].partition("Loop time")[0].splitlines()

    plain = thermodynamics(run(mpirun("openmpi", 2, command)))
    assert len(plain) == 12
    assert thermodynamics(run_ranks("openmpi", 2, command)) == plain
    assert all(calls_by_path("shared_memory")[collective] for collective in ["barrier", "broadcast", "allreduce"])
    assert handovers() <= {"empty"}
