"""The [collectives] table of a policy, and the commands that tune, probe and model."""

import json
from pathlib import Path

import pytest

from harness.commands import mpirun
from harness.paths import collectives_timer
from support.collectives import ALGORITHMS, counts, program, run_ranks, write_policy
from support.needs import require_program, require_two_cpus
from support.process import memplace, run


@pytest.mark.parametrize(
    ("key", "value", "cause"),
    [
        ("barrier", '"tre"', 'did you mean "tree"?'),
        ("allgather", '"partitioned"', "allgather algorithm"),
        ("bcast", '"tree"', "bcast"),
        ("degree", "1", "degree"),
        ("reduce", "[{ max_size = 8 }]", "names its algorithm"),
        ("reduce", '{ use = "flat", min_ranks = 8, max_ranks = 4 }', "min_ranks is above max_ranks"),
        ("reduce", '{ use = "flat", max_size = "big" }', "max_size"),
    ],
)
def test_a_bad_table_stops_the_program(key, value, cause):
    result = memplace("run", "--collectives", "-p", write_policy({key: value}), "--", "echo", "ran", status=125)
    assert result.stdout == ""
    assert "policy.toml:3: " in result.stderr
    assert cause in result.stderr


def test_without_the_flag_the_summary_has_no_collectives():
    memplace("run", "-p", write_policy({"barrier": '"tree"'}), "--summary", "summary.json", "--", "true")
    assert "collectives" not in json.loads(Path("summary.json").read_text())


def test_tuning_updates_a_policy_and_the_run_follows_it(flavour):
    before = "version = 1\n\n[collectives]\n# For the big nodes.\nbarrier = { use = 'binomial', min_ranks = 9 }\n"
    rule = '\n# Kept.\n[[rule]]\nname = "all"\nplace = "default"\n'
    Path("policy.toml").write_text(before + rule)
    tune = ["collectives", "tune", "-o", "policy.toml", "--max-size", 16, "--mpi", flavour]
    memplace(*tune, "--", *mpirun(flavour, 2, []), timeout=600)

    after = Path("policy.toml").read_text()
    assert after.endswith("# For the big nodes.\n" + rule)
    assert '{ use = "binomial", min_ranks = 9 }' in after
    assert [path.name for path in Path().iterdir()] == ["policy.toml"]
    run_ranks(flavour, 2, [program("situations", flavour), "each"], policy="policy.toml")
    for collective in ALGORITHMS:
        first_choice = after.partition(f"\n{collective} = [\n")[2].splitlines()[0]
        (taken,) = counts()[collective]["shared_memory"] or ["library"]
        assert f'use = "{taken}", min_ranks = 2, max_ranks = 2' in first_choice


@pytest.mark.parametrize(
    ("policy", "launcher", "cause"),
    [
        ("version = 1\ncollectives.degree = 3\n", "true", "under one line"),
        ("version = 1\n", "true", "give --mpi"),
        ("version = 1\n", "./absent", "cannot run"),
        ("version = 1\nnonsense\n", "true", "policy.toml:2"),
    ],
)
def test_tuning_refuses_and_leaves_the_policy_alone(policy, launcher, cause):
    Path("policy.toml").write_text(policy)
    assert cause in memplace("collectives", "tune", "-o", "policy.toml", "--", launcher, status=2).stderr
    assert Path("policy.toml").read_text() == policy


@pytest.mark.parametrize("count", ["0", "9x", "99999999999"])
def test_the_timer_refuses_a_bad_count(flavour, count):
    result = run([collectives_timer(flavour), "--batches", count], status=2)
    assert f'--batches needs a positive whole number, not "{count}"' in result.stderr


def test_the_probe_times_each_pattern():
    require_two_cpus()
    printed = json.loads(memplace("collectives", "probe", "--format", "json", timeout=240).stdout)
    first = printed.get("points", [printed])[0]
    assert first["threads"] == 2
    assert first["message_32k_ns"] > first["one_line_ns"]


def test_the_model_follows_a_machines_domains():
    def transfers(*flags):
        return json.loads(memplace("model", "collectives", "--ranks", 16, "--format", "json", *flags).stdout)

    run([require_program("lstopo-no-graphics", "hwloc-nox"), "-i", "pack:2 numa:2 l3:2 core:2 pu:2", "machine.xml"])
    # In one domain this tree is a star. The machine makes it four levels of two, at four transfers each.
    assert transfers("--degree", 15)["tree"] == transfers()["centralized-2"] == 32
    assert transfers("--degree", 15, "--machine", "machine.xml")["tree"] == 16
    assert "from 2 to" in memplace("model", "collectives", "--ranks", 1, status=2).stderr
