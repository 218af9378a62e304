"""The cost of a small malloc and free, unmatched and placed, against glibc and three other allocators."""

import statistics
from collections.abc import Iterator
from dataclasses import dataclass

from benchmarks.applications import APPLICATIONS
from benchmarks.measure import BenchmarkError, compare, instruction_counter, instructions, measure, other_allocators
from benchmarks.ratio import ratio
from benchmarks.suite import Options
from benchmarks.table import Table
from harness.commands import placed, with_variables, words
from harness.paths import TEST_BIN
from harness.policies import Keys, read_blocks, write_policy


@dataclass(frozen=True)
class Row:
    name: str
    rule: Keys
    places: bool
    target: float
    threads: int = 1


BY_SIZE = {"max_size": "1 KiB", "place": "local"}
BY_FUNCTION = {"function": "allocate_nodes", "place": "local"}
EVERY_BLOCK = {"max_size": "1 GiB", "place": "pool"}
ROWS = [
    Row("unmatched, behind a size gate", {"min_size": "1 MiB", "place": "local"}, places=False, target=1.15),
    Row("unmatched, under a function rule", {"function": "allocate_table", "place": "local"}, places=False, target=1.4),
    Row("placed by size, 1 thread", BY_SIZE, places=True, target=0.7),
    Row("placed by size, 2 threads", BY_SIZE, places=True, target=0.7, threads=2),
    Row("placed by function, 1 thread", BY_FUNCTION, places=True, target=1.4),
    Row("placed by function, 2 threads", BY_FUNCTION, places=True, target=1.4, threads=2),
]
COUNTED_PAIRS = 100_000


def instructions_per_pair(loop: list[str], threads: int) -> float:
    """The difference between two lengths of run leaves out the start-up."""
    extra = instructions([*loop, 2 * COUNTED_PAIRS]) - instructions([*loop, COUNTED_PAIRS])
    return extra / (COUNTED_PAIRS * threads)


def against_glibc(options: Options) -> Table:
    pairs = 200_000 if options.quick else 10_000_000
    table = Table(
        "Small malloc and free",
        ["Case", "glibc, ns", "memplace, ns", "Time ratio", "Instructions a pair", "Instruction ratio", "Target"],
        f"Each thread replaces one of 64 live blocks of 16 to 256 bytes, {pairs:,} times, 12 frames deep. "
        f"Medians of {options.rounds} rounds; instructions by {instruction_counter()}. Both include the loop itself.",
    )
    for row in ROWS:
        if not options.wants(row.name):
            continue
        policy, summary = write_policy(options.scratch / "policy.toml", row.rule), options.scratch / "summary.json"
        loop = words([TEST_BIN / "malloc_loop", row.threads])
        measure(placed([*loop, 1000], policy, summary=summary))
        if (read_blocks(summary)[0] >= 1000) != row.places:
            raise BenchmarkError(f"{row.name}: the rule took {read_blocks(summary)[0]} blocks")

        loops = {"glibc": loop, "memplace": placed(loop, policy)}
        samples = compare({name: [*command, pairs] for name, command in loops.items()}, options.rounds)
        plain, ours = ([float(sample.stdout) for sample in samples[name]] for name in loops)
        plain_count, our_count = (instructions_per_pair(command, row.threads) for command in loops.values())
        table.add(
            row.name,
            f"{statistics.median(plain):.1f}",
            f"{statistics.median(ours):.1f}",
            ratio(ours, plain),
            f"{plain_count:.0f} → {our_count:.0f}",
            f"{our_count / plain_count:.2f}",
            row.target,
        )
    return table


def beside_peers(options: Options) -> Table:
    peers = other_allocators()
    table = Table(
        "Patterns of allocation, with every block in a pool",
        ["Pattern", "glibc, ns", *peers, "memplace"],
        f"The time of a malloc and free, and its ratio to glibc's, in {options.rounds} rounds.",
    )
    policy = write_policy(options.scratch / "pool.toml", EVERY_BLOCK)
    patterns = {"one thread": words([TEST_BIN / "malloc_loop", 1, 200_000 if options.quick else 10_000_000])}
    for pattern in ("producer", "many-sizes", "short-threads"):
        patterns[pattern] = words([TEST_BIN / "malloc_patterns", pattern])
    for name, command in patterns.items():
        if not options.wants(f"pattern {name}"):
            continue
        commands = {peer: with_variables(variables, command) for peer, variables in peers.items()}
        samples = compare({"glibc": command, **commands, "memplace": placed(command, policy)}, options.rounds)
        plain, *others = ([float(sample.stdout) for sample in runs] for runs in samples.values())
        table.add(name, f"{statistics.median(plain):.1f}", *(ratio(other, plain) for other in others))
    return table


def cpython(options: Options) -> Table:
    peers = other_allocators()
    table = Table(
        "The CPython workload, with every block in a pool",
        ["glibc, s", *peers, "memplace", "memplace to the best peer"],
        f"Wall time as a ratio to glibc's, in {options.rounds} rounds.",
    )
    if options.quick or not options.wants("CPython"):
        return table
    [python] = [application for application in APPLICATIONS if application.name == "CPython"]
    command = with_variables(python.environment, [python.program, *python.arguments])
    commands = {peer: with_variables(variables, command) for peer, variables in peers.items()}
    ours = placed(command, write_policy(options.scratch / "pool.toml", EVERY_BLOCK))
    samples = compare({"glibc": command, **commands, "memplace": ours}, options.rounds)
    plain, *others = ([sample.seconds for sample in runs] for runs in samples.values())
    best = min(others[:-1], key=statistics.geometric_mean, default=plain)
    table.add(f"{statistics.median(plain):.2f}", *(ratio(other, plain) for other in others), ratio(others[-1], best))
    return table


def run(options: Options) -> Iterator[Table]:
    yield against_glibc(options)
    yield beside_peers(options)
    yield cpython(options)
