"""Budgets, pm_directory and `status`, as far as a machine with one node shows them."""

import json
import os
from pathlib import Path

import pytest

from harness.commands import mpirun, placed
from harness.paths import MEMPLACE
from harness.policies import read_rules, write_policy
from support.needs import app
from support.objects import MIB, rule, status_to
from support.process import memplace, run


def in_directory(script, *rules, prefix=(), status=0, way="cli", **options):
    """Any directory serves, with a warning if it is not DAX."""
    Path("pm").mkdir(exist_ok=True)
    policy = write_policy("policy.toml", *rules, options={"pm_directory": "pm", **options})
    return run([*prefix, *placed([app("objects"), *script], policy, summary="summary.json", way=way)], status=status)


def test_a_child_and_its_parent_do_not_see_each_others_writes_to_a_directory(way):
    script = ["new:a:20", "small:b:3", "zeroed:c:5", "fork", "free:c", "zeroed:c:5", "grow:a:45", "fork", "show"]
    in_directory(script, way=way, rest="pm")
    [rest] = read_rules("summary.json")
    assert rest["effective"] == "pm" and rest["directory_bytes"] >= 53 * MIB and rest["spilled_bytes"] == 0
    assert not os.listdir("pm")


def test_freed_blocks_make_room_in_a_capped_directory():
    result = in_directory(["loop:20", "zeroed:a:12", "close", "free:a", "end"], rule("a", "pm"), pm_size="16 MiB")
    assert read_rules("summary.json")[0]["spilled_bytes"] == 0 and "pm_size" not in result.stderr


def test_a_killed_program_leaves_no_file():
    in_directory(["new:a:8", "run:kill -9 $PPID"], rule("a", "pm"), status=-9)
    assert not os.listdir("pm")


def test_a_limit_on_the_size_of_files_raises_no_signal():
    in_directory(["new:a:8", "show"], rule("a", "pm"), prefix=["prlimit", f"--fsize={2 * MIB}"])
    assert read_rules("summary.json")[0]["directory_bytes"] == 10 * MIB  # a cell more, for the block's slack


def test_a_directory_that_goes_during_the_run_is_named():
    result = in_directory(["run:rmdir pm", "new:a:8", "show"], rule("a", "pm"))
    assert "pm_directory takes no more (No such file or directory)" in result.stderr


def test_a_missing_directory_is_named_and_stops_a_strict_run():
    policy = write_policy("policy.toml", rule("a", "pm"), options={"pm_directory": "/no/such/place"})
    command = [app("objects"), "new:a:1", "show"]
    [message] = run(placed(command, policy)).messages
    assert "policy.toml:4: pm_directory: no file can be made in /no/such/place (No such file" in message
    assert not run(placed(command, policy, strict=True), status=125).stdout


def test_the_ranks_of_a_host_share_the_budget(flavour):
    policy = write_policy("policy.toml", rule("a", "dram"), options={"dram_budget": "12 MiB"})
    run(placed(mpirun(flavour, 3, [app("objects"), "new:a:5"]), policy, summary="summary.json"))
    summary = json.loads(Path("summary.json").read_text())
    assert summary["dram_budget"] == {"host_bytes": 12 * MIB, "process_bytes": 4 * MIB}
    assert summary["spaces"]["data"]["bytes"] == 12 * MIB
    assert summary["rules"][0]["spilled_bytes"] == 3 * (MIB + 65536)  # each block's slack takes a cell


def temporary_space(script):
    options = {"dram_budget": "64 MiB", "iteration": "next_round"}
    policy = write_policy("policy.toml", {"function": ["make_a", "make_b"], "place": "pool"}, options=options)
    run(placed([app("objects"), *script.split()], policy, summary="summary.json"))
    space = json.loads(Path("summary.json").read_text())["spaces"]["temporary"]
    return space["first_iteration_bytes"] / MIB, space["bytes"] / MIB


def test_the_temporary_space_is_sized_by_the_first_iteration_and_not_by_the_start():
    first, size = temporary_space("new:a:40 free:a loop:4 new:a:7 new:b:3 free:a new:a:9 free:b free:a end")
    assert first == pytest.approx(12, abs=0.02) and 12 <= size <= 13.2


def test_the_temporary_space_grows_on_demand():
    first, size = temporary_space("loop:3 new:a:10 free:a end new:a:20 free:a")
    assert first == pytest.approx(10, abs=0.02) and 20 <= size <= 22


def test_status_shows_a_program_and_finds_it_below_a_script():
    policy = write_policy(
        "policy.toml", rule("a", "pool"), rule("b", "dram", lock=True), options={"dram_budget": "8 MiB"}
    )
    script = ["new:a:6", "new:b:1", status_to("live.json", MEMPLACE), f"run:{MEMPLACE} status {os.getpid()}"]
    text = run(placed([app("objects"), *script], policy)).stdout
    process = json.loads(Path("live.json").read_text())["processes"][0]
    assert process["name"] == "objects" and process["dram_budget"] == 8 * MIB
    assert {name: space["resident_bytes"] // MIB for name, space in process["spaces"].items()} == {
        "metadata": 1,
        "temporary": 6,
        "migration": 0,
        "data": 0,
    }
    assert "(objects), DRAM budget 8.00 MiB" in text and "temporary  6.06 MiB" in text


@pytest.mark.parametrize(
    ("pid", "cause"),
    [(2**31 - 1, "there is no process"), (0, "not a process id")],
    ids=["absent", "zero"],
)
def test_status_says_why_it_shows_nothing(pid, cause):
    assert cause in memplace("status", pid, status=2).stderr
