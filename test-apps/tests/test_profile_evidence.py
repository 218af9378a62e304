"""What a profile takes from the kernel: touched bytes, and a host's memory with shared pages counted once."""

import sys
from pathlib import Path

import pytest

from harness.commands import profiled
from support.known_placements import scenario
from support.needs import app
from support.process import run
from support.reports import main_site, report

MIB = 1 << 20


@pytest.mark.parametrize("access", [False, True], ids=["plain", "access"])
def test_touched_bytes_are_those_of_the_kernel(access):
    """Looking at a block's contents must not touch it."""
    run(profiled(scenario("sparse", 0.1), "profile", access=access))
    site = main_site("make_first", report())
    assert site["peak_bytes"] == 256 * MIB and site["touched_bytes"] == pytest.approx(18 * MIB, abs=2.1 * MIB)


def test_a_block_is_measured_before_it_is_freed():
    script = "import ctypes as c; libc = c.CDLL(None); libc.malloc.restype = c.c_void_p\n"
    script += "block = libc.malloc(400 << 20); c.memset(block, 1, 100 << 20); libc.free(c.c_void_p(block))"
    run(profiled([sys.executable, "-c", script], "profile"))
    [site] = [site for site in report()["sites"] if site["largest"] == 400 * MIB]
    assert site["touched_bytes"] == pytest.approx(100 * MIB, abs=4 * MIB)


def test_our_own_allocations_are_not_in_the_profile():
    run(profiled([app("known_placement"), "one_thread", 0], "profile", exact=True, access=True))
    stacks = [site["stack"] for site in report()["sites"]]
    assert stacks and not [stack for stack in stacks if "dlsym" in stack or "dlvsym" in stack]


# A profile surveys its process when that allocates, if a quarter of its age has passed since the last time.
WORKERS = """
import mmap, multiprocessing, os, sys, time
began = time.monotonic()
table = bytearray(b"1") * (200 << 20) if sys.argv[1] != "file" else None
barrier = multiprocessing.get_context("fork").Barrier(4)
for worker in range(4):
    if os.fork() == 0:
        if sys.argv[1] == "file":
            with open("table", "rb") as file:
                table = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
        if sys.argv[1] == "written":
            table[: 50 << 20 : 4096] = bytes(12800)
        table[::4096]
        barrier.wait()
        time.sleep(0.05 + (time.monotonic() - began) / 4)
        bytearray(1 << 20)
        barrier.wait()
        os._exit(0)
for worker in range(4):
    os.wait()
"""


@pytest.mark.parametrize(("use", "mib"), [("read", 200), ("written", 400), ("file", 200)])
def test_a_page_that_processes_share_counts_once_on_their_host(use, mib):
    if use == "file":
        Path("table").write_bytes(bytes(200 * MIB))
    run(profiled([sys.executable, "-c", WORKERS, use], "profile"))
    [host] = report()["hosts"]
    assert mib * MIB <= host["peak_resident_bytes"] <= (mib + 64) * MIB
