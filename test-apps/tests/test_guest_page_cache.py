"""Pages land where their rule says although both DRAM nodes are full of page cache, as on a compute node in use.

CPUs 0 and 1 have DRAM node 0 and slow node 2; CPUs 2 and 3 have nodes 1 and 3. The guest boots once.
"""

import json
from collections import Counter
from pathlib import Path

import pytest

from harness.commands import placed
from harness.policies import write_policy
from support.guest import run_in_guest
from support.needs import app, require_program
from support.objects import MIB, rule, shown

FILL = Path(__file__).with_name("support") / "fill_cache.sh"
ONE = "new:a:24 show"
BUDGET = {"dram_budget": "16 MiB"}


def case(script, rules, expected, *, cpu=0, **policy):
    """`expected` has each object's MiB by node, at the script's `show`."""
    return {"script": script.split(), "rules": rules, "expected": expected, "cpu": cpu, "policy": policy}


CASES = {
    "local": case(ONE, [rule("a", "local")], {"a": {1: 24}}, cpu=2),
    "bind": case(ONE, [rule("a", "bind", nodes=[1])], {"a": {1: 24}}),
    "dram": case(ONE, [rule("a", "dram")], {"a": {0: 24}}),
    "dram of one node": case(ONE, [rule("a", "dram", nodes=[1])], {"a": {1: 24}}),
    "hbm": case(ONE, [rule("a", "hbm")], {"a": {1: 24}}, tiers={"hbm": [1], "dram": [0], "pm": [2, 3]}),
    "pm": case(ONE, [rule("a", "pm")], {"a": {0: 24}}, tiers={"dram": [2, 3], "pm": [0, 1]}),
    "interleave": case(ONE, [rule("a", "interleave")], {"a": {0: 12, 1: 12}}),
    "weights": case(ONE, [rule("a", "interleave", nodes=[0, 1], weights=[3, 1])], {"a": {0: 18, 1: 6}}),
    "block": case(ONE, [rule("a", "block")], {"a": {0: 12, 1: 12}}),
    "pool": case(ONE, [rule("a", "pool", nodes=[1])], {"a": {1: 24}}),
    "migrate": case(ONE, [rule("a", "migrate", nodes=[1], budget="4 MiB")], {"a": {1: 24}}),
    "huge pages": case(ONE, [rule("a", "dram", nodes=[1], huge_pages=True)], {"a": {1: 24}}),
    "small blocks": case("small:a:24 await:a:1:98 show", [rule("a", "dram", nodes=[1])], {"a": {1: 24}}),
    "filled later": case(
        "blank:a:24 blank:b:24 fill:a fill:b show",
        [rule(name, "dram", nodes=[1]) for name in "ab"],
        {"a": {1: 24}, "b": {1: 24}},
    ),
    "budget": case(ONE, [rule("a", "dram")], {"a": {0: 16, 2: 8}}, options=BUDGET),
    "spill": case(ONE, [rule("a", "dram", nodes=[0], budget="4 MiB", spill=[1])], {"a": {0: 4, 1: 20}}),
    "freed budget": case(
        "new:a:16 new:b:8 free:a run:./fill await:b:0:99 show",
        [rule(name, "dram", nodes=[0]) for name in "ab"],
        {"b": {0: 8}},
        options=BUDGET,
    ),
    # As when the ranks of a job all count on the same free memory.
    "room is taken meanwhile": case(
        "blank:a:24 run:./fill fill:a await:a:1:99 show", [rule("a", "dram", nodes=[1])], {"a": {1: 24}}
    ),
    "room for interleaving is taken meanwhile": case(
        "blank:a:48 run:./fill fill:a await:a:0:45 await:a:1:45 loop:-3 read:a:1 end show",
        [rule("a", "interleave")],
        {"a": {0: 24, 1: 24}},
    ),
}

# The cache of this group cannot be reclaimed, though the kernel counts it like any other.
PROTECT = """groups=/sys/fs/cgroup; echo +memory >$groups/cgroup.subtree_control; mkdir $groups/kept
    echo max >$groups/kept/memory.min; echo 1 >/proc/sys/vm/drop_caches; echo $$ >$groups/kept/cgroup.procs
    setsid sleep infinity >/dev/null 2>&1 & ./fill"""


