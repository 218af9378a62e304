"""Budgets hold, and the order of the rules decides who gets the fast tier, by the account of a real kernel.

CPUs 0 and 1 have DRAM node 0 and beside it node 2; CPUs 2 and 3 have nodes 1 and 3. Each shape boots once.
"""

import json
import shlex

import pytest

from harness.commands import placed, words
from harness.paths import MEMPLACE
from harness.policies import read_rules, write_policy
from support.guest import run_in_guest
from support.needs import app
from support.objects import MIB, rule, shown, status_to
from support.process import memplace
from support.two_ranks import check_two_ranks, two_ranks

BUDGET = {"dram_budget": "16 MiB"}
PIC = ["--size", "small", "--per-cell", "1", "--steps", "1"]
COLD_FIRST = ["new:a:12", "new:b:12", "new:c:12"]
HOT_AND_COLD = [rule("a", "dram"), rule("b", "dram")]


def case(script, rules, *expected, cpu=0, **options):
    """`expected` has, for each `show` of the script, each object's MiB by node."""
    return {"script": script.split(), "rules": rules, "expected": expected, "cpu": cpu, "options": options}


TIERED = {
    "one object is split": case("new:a:24 show", HOT_AND_COLD[:1], {"a": {0: 16, 2: 8}}, **BUDGET),
    "the earlier rule takes the room back": case(
        "new:b:12 show new:a:10 show", HOT_AND_COLD, {"b": {0: 12}}, {"a": {0: 10}, "b": {0: 6, 2: 6}}, **BUDGET
    ),
    "the later rule gets what is left": case(
        "new:a:10 new:b:12 show", HOT_AND_COLD, {"a": {1: 10}, "b": {1: 6, 3: 6}}, cpu=2, **BUDGET
    ),
    "small blocks": case("small:b:12 small:a:10 show", HOT_AND_COLD, {"a": {0: 10}, "b": {0: 6, 2: 6}}, **BUDGET),
    "pages stay on their socket": case(
        "pin:2 new:b:12 pin:0 new:a:10 show", HOT_AND_COLD, {"a": {0: 10}, "b": {1: 6, 3: 6}}, **BUDGET
    ),
    "freed room is filled again": case(
        "new:a:16 new:b:8 show free:a await:b:0:100 show", HOT_AND_COLD, {"b": {2: 8}}, {"b": {0: 8}}, **BUDGET
    ),
    "growth": case(
        "new:b:8 new:a:4 grow:a:12 grow:b:10 show", HOT_AND_COLD, {"a": {0: 12}, "b": {0: 4, 2: 6}}, **BUDGET
    ),
    "a rule's budget": case("zeroed:a:12 show", [rule("a", "dram", budget="4 MiB")], {"a": {0: 4, 2: 8}}),
    "spill to a node": case(
        "new:a:12 show", [rule("a", "bind", nodes=[1], budget="4 MiB", spill=[3])], {"a": {1: 4, 3: 8}}
    ),
    "spill upwards": case("new:a:24 show", [rule("a", "pm", budget="4 MiB")], {"a": {0: 16, 2: 8}}, **BUDGET),
    "interleave": case("new:a:24 show", [rule("a", "interleave")], {"a": {0: 8, 1: 8, 2: 8}}, **BUDGET),
    "slices": case("new:a:24 show", [rule("a", "block")], {"a": {0: 12, 1: 4, 2: 8}}, **BUDGET),
    "huge pages": case(
        "new:b:12 new:a:9 show",  # which takes five cells of 2 MiB, with its slack
        [rule(name, "dram", huge_pages=True) for name in "ab"],
        {"a": {0: 9}, "b": {0: 6, 2: 6}},
        **BUDGET,
    ),
    "a pool keeps its room": case(
        "new:a:10 free:a new:b:12 new:a:10 show",
        [rule("a", "pool"), rule("b", "dram")],
        {"a": {0: 10}, "b": {0: 6, 2: 6}},
        **BUDGET,
    ),
    "the rest": case(
        "new:a:4 new:b:4 map:c:4 show", HOT_AND_COLD[:1], {"a": {1: 4}, "b": {3: 4}, "c": {3: 4}}, cpu=3, rest="pm"
    ),
}

HBM = {
    "hbm, then dram": case(
        "new:b:12 new:a:10 show",
        [rule("a", "hbm"), rule("b", "hbm")],
        {"a": {3: 10}, "b": {3: 6, 1: 6}},
        cpu=2,
        hbm_budget="16 MiB",
    ),
}

