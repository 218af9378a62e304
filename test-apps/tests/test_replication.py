"""Tables are sealed when they are quiet, and whatever changes them later is seen."""

import platform
import time
from pathlib import Path

import pytest

from harness.commands import mpirun, placed
from harness.paths import BUILD
from harness.policies import read_rules, rules_so_far, write_policy
from harness.tables import MIB, TABLES, TWO_COPIES, Shell, eventually, fresh_seed
from harness.threads import ENDED
from support.hazards import HAZARDS, SIGNAL_HAZARDS, sampler_messages
from support.modes import assert_unchanged
from support.needs import app, require_program, require_user_namespaces
from support.process import run

EVERYTHING = {"place": "replicate", "copies": 2}


def huge_pages_are_always_on():
    setting = Path("/sys/kernel/mm/transparent_hugepage/enabled")
    return setting.exists() and "[always]" in setting.read_text()


def replicated(command, rule=TWO_COPIES, **keys):
    return placed(command, write_policy("policy.toml", rule), **keys)


@pytest.mark.parametrize("rule", [TABLES, EVERYTHING], ids=["tables", "everything"])
def test_every_way_of_writing_is_seen(rule):
    result = run(replicated([app("later_writes")], rule, summary="summary.json"), timeout=600)
    assert result.stdout == "30 ways\n"
    assert read_rules("summary.json")[0]["replicas"]["writes_after_sealing"] >= 20


def test_writers_race_with_sealing_and_readers():
    assert run(replicated([app("racing_writes"), 1, 60]), timeout=600).stdout == "no write was missed\n"


@pytest.mark.parametrize("as_plugin", [False, True], ids=["linked", "plugin"])
def test_mpi_writes_are_seen_and_their_buffers_are_sealed_afterwards(flavour, as_plugin):
    plugin = [app("plugin_main"), app(f"libreceived-plugin-{flavour}.so")]
    command = replicated(plugin if as_plugin else [app(f"received-{flavour}")])
    assert run(mpirun(flavour, 2, command), timeout=600).stdout == "all arrived\n"


@pytest.mark.parametrize("binding", ["mpi", "mpi_f08"])
def test_mpi_writes_from_fortran_are_seen(flavour, binding):
    result = run(mpirun(flavour, 2, replicated([app(f"received-{binding}-{flavour}")])), timeout=600)
    assert (result.stdout, result.stderr) == ("all arrived\n", "")


def test_without_a_replicating_rule_no_mpi_function_is_on_offer():
    look_up = "import ctypes; print(hasattr(ctypes.CDLL(None), 'MPI_Recv'), ctypes.CDLL(None).read(-1, None, 0))"
    assert run(placed(["python3", "-c", look_up])).stdout == "False -1\n"


def test_the_process_ends_with_its_last_thread(way):
    assert run(replicated([app("last_thread")], way=way, summary="summary.json"), timeout=200).stdout == "flushed"


def has_reached(figure):
    return any(rule["replicas"][figure] > 0 for rule in rules_so_far("summary.json")[:1])


# The first allows fewer mappings than sealing makes, and racing_writes forks for the second at less cost.
@pytest.mark.parametrize("name", [name for name in HAZARDS | SIGNAL_HAZARDS if name not in ("many blocks", "forking")])
def test_hazard(name):
    """Each program starts with a table that is sealed, and where it can be, with a load that is steered."""
    hazard = (HAZARDS | SIGNAL_HAZARDS)[name]
    can_steer = platform.machine() == "x86_64" and not hazard.limit.startswith("-v")
    messages = sampler_messages(name) if can_steer else ["so the data is interleaved"]
    if can_steer and name == "address-limit":
        messages = ["the program has limited its address space"]
    if name == "deep binding":
        messages = [*messages, "RTLD_DEEPBIND"]
    assert_unchanged(
        hazard.limited(replicated(hazard.command, EVERYTHING, summary="summary.json")),
        hazard.limited(hazard.command),
        status=hazard.status,
        killed=hazard.status < 0,
        messages=messages,
        once=lambda: has_reached("steered_loads" if can_steer else "sealed_bytes"),
    )


