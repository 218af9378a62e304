"""place = "follow" on the host: what is planned, what is said, and that the program does not notice."""

import re
import time
from pathlib import Path

import pytest

from harness.commands import placed
from harness.policies import read_rules, write_policy
from harness.tables import eventually
from harness.threads import read_threads
from support.following import FOLLOW, followed, partitions
from support.modes import assert_unchanged
from support.needs import app, require_numa, require_program
from support.process import memplace, run, start, stop

# A numbered node has the threads followed even where nothing can move.
ALWAYS = FOLLOW | {"nodes": [0]}


def machine(description):
    run([require_program("lstopo-no-graphics", "hwloc-nox"), "--input", description, "machine.xml"])
    return "machine.xml"


def test_check_shows_the_nodes_and_keeps_huge_pages():
    policy = write_policy("p.toml", FOLLOW)
    shown = memplace("check", policy, "--machine", machine("package:2 numa:1 pu:2")).stdout
    assert "follow on nodes 0-1, transparent huge pages where dense" in shown


@pytest.mark.parametrize(
    ("rule", "options", "cause"),
    [
        (FOLLOW | {"huge_pages": "2 MiB"}, None, "cannot use reserved huge pages"),
        (FOLLOW | {"copies": 2}, None, "copies is"),
        (FOLLOW, {"rest": "follow"}, "place for the rest"),
    ],
)
def test_what_cannot_be_followed_is_refused(rule, options, cause):
    assert cause in memplace("check", write_policy("p.toml", rule, options=options), status=2).stderr


@pytest.mark.parametrize("partition", ["cyclic", "boxes", "shared"])
def test_threads_are_sampled_and_results_stay(partition):
    require_numa()
    program = partitions(partition=partition, sweeps=300)
    assert_unchanged(followed(Path(), "run", program, ALWAYS), program)
    [rule] = read_rules("run.json")
    assert rule["local_share"] is not None


def test_a_kernel_that_moves_no_pages_is_reported():
    require_numa()
    command = followed(Path(), "run", partitions(sweeps=300), ALWAYS)
    [message] = run([app("refuse_call"), "move_pages", *command]).messages
    assert "the kernel refuses move_pages" in message
    assert "move_pages" in read_rules("run.json")[0]["reason"]


def test_threads_that_cannot_be_sampled_are_reported():
    require_numa()
    command = followed(Path(), "run", partitions(sweeps=1), ALWAYS)
    message = run([require_program("strace"), "-f", "-o", "/dev/null", "-e", "none", *command]).messages[0]
    assert "the threads cannot be followed" in message


def test_the_helper_goes_quiet_once_nothing_is_remote():
    """A helper at work wakes 40 times a second."""
    require_numa()
    process = start(placed(partitions(1, sweeps=10**8), write_policy("p.toml", ALWAYS)))

    def wakes():
        texts = read_threads(process.pid, "status")
        return sum(int(re.findall(r"\nvoluntary\S+\s+(\d+)", text)[0]) for text in texts if "memplace-helper" in text)

    def is_quiet():
        before = wakes()
        time.sleep(1)
        return before > 20 and wakes() - before <= 8

    try:
        eventually(is_quiet, limit=60)
    finally:
        stop(process)
