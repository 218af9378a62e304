"""Resident memory stays near what the program needs with glibc."""

from pathlib import Path

import pytest

from harness.commands import placed, profiled
from harness.policies import PRETEND_AUTO, read_blocks, write_policy
from support.needs import app, require_two_cpus
from support.process import run
from support.steering import on_x86_64


def allowed_mib(program):
    return 1.15 * int(run(program).stdout) + 16


@pytest.mark.parametrize(
    "scenario", ["sparse-calloc", "sparse-realloc", "large-then-small", "small-then-arrays", "small-then-one"]
)
def test_the_built_in_policy_does_not_raise_the_peak(scenario):
    program = [app("footprint"), scenario]
    assert int(run(placed(program)).stdout) <= allowed_mib(program)


@on_x86_64
@pytest.mark.parametrize("scenario", ["rows-then-nodes", "nodes-then-rows"])
def test_gaps_between_small_blocks_do_not_raise_the_peak_under_auto(scenario):
    require_two_cpus()
    program = [app("footprint"), scenario]
    policy = write_policy("policy.toml", PRETEND_AUTO)
    assert int(run(placed(program, policy, summary="summary.json")).stdout) <= allowed_mib(program)
    assert read_blocks("summary.json")[0] > 5000, "rows have gone to a hoard"


@pytest.mark.parametrize("scenario", ["small-then-rows", "rows-then-nodes"])
def test_holes_do_not_raise_the_peak_under_a_rule_for_small_blocks(scenario):
    program = [app("footprint"), scenario]
    policy = write_policy("policy.toml", {"min_size": "4 KiB", "place": "pool"})
    assert int(run(placed(program, policy, summary="summary.json")).stdout) <= allowed_mib(program)
    assert read_blocks("summary.json")[0] > 20000


def test_a_program_that_forbids_trimming_keeps_its_holes():
    command = placed([app("footprint"), "small-then-arrays"], summary="summary.json")
    assert int(run(command, env={"MALLOC_TRIM_THRESHOLD_": -1}).stdout) > 350
    assert read_blocks("summary.json")[0] > 1000


def test_a_function_rule_needs_no_memory_for_each_stack():
    program = [app("footprint"), "recursion"]
    policy = write_policy("policy.toml", {"function": "build_tree", "place": "pool"})
    assert int(run(placed(program, policy, summary="summary.json")).stdout) <= allowed_mib(program)
    assert read_blocks("summary.json") == [4**10]


def test_a_profile_of_a_million_stacks_of_small_blocks_stays_small():
    assert run(profiled([app("footprint"), "recursion"], "profile", exact=True)).messages == []
    assert sum(file.stat().st_size for file in Path("profile").iterdir()) < 16 << 20


def test_a_rule_that_tells_a_million_stacks_apart_says_how():
    policy = write_policy("policy.toml", {"lifetime": "long", "place": "pool"})
    assert "fewer frames" in run(placed([app("footprint"), "recursion"], policy)).messages[0]


def test_a_forked_worker_that_is_killed_is_in_the_summary():
    policy = write_policy("policy.toml", {"min_size": "1 MiB", "place": "pool"})
    run(placed([app("footprint"), "killed-worker"], policy, summary="summary.json"))
    assert 0 < read_blocks("summary.json")[0] <= 100
