"""What a test needs of the machine. Without it the test is skipped with the reason, or fails if CI is set."""

import os
import shutil
from pathlib import Path

import pytest

from harness.commands import mpi_launcher
from harness.paths import ALLOCATORS, TEST_BIN, system_library
from support.process import run


def require(found, what):
    """Returns `found` if it is true. `what` names the missing thing and its package."""
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")
    return found


def require_program(name, package=None):
    return Path(require(shutil.which(name), f"{name} (package {package or name})"))


def require_allocator(name):
    return require(system_library(ALLOCATORS[name]), f"{ALLOCATORS[name]} (see tools/packages/test.txt)")


def require_mpi(flavour):
    return require(mpi_launcher(flavour), f"a build with {flavour} (see tools/packages/test.txt)")


def app(name):
    """A program or plugin that the build made for the tests."""
    path = TEST_BIN / name
    assert path.exists(), f"{path} is not built"
    return path


def require_two_cpus():
    """No package mends that, so it skips in CI too."""
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("needs two CPUs")


def require_numa():
    """A container may refuse the NUMA calls, and no package mends that."""
    if "0" not in run([app("where"), "large"]).stdout.rpartition('"pages"')[2]:
        pytest.skip("needs a kernel that answers move_pages, with memory on node 0")


def require_user_namespaces():
    if run(["unshare", "--user", "--map-root-user", "--mount", "true"], status=None).status != 0:
        pytest.skip("needs a kernel that allows user namespaces")
