"""A SciPy script in the tiered guest, under the advice from its own profile."""

import platform
from pathlib import Path

import pytest

from harness.commands import placed, profiled, with_variables
from harness.conda import PYTORCH, conda_python
from harness.paths import ROOT
from harness.policies import read_rules
from support.guest import run_in_guest
from support.needs import require_program
from support.process import run
from support.reports import advise

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="only x86-64 lets a thread single-step itself")

SCRIPT = ROOT / "test-apps/applications/sparse_solve.py"


def line_of(variable):
    [number] = [n for n, text in enumerate(SCRIPT.read_text().splitlines(), 1) if text.startswith(f"{variable} = ")]
    return f"{SCRIPT.name}:{number}"


def solve(*arguments):
    require_program("micromamba")
    threads = {"OMP_NUM_THREADS": 1, "OPENBLAS_NUM_THREADS": 1}
    return with_variables(threads, [conda_python(*PYTORCH), SCRIPT, *arguments])


def test_the_table_is_in_dram_and_the_archive_of_its_size_in_the_slow_tier(tmp_path):
    run(profiled(solve(), "profile", access=True), timeout=600)
    advise("--dram-budget", "96 MiB")
    assert len(Path("policy.toml").read_text().splitlines()) <= 100
    command = placed(solve(3), tmp_path / "policy.toml", summary="summary.json", strict=True)
    run_in_guest({"run": ["taskset", "-c", 0, *command]}, tmp_path, shape="tiered", timeout=900)["run"].expect(0)
    pages = {rule["name"]: rule["pages_by_node"] for rule in read_rules("summary.json")}
    for variable, node in [("table", "0"), ("archive", "2")]:
        by_node = pages[line_of(variable)]
        assert by_node.get(node, 0) >= 0.98 * sum(by_node.values()) > 4500, pages
