"""Staging copies against memcpy, and what migration costs when it has nothing to move."""

import json
import statistics
from collections.abc import Iterator

from benchmarks.measure import BenchmarkError, compare, measure
from benchmarks.ratio import ratio
from benchmarks.suite import Options
from benchmarks.table import Table
from harness.commands import Command, placed, with_variables
from harness.paths import MEMPLACE, TEST_BIN
from harness.policies import write_policy

MIB = 1 << 20
COPIES = ("staging copy", "write-back, all changed", "write-back, none changed")


def staging(options: Options) -> Table:
    table = Table(
        "Staging copies",
        ["Case", "Instructions", "memcpy, GB/s", "Ours, GB/s", "Time against memcpy", "Target"],
        "One thread, on buffers in huge pages that are larger than the cache. Bandwidths are medians.",
    )
    for size in [8 * MIB] if options.quick else [64 * MIB, 512 * MIB]:
        names = [f"{copy}, {size // MIB} MiB" for copy in COPIES]
        if not any(map(options.wants, names)):
            continue
        instructions, *lines = measure([TEST_BIN / "stage-bench", size, 3 * options.rounds]).stdout.splitlines()
        peer, *ours = zip(*([float(word) for word in line.split()] for line in lines), strict=True)
        for name, times, target in zip(names, ours, ["1.00", "", ""], strict=True):
            speeds = [f"{size / statistics.median(seconds) / 1e9:.1f}" for seconds in (peer, times)]
            table.add(name, instructions, *speeds, ratio(times, peer), target)
    return table


def nothing_to_move(options: Options) -> Table:
    table = Table(
        "Migration with nothing to move",
        ["Case", "Time against the plain run", "Target"],
        "`pic` with one thread, and a migration space of a quarter of its particles, which lie in DRAM already.",
    )
    size = ["--size", "tiny"] if options.quick else ["--steps", "4"]
    plain = with_variables({"OMP_NUM_THREADS": 1}, [TEST_BIN / "pic", *size])
    tiers = json.loads(measure([MEMPLACE, "topology", "--format", "json"]).stdout)["tiers"]
    rule = {"function": "pic::inject_plasma", "place": "migrate", "budget": "14 MiB"}
    # Naming the fast tier as the data's home keeps ticks, forecasts and helpers at work.
    cases = {"followed, nothing to move": {**rule, "nodes": "hbm" if tiers["hbm"] and not tiers["pm"] else "dram"}}
    if not tiers["pm"] and not tiers["hbm"]:
        cases["one tier, nothing to move"] = rule
    commands: dict[str, Command] = {
        name: placed(plain, write_policy(options.scratch / f"{number}.toml", keys))
        for number, (name, keys) in enumerate(cases.items())
        if options.wants(name)
    }
    if not commands:
        return table
    samples = compare({"plain": plain, **commands}, options.rounds, options.scratch)
    for name in commands:
        if samples[name][0].stdout != samples["plain"][0].stdout:
            raise BenchmarkError(f"{name}: the output differs from the plain run's")
        table.add(name, ratio(*([sample.seconds for sample in samples[key]] for key in (name, "plain"))), "1.02")
    return table


def run(options: Options) -> Iterator[Table]:
    yield staging(options)
    yield nothing_to_move(options)
