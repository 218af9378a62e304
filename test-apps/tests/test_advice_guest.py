"""On a kernel with two nodes, the profile sees remote accesses and the advice moves the pages."""

import json
from pathlib import Path

import tomllib

from harness.commands import placed
from harness.paths import MEMPLACE
from harness.policies import read_rules
from support.guest import run_in_guest
from support.needs import app
from support.reports import places_of


def test_profile_advise_and_run(tmp_path):
    program = [app("known_needs"), 2]
    commands = {
        # The huge page in the middle of the grid would lie with one of the two threads that share it.
        "small pages": ["sh", "-c", "echo never >/sys/kernel/mm/transparent_hugepage/enabled"],
        "profile": [MEMPLACE, "profile", "--access", "-o", "profile", "--", *program, 20],
        "report": [MEMPLACE, "report", "profile", "--format", "json"],
        "advise": [MEMPLACE, "advise", "profile", "-o", "policy.toml"],
        "run": placed([*program, 1], Path("policy.toml"), summary="summary.json"),
    }
    results = {name: result.expect(0) for name, result in run_in_guest(commands, tmp_path).items()}
    assert "remote_access" in {finding["kind"] for finding in json.loads(results["report"].stdout)["findings"]}
    places = places_of(tomllib.loads(Path("policy.toml").read_text())["rule"])
    assert places == {"make_table": "replicate", "make_own_table": "replicate", "make_tally": "interleave"}
    [tally] = [rule for rule in read_rules("summary.json") if rule["name"] == "make_tally"]
    assert len(tally["pages_by_node"]) == 2 and min(tally["pages_by_node"].values()) >= 1000
