"""Fixtures for the black-box tests. Helpers are in support/, and command lines in tools/dev/harness/."""

import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tools/dev"))
pytest.register_assert_rewrite("support")

from harness.commands import MPI_FLAVOURS, WAYS  # noqa: E402
from support.needs import require_mpi  # noqa: E402


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    """Every test starts in an empty folder of its own."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture(params=WAYS)
def way(request):
    """Runs a test through the CLI, and again through a bare LD_PRELOAD."""
    return request.param


@pytest.fixture(params=MPI_FLAVOURS)
def flavour(request):
    """Runs a test under each MPI."""
    require_mpi(request.param)
    return request.param
