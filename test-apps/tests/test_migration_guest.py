"""Migration on a real tiered kernel, by what the programs themselves see with move_pages."""

import json

import pytest

from harness.paths import MEMPLACE
from support.guest import run_in_guest
from support.migration import (
    BOXES,
    PIC_FLAGS,
    PIC_PHASES,
    busiest_phase,
    checksums,
    measure_effort_scale,
    migrated,
    migrated_pic,
    on_first_socket,
    pages_by_node,
    pic,
    read_migration,
    share_in_dram,
    stressed,
    with_flags,
)
from support.process import run

MIB = 1 << 20
STRESS = stressed(seed=1, iterations=3)


@pytest.fixture(scope="module")
def guest(tmp_path_factory):
    folder = tmp_path_factory.mktemp("guest")
    at_random = with_flags("sweeper", order="random", boxes=16, kib=64, effort=600, iterations=8)
    commands = {
        "pic": migrated_pic(folder, "pic", effort=round(PIC_FLAGS["effort"] * measure_effort_scale(folder))),
        "stress": migrated(folder, "stress", BOXES, "1 MiB", STRESS, helpers=2),
        "random": migrated(folder, "random", BOXES, "256 KiB", at_random, helpers=1),
        "measure": on_first_socket([MEMPLACE, "topology", "--measure", "--format", "json"]),
    }
    return folder, run_in_guest(commands, folder, shape="tiered", timeout=900)


def test_particles_are_in_dram_when_they_are_used(guest):
    folder, results = guest
    result = results["pic"].expect(0)
    migration = read_migration(folder / "pic.json")
    assert share_in_dram(result, *PIC_PHASES) >= 0.9, (result.stdout, migration)
    assert not {1, 3} & set(+pages_by_node(result, *PIC_PHASES)), "nothing belongs on the other socket"
    assert checksums(result) == checksums(run(pic()))
    assert migration["brought_bytes"] - migration["returned_bytes"] <= migration["space_bytes"]


def test_the_command_shows_the_decision_that_the_run_made(guest):
    folder, _ = guest
    made = busiest_phase(read_migration(folder / "pic.json"))["model"]
    inputs = ("data", "compute_time", "copy_in", "copy_out", "threads", "program_threads")
    flags = [word for key in inputs for word in (f"--{key.replace('_', '-')}", made[key])]
    shown = json.loads(run([MEMPLACE, "model", "migration", "--in-turn", "--format", "json", *flags]).stdout)
    assert shown["copy_time"] == pytest.approx(made["copy_time"], rel=0.01)
    assert all(shown[key] == made[key] for key in ("feasible", "binding", "bandwidth_constraint"))


def test_free_realloc_fork_and_pins_during_moves_lose_no_byte(guest):
    folder, results = guest
    result = results["stress"].expect(0)
    migration = read_migration(folder / "stress.json")
    assert checksums(result) == checksums(run(STRESS))
    assert migration["returned_bytes"] > 0
    assert migration["refused_bytes"] > 0, "moves must have met shared or pinned pages"
    at_the_end = pages_by_node(result, "end")
    assert (at_the_end[0] + at_the_end[1]) * 4096 <= 1.5 * migration["space_bytes"]  # counted while helpers work


def test_helpers_back_off_from_a_random_order(guest):
    folder, results = guest
    results["random"].expect(0)
    migration = read_migration(folder / "random.json")
    assert busiest_phase(migration)["helpers"] == 0
    assert migration["brought_bytes"] < 4 * MIB, "following it would bring 8 MiB"


def test_topology_measures_moves_between_the_nearest_tiers(guest):
    _, results = guest
    rows = json.loads(results["measure"].expect(0).stdout)["measured"]
    assert [(row["slow_node"], row["fast_node"], row["threads"]) for row in rows] == [(2, 0, 1), (2, 0, 2)]
    assert all(row[key] > 0 for row in rows for key in ("copy_in", "copy_out", "move_in", "move_out"))