DAX = {"pm_directory": "/run/pmem"}
PMEM = {
    "kmem nodes": TIERED["the earlier rule takes the room back"],
    "a directory": case(
        "new:a:24 small:b:4 fork show",
        [rule(name, "pm") for name in "ab"],
        {"a": {"none": 24}, "b": {"none": 4}},
        **DAX,
    ),
    "split with a directory": case("new:a:24 show", HOT_AND_COLD[:1], {"a": {0: 16, "none": 8}}, **BUDGET, **DAX),
    "a budget is kept free of what cannot move": case(
        "new:b:12 new:a:10 show",
        [rule("a", "dram", budget="10 MiB"), rule("b", "dram")],
        {"a": {0: 10}, "b": {0: 6, "none": 6}},
        **BUDGET,
        **DAX,
    ),
}

SHAPES = {"tiered": TIERED, "hbm": HBM, "pmem": PMEM}


def objects(folder, name, script, rules, cpu=0, **options):
    policy = write_policy(folder / f"{name}.toml", *rules, options=options)
    return ["taskset", "-c", cpu, *placed([app("objects"), *script], policy, summary=folder / f"{name}.json")]


def boot(shape, folder, more):
    commands = {
        name: objects(folder, name, one["script"], one["rules"], one["cpu"], **one["options"])
        for name, one in SHAPES[shape].items()
    }
    return run_in_guest(commands | more, folder, shape=shape)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("tiers")


@pytest.fixture(scope="module")
def advised(folder):
    """Makes the command that runs three arrays under advice from a profile on this machine."""
    use = ["loop:40", "read:a:1", "read:b:30", "write:c:15", "end"]
    memplace("profile", "--access", "-o", folder / "profile", "--", app("objects"), *COLD_FIRST, *use, timeout=300)

    def command(*budget):
        memplace("advise", folder / "profile", *budget, "-o", folder / "advised.toml")
        return [
            "taskset",
            "-c",
            0,
            *placed([app("objects"), *COLD_FIRST, "show"], folder / "advised.toml", strict=True),
        ]

    return command


def demoted(folder, name, prefix=()):
    """Has the kernel demote all that it can of a process with two objects, of which a rule pins one."""
    reclaim = "run:echo 64M >/sys/fs/cgroup/job/memory.reclaim; true"
    script = ["new:a:16", "new:b:16", reclaim, "await:a:0:100", "show"]
    command = shlex.join(words([*prefix, *objects(folder, name, script, HOT_AND_COLD[:1])]))
    return ["sh", "-c", f"echo $$ >/sys/fs/cgroup/job/cgroup.procs && exec {command}"]


@pytest.fixture(scope="module")
def tiered(folder, advised):
    write_policy(folder / "half.toml", *HOT_AND_COLD, options={"dram_budget": "50%"})
    cgroup = "cd /sys/fs/cgroup && echo +memory >cgroup.subtree_control && mkdir job && echo 200M >job/memory.max"
    in_cgroup = f"echo $$ >/sys/fs/cgroup/job/cgroup.procs && exec {MEMPLACE} check half.toml"
    unprivileged = ["prlimit", "--memlock=65536", "setpriv", "--bounding-set=-ipc_lock,-sys_nice"]
    return boot(
        "tiered",
        folder,
        {
            "status": objects(
                folder,
                "status",
                ["small:c:1", "new:b:12", "new:a:10", status_to("live.json", MEMPLACE)],
                [rule("c", "dram", max_size="4 KiB"), rule("a", "pool"), rule("b", "dram")],
                rest="pm",
                **BUDGET,
            ),
            "larger than a socket": objects(
                folder, "socket", ["new:a:520", "show"], [rule("a", "dram", huge_pages=True)], dram_budget="90%"
            ),
            "two ranks": two_ranks(folder, PIC, budget_mib=24),
            "advised": advised("--dram-budget", "25 MiB"),
            "cgroup": ["sh", "-c", f"({cgroup}) && {in_cgroup}"],
            "demotion on": ["sh", "-c", "echo 1 >/sys/kernel/mm/numa/demotion_enabled"],
            "pinned": demoted(folder, "pinned"),
            "unpinned": demoted(folder, "unpinned", unprivileged),
        },
    )


@pytest.fixture(scope="module")
def hbm(folder, advised):
    return boot("hbm", folder, {"advised": advised("--budget", "hbm=25 MiB")})


