"""Jobs under a real Slurm on this one host."""

import json
import os
import shlex
from pathlib import Path

import pytest

from harness.commands import placed, profiled, words
from harness.paths import MEMPLACE, ROOT
from harness.policies import read_blocks, write_policy
from support.collectives import ALGORITHMS, calls_by_path, program, sped_up
from support.needs import app, require_mpi, require_program
from support.process import run

INDEX = {"name": "index", "function": "make_index", "place": "local"}


def batch(*commands, tasks):
    """Runs the commands as one batch script, and returns what it wrote to stdout and stderr."""
    for name, package in [("sbatch", "slurm-client"), ("mungekey", "munge"), ("busybox", "busybox-static")]:
        require_program(name, package)
    if os.geteuid() != 0 or run(["unshare", "--net", "--pid", "--fork", "true"], status=None).status != 0:
        pytest.skip("needs root and namespaces, to run Slurm's daemons apart from the host")
    Path("job.sh").write_text("\n".join(["#!/bin/sh -e", *(shlex.join(words(command)) for command in commands), ""]))
    result = run([ROOT / "test-apps/tests/support/slurm.sh", "job.sh", f"--ntasks={tasks}"], status=None, timeout=180)
    assert result.status == 0, result.stderr + "".join(file.read_text() for file in Path().glob("job.err"))
    return Path("job.out").read_text(), Path("job.err").read_text()


def summary(name):
    return json.loads(Path(name).read_text())


def test_a_script_without_srun_is_one_process_with_the_whole_budget():
    """Slurm calls it task 0 of 4 all the same."""
    policy = write_policy("policy.toml", INDEX | {"place": "dram"}, options={"dram_budget": "64 MiB"})
    status = ["sh", "-c", f"{shlex.quote(str(MEMPLACE))} status --format json $$ > status.json; true"]
    _, errors = batch(placed([app("sites")], policy, summary="%j.json"), placed(status, policy), tasks=4)
    assert summary("1.json")["rank"] is None and read_blocks("1.json") == [16]
    [shell] = summary("status.json")["processes"]
    assert (shell["rank"], shell["dram_budget"]) == (None, 64 << 20)
    assert errors.endswith('rule "index" never matched\n')  # by the shell, and not "in rank 0"


def test_srun_gives_ranks_on_either_side_of_memplace():
    policy = write_policy("policy.toml", INDEX | {"ranks": "1-2"})
    _, errors = batch(
        ["srun", *placed([app("sites")], policy, summary="%r.json")],
        placed(["srun", app("sites")], policy, summary="before.%r.json"),
        ["srun", *profiled([app("sites")], "profile")],
        tasks=3,
    )
    assert [read_blocks(f"{rank}.json") for rank in range(3)] == [[0], [16], [16]]
    assert [read_blocks(f"before.{rank}.json") for rank in (1, 2)] == [[16], [16]]
    assert len(list(Path("profile").glob("sites.*.heap"))) == 3
    assert errors == ""


def test_the_ranks_of_a_step_share_the_hosts_budget():
    policy = write_policy("policy.toml", {"place": "dram"}, options={"dram_budget": "64 MiB"})
    status = ["sh", "-c", f"{shlex.quote(str(MEMPLACE))} status --format json $$ > $SLURM_PROCID.json; true"]
    batch(["srun", "--ntasks=2", *placed(status, policy)], tasks=4)
    shells = [summary(f"{rank}.json")["processes"][0] for rank in range(2)]
    assert [(shell["rank"], shell["dram_budget"]) for shell in shells] == [(0, 32 << 20), (1, 32 << 20)]


def test_collectives_under_srun():
    require_mpi("openmpi")
    batch(["srun", "--mpi=pmix", *sped_up([program("situations", "openmpi"), "each"])], tasks=2)
    assert calls_by_path("shared_memory", rank=1) == dict.fromkeys(ALGORITHMS, 1)
