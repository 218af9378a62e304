"""`memplace run --auto` on kernels with two sockets, a slow tier or HBM, by the kernel's account of pages."""

import json

import pytest
import tomllib

from harness.commands import placed, with_variables
from harness.policies import read_rules, write_policy
from support.following import MIB, figures, partitions, places_decided
from support.guest import run_in_guest
from support.needs import app
from support.steering import ONE_ON_EACH_SOCKET

# Rows of 8 KiB go to a hoard, and those of 1 KiB stay in the C library's heap.
DATA = {
    **{source: {"memory": source} for source in ("heap", "mmap", "static")},
    **{f"rows-{kib}": {"partition": "rows", "block_kib": kib} for kib in (1, 8)},
}


def automatic(folder, name, command, **options):
    policy = write_policy(folder / f"{name}.toml", options=options) if options else None
    return placed(command, policy, auto=True, summary=folder / f"{name}.json", learned=folder / f"{name}.learned")


def shares_on(result, nodes):
    """For each `show` of `objects`, the share of each object that lies on those nodes."""
    shown = [json.loads(line) for line in result.expect(0).stdout.splitlines()]
    return [
        {name: sum(on.get(str(n), 0) for n in nodes) / sum(on.values()) for name, on in one.items()} for one in shown
    ]


@pytest.fixture(scope="module")
def sockets(tmp_path_factory):
    folder = tmp_path_factory.mktemp("guest")
    commands = {name: automatic(folder, name, partitions(4, **flags)) for name, flags in DATA.items()}
    table = with_variables(ONE_ON_EACH_SOCKET, [app("known_placement"), "table", 25])
    commands["table"] = automatic(folder, "table", table)
    commands["learned"] = placed(partitions(4), folder / "heap.learned")
    commands["numactl"] = ["numactl", "--membind=0", *automatic(folder, "numactl", partitions(4, seconds=2))]
    return folder, run_in_guest(commands, folder)


@pytest.mark.parametrize("source", DATA)
def test_data_that_one_thread_filled_follows_its_threads(sockets, source):
    folder, results = sockets
    assert figures(results[source], "last share")[0] >= 0.95
    assert results[source].messages == []
    assert places_decided(read_rules(folder / f"{source}.json")[0])[-1] == "follow"


def test_a_shared_table_is_replicated_and_read_locally(sockets):
    folder, _ = sockets
    [rule] = read_rules(folder / "table.json")
    assert places_decided(rule)[-1] == "replicate"
    assert [copy["node"] for copy in rule["replicas"]["copies"]] == [0, 1]
    assert rule["replicas"]["local_share"] >= 0.7


def test_the_learned_policy_does_the_same(sockets):
    folder, results = sockets
    assert tomllib.loads((folder / "heap.learned").read_text())["rule"][0]["place"] == "follow"
    assert figures(results["learned"], "last share")[0] >= 0.95


def test_the_policy_of_numactl_is_kept(sockets):
    _, results = sockets
    assert figures(results["numactl"], "last share")[0] < 0.6
    assert "has a memory policy" in results["numactl"].messages[0]


def in_two_phases(mib, seconds):
    """`a` comes first and is never used. `b` is hot, and then `c`."""
    steps = [f"new:a:{mib}", "new:b:12", "new:c:12"]
    for hot in "bc":
        steps += [f"loop:-{seconds}", f"read:{hot}:4", "end", "show"]
    return ["taskset", "-c", "0", app("objects"), *steps]


def test_a_budget_goes_to_what_is_hot_in_each_phase(tmp_path):
    commands = {"budget": automatic(tmp_path, "budget", in_two_phases(32, 12), dram_budget="16 MiB")}
    first, second = shares_on(run_in_guest(commands, tmp_path, shape="tiered")["budget"], [0, 1])
    assert first["b"] >= 0.9 and second["c"] >= 0.9
    assert all(32 * shares["a"] + 12 * (shares["b"] + shares["c"]) <= 16 for shares in (first, second))
    [rule] = read_rules(tmp_path / "budget.json")
    assert rule["moved_in_bytes"] < 32 * MIB and "dram" in places_decided(rule)


def test_a_heap_that_is_larger_than_dram_has_its_hot_data_there(tmp_path):
    commands = {"large": automatic(tmp_path, "large", in_two_phases(450, 14))}
    first, second = shares_on(run_in_guest(commands, tmp_path, shape="tiered")["large"], [0, 1])
    assert first["c"] < 0.8, "what came last and is not used yet has overflowed"
    assert first["b"] >= 0.8 and second["c"] >= 0.8


def test_hbm_goes_to_what_is_hot_whichever_came_first(tmp_path):
    commands = {"hbm": automatic(tmp_path, "hbm", in_two_phases(230, 14))}
    first, second = shares_on(run_in_guest(commands, tmp_path, shape="hbm")["hbm"], [2, 3])
    assert first["c"] < 0.8
    assert first["b"] >= 0.9 and second["c"] >= 0.9
