"""The cases of test_unseen_writers.py that need a compiler for Go, or another glibc."""

import platform
import re
from pathlib import Path

import pytest

from harness.commands import placed
from harness.paths import ROOT
from harness.policies import read_blocks, write_policy
from harness.tables import TWO_COPIES
from support.needs import app, require_program
from support.process import run
from support.unseen_writers import assert_reloaded


def test_go_reads_into_a_sealed_table():
    source = ROOT / "test-apps/replication/plugins/go_reader.go"
    run([require_program("go", "golang-go"), "build", "-buildmode=c-shared", "-o", "reader.so", source], timeout=900)
    assert_reloaded(TWO_COPIES, ["dlopen", "./reader.so"], "makes system calls past libc (reader.so)")


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the older glibc is that for x86-64")
def test_each_caller_reaches_its_own_version_with_glibc_2_34(tmp_path):
    """Up to 2.35, dlsym gives a wrapper the oldest version of the next definition."""
    create = [require_program("micromamba"), "create", "--quiet", "--yes", "--prefix", tmp_path / "glibc"]
    run([*create, "--override-channels", "--channel", "conda-forge", "sysroot_linux-64=2.34"], timeout=900)
    libraries = Path("glibc/x86_64-conda-linux-gnu/sysroot/lib64").resolve()
    loader = [libraries / "ld-linux-x86-64.so.2", "--library-path", f"{libraries}:/usr/lib/x86_64-linux-gnu"]
    assert re.search(r"version 2\.34", run([*loader, libraries / "libc.so.6"]).stdout)
    policy = write_policy("policy.toml", {"min_size": "1 MiB", "place": "replicate"})
    assert run(placed([*loader, app("symbol_versions")], policy, summary="summary.json")).stdout == "11 10\n"
    assert read_blocks("summary.json") == [1]
