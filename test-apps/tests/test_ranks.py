"""Ranks are recognised under Open MPI, MPICH and Slurm, and MPI programs run unchanged."""

import json
from pathlib import Path

import pytest

from harness.commands import mpirun, placed, profiled
from harness.policies import read_blocks, write_policy
from support.modes import MODES, under
from support.needs import app
from support.process import memplace, run

TALLY = {"name": "tally", "function": "xs::Tally::Tally", "place": "local"}
ONE_THREAD = {"OMP_NUM_THREADS": 1}


def lookup(flavour):
    return [app(f"xs-lookup-{flavour}"), "--size", "tiny", "--batches", 1]


@pytest.mark.parametrize("mode", MODES)
def test_an_mpi_program_is_unchanged(mode, flavour):
    arguments = ["--size", "tiny", "--steps", 2]
    result = run(mpirun(flavour, 2, under(mode, [app(f"pic-{flavour}"), *arguments])), env=ONE_THREAD)
    assert result.stdout == run([app("pic"), *arguments], env=ONE_THREAD).stdout


def test_a_rule_for_some_ranks(flavour, way):
    policy = write_policy("policy.toml", TALLY | {"ranks": [0, 2]})
    result = run(mpirun(flavour, 3, placed(lookup(flavour), policy, way=way, summary="%r.json")), env=ONE_THREAD)
    assert [read_blocks(f"{rank}.json") for rank in range(3)] == [[1], [0], [1]]
    assert result.messages == []


def test_before_the_launcher(flavour, way):
    policy = write_policy("policy.toml", TALLY | {"ranks": "1-2"})
    result = run(placed(mpirun(flavour, 3, lookup(flavour)), policy, way=way, summary="all.json"), env=ONE_THREAD)
    assert read_blocks("all.json") == [2]
    assert result.messages == []


def test_ranks_do_not_overwrite_one_summary(flavour):
    policy = write_policy("policy.toml", TALLY)
    run(mpirun(flavour, 2, placed(lookup(flavour), policy, summary="s.json")), env=ONE_THREAD)
    assert {path.name: read_blocks(path) for path in Path().glob("*.json")} == {"s.json": [1], "s.rank1.json": [1]}


def test_one_message_for_the_job(flavour, way):
    policy = write_policy("policy.toml", TALLY | {"place": "bind", "nodes": [900]})
    assert len(run(mpirun(flavour, 3, placed(lookup(flavour), policy, way=way)), env=ONE_THREAD).messages) == 1


def test_a_bad_policy_stops_the_job(flavour):
    policy = write_policy("bad.toml", {"place": "nowhere"})
    result = run(mpirun(flavour, 2, placed(lookup(flavour), policy)), status=None)
    assert result.status != 0 and "checksum" not in result.stdout and "bad.toml:4" in result.stderr


@pytest.mark.parametrize("position", ["after", "before"])
def test_a_profile_holds_every_rank_and_no_launcher(flavour, position):
    after = mpirun(flavour, 2, profiled(lookup(flavour), "profile"))
    run(after if position == "after" else profiled(mpirun(flavour, 2, lookup(flavour)), "profile"), env=ONE_THREAD)
    report = memplace("report", "profile", "--format", "json").stdout
    [tally] = [site for site in json.loads(report)["sites"] if site["function"] == "xs::Tally::Tally"]
    assert tally["allocations"] == 2
    for site in json.loads(report)["sites"]:
        assert not any(name in json.dumps(site["stack"]) for name in ("orterun", "prterun", "hydra"))


@pytest.mark.parametrize(
    ("variables", "rank"),
    [
        ({"SLURM_PROCID": 5}, 5),
        ({"PMIX_RANK": 5}, 5),
        # Inside a batch script Slurm's variable is that of the launcher's daemon.
        ({"SLURM_PROCID": 0, "OMPI_COMM_WORLD_RANK": 5}, 5),
        ({"SLURM_PROCID": 0, "PMI_RANK": 5}, 5),
        ({"SLURM_PROCID": 4}, 4),
        ({"SLURM_PROCID": 4, "RANK": 5, "TORCHELASTIC_RUN_ID": "none"}, 5),
        ({}, 0),
    ],
    ids=str,
)
def test_rank_variables(variables, rank, way):
    policy = write_policy("policy.toml", {"function": "make_index", "ranks": [5], "place": "local"})
    run(placed([app("sites")], policy, way=way, summary="%r.json"), env=variables)
    assert read_blocks(f"{rank}.json") == [16 if rank == 5 else 0]
