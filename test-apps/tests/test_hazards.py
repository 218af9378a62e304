"""Every hazard program has the same output and exit status under memplace as without it."""

import os

import pytest

from harness.commands import placed, preloaded
from harness.paths import PRELOAD
from harness.policies import read_blocks, write_policy
from support.hazards import HAZARDS, assert_hazard_unchanged, half_of_the_cases
from support.modes import MODES, assert_unchanged, under
from support.needs import app
from support.process import run


@pytest.mark.parametrize(("name", "mode", "way"), half_of_the_cases(0))
def test_hazard(name, mode, way):
    assert_hazard_unchanged(name, mode, way)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("order", ["before", "after"])
def test_another_preload_allocates_inside_open_and_mmap(order, mode):
    tracer, program = app("libio_tracer.so"), [app("churn")]
    command = under(mode, program, way="preload", above=[tracer])
    if order == "before":
        command[command.index(f"LD_PRELOAD={PRELOAD}:{tracer}")] = f"LD_PRELOAD={tracer}:{PRELOAD}"
    assert_unchanged(command, preloaded(program, [tracer]))


@pytest.mark.parametrize("summary", [None, "summary.json"])
def test_a_run_in_which_nothing_is_placed_does_not_pass_as_unchanged(summary, way):
    policy, program = write_policy("policy.toml", {"function": "nothing", "place": "local"}), [app("churn")]
    with pytest.raises(AssertionError, match=r"no block was placed|never matched|0 > 0"):
        assert_unchanged(placed(program, policy, way=way, summary=summary), program)


def test_rules_follow_libraries_as_they_come_and_go(way):
    """The two plugins have the same layout, and the loader gives each the address of the one before."""
    rules = [{"function": f"allocate_in_{name}", "place": "local"} for name in ("first", "other")]
    policy = write_policy("policy.toml", *rules)
    run(placed(HAZARDS["late libraries"].command, policy, way=way, summary="summary.json"))
    assert read_blocks("summary.json") == [20, 10]


def test_placed_memory_is_given_back_where_an_mpi_can_see_it():
    policy = write_policy("policy.toml", {"place": "local"})
    assert run(placed([app("memory_hooks"), "watch"], policy)).stdout == "done\nsome gone, 0 unseen\n"


@pytest.mark.parametrize(
    "rule",
    [{"place": "pool"}, {"place": "local"}, {"place": "dram", "budget": "16 MiB"}, {"place": "replicate"}],
    ids=lambda rule: rule["place"],
)
def test_no_page_goes_unheard_by_a_hook_on_munmap_alone(rule):
    policy = write_policy("policy.toml", rule | {"min_size": "32 KiB"})
    assert run(placed([app("munmap_hook")], policy, summary="summary.json")).stdout == "0 stale\n"
    assert read_blocks("summary.json") == [30]


@pytest.mark.parametrize("limit", ["-v unlimited", "-v 2097152"])
def test_a_hundred_rules(limit):
    rules = [{"min_size": size, "max_size": size + 7, "place": "local"} for size in range(16, 816, 8)]
    command = placed([app("many_blocks")], write_policy("policy.toml", *rules), summary="summary.json")
    assert run(["sh", "-c", f'ulimit {limit} && exec "$@"', "sh", *command]).stdout == "done\n"
    assert sum(count >= 1000 for count in read_blocks("summary.json")) == 98  # the program skips two of the sizes


def test_a_preload_before_ours_may_look_up_realloc_on_its_first_call():
    policy = write_policy("policy.toml", {"function": "nothing", "place": "local"})
    command = ["taskset", "-c", min(os.sched_getaffinity(0)), "echo", "done"]
    assert run(preloaded(command, [app("libobserver.so"), PRELOAD], MEMPLACE_POLICY=policy)).stdout == "done\n"