def objects(folder, name, script, rules, cpu=0, **policy):
    command = placed([app("objects"), *script], write_policy(folder / f"{name}.toml", *rules, **policy))
    return [FILL, "taskset", "-c", cpu, *command]


def replicas(folder, seed):
    """Prints the summary of a table of 16 MiB that has been replicated for both sockets."""
    policy = write_policy(folder / "replicate.toml", {"function": "load_table", "place": "replicate"})
    script = f"""rm -f /tmp/s.json
        is_sealed() {{ [ "$(grep -os 'sealed_bytes": [0-9]*' /tmp/s.json | tr -dc 0-9)" -ge {16 * MIB} ] 2>/dev/null; }}
        {{ echo load 1 {16 * MIB} {seed}; until is_sealed; do sleep 0.2; done; }} | "$@" >/dev/null
        cat /tmp/s.json"""
    return [FILL, "sh", "-ec", script, "sh", *placed([app("table_shell")], policy, summary="/tmp/s.json")]


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    require_program("numactl", "numactl")
    folder = tmp_path_factory.mktemp("cache")
    with (folder / "hollow").open("wb") as hollow:
        hollow.truncate(16 << 30)
    (folder / "fill").symlink_to(FILL)
    one_node = [rule("a", "dram", nodes=[1])]
    commands = {"control": [FILL, "numactl", "--preferred", 1, app("objects"), *ONE.split()]}
    for name, each in CASES.items():
        commands[name] = objects(folder, name, each["script"], each["rules"], each["cpu"], **each["policy"])
    commands |= {
        "replicas": replicas(folder, 1),
        "too large": objects(folder, "large", ["new:a:260", "show"], one_node),
        "protect": ["sh", "-ec", PROTECT],
        "protected": objects(folder, "protected", ["new:a:64", "show"], one_node)[1:],
        "protected replicas": replicas(folder, 2)[1:],
        "kills": ["grep", "oom_kill", "/proc/vmstat"],
    }
    return run_in_guest(commands, folder, shape="tiered", timeout=400)


def test_without_us_the_cache_sends_pages_elsewhere(results):
    assert shown(results["control"])[0]["a"].get(1, 0) < 6


@pytest.mark.parametrize("name", CASES)
def test_pages_reach_their_nodes(results, name):
    (found,) = shown(results[name])
    slack = 3 if "interleaving" in name else 0.5
    for block, expected in CASES[name]["expected"].items():
        assert {node: found[block].get(node, 0) for node in expected} == pytest.approx(expected, abs=slack), found


def copies_and_pages(result):
    (found,) = json.loads(result.expect(0).stdout)["rules"]
    copies = Counter()
    for copy in found["replicas"]["copies"]:
        copies[copy["node"]] += copy["bytes"] / MIB
    return copies, {int(node): count * 4096 / MIB for node, count in found["pages_by_node"].items()}


def test_replicas_reach_their_nodes(results):
    copies, pages = copies_and_pages(results["replicas"])
    assert copies == pytest.approx({0: 16, 1: 16}, abs=0.2) and copies == pytest.approx(pages, abs=0.2)


def test_a_block_that_is_larger_than_its_node_fills_it_and_overflows(results):
    nodes = shown(results["too large"])[0]["a"]
    assert nodes[1] > 120 and sum(nodes.values()) == 260


def test_cache_that_cannot_be_reclaimed_means_overflow_and_no_kill(results):
    results["protect"].expect(0)
    assert shown(results["protected"])[0]["a"].get(1, 0) < 48
    assert any("nodes are full" in message for message in results["protected"].messages)
    assert results["kills"].stdout == "oom_kill 0\n"


def test_the_summary_has_copies_where_the_kernel_has_put_them(results):
    copies, pages = copies_and_pages(results["protected replicas"])
    assert copies[2] + copies[3] > 4 and copies == pytest.approx(pages, abs=1)
    assert any("part of a copy" in message for message in results["protected replicas"].messages)
