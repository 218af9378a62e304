"""Migration, its model and staging, as far as a machine with one tier shows them."""

import json
from pathlib import Path

import pytest

from harness.commands import placed
from harness.paths import BUILD, TEST_BIN
from harness.policies import read_rules, write_policy
from support.hazards import HAZARDS, SIGNAL_HAZARDS
from support.migration import BOXES, busiest_phase, checksums, migrated, migrating_policy, read_migration, with_flags
from support.modes import assert_unchanged
from support.process import memplace, run

INTERVAL = ["--data", "400e6", "--copy-in", "4e9,8e9,12e9", "--copy-out", "2e9,4e9,6e9", "--threads", 24]


def decide(*flags):
    result = memplace("model", "migration", *flags, "--format", "json")
    return json.loads(result.stdout), result.messages


@pytest.fixture
def one_tier():
    tiers = json.loads(memplace("topology", "--format", "json").stdout)["tiers"]
    if tiers["pm"] or tiers["hbm"]:
        pytest.skip("this machine has several tiers")


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (["--compute-time", 0.25], (True, 1, 23, "none")),
        (["--compute-time", 0.25, "--in-turn"], (True, 2, 22, "overlap")),
        (["--compute-time", 0.11, "--data-out", 0], (True, 1, 23, "none")),
        (["--compute-time", 0.07], (False, 2, 22, "threads")),
        (["--compute-time", 0.07, "--program-threads", 16], (True, 3, 16, "overlap")),
        (["--compute-time", 0.15, "--peak-in", "39 GB/s", "--program-bandwidth", 30e9], (False, 1, 23, "bandwidth")),
    ],
)
def test_the_model_shows_its_decision_and_what_binds(flags, expected):
    decision, messages = decide(*INTERVAL, *flags)
    assert tuple(decision[key] for key in ("feasible", "helpers", "compute_threads", "binding")) == expected
    is_skipped = "--program-bandwidth" not in flags
    assert decision["bandwidth_constraint"] == ("skipped" if is_skipped else "checked")
    assert any("bandwidth constraint is skipped" in message for message in messages) == is_skipped


def test_the_model_reads_a_policy_and_sweeps():
    Path("p.toml").write_text('[migration]\ncopy_in = ["2 GiB/s", "4 GiB/s"]\ncopy_out = ["2 GiB/s", "4 GiB/s"]\n')
    sweep, _ = decide("-p", "p.toml", "--data", "1 GiB", "--compute-time", "0.5..1", "--threads", 8)
    assert [(point["helpers"], point["copy_time"]) for point in sweep["points"]] == [(2, 0.5), (1, 1)]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--data", 1, "--compute-time", 1], "topology --measure"),
        (["--data", 1, "--compute-time", 1, "--copy-in", "1,2", "--copy-out", 1], "equally many"),
        (["--data", 1, "--compute-time", 1, "--copy-in", 0, "--copy-out", 1], "--copy-in must be above 0"),
        (["--data", "much", "--compute-time", 1, "--copy-in", 1, "--copy-out", 1], "--data"),
        ([*INTERVAL, "--compute-time", 0], "--compute-time must be above 0"),
        ([*INTERVAL, "--compute-time", 1, "--ranks", 0], "--ranks must be from 1"),
    ],
)
def test_the_model_refuses_bad_input(flags, cause):
    assert cause in memplace("model", "migration", *flags, status=2).stderr


@pytest.mark.usefixtures("one_tier")
def test_one_tier_has_copies_to_measure_and_no_moves():
    rows = json.loads(memplace("topology", "--measure", "--format", "json", timeout=300).stdout)["measured"]
    assert rows[0]["threads"] == 1
    assert all(row["copy_in"] > 0 and row["copy_out"] > 0 and row["move_in"] is None for row in rows)
    assert "--machine" in memplace("topology", "--measure", "--machine", "m.xml", status=2).stderr


@pytest.mark.usefixtures("one_tier")
def test_one_tier_says_that_nothing_migrates(way):
    policy = migrating_policy("p.toml", BOXES, "2 MiB")
    result = run(placed(with_flags("sweeper"), policy, way=way, summary="s.json"))
    assert ["nothing migrates" in message for message in result.messages] == [True]
    assert read_rules("s.json")[0]["effective"] == "dram"
    run(placed(with_flags("sweeper"), policy, way=way, strict=True), status=125)


def test_a_refused_kernel_leaves_the_program_running(tmp_path):
    command = migrated(tmp_path, "s", BOXES, "2 MiB", [TEST_BIN / "malloc_loop", 1, 100], nodes="dram")
    assert "pages go where the kernel puts them" in run([TEST_BIN / "refuse_numa", "EPERM", *command]).stderr


@pytest.mark.parametrize(("order", "foreseen"), [("shuffled", (0.7, 1)), ("random", (0, 0.65))])
def test_the_summary_tells_whether_the_order_can_be_learned(tmp_path, order, foreseen):
    program = with_flags("sweeper", order=order, boxes=24, kib=64, effort=12000, iterations=4)
    run(migrated(tmp_path, "s", BOXES, "384 KiB", program, nodes="dram"), timeout=300)
    migration = read_migration("s.json")
    assert foreseen[0] <= busiest_phase(migration)["foreseen"] <= foreseen[1]
    assert migration["brought_bytes"] == 0


def test_a_phase_that_the_policy_names_is_judged_under_that_name(tmp_path):
    program = with_flags("sweeper", boxes=16, kib=64, effort=3000, iterations=3)
    options = {"phases": ["sweeper::work_on"]}
    run(migrated(tmp_path, "s", BOXES, "256 KiB", program, nodes="dram", options=options), timeout=300)
    assert busiest_phase(read_migration("s.json"))["phase"] == "sweeper::work_on"


def test_following_survives_free_realloc_and_fork(tmp_path):
    """Here threads really run side by side. The guest has the same test with pages that move."""
    program = with_flags("sweeper", threads=2, kib=128, effort=100, iterations=8, stress=1)
    followed = run(migrated(tmp_path, "s", BOXES, "1 MiB", program, nodes="dram", helpers=2), timeout=300)
    assert checksums(followed) == checksums(run(program, timeout=300))
    assert read_migration("s.json")["space_bytes"] == 1 << 20


def is_followed():
    """The summary has the space from the moment when a thread is seen at a block."""
    return Path("s.json").exists() and read_migration("s.json")["space_bytes"] > 0


@pytest.mark.parametrize(
    "name",
    ["short threads", "exit while busy", "loader lock", "odd stacks", "signals", "abort", "coroutines", "old-calls"],
)
def test_hazard_while_the_program_is_followed(name):
    hazard = (HAZARDS | SIGNAL_HAZARDS)[name]
    policy = write_policy("p.toml", {"min_size": "32 KiB", "place": "migrate", "budget": "1 MiB", "nodes": "dram"})
    command = placed(hazard.command, policy, summary="s.json")
    ending = {"status": hazard.status, "killed": hazard.status < 0}
    assert_unchanged(command, hazard.command, **ending, messages=["followed and nothing moves"], once=is_followed)


@pytest.mark.parametrize("helpers", [0, 2])
def test_the_staging_example_writes_back_only_what_changed(helpers):
    lines = run([BUILD / "examples/staged-push", 8, 100_000, helpers]).stdout.splitlines()
    figures = dict(line.split(": ") for line in lines)
    assert figures["result"] == "as in place"
    # Of three arrays, all of one changes and a quarter of another.
    assert int(figures["bytes out"]) / int(figures["bytes in"]) == pytest.approx(1.25 / 3, abs=0.001)
