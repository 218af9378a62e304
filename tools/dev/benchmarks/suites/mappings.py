"""The cost of an mmap and munmap that no rule wants."""

import statistics
from collections.abc import Iterator

from benchmarks.measure import BenchmarkError, compare, measure
from benchmarks.ratio import ratio
from benchmarks.suite import Options
from benchmarks.table import Table
from harness.commands import placed
from harness.paths import TEST_BIN
from harness.policies import Keys, read_blocks, write_policy

TABLES: Keys = {"source": "mmap", "function": "map_tables", "place": "local"}
# The kind of mapping, the rules, how many objects the first of them takes, and the target.
ROWS: dict[str, tuple[str, list[Keys], int, float]] = {
    "no rule for mappings": ("anonymous", [{"min_size": "1 MiB", "place": "local"}], 0, 1),
    "behind a size gate": ("anonymous", [{"source": "mmap", "min_size": "1 MiB", "place": "local"}], 100, 1.1),
    "under a function rule": ("anonymous", [TABLES], 100, 1.1),
    "a file, under a rule for another": ("file", [TABLES, {"mapped_file": "*.gguf", "place": "local"}], 100, 1.1),
}


def run(options: Options) -> Iterator[Table]:
    pairs = 2000 if options.quick else 30_000
    table = Table(
        "mmap and munmap that no rule wants",
        ["Case", "Plain, ns", "memplace, ns", "Time ratio", "Target"],
        f"One thread maps and unmaps 256 KiB {pairs:,} times and never touches it, beside 100 mappings that stay. "
        f"Medians of {options.rounds} rounds, in the thread's CPU time.",
    )
    for name, (kind, rules, objects, target) in ROWS.items():
        if not options.wants(name):
            continue
        policy, summary = write_policy(options.scratch / "policy.toml", *rules), options.scratch / "summary.json"
        loop = [str(TEST_BIN / "mapping_loop"), kind]
        measure(placed([*loop, 100], policy, summary=summary))
        if read_blocks(summary)[0] != objects:
            raise BenchmarkError(f"{name}: the rule took {read_blocks(summary)[0]} objects")
        samples = compare({"plain": [*loop, pairs], "memplace": placed([*loop, pairs], policy)}, options.rounds)
        plain, ours = ([float(sample.stdout) for sample in each] for each in samples.values())
        table.add(name, f"{statistics.median(plain):.0f}", f"{statistics.median(ours):.0f}", ratio(ours, plain), target)
    yield table