@pytest.fixture(scope="module")
def pmem(folder):
    return boot(
        "pmem",
        folder,
        {
            "capped": objects(folder, "capped", ["new:a:12", "show"], [rule("a", "pm")], pm_size="8 MiB", **DAX),
            "fill": [
                "sh",
                "-c",
                "fallocate -l $(($(df --output=avail -B1 /run/pmem | tail -1) - (8 << 20))) /run/pmem/other",
            ],
            "full": objects(folder, "full", ["new:a:40", "show"], [rule("a", "pm")], **DAX),
            "left over": ["sh", "-c", "ls -A /run/pmem; df --output=avail -B1M /run/pmem | tail -1"],
        },
    )


def assert_near(found, expected):
    """To within the cells at a boundary."""
    for name, nodes in expected.items():
        assert found[name] == pytest.approx(nodes, abs=0.3), name


@pytest.mark.parametrize(("shape", "name"), [(shape, name) for shape, cases in SHAPES.items() for name in cases])
def test_pages_lie_where_the_budget_says(shape, name, request):
    result = request.getfixturevalue(shape)[name]
    assert not result.messages
    for found, expected in zip(shown(result), SHAPES[shape][name]["expected"], strict=True):
        assert_near(found, expected)


def test_the_summary_counts_what_moved_and_spilled(tiered, folder):
    tiered["status"].expect(0)
    summary = json.loads((folder / "status.json").read_text())
    sizes = {name: space["bytes"] / MIB for name, space in summary["spaces"].items()}
    assert sizes == pytest.approx({"metadata": 1, "temporary": 10, "migration": 0, "data": 5}, abs=0.2)
    assert summary["dram_budget"] == {"host_bytes": 16 * MIB, "process_bytes": 16 * MIB}
    cold = summary["rules"][2]
    assert cold["spilled_bytes"] == cold["moved_out_bytes"]
    # The last cell holds the block's slack, and counts in full.
    assert 0 <= cold["spilled_bytes"] - cold["pages_by_node"]["2"] * summary["page_size"] <= 64 * 1024


def test_status_shows_the_spaces_of_a_running_program(tiered, folder):
    tiered["status"].expect(0)
    process = json.loads((folder / "live.json").read_text())["processes"][0]
    resident = {name: space["resident_bytes"] / MIB for name, space in process["spaces"].items()}
    assert resident == pytest.approx({"metadata": 1, "temporary": 10, "migration": 0, "data": 5}, abs=0.2)
    assert process["rules"][2]["bytes_by_node"]["2"] / MIB == pytest.approx(7, abs=0.2)


def test_two_ranks_with_a_heap_of_twice_the_budget(tiered, folder):
    check_two_ranks(tiered["two ranks"], folder, PIC, budget_mib=24, heap_mib=48)


@pytest.mark.parametrize(("shape", "fast", "slow"), [("tiered", 0, 2), ("hbm", 2, 0)])
def test_advice_sends_the_coldest_object_to_the_slow_tier_though_it_comes_first(shape, fast, slow, request):
    [found] = shown(request.getfixturevalue(shape)["advised"])
    assert found["b"] == found["c"] == {fast: 12} and found["a"][slow] >= 11


def test_a_budget_beyond_the_socket_spills_to_its_own_slow_node(tiered):
    [found] = shown(tiered["larger than a socket"])
    assert set(found["a"]) == {0, 2} and found["a"][0] > 300


def test_a_percentage_is_of_what_the_cgroup_allows(tiered):
    assert "dram_budget: 100 MiB" in tiered["cgroup"].expect(0).stdout


@pytest.mark.parametrize("name", ["pinned", "unpinned"])
def test_pinned_pages_stay_in_dram_while_the_kernel_demotes_others(name, tiered):
    [found] = shown(tiered[name])
    assert found["a"] == {0: 16} and found["b"].get(2, 0) > 8
    assert ["moved back" in message for message in tiered[name].messages] == [True] * (name == "unpinned")


@pytest.mark.parametrize(
    ("name", "cause", "cell"), [("capped", "pm_size", 64 * 1024), ("full", "No space left on device", 2 * MIB)]
)
def test_a_directory_that_takes_no_more_is_named_and_the_program_runs(name, cause, cell, pmem, folder):
    [found] = shown(pmem[name])
    [message] = pmem[name].messages
    [summarised] = read_rules(folder / f"{name}.json")
    assert cause in message and cause in summarised["reason"]
    assert set(found["a"]) == {"none", 2} and found["a"]["none"] == summarised["directory_bytes"] / MIB
    assert summarised["spilled_bytes"] == found["a"][2] * MIB + cell  # the last holds the block's slack


def test_no_file_is_left_over(pmem):
    *names, free = pmem["left over"].expect(0).stdout.split()
    assert names == ["lost+found", "other"] and int(free) >= 7
