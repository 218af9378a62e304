"""Real applications give the same results with replicas, and longer races."""

import re
from dataclasses import replace
from pathlib import Path

import pytest

from benchmarks.applications import APPLICATIONS, INPUTS
from harness.commands import placed, with_variables
from harness.locality import Job, command_for, outcomes_in
from harness.policies import read_rules, write_policy
from harness.tables import TWO_COPIES, eventually, on_one_node, pss_of
from support.guest import run_in_guest
from support.needs import app
from support.process import finish, run, start
from support.steering import ONE_ON_EACH_SOCKET

BY_NAME = {application.name: application for application in APPLICATIONS}
OPENMC = BY_NAME["OpenMC tables"]
CROSS_SECTIONS = {"function": "openmc::Nuclide::Nuclide", "place": "replicate"}
TABLES_MIB = 186
DIFFERENTIAL = [
    BY_NAME["LAMMPS"],
    # Each step writes all its fields, so they are sealed only where the particles take seconds.
    replace(
        BY_NAME["WarpX"],
        arguments=[INPUTS / "warpx.in", "algo.particle_shape=3", "electrons.num_particles_per_cell_each_dim=2 2 2"],
    ),
    OPENMC,
    replace(BY_NAME["NumPy"], arguments=[INPUTS / "nptable.py"]),
]


def prepared(application, folder):
    program = application.find()
    if program is None:
        pytest.skip(f"needs {application.program}: {application.source}")
    return application.prepare(program, folder)


@pytest.mark.parametrize("application", DIFFERENTIAL, ids=lambda application: application.name)
def test_replicating_every_large_block_changes_nothing(application, tmp_path):
    command = prepared(application, tmp_path)
    policy = write_policy("policy.toml", {"min_size": "32 KiB", "place": "replicate", "copies": 2})
    expected = application.run(command, tmp_path)[1]
    assert application.run(placed(command, policy, summary="summary.json", strict=True), tmp_path)[1] == expected
    replicas = read_rules("summary.json")[0]["replicas"]
    print(replicas)
    assert replicas["sealed_bytes"] > 0
    assert replicas["steered_functions"] > 0


def test_two_openmc_ranks_hold_one_copy(tmp_path):
    command = prepared(OPENMC, tmp_path)
    if not re.search(r"MPI enabled: +yes", run([command[0], "--version"]).stdout):
        pytest.skip(f"needs an OpenMC with MPI: {OPENMC.source}")
    two_ranks = [*on_one_node(), Path(command[0]).with_name("mpiexec"), "-n", "2"]
    expected = OPENMC.run([*two_ranks, *command], tmp_path)[1]
    leaving_pid = ["sh", "-c", 'touch "$$.pid" && exec "$@"', "sh"]
    rank = placed(command, write_policy("policy.toml", CROSS_SECTIONS))
    job = start([*two_ranks, *leaving_pid, *rank], env=OPENMC.environment, cwd=tmp_path)

    def memory(pid):
        """In MiB: the PSS of all but the program's files, and how much of the copies it maps."""
        status = Path(f"/proc/{pid}/status").read_text()
        return pss_of(pid) >> 20, int(re.findall(r"RssShmem:\s+(\d+)", status)[0]) >> 10

    def held_once():
        ranks = [memory(int(file.stem)) for file in tmp_path.glob("*.pid")]
        mapping = [pss for pss, maps in ranks if maps > 0.95 * TABLES_MIB]
        return ranks if len(mapping) == 2 and sum(mapping) < 1.25 * TABLES_MIB else None

    try:
        print(eventually(held_once, 300))
    finally:
        result = finish(job, timeout=900)
    assert re.findall(OPENMC.result, result.expect(0).stdout, re.MULTILINE) == expected


def test_openmc_reads_locally_on_both_sockets_of_the_guest(tmp_path):
    command = [*prepared(OPENMC, tmp_path), "-n", "7000"]
    expected = OPENMC.run(command, tmp_path)[1]
    replicated = placed(command, write_policy(tmp_path / "policy.toml", CROSS_SECTIONS), summary="summary.json")
    threads = with_variables(OPENMC.environment | ONE_ON_EACH_SOCKET, replicated)
    job = Job(str(app("watch-reads")), threads, "openmc", threads=2, settle=90, reads=200, placed_only=True)
    watch = command_for([job], tmp_path / "jobs.json")
    [outcome] = outcomes_in(run_in_guest({"watch": watch}, tmp_path, timeout=1500)["watch"].expect(0).stdout)
    print(replace(outcome, output=""), read_rules("summary.json")[0])
    assert (outcome.status, re.findall(OPENMC.result, outcome.output, re.MULTILINE)) == (0, expected)
    assert min(outcome.by_node.get(node, 0) for node in "01") >= job.reads
    assert outcome.share >= 0.9


@pytest.mark.parametrize("seed", range(2, 6))
def test_long_races(seed):
    # Each of its 24 tables is given up after six writes, so there can be no more than 144.
    command = placed([app("racing_writes"), seed, 90], write_policy("policy.toml", TWO_COPIES))
    assert run(command, timeout=600).stdout == "no write was missed\n"
