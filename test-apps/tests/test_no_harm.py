"""A pool and its huge pages do as glibc does, until they have seen that a change pays."""

import platform
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness.commands import placed
from harness.policies import read_blocks, write_policy
from support.modes import assert_unchanged
from support.needs import app
from support.process import run

KERNEL = tuple(int(part) for part in platform.release().partition("-")[0].split(".")[:2])
SETTING = Path("/sys/kernel/mm/transparent_hugepage/enabled")
needs_collapse = pytest.mark.skipif(
    KERNEL < (6, 1) or not SETTING.exists() or "[never]" in SETTING.read_text(),
    reason="needs Linux 6.1 with transparent huge pages",
)


def assert_peak_near_glibcs(scenario, policy=None):
    program = [app("memory_habits"), scenario]
    with ThreadPoolExecutor() as pool:
        plain, ours = pool.map(run, [program, placed(program, policy, summary="summary.json")])
    assert int(ours.stdout) <= 1.15 * int(plain.stdout) + 32 and not ours.messages
    assert sum(read_blocks("summary.json")) > 0


@pytest.mark.parametrize(
    "scenario",
    [
        "sparse-table",
        "scanned-table",
        "roomy-buffers",
        "sparse-jobs",
        "site-turns-sparse",
        pytest.param("sparse-beside-growth", marks=pytest.mark.skipif(KERNEL < (6, 12), reason="needs Linux 6.12")),
        "temporaries-then-own-mapping",
        "idle-threads",
        "shrunk-blocks",
        "grown-sparse-blocks",
    ],
)
def test_the_peak_under_the_built_in_policy(scenario):
    assert_peak_near_glibcs(scenario)


@pytest.mark.parametrize(
    ("scenario", "rule"),
    [
        ("roomy-buffers", {"place": "interleave", "huge_pages": True}),
        ("sparse-table", {"place": "replicate", "min_size": "32 KiB"}),
        ("idle-threads", {"place": "local"}),
    ],
    ids=lambda value: value["place"] if isinstance(value, dict) else value,
)
def test_the_peak_under_other_places(scenario, rule):
    assert_peak_near_glibcs(scenario, write_policy("policy.toml", rule))


@pytest.mark.parametrize(
    "rule",
    [None, {"place": "local"}, {"place": "pool", "budget": "20 MiB", "nodes": "dram", "spill": "default"}],
    ids=str,
)
def test_a_new_block_is_as_glibcs(rule):
    policy = write_policy("policy.toml", rule) if rule else None
    assert_unchanged(placed([app("new_blocks")], policy, summary="summary.json"), [app("new_blocks")])


def in_background(scenario, rule=None):
    policy = write_policy("policy.toml", rule) if rule else None
    return run(placed([app("background_work"), scenario], policy), timeout=200)


@needs_collapse
@pytest.mark.parametrize(
    "scenario",
    [
        "discarded",
        "advised-against",
        "shared-with-child",
        "told-to-keep",
        "one-thread-again",
        "own-descriptors",
        "sandboxed",
    ],
)
def test_dense_memory_gets_huge_pages_and_the_program_is_none_the_worse(scenario):
    assert in_background(scenario).stdout == "done\n"


@pytest.mark.parametrize("scenario", ["trimmed", "asleep"])
def test_a_pool_keeps_temporaries_and_gives_them_back(scenario):
    assert in_background(scenario).stdout == "done\n"


@pytest.mark.parametrize("scenario", ["ended-threads", "freed-in-handler"])
def test_the_caches_of_threads(scenario):
    result = in_background(scenario, {"place": "pool"})
    assert (result.stdout, result.messages) == ("done\n", [])


@needs_collapse
def test_always_takes_huge_pages_at_the_first_touch():
    policy = write_policy("policy.toml", {"place": "pool", "huge_pages": "always"})
    assert int(run(placed([app("memory_habits"), "scanned-table"], policy)).stdout) >= 180


def test_a_pool_without_zeroes_hands_blocks_out_as_they_were_left():
    policy = write_policy("policy.toml", {"min_size": "40 MiB", "place": "pool", "zero": False})
    assert "array[index]++ == 0" in run(placed([app("new_blocks"), "zeroes"], policy), status=1).stderr
