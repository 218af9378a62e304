"""On a kernel with two nodes, the profile sees remote accesses and the advice moves the pages."""

import json
from pathlib import Path

import pytest
import tomllib

from harness.commands import placed
from harness.paths import MEMPLACE
from harness.policies import read_rules
from support.guest import run_in_guest
from support.known_placements import scenario
from support.needs import app
from support.reports import places_of


@pytest.fixture(scope="module")
def guest(tmp_path_factory):
    def loop(name, profiled_command, command):
        return {
            f"profile {name}": [MEMPLACE, "profile", "--access", "-o", name, "--", *profiled_command],
            f"advise {name}": [MEMPLACE, "advise", name, "-o", f"{name}.toml"],
            f"run {name}": placed(command, Path(f"{name}.toml"), summary=f"{name}.json"),
        }

    folder = tmp_path_factory.mktemp("guest")
    commands = {
        "plain serial": scenario("serial_fill", 0.1, threads=4),
        **loop("serial", scenario("serial_fill", 6, threads=4), scenario("serial_fill", 0.1, threads=4)),
        # The huge page in the middle of the grid would lie with one of the two threads that share it.
        "small pages": ["sh", "-c", "echo never >/sys/kernel/mm/transparent_hugepage/enabled"],
        **loop("needs", [app("known_needs"), 2, 20], [app("known_needs"), 2, 1]),
        "report": [MEMPLACE, "report", "needs", "--format", "json"],
    }
    return folder, {name: result.expect(0) for name, result in run_in_guest(commands, folder).items()}


def advised_places(policy):
    return places_of(tomllib.loads(policy.read_text())["rule"])


def test_tables_are_replicated_and_a_tally_is_spread(guest):
    folder, results = guest
    assert "remote_access" in {finding["kind"] for finding in json.loads(results["report"].stdout)["findings"]}
    places = advised_places(folder / "needs.toml")
    assert places == {"make_table": "replicate", "make_own_table": "replicate", "make_tally": "interleave"}
    [tally] = [rule for rule in read_rules(folder / "needs.json") if rule["name"] == "make_tally"]
    assert len(tally["pages_by_node"]) == 2 and min(tally["pages_by_node"].values()) >= 1000


def test_a_serial_fill_that_bound_threads_share_out_in_order_is_sliced(guest):
    folder, results = guest
    assert advised_places(folder / "serial.toml") == {"make_first": "block"}
    plain, advised = (float(results[name].stdout.split()[1]) for name in ("plain serial", "run serial"))
    assert plain < 0.6 and advised > 0.95
