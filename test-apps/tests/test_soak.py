"""Memory, mappings and descriptors stay flat under threads, forks, profiling, replication and migration at once.

tools/dev/soak runs it. The host has real races and real time; the guest has nodes to copy and migrate between.
"""

import os
import statistics

import pytest

from harness.commands import placed, profiled
from harness.policies import read_rules, write_policy
from support.guest import run_in_guest
from support.needs import app
from support.process import run
from support.reports import main_site, report

SECONDS = int(float(os.environ.get("SOAK_MINUTES", "30")) * 60)
RULES = [
    {"function": "load_table", "place": "replicate", "copies": 2},
    {"function": "make_box", "place": "migrate", "nodes": "pm", "budget": "12 MiB"},
    {"lifetime": "short", "place": "pool"},
]
# By how much the last quarter's median may pass the second quarter's. A profile grows with the logarithm of time.
LEEWAY = {"resident KiB": 4096, "mappings": 16, "descriptors": 0, "threads": 0}


@pytest.mark.parametrize("machine", ["host", "guest"])
def test_a_long_run_stays_flat(machine, tmp_path):
    rules = [rule | {"nodes": "dram"} if machine == "host" and "nodes" in rule else rule for rule in RULES]
    job = placed([app("long_haul"), SECONDS], write_policy("policy.toml", *rules), summary="summary.json")
    command = profiled(job, "profile", access=True, iteration="step")
    if machine == "host":
        result = run(command, timeout=SECONDS + 300)
    else:
        result = run_in_guest({"soak": command}, tmp_path, shape="tiered", timeout=SECONDS + 300)["soak"].expect(0)

    rows = [[int(field) for field in line.split()] for line in result.stdout.splitlines()]
    for column, (name, leeway) in enumerate(LEEWAY.items(), 1):
        early, late = (
            statistics.median(row[column] for row in rows if quarter <= 4 * row[0] / SECONDS < quarter + 1)
            for quarter in (1, 3)
        )
        print(f"{machine}, {len(rows)} rounds: {name} {early:.0f}, then {late:.0f}")
        assert late <= early + leeway, name

    table, boxes, temporaries = read_rules("summary.json")
    assert table["replicas"]["sealed_bytes"] > 0 and table["replicas"]["steered_functions"] > 0
    assert boxes["blocks"] > len(rows) and temporaries["blocks"] > len(rows)
    assert main_site("make_box", report())["writes"] > 0
