"""Where static data and mappings are to land in the tiered guest, and which neighbours are to stay.

The programs run on CPU 0, which has DRAM node 0 and slow node 2. The other socket has nodes 1 and 3.
"""

import shlex
import shutil

import pytest

from harness.commands import placed, with_variables, words
from harness.policies import write_policy
from support.needs import app
from support.regions import pages_in

MIB = 1 << 20
STATIC = {"variable": "table"}
MMAP = {"source": "mmap", "function": "map_table"}
SHARED = {"source": "shared", "function": "*_table"}
FILE = {"mapped_file": "table.bin"}
# Each place, and the shares of its nodes.
PLACES = {
    "bind": ({"place": "bind", "nodes": [1]}, {1: 1}),
    "pm": ({"place": "pm"}, {2: 1}),
    "interleave": ({"place": "interleave", "nodes": [1, 3]}, {1: 1 / 2, 3: 1 / 2}),
    "weights": ({"place": "interleave", "nodes": [3, 0], "weights": [3, 1]}, {3: 3 / 4, 0: 1 / 4}),
    "block": ({"place": "block", "nodes": [1, 2]}, {1: 1 / 2, 2: 1 / 2}),
    "budget": ({"place": "dram", "nodes": [1], "budget": "2 MiB", "spill": [3]}, {1: 1 / 4, 3: 3 / 4}),
}
STAYS = {0: 1}
ON_1 = PLACES["bind"][0]


def case(scenario, rules, expected, *, before="", **options):
    return {"scenario": scenario, "rules": rules, "expected": expected, "before": before, "options": options}


def of_each_source(keys, nodes):
    return {
        "static": case("statics", [STATIC | keys], {"table": nodes, "below": STAYS, "above": STAYS}),
        "private": case("private", [MMAP | keys], {"table": nodes, "below": STAYS, "above": STAYS}),
        "remapped": case("remapped", [MMAP | keys], {"table": nodes}),
        "shared": case(
            "shared",
            [SHARED | keys],
            {"other": STAYS} | dict.fromkeys(["table"] if "budget" in keys else ["table", "posix", "segment"], nodes),
        ),
        "file": case("files", [FILE | keys], {"table": nodes, "other": STAYS}),
    }


CASES = {f"{source}, {place}": one for place in PLACES for source, one in of_each_source(*PLACES[place]).items()} | {
    "initialised data": case(
        "statics", [{"variable": ["initialised", "constant"]} | ON_1], {"initialised": {1: 1}, "constant": {1: 1}}
    ),
    "late library": case("late-library", [{"variable": "plugin::table"} | ON_1], {"table": {1: 1}, "again": {1: 1}}),
    "populated": case("populated", [MMAP | PLACES["interleave"][0]], {"table": PLACES["interleave"][1]}),
    "hole": case("holed", [MMAP | ON_1], {"table": {1: 1}, "again": {1: 1}, "other": STAYS}),
    "reservation": case("reserved", [MMAP | ON_1], {"table": {1: 1}, "again": {1: 1}}),
    "reservation under a budget": case(
        "reserved", [MMAP | {"place": "dram", "budget": "18 MiB"}], {"table": {0: 1}, "again": {0: 1}}
    ),
    "stacks and code": case("stacks-and-code", [MMAP | ON_1], {"table": {1: 1}, "stack": STAYS, "code": STAYS}),
    "file read ahead": case("read-ahead", [{"source": "file"} | ON_1], {"table": {1: 1}}),
    "file evicted": case("evicted", [FILE | ON_1], {"table": {1: 1}}),
    "file on the other socket, local": case(
        "files", [FILE | {"place": "local"}], {"table": {0: 1}}, before="drop; taskset -c 2 cat table.bin >/dev/null"
    ),
    "crowded out": case(
        "crowded-out",
        [{"min_size": "4 MiB", "place": "dram"}, STATIC | {"place": "dram"}],
        {"block": {0: 1}, "table": {0: 1 / 2, 2: 1 / 2}, "below": STAYS, "above": STAYS},
        dram_budget="8320 KiB",
    ),
    "dense": case(
        "dense",
        [{"source": ["static", "mmap"], "min_size": "8 MiB", "huge_pages": True} | ON_1],
        {"table": {1: 1}, "again": {1: 1}},
        before="echo madvise >/sys/kernel/mm/transparent_hugepage/enabled",
    ),
    "huge at once": case("statics", [STATIC | ON_1 | {"huge_pages": "always"}], {"table": {1: 1}, "above": STAYS}),
}
QUICK = ["static, bind", "remapped, block", "shared, interleave", "file, bind", "crowded out", "initialised data"]
# The page cache gets the files on node 0, where only `local` wants them.
DROP = "drop() { for file in *.bin; do dd if=$file iflag=nocache count=0 status=none; done; }"
CACHE = "drop; cat *.bin >/dev/null"


def commands_for(names, folder):
    """The summary of each case is NAME.json."""
    for name, size in [("table.bin", 8), ("other.bin", 1)]:
        (folder / name).write_bytes(b"x" * size * MIB)
    shutil.copy(app("regions"), folder)
    commands = {}
    for name in names:
        one = CASES[name]
        policy = write_policy(folder / f"{name}.toml", *one["rules"], options=one["options"])
        command = placed(["./regions", one["scenario"]], policy, summary=f"{name}.json")
        before = one["before"] or (CACHE if "file" in name else ":")
        script = f"{DROP}; {before}; exec {shlex.join(words(command))}"
        commands[name] = with_variables({"LIBRARY": app("liblate_table.so")}, ["taskset", "-c", 0, "sh", "-c", script])
    return commands


def assert_placed(name, result):
    pages = pages_in(result.expect(0).stdout)
    for part, nodes in CASES[name]["expected"].items():
        assert {node: pages[part].share(node) for node in nodes} == pytest.approx(nodes, abs=0.01), part
        assert sum(pages[part].share(node) for node in nodes) >= (1 if nodes == STAYS else 0.99), part
    assert result.messages == []
