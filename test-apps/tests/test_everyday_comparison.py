"""The quick part of `tools/bench everyday` passes, and the comparison notices a program that fares worse."""

import re
import shlex
import sys

import pytest

from benchmarks.everyday_programs import PROGRAMS, Job, Program
from benchmarks.measure import BenchmarkError
from benchmarks.suites.everyday import Policies, Stress
from harness.paths import BUILD, ROOT
from support.needs import require_program
from support.process import run


@pytest.mark.parametrize("program", [each for each in PROGRAMS if each.quick], ids=lambda each: each.name)
def test_output_and_peak_memory_are_kept(program):
    require_program(shlex.split(program.command)[0], "in tools/packages/test-everyday.txt")
    bench = [sys.executable, "-B", ROOT / "tools/bench", "everyday", "--quick", "--no-build", "--only", program.name]
    result = run(bench, env={"MEMPLACE_BUILD": BUILD}, timeout=900)
    placed_mib = re.search(rf"^\| {program.name} +\|[^|]+\| same +\| (\d+) ", result.stdout, re.MULTILINE)
    assert int(placed_mib[1]) >= 16
    assert result.stderr == ""


def faults(comparison, script, folder):
    comparison.add(Job(Program("job", "shell", shlex.join(["bash", "-c", script]), files=["file"]), folder))
    return "\n".join(comparison.faults)


@pytest.mark.parametrize(
    ("harm", "fault"),
    [
        ("echo more", "stdout is ['more'], not []"),
        ("echo more >&2", "stderr is ['more'], not []"),
        ("echo more >file", "file is "),
        ("exit 3", "exit status is 3, not 0"),
        ("dd if=/dev/zero of=/dev/null bs=400M count=1 status=none", "over the target"),
    ],
)
def test_harm_is_noticed(harm, fault, tmp_path):
    found = faults(Policies(rounds=1, timed=True), f": >file; [[ -z $LD_PRELOAD ]] || {harm}", tmp_path)
    for mode in ("built-in", "advised"):
        assert re.search(f"job, {mode}: .*{re.escape(fault)}", found)


def test_harm_is_noticed_under_stress(tmp_path):
    found = faults(Stress(rounds=1), "echo ${LD_PRELOAD:+more} >file", tmp_path)
    assert re.findall(r"job, (\w+): file is", found) == ["interleave", "replicate", "auto", "access"]


def test_a_job_that_gives_no_result_is_an_error(tmp_path):
    with pytest.raises(BenchmarkError, match="no result"):
        faults(Policies(rounds=1, timed=False), "true", tmp_path)
