"""The loop: profile, advise and run, with every advised rule taking what its comment says."""

import shutil
from pathlib import Path

import pytest

from harness.commands import placed, profiled, with_variables
from harness.paths import ROOT
from harness.policies import read_blocks
from support.needs import app
from support.process import memplace, run
from support.reports import advise


def run_advised(command, **options):
    """Returns the output, and the blocks that each rule took."""
    result = run(placed(command, Path("policy.toml"), summary="summary.json", strict=True, **options))
    assert not result.messages
    return result.stdout, read_blocks("summary.json")


def test_the_advice_holds_for_another_build(way):
    run(profiled([app("known_heap"), "lives"], "profile", way=way))
    functions = [rule.get("function", rule["name"]) for rule in advise("--each-object")]
    expected = {"step": 50, "make_table": 1, "make_index": 1, "make_particles": 400}
    for build in ("known_heap", "known_heap_unoptimised"):
        blocks = dict(zip(functions, run_advised([app(build), "lives"], way=way)[1], strict=True))
        assert blocks.pop("known::grow") > 1
        assert blocks.pop("large blocks", 1) > 0  # the C++ runtime's reserve for exceptions, if it is large
        assert blocks == {f"known::{name}": count for name, count in expected.items()}
    memplace("check", "policy.toml", "--binary", app("known_heap"))


def test_a_stripped_program_is_selected_by_site():
    run(["strip", "-o", "stripped", app("known_heap")])
    run(profiled(["./stripped", "lives"], "profile"))
    rules = [rule for rule in advise("--each-object") if rule["name"] != "large blocks"]
    assert all("site" in rule and "function" not in rule for rule in rules)
    _, blocks = run_advised(["./stripped", "lives"])
    assert all(blocks) and {50, 400} < set(blocks)

    shutil.copy(app("known_heap_unoptimised"), "stripped")
    rebuilt = run(placed(["./stripped", "lives"], Path("policy.toml"), summary="summary.json"))
    assert not any(read_blocks("summary.json")[: len(rules)]) and rebuilt.messages


@pytest.mark.parametrize(("name", "options"), [("pic", ["--steps", 2]), ("xs-lookup", ["--particles", 1000])])
def test_workloads(name, options):
    def checksum(output):
        return [line for line in output.splitlines() if "checksum" in line]

    command = with_variables({"OMP_NUM_THREADS": 2, "OMP_WAIT_POLICY": "passive"}, [app(name), *options])
    plain = run(profiled(command, "profile")).stdout
    assert any("function" in rule for rule in advise("--each-object"))
    output, blocks = run_advised(command)
    assert all(blocks) and checksum(output) == checksum(plain) != []


@pytest.mark.parametrize("name", ["warpx", "openmc", "openmc-tally", "lammps"])
def test_the_examples_are_valid(name):
    assert "large blocks" in memplace("check", ROOT / "docs" / "examples" / f"{name}.toml").stdout
