"""Policies, commands and readers for the tests of place = "migrate"."""

import json
import re
from collections import Counter
from pathlib import Path

from harness.commands import placed, with_variables
from harness.paths import TEST_BIN
from harness.policies import write_policy
from support.guest import run_in_guest

BOXES = "sweeper::resize_box"
PARTICLES = "pic::inject_plasma"
DRAM = (0, 1)  # in the tiered guest


def migrating_policy(path, function, space, *, helpers=None, options=None, **keys):
    policy = write_policy(path, {"function": function, "place": "migrate", "budget": space, **keys}, options=options)
    if helpers:
        policy.write_text(f"{policy.read_text()}\n[migration]\nhelpers = {helpers}\n")
    return policy


def with_flags(program, **flags):
    pairs = [(f"--{name.replace('_', '-')}", value) for name, value in flags.items()]
    return [TEST_BIN / program, *(word for pair in pairs for word in pair)]


def migrated(folder, name, function, space, command, **keys):
    """Runs under a policy of one rule, and leaves NAME.json as its summary."""
    policy = migrating_policy(folder / f"{name}.toml", function, space, **keys)
    return placed(command, policy, summary=folder / f"{name}.json")


def on_first_socket(command):
    return ["taskset", "-c", "0,1", *command]


def stressed(seed, iterations, kib=128, effort=300):
    return with_flags("sweeper", threads=2, boxes=32, kib=kib, effort=effort, iterations=iterations, stress=seed)


# Sixteen boxes of 192 KiB, and a space for a quarter of them.
PIC_FLAGS = {"size": "tiny", "layers": 8, "per_cell": 8, "effort": 1600, "steps": 6, "census": 3}
PIC_SPACE = "768 KiB"
PIC_PHASES = ("gather", "push", "deposit")


def pic(**flags):
    return with_variables({"OMP_NUM_THREADS": 1}, with_flags("pic", **PIC_FLAGS | flags))


def migrated_pic(folder, name, **flags):
    return on_first_socket(migrated(folder, name, PARTICLES, PIC_SPACE, pic(**flags)))


def measure_effort_scale(folder):
    """What to multiply an effort by, so that in the guest a box takes at least twice as long as its moves.

    The guest computes as fast as the host lets it, but a move waits for the turn of each CPU whose TLB it flushes.
    Before Linux 6.3 it does so for every page.
    """
    trial = {"trial": migrated_pic(folder, "trial", steps=2)}
    run_in_guest(trial, folder, shape="tiered", timeout=900)["trial"].expect(0)
    timings = [phase["model"] for phase in read_migration(folder / "trial.json")["phases"] if phase["model"]]
    return max(1, *(2 * timing["copy_time"] / timing["compute_time"] for timing in timings))


def read_migration(summary):
    return json.loads(Path(summary).read_text())["migration"]


def busiest_phase(migration):
    return max(migration["phases"], key=lambda phase: phase["used_bytes"])


def pages_by_node(result, *phases):
    """What the program itself saw with move_pages."""
    pages = Counter()
    for phase, node, count in re.findall(r"phase: (\w+) node: (-?\d+) pages: (\d+)", result.stdout):
        pages[int(node)] += int(count) if phase in phases else 0
    return pages


def share_in_dram(result, *phases):
    pages = pages_by_node(result, *phases)
    return sum(pages[node] for node in DRAM) / pages.total()


def checksums(result):
    found = re.findall(r"checksum: (\w+)", result.stdout)
    assert found, result.stdout
    return found
