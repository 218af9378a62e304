"""An ordinary rule places a server's bins, by the account of a real multi-node kernel."""

import re
from collections import Counter
from functools import partial

import pytest

from harness.commands import placed
from harness.policies import write_policy
from support.guest import run_in_guest
from support.needs import require_mpi
from support.tally import Script, assert_estimates, random_batches

BINS = 2_000_000
PAGES = BINS * 24 / 4096

# In the tiered guest, CPUs 0 and 1 have DRAM node 0 and slow node 2.
CASES = {
    "openmpi": ({"place": "interleave", "nodes": [0, 1]}, {0: 0.5, 1: 0.5}),
    "mpich": ({"place": "pm"}, {2: 1}),
}


def placed_pages_by_node(numa_maps):
    """Counts the mappings that have a policy. The others grow by megabytes at the whim of readahead and huge pages."""
    pages = Counter()
    for mapping in numa_maps.split(";"):
        if " default " not in mapping:
            pages.update({int(node): int(count) for node, count in re.findall(r" N(\d+)=(\d+)", mapping)})
    return pages


def on_first_socket(policy, program):
    return ["taskset", "-c", "0,1", *placed(program, policy, strict=True)]


def test_bins_are_interleaved_or_in_the_slow_tier(tmp_path):
    batches = random_batches(1000, 2, 5)
    commands, scripts = {}, {}
    for flavour, (rule, _) in CASES.items():
        require_mpi(flavour)
        policy = write_policy(tmp_path / f"{flavour}.toml", {"function": "memplace_tally_allocate_bins", **rule})
        script = Script(flavour)
        script.create(BINS, 1)
        maps = script("all", "numa-maps")
        script("servers", "serve")
        for batch in batches:
            script.batch(batch)
        scripts[flavour] = script, maps, script(0, "read", 0, 1000)
        script("all", "destroy")
        commands[flavour] = script.command(flavour, 2, wrap=partial(on_first_socket, policy))
    results = run_in_guest(commands, tmp_path, shape="tiered")

    for flavour, (script, maps, read) in scripts.items():
        results[flavour].expect(0)
        script.check(2)
        assert_estimates(read.estimates(), batches)
        for rank, shares in [(0, {}), (1, CASES[flavour][1])]:
            pages = placed_pages_by_node(maps.answers[rank])
            expected = [shares.get(node, 0) for node in range(4)]
            assert [pages[node] / PAGES for node in range(4)] == pytest.approx(expected, abs=0.025), (flavour, rank)
