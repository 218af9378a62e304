"""Real applications give the same results with replicas, and longer races."""

import re
from dataclasses import replace
from pathlib import Path

import pytest

from benchmarks.applications import APPLICATIONS, INPUTS
from harness.commands import placed, with_variables
from harness.locality import Job, command_for, outcomes_in
from harness.policies import read_rules, write_policy
from harness.tables import MIB, TWO_COPIES, eventually, on_one_node
from support.guest import run_in_guest
from support.needs import app
from support.process import finish, run, start
from support.steering import ONE_ON_EACH_SOCKET

BY_NAME = {application.name: application for application in APPLICATIONS}
OPENMC = BY_NAME["OpenMC tables"]
CROSS_SECTIONS = {"function": "openmc::Nuclide::Nuclide", "place": "replicate"}
DIFFERENTIAL = [
    BY_NAME["LAMMPS"],
    BY_NAME["WarpX"],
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


def test_two_openmc_processes_hold_one_copy(tmp_path):
    command = prepared(OPENMC, tmp_path)
    expected = OPENMC.run(command, tmp_path)[1]
    policy = write_policy("policy.toml", CROSS_SECTIONS)
    ranks = []
    for rank in range(2):
        (folder := tmp_path / str(rank)).mkdir()
        for file in [*tmp_path.glob("*.h5"), *tmp_path.glob("*.xml")]:
            if not file.name.startswith("statepoint"):
                (folder / file.name).symlink_to(file)
        line = [*on_one_node(), *placed(command, policy, summary=tmp_path / f"{rank}.json")]
        ranks.append(start(line, env=OPENMC.environment, cwd=folder))

    def table_memory(rank):
        """PSS and RSS of all that the rule has mapped, sealed or not."""
        smaps = Path(f"/proc/{rank.pid}/smaps").read_text()
        mappings = re.findall(r"^(\w+)-\w+ .*?^Rss: +(\d+).*?^Pss: +(\d+)", smaps, re.MULTILINE | re.DOTALL)
        own = [(int(pss), int(rss)) for begin, rss, pss in mappings if 22 << 40 <= int(begin, 16) < 80 << 40]
        return [sum(column) << 10 for column in zip(*own, (0, 0), strict=True)]

    def held_once():
        (first_pss, one_copy), (second_pss, other_copy) = map(table_memory, ranks)
        return min(one_copy, other_copy) > 170 * MIB and first_pss + second_pss <= 1.05 * one_copy

    try:
        eventually(held_once, 300)
    finally:
        print([table_memory(rank) for rank in ranks])
        results = [finish(rank, timeout=900) for rank in ranks]
    assert [re.findall(OPENMC.result, result.expect(0).stdout, re.MULTILINE) for result in results] == [expected] * 2


def test_openmc_reads_locally_on_both_sockets_of_the_guest(tmp_path):
    command = [*prepared(OPENMC, tmp_path), "-n", "1000"]
    expected = OPENMC.run(command, tmp_path)[1]
    replicated = placed(command, write_policy(tmp_path / "policy.toml", CROSS_SECTIONS), summary="summary.json")
    threads = with_variables(OPENMC.environment | ONE_ON_EACH_SOCKET, replicated)
    job = Job(str(app("watch-reads")), threads, "openmc", threads=2, settle=30, reads=400, placed_only=True)
    watch = command_for([job], tmp_path / "jobs.json")
    [outcome] = outcomes_in(run_in_guest({"watch": watch}, tmp_path, timeout=1500)["watch"].expect(0).stdout)
    print(replace(outcome, output=""), read_rules("summary.json")[0])
    assert (outcome.status, re.findall(OPENMC.result, outcome.output, re.MULTILINE)) == (0, expected)
    assert min(outcome.by_node.get(node, 0) for node in "01") >= job.reads
    assert outcome.share >= 0.9


@pytest.mark.parametrize("seed", range(2, 6))
def test_long_races(seed):
    command = placed([app("racing_writes"), seed, 150], write_policy("policy.toml", TWO_COPIES))
    assert run(command, timeout=1800).stdout == "no write was missed\n"