def test_data_that_keeps_being_written_is_not_replicated():
    with Shell() as shell:
        shell("load", 2, 8 * MIB, fresh_seed())
        shell.await_sealed(16 * MIB)
        shell("rewrite", 0)
        eventually(lambda: shell.rule["replicas"]["written_bytes"] == 8 * MIB)
        eventually(lambda: (shell("sealed", 0), shell("sealed", 1)) == (0, 1))


@pytest.mark.parametrize("rule", [TABLES, TWO_COPIES], ids=["one copy", "two copies"])
@pytest.mark.parametrize("step", [40 << 10, 512 << 10])
def test_a_sparsely_touched_table_takes_little_memory(rule, step):
    size = 128 * MIB
    touched = size // step * 4096
    small_pages = {"huge_pages": False} if huge_pages_are_always_on() else {}
    with Shell(rule=rule | {"function": "load_sparse_table"} | small_pages) as shell:
        shell("sparse", size, step)
        eventually(lambda: (found := shell.rule["replicas"])["sealed_bytes"] + found["sparse_bytes"] > 0.9 * size)
        assert (shell.rule["replicas"]["sparse_bytes"] > 0) == (step < 64 << 10)
        assert shell.pss() < 2.3 * touched + 8 * MIB
        shell("scatter", 0, step // 8)
        assert shell.pss() < 3.3 * touched + 8 * MIB


def test_mappings_hardly_grow_with_a_table():
    with Shell(rule=TWO_COPIES) as shell:
        shell("load", 1, 4 * MIB, fresh_seed())
        shell.await_sealed(4 * MIB)
        before = shell.mappings()
        shell("load", 1, 256 * MIB, fresh_seed())
        shell.await_sealed(260 * MIB)
        eventually(lambda: shell.mappings() - before < 60)


def test_scattered_writes_do_not_use_the_mappings_up():
    require_user_namespaces()
    Path("limit").write_text("360")
    believing = ["unshare", "-rm", "sh", "-c", 'mount --bind limit /proc/sys/vm/max_map_count && exec "$@"', "sh"]
    with Shell(rule=TWO_COPIES, before=believing) as shell:
        shell("load", 1, 256 * MIB, fresh_seed())
        shell.await_sealed(256 * MIB)
        shell("scatter", 0, 4 * MIB // 8)  # each of the 64 would add six
        assert shell.mappings() < 360
        total = shell("sum")
        shell("await", 0)
        assert shell("sum") == total


def test_freed_tables_take_their_copies_along():
    with Shell(rule=TWO_COPIES) as shell:
        shell("load", 8, 2 * MIB, fresh_seed())
        shell.await_sealed(16 * MIB)
        for table in range(7):
            shell("free", table)
        total = shell("sum")

        def size_of_copies():
            files = Path(f"/proc/{shell.pid}/task").glob("*/fd/*")
            try:
                copies = [link.stat() for link in files if "replica" in str(link.readlink())]
                return sum({copy.st_ino: copy.st_blocks * 512 for copy in copies}.values())
            except ENDED:
                return 0

        eventually(lambda: 4 * MIB <= size_of_copies() < 5 * MIB)
        assert shell("sum") == total


@pytest.mark.parametrize(("seal_at", "calls"), [("transport", 1), (3, 3)], ids=["function", "iteration"])
def test_sealing_waits_for_the_moment_that_the_rule_names(seal_at, calls):
    options = {"iteration": "transport"} if calls > 1 else None
    with Shell(rule=TABLES | {"seal_at": seal_at}, options=options) as shell:
        shell("load", 1, 4 * MIB, fresh_seed())
        for _ in range(calls - 1):
            shell("transport")
        time.sleep(1.5)
        assert not shell("sealed", 0)
        shell("transport")
        shell.await_sealed(4 * MIB)
        assert shell.end() == ""


def test_a_moment_that_never_comes_is_reported():
    with Shell(rule=TABLES | {"seal_at": "transport"}) as shell:
        shell("load", 1, 4 * MIB, 1)
        assert "never" in shell.end()
        assert "transport" in shell.rule["reason"]


def test_without_steering_one_copy_is_made_and_the_summary_says_why():
    limited = ["sh", "-c", 'ulimit -v 4000000 && exec "$@"', "sh"]
    with Shell(rule=TWO_COPIES, before=limited) as shell:
        shell("load", 1, 4 * MIB, fresh_seed())
        assert len(shell.await_sealed(4 * MIB)["copies"]) <= 1
        assert "interleaved" in shell.end()
        assert shell.rule["effective"] == "interleave"
    assert "--strict" in run([*limited, *replicated([app("table_shell")], strict=True)], status=125).stderr


def test_a_refused_copy_leaves_the_table_as_it_was():
    with Shell(before=["sh", "-c", 'ulimit -f 1000 && exec "$@"', "sh"]) as shell:
        shell("load", 1, 4 * MIB, fresh_seed())
        total = shell("sum")
        assert "File too large" in eventually(lambda: shell.rule["reason"])
        assert (shell("sum"), shell("sealed", 0)) == (total, 0)
        assert "a copy cannot be made" in shell.end()


def test_the_example_needs_no_preload():
    lines = [run([BUILD / "examples/replicated-lookup"], env={"OMP_NUM_THREADS": n}).stdout for n in (1, 3)]
    assert lines[0] == lines[1]
    assert int(lines[0].split()[-1]) > 0


FORTRAN = """
program tables
    use, intrinsic :: iso_c_binding
    use memplace_replicas
    implicit none
    real(c_double), target :: table(1000) = 0.5
    real(c_double), pointer :: near(:), tally(:)
    type(c_ptr) :: set, area
    if (memplace_replicaset_create(set, c_sizeof(table), MEMPLACE_BEST_LATENCY) /= 0) error stop
    if (memplace_replicaset_init(set, c_loc(table)) /= 0) error stop
    call c_f_pointer(memplace_replicaset_closest(set), near, shape(table))
    if (memplace_area_create(area, "bind") /= MEMPLACE_REPLICAS_BAD_ARGUMENT) error stop
    print "(a)", memplace_replicas_error()
    if (memplace_area_create(area, "interleave", "all") /= 0) error stop
    call c_f_pointer(memplace_area_allocate(area, c_sizeof(table)), tally, shape(table))
    tally = tally + near
    print "(f5.1, a)", sum(tally), memplace_replicaset_reason(set)
    if (memplace_area_free(area, c_loc(tally)) /= 0) error stop
    call memplace_area_destroy(area)
    call memplace_replicaset_destroy(set)
end program
"""


def test_the_fortran_module():
    Path("tables.f90").write_text(FORTRAN)
    libraries = [f"-L{BUILD}/lib", f"-Wl,-rpath,{BUILD}/lib", "-lmemplace-replicas-fortran", "-lmemplace-replicas"]
    run([require_program("gfortran"), f"-I{BUILD}/include", "tables.f90", "-o", "tables", *libraries])
    assert run(["./tables"]).stdout.startswith('place "bind" needs nodes, such as "0"\n500.0')


def test_a_process_has_no_helper_until_it_needs_one():
    status = run(replicated(["grep", "Threads", "/proc/self/status"], {"min_size": "1 GiB", "place": "replicate"}))
    assert status.stdout.split() == ["Threads:", "1"]


def test_no_helper_is_started_under_the_lock_of_the_loader():
    # Which thread takes the first block is a matter of chance.
    command = replicated(HAZARDS["loader lock"].command, EVERYTHING)
    assert {run(command).stdout for _ in range(20)} == {"done\n"}
