"""The pages of a large process are sampled, not all counted."""

import json
import sys
from pathlib import Path

import pytest

from harness.commands import placed
from harness.paths import MEMPLACE
from harness.policies import write_policy
from support.needs import app, require_numa
from support.process import run

# One file that is mapped many times makes 5 GiB resident, by the kernel's account, and takes 64 MiB.
PROGRAM = f"""
import ctypes, mmap, os
file = os.memfd_create("ballast")
os.posix_fallocate(file, 0, 64 << 20)
views = [mmap.mmap(file, 64 << 20, mmap.MAP_SHARED | mmap.MAP_POPULATE) for _ in range(80)]
malloc = ctypes.CDLL(None).malloc
malloc.restype = ctypes.c_void_p
ctypes.memset(malloc(1 << 30), 1, 256 << 20)
os.system(f"unset LD_PRELOAD; '{MEMPLACE}' status --format json {{os.getpid()}}")
"""


@pytest.mark.parametrize("is_sampled", [True, False], ids=["sampled", "move_pages is refused"])
def test_a_quarter_of_a_block_is_found_resident(is_sampled):
    require_numa()
    policy = write_policy("policy.toml", {"min_size": "512 MiB", "place": "local", "huge_pages": False})
    command = placed([sys.executable, "-S", "-c", PROGRAM], policy, summary="summary.json")
    result = run(command if is_sampled else [app("refuse_call"), "move_pages", *command])
    summary, status = json.loads(Path("summary.json").read_text()), json.loads(result.stdout)["processes"][0]
    assert summary["pages_sampled"] == status["pages_sampled"] == is_sampled
    in_summary = sum(summary["rules"][0]["pages_by_node"].values()) * summary["page_size"]
    assert [in_summary, sum(status["rules"][0]["bytes_by_node"].values())] == pytest.approx([256 << 20] * 2, rel=0.02)
