"""Whole programs under a budget in the tiered guest, at sizes that take minutes there."""

import json
from collections import Counter
from pathlib import Path

import pytest

from benchmarks.applications import APPLICATIONS
from harness.commands import placed, with_variables
from support.guest import run_in_guest
from support.objects import MIB
from support.process import memplace
from support.two_ranks import check_two_ranks, two_ranks

WARPX_BUDGET_MIB = 84  # of a heap of about 190


def test_two_ranks_with_a_heap_of_twice_the_dram_of_the_machine(tmp_path):
    arguments = ["--size", "small", "--layers", "34", "--steps", "1"]
    result = run_in_guest({"job": two_ranks(tmp_path, arguments, 600)}, tmp_path, shape="tiered", timeout=1500)["job"]
    check_two_ranks(result, tmp_path, arguments, budget_mib=600, heap_mib=2048)


def test_warpx_from_advice_has_its_fields_in_dram_and_its_particles_in_the_slow_tier(tmp_path):
    [warpx] = [application for application in APPLICATIONS if application.name == "WarpX"]
    program = warpx.find()
    if program is None:
        pytest.skip(f"needs {warpx.program}: {warpx.source}")
    small = [
        *warpx.prepare(program, tmp_path),
        "amr.n_cell=32 32 128",
        "amr.max_grid_size=32",
        "electrons.num_particles_per_cell_each_dim=4 3 2",
    ]
    command = with_variables(warpx.environment, small)
    memplace("profile", "--access", "-o", "profile", "--", *command, "max_step=40", timeout=600)
    budget = ["--dram-budget", f"{WARPX_BUDGET_MIB} MiB", "--temporaries-first"]
    print(memplace("advise", "profile", *budget, "-o", "policy.toml").stdout)

    def writing_to(folder):
        return [*command, "max_step=2", "energy.intervals=1", f"energy.path={folder}/"]

    commands = {
        "plain": writing_to("plain"),
        "placed": [
            "taskset",
            "-c",
            0,
            *placed(writing_to("placed"), tmp_path / "policy.toml", summary="summary.json", strict=True),
        ],
    }
    for result in run_in_guest(commands, tmp_path, shape="tiered", timeout=800).values():
        result.expect(0)
    assert Path("placed/energy.txt").read_text() == Path("plain/energy.txt").read_text()

    summary = json.loads(Path("summary.json").read_text())

    def share_on(node, name):
        pages = sum((Counter(rule["pages_by_node"]) for rule in summary["rules"] if name in rule["name"]), Counter())
        print(name, pages)
        return pages[str(node)] / pages.total()

    assert share_on(0, "temporaries") > 0.9 and share_on(0, "AllocLevelMFs") > 0.9 and share_on(2, "AddPlasma") > 0.8
    assert sum(space["bytes"] for space in summary["spaces"].values()) <= WARPX_BUDGET_MIB * MIB
