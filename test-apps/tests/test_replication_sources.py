"""Static data, mappings and mapped files are replicated, and go on behaving as the program has mapped them."""

import os
import platform
import random
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from harness.commands import placed
from harness.policies import write_policy
from harness.tables import MIB, Shell, eventually, fresh_seed, on_one_node
from support.needs import app
from support.process import run

SIZE = 32 * MIB
STATIC = {"variable": "static_table", "place": "replicate"}
MAPPING = {"source": "mmap", "min_size": "2 MiB", "place": "replicate"}
FILE = {"mapped_file": "table.bin", "place": "replicate", "copies": 2}

needs_two_copies = pytest.mark.skipif(platform.machine() != "x86_64", reason="two copies need steering")


def sum_of(data):
    return sum(memoryview(data).cast("Q")) % 2**64


@pytest.fixture
def contents():
    data = bytearray(random.Random(fresh_seed()).randbytes(8 * MIB))
    Path("table.bin").write_bytes(data)
    return data


def map_file(shell, contents):
    shell("file", len(contents))
    assert shell("sum") == sum_of(contents)
    return shell.await_sealed(len(contents))


@pytest.mark.parametrize(("rule", "command"), [(STATIC, "static"), (MAPPING, "map")], ids=["static", "mapping"])
def test_equal_tables_are_held_once_and_writes_stay_private(rule, command):
    with ExitStack() as stack:
        shells = [stack.enter_context(Shell(f"shell{n}", rule, before=on_one_node())) for n in range(3)]
        before, seed = sum(shell("sum") + shell.pss() for shell in shells), fresh_seed()
        for shell in shells:
            shell(command, SIZE, seed)
        total = shells[0]("sum")
        eventually(lambda: sum(shell.rule["replicas"]["saved_bytes"] for shell in shells) > 1.98 * SIZE)
        eventually(lambda: sum(shell.pss() for shell in shells) - before < 1.02 * SIZE + 3 * MIB)
        shells[0]("set", 0, SIZE // 16, 0)
        assert [shell("sum") == total for shell in shells] == [False, True, True]


@needs_two_copies
@pytest.mark.parametrize(("rule", "command"), [(STATIC, "static"), (MAPPING, "map")], ids=["static", "mapping"])
def test_the_kernel_writes_to_all_of_a_sealed_table(rule, command, contents):
    with Shell(rule=rule | {"copies": 2}) as shell:
        shell(command, len(contents), fresh_seed())
        shell.await_sealed(len(contents) - 8192)
        shell("read", 0)
        assert shell("sum") == sum_of(contents)


@needs_two_copies
def test_a_sealed_mapping_is_cut_moved_and_discarded():
    with Shell(rule=MAPPING | {"copies": 2}) as shell:
        shell("map", 8 * MIB, fresh_seed())
        shell("await", 0)
        total = shell("cut", 0, 5 * MIB)
        shell("await", 0)
        assert shell("sum") == total
        shell("grow", 0, 64 * MIB)
        assert shell("sum") == total
        shell("map", 4 * MIB, fresh_seed())
        shell("await", 1)
        shell("discard", 1)
        assert shell("sum") == total
        for table in (0, 1):
            shell("cut", table, 0)
        eventually(lambda: not shell.copy_files())


@needs_two_copies
def test_a_library_is_unloaded_with_its_sealed_table():
    with Shell(rule={"variable": "plugin_table", "place": "replicate", "copies": 2}) as shell:
        for table in range(2):
            shell("plugin", 4 * MIB, fresh_seed())
            eventually(lambda table=table: shell("sealed", table))
            shell("unload", table)
            eventually(lambda: not shell.copy_files())
        assert shell.end() == ""


@needs_two_copies
def test_processes_share_the_copies_of_a_file(contents):
    with Shell("first", FILE) as first, Shell("second", FILE) as second:
        assert [copy["bytes"] for copy in map_file(first, contents)["copies"]] == [len(contents)] * 2
        assert map_file(second, contents)["saved_bytes"] == 2 * len(contents)
        assert second("sum") == sum_of(contents)
        assert second("cut", 0, 3 * MIB) == second("sum") == sum_of(contents[: 3 * MIB])
        assert (first.end(), second.end()) == ("", "")


@needs_two_copies
@pytest.mark.parametrize("forks", [False, True], ids=["process", "forked child"])
def test_a_write_to_the_file_is_seen_at_once(contents, forks):
    with Shell(rule=FILE) as shell:
        map_file(shell, contents)
        if forks:
            shell("fork")
        contents[MIB : MIB + 8] = b"changed!"
        with open("table.bin", "r+b") as file:
            os.pwrite(file.fileno(), b"changed!", MIB)
        assert shell("sum") == sum_of(contents)
        assert "table.bin is not replicated, since it has been opened for writing" in eventually(
            lambda: shell.rule["reason"]
        )
        eventually(lambda: not shell.copy_files())


@needs_two_copies
def test_a_writer_in_the_job_that_will_not_block_is_let_in(contents):
    """`truncate` opens its file with O_NONBLOCK, which a lease refuses."""
    with Shell(rule=FILE) as shell:
        map_file(shell, contents)
        run(placed(["truncate", "--size=+1", "table.bin"], Path("shell.toml")))
        assert Path("table.bin").stat().st_size == len(contents) + 1
        eventually(lambda: not shell.copy_files())


@needs_two_copies
def test_a_lease_of_the_programs_own_still_refuses_such_a_writer(contents):
    script = "import fcntl, os, signal; signal.signal(signal.SIGIO, signal.SIG_IGN)\n"
    script += "fcntl.fcntl(os.open('table.bin', os.O_RDONLY), fcntl.F_SETLEASE, fcntl.F_RDLCK)\n"
    script += "os.open('table.bin', os.O_WRONLY | os.O_NONBLOCK)"
    command = placed([sys.executable, "-c", script], write_policy("policy.toml", FILE))
    assert "BlockingIOError" in run(command, status=1, timeout=30).stderr


@needs_two_copies
def test_a_file_that_is_open_for_writing_is_refused(contents):
    with open("table.bin", "r+b"), Shell(rule=FILE) as shell:
        shell("file", len(contents))
        shell("sum")
        assert "since it is open for writing" in eventually(lambda: shell.rule["reason"])
        assert (shell.rule["replicas"]["sealed_bytes"], shell.end().count("\n")) == (0, 1)


@needs_two_copies
def test_only_what_is_read_of_a_file_is_copied(contents):
    os.truncate("table.bin", 1024 * MIB)
    with Shell(rule=FILE) as shell:
        shell("file", len(contents), 1024 * MIB)
        shell("sum")
        shell.await_sealed(len(contents))
        assert shell.end() == ""
        assert shell.rule["replicas"]["sealed_bytes"] <= len(contents) + 4 * MIB


@pytest.mark.parametrize("source", ["heap", "static", "mmap", "file"])
def test_a_rule_for_any_source_changes_no_result(source):
    policy = write_policy("policy.toml", {"source": "any", "place": "replicate", "copies": 2})
    assert run(placed([app("table_reader"), source, "mixed", 8, 300], policy)).stdout == "all sums agree\n"
