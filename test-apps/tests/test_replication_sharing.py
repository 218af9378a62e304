"""Processes of one user hold one copy of what they have in common, by the kernel's account."""

import os
import shutil
import signal
import socket
import struct
import subprocess
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

from harness.commands import placed
from harness.paths import BUILD, MEMPLACE, PRELOAD
from harness.policies import write_policy
from harness.tables import MIB, TABLES, TWO_COPIES, Shell, eventually, fresh_seed, on_one_node
from support.needs import app

SIZE = 64 * MIB
NOBODY = 65534


@pytest.fixture
def shells():
    """Starts processes that know nothing of each other, all on one node, so that one copy serves them."""
    with ExitStack() as stack:

        def start(count, rule=TABLES):
            started = [stack.enter_context(Shell(f"shell{n}", rule, before=on_one_node())) for n in range(count)]
            for shell in started:  # with the helper threads and all records that any table needs
                shell("load", 1, 2 * MIB, fresh_seed())
            for shell in started:
                shell.await_sealed(2 * MIB)
            return started

        yield start


def pss(processes):
    return sum(shell.pss() for shell in processes)


def await_saved(processes, size):
    eventually(lambda: sum(shell.rule["replicas"]["saved_bytes"] for shell in processes) == pytest.approx(size, 0.02))


def load(processes, count, size, seed):
    for shell in processes:
        shell("load", count, size, seed)
    return [shell.await_sealed(count * size + 2 * MIB) for shell in processes]


@pytest.mark.parametrize(("count", "size"), [(1, SIZE), (8192, 8192)], ids=["one table", "packed blocks"])
def test_equal_tables_are_held_once(shells, count, size):
    processes = shells(3)
    before = pss(processes)
    load(processes, count, size, fresh_seed())
    await_saved(processes, 2 * SIZE)
    slab_records = 3 * MIB if count > 1 else 0
    eventually(lambda: SIZE <= pss(processes) - before <= 1.02 * SIZE + slab_records)


def test_each_forced_copy_is_shared(shells):
    processes = shells(2, TWO_COPIES)
    before = pss(processes)
    load(processes, 1, SIZE, fresh_seed())
    await_saved(processes, 2 * SIZE)
    eventually(lambda: pss(processes) - before < 2.1 * SIZE)


def test_blocks_at_other_addresses_and_in_another_order(shells):
    first, second = shells(2)
    seed, size = fresh_seed(), 100 << 12
    second("load", 1, 9 << 12, fresh_seed())
    for block in reversed(range(100)):
        second("load", 1, size, seed + block)
    total = second("sum")
    load([first], 100, size, seed)
    await_saved([first, second], 100 * size)
    assert second("sum") == total


def test_pages_that_differ_stay_private(shells):
    processes = shells(2)
    before, seed = pss(processes), fresh_seed()
    for shell in processes:
        shell("load", 1, SIZE, seed)
        shell("scatter", 1, 10 * 512)
    totals = [shell("sum") for shell in processes]
    for shell in processes:
        shell("await", 1)
    eventually(lambda: pss(processes) - before < 1.25 * SIZE)
    assert [shell("sum") for shell in processes] == totals


def test_a_later_write_stays_the_writers_own(shells):
    writer, other = processes = shells(2)
    load(processes, 1, SIZE, fresh_seed())
    before, totals = pss(processes), [shell("sum") for shell in processes]
    writer("set", 1, SIZE // 16, 0)
    changed = writer("sum")
    assert changed != totals[0]
    writer("await", 1)
    assert [writer("sum"), other("sum")] == [changed, totals[1]]
    eventually(lambda: pss(processes) - before < MIB)


def test_tables_that_are_loaded_together_peak_lower(shells):
    processes = shells(2)
    before, seed, peak = pss(processes), fresh_seed(), 0
    for table in range(8):
        for shell in processes:
            shell("load", 1, SIZE // 8, seed + table)
        peak = max(peak, pss(processes) - before)
        for shell in processes:
            shell("await", table)  # the one before
    assert peak <= 1.5 * SIZE


def test_a_forked_child_shares_what_it_loads(shells):
    first, second = shells(2)
    parent = second.pid
    second.pid = second("fork")
    seed = fresh_seed()
    for shell in (first, second):
        shell("load", 1, 8 * MIB, seed)
        shell("await", 1)
    assert first.copy_files() & second.copy_files()
    assert second.pid != parent
    second.end()


def test_a_stopped_or_killed_process_holds_nobody_up_and_leaves_nothing(shells):
    maker, second, third = shells(3)
    seed = fresh_seed()
    load([maker], 1, 8 * MIB, seed)
    os.kill(maker.pid, signal.SIGSTOP)
    load([second], 1, 8 * MIB, seed)
    await_saved([second], 8 * MIB)
    total = second("sum")
    assert maker.names()
    maker.process.kill()
    maker.process.wait()
    eventually(lambda: not maker.names())
    load([third], 1, 8 * MIB, seed)
    await_saved([third], 8 * MIB)
    assert second("sum") == total
    assert not list(Path("/dev/shm").glob("*memplace-replica*"))


def test_a_stuck_writer_only_delays_and_copies_made_meanwhile_become_one(shells):
    first, second = processes = shells(2)
    prefix, holder = first.names()[0].split(".directory.")
    directory = Path("/proc/{}/task/{}/fd/{}".format(*holder.split("."))).read_bytes()
    place = next(key for key, _, pages in struct.iter_unpack("QQI4x", directory) if pages)
    seed, earlier = fresh_seed(), [shell.copy_files() for shell in processes]
    with socket.socket(socket.AF_UNIX) as turn:
        eventually(lambda: takes(turn, f"{prefix}.turn.{place}"))
        load(processes, 1, 16 * MIB, seed)
    eventually(lambda: first.copy_files() - earlier[0] == second.copy_files() - earlier[1])


def takes(holder, name):
    with suppress(OSError):
        holder.bind("\0" + name)
        return True
    return False


@pytest.fixture
def stranger():
    """The same program as another user, from a folder that this user can read."""
    if os.geteuid() != 0:
        pytest.skip("only root can start a process as another user")
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        folder = Path(name)
        folder.chmod(0o755)
        for file in (MEMPLACE, PRELOAD, app("table_shell")):
            (folder / file.parent.name).mkdir()
            shutil.copy(file, folder / file.parent.name)
        command = placed([app("table_shell")], write_policy(folder / "policy.toml", TABLES))
        moved = [word.replace(str(BUILD), name) for word in command]
        with Shell(command=moved, user=NOBODY, group=NOBODY, extra_groups=[], cwd=folder) as shell:
            yield shell


def test_another_user_can_neither_read_nor_supply_a_copy(shells, stranger):
    seed = fresh_seed()
    stranger("load", 1, 8 * MIB, seed)
    stranger("await", 0)
    (own,) = shells(1)
    with socket.socket(socket.AF_UNIX) as misleading:  # any user can take any name
        misleading.bind("\0" + stranger.names()[0].replace(f".{NOBODY}.", ".0.", 1))
        assert load([own], 1, 8 * MIB, seed)[0]["saved_bytes"] == 0
    assert not own.copy_files() & stranger.copy_files()

    _, thread, directory = own.names()[0].rsplit(".", 2)
    read_copy = ["head", "-c1", f"/proc/{own.pid}/task/{thread}/fd/{directory}"]
    assert subprocess.run(read_copy, capture_output=True).returncode == 0
    assert subprocess.run(read_copy, capture_output=True, user=NOBODY).returncode != 0
