"""Longer runs in the tiered guest: other shapes of program, two ranks within a budget, and more seeds."""

import pytest

from harness.commands import mpirun, placed
from support.guest import run_in_guest
from support.migration import (
    BOXES,
    PARTICLES,
    PIC_FLAGS,
    PIC_PHASES,
    PIC_SPACE,
    checksums,
    measure_effort_scale,
    migrated,
    migrating_policy,
    read_migration,
    share_in_dram,
    stressed,
    with_flags,
)
from support.needs import require_mpi
from support.process import run

SHAPES = {
    "two-threads": ("1 MiB", {"threads": 2, "boxes": 32, "order": "shuffled"}),
    "one-block": ("512 KiB", {"boxes": 16, "blocks": "one"}),
}


@pytest.fixture(scope="module")
def effort_scale(tmp_path_factory):
    return measure_effort_scale(tmp_path_factory.mktemp("trial"))


def test_boxes_are_in_dram_when_they_are_used(tmp_path, effort_scale):
    common = {"kib": 128, "effort": round(4000 * effort_scale), "iterations": 3}
    commands = {
        name: migrated(tmp_path, name, BOXES, space, with_flags("sweeper", **common, **flags))
        for name, (space, flags) in SHAPES.items()
    }
    for name, result in run_in_guest(commands, tmp_path, shape="tiered", timeout=1200).items():
        assert share_in_dram(result.expect(0), "sweep") >= 0.9, read_migration(f"{name}.json")


def test_two_ranks_migrate_within_a_dram_budget(tmp_path, effort_scale):
    require_mpi("mpich")
    larger = {"layers": 2 * PIC_FLAGS["layers"], "effort": round(PIC_FLAGS["effort"] * effort_scale)}
    program = with_flags("pic-mpich", **PIC_FLAGS | larger)
    policy = migrating_policy("p.toml", PARTICLES, PIC_SPACE, options={"dram_budget": "64 MiB"})
    command = ["env", "OMP_NUM_THREADS=1", *mpirun("mpich", 2, placed(program, policy), ["-bind-to", "socket"])]
    result = run_in_guest({"ranks": command}, tmp_path, shape="tiered", timeout=1200)["ranks"].expect(0)
    assert share_in_dram(result, *PIC_PHASES) >= 0.9, result.stdout


def test_many_seeds_lose_no_byte(tmp_path):
    cases = {f"small-{seed}": ("1 MiB", stressed(seed, 4), False) for seed in range(2, 6)}
    cases["huge"] = ("8 MiB", stressed(6, 2, kib=1024, effort=30), True)
    commands = {
        name: migrated(tmp_path, name, BOXES, space, program, helpers=2, huge_pages=huge)
        for name, (space, program, huge) in cases.items()
    }
    for name, result in run_in_guest(commands, tmp_path, shape="tiered", timeout=1200).items():
        assert checksums(result.expect(0)) == checksums(run(cases[name][1]))
        assert read_migration(f"{name}.json")["returned_bytes"] > 0
